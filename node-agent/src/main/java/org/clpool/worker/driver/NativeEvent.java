package org.clpool.worker.driver;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.clpool.worker.os.Native;
import org.jocl.CL;
import org.jocl.Pointer;
import org.jocl.cl_event;
import org.jspecify.annotations.Nullable;

/** A driver's event. Pass a new one to the call that it shall stand for. */
public final class NativeEvent {
  /** Room for an answer, which JOCL need neither pin nor copy. */
  private static final class Word {
    final ByteBuffer bytes = ByteBuffer.allocateDirect(Long.BYTES).order(ByteOrder.nativeOrder());
    final Pointer pointer = Handles.at(Native.address(bytes));
  }

  private static final ThreadLocal<Word> WORD = ThreadLocal.withInitial(Word::new);

  final cl_event handle = new cl_event();

  /** The queue that has the command. */
  @Nullable NativeQueue queue;

  /** Blocks until the command has ended, and throws if it failed. */
  public void await() {
    if (queue != null && queue.waitsSpin && !hasEnded()) {
      queue.doze(this);
    }
    int status = CL.clWaitForEvents(1, new cl_event[] {handle});
    if (status == Cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
      int cause = executionStatus();
      status = cause < 0 ? cause : status;
    }
    ClException.check(status, "a wait for the command");
  }

  /** Whether {@link #await} would return at once. */
  public boolean hasEnded() {
    return executionStatus() <= CL.CL_COMPLETE;
  }

  private int executionStatus() {
    Word status = WORD.get();
    int refusal =
        CL.clGetEventInfo(
            handle, CL.CL_EVENT_COMMAND_EXECUTION_STATUS, Integer.BYTES, status.pointer, null);
    // After a fault of the device, some drivers refuse every call.
    return refusal == Cl.SUCCESS ? status.bytes.getInt(0) : refusal;
  }

  /** When the command was enqueued, in nanoseconds on the device's clock. Zero if unknown. */
  public long queuedNanos() {
    return time(CL.CL_PROFILING_COMMAND_QUEUED);
  }

  public long startNanos() {
    return time(CL.CL_PROFILING_COMMAND_START);
  }

  public long endNanos() {
    return time(CL.CL_PROFILING_COMMAND_END);
  }

  private long time(int name) {
    Word time = WORD.get();
    int status = CL.clGetEventProfilingInfo(handle, name, Long.BYTES, time.pointer, null);
    return status == Cl.SUCCESS ? time.bytes.getLong(0) : 0;
  }

  /** Also right for an event whose call failed. */
  public void release() {
    if (handle.getNativePointer() != 0) {
      CL.clReleaseEvent(handle);
    }
  }
}
