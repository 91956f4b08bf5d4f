package org.clpool.worker.engine.microprogram;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import org.clpool.proto.MicroPiece;
import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.memory.Hold;
import org.clpool.worker.engine.memory.Reached;
import org.clpool.worker.engine.program.Call;
import org.clpool.worker.engine.program.Shape;
import org.clpool.worker.engine.turn.Cut;
import org.clpool.worker.engine.turn.Passage;
import org.clpool.worker.engine.turn.Work;
import org.clpool.worker.os.Native;

/**
 * Carries out one run's steps on its driver queue, on the thread that runs that queue. It waits for
 * the device only where a step needs bytes, and where too much is in flight.
 */
final class DeviceMachine implements Machine, AutoCloseable {
  private static final int MAX_IN_FLIGHT = 256;
  private static final int CHUNK_BYTES = Control.MAX_PIECE_BYTES;
  private static final int STAGING_BYTES = CHUNK_BYTES + MAX_IN_FLIGHT * Long.BYTES;
  // What is in flight cannot be cancelled, so it is kept to about this much of the device's time.
  private static final long LOOK_AHEAD_NANOS = 50_000_000;
  private static final long MAX_LOCAL_BYTES = 1L << 40;

  private interface ChunkAction {
    void accept(Range part, ByteBuffer bytes) throws IOException;
  }

  private final Run run;
  private final Bindings bindings;
  private final NativeQueue queue;
  private final Passage passage;

  /** Open while anything is in flight. */
  private final Hold hold;

  /** A chunk, and then a cell for the value of each command in flight. */
  private final long staging;

  private final ByteBuffer view;
  private int inFlight;
  private int allowedInFlight = 4;
  private long busySinceNanos;

  DeviceMachine(Run run, Bindings bindings, NativeQueue queue, Passage passage, Hold hold) {
    this.run = run;
    this.bindings = bindings;
    this.queue = queue;
    this.passage = passage;
    this.hold = hold;
    staging = ClException.allocated(Native.allocate(STAGING_BYTES));
    view = Native.view(staging, STAGING_BYTES).order(ByteOrder.LITTLE_ENDIAN);
  }

  @Override
  public long sizeOf(int buffer) {
    return bindings.buffer(buffer).bytes();
  }

  @Override
  public long load(Range source) {
    transfer(false, source);
    return view.getLong(0);
  }

  @Override
  public void store(Range target, long bits) {
    queue.transferBuffer(true, root(target), box(target), cellWith(bits), null);
    enqueued();
  }

  @Override
  public void fill(Range target, long pattern, int patternBytes) {
    admit(Work.Bytes.filled(target.size()));
    queue.fillBuffer(root(target), box(target), cellWith(pattern), patternBytes, null);
    enqueued();
  }

  @Override
  public void copy(Range source, Range target) {
    Box from = box(source);
    Box to = box(target);
    if (root(source).equals(root(target)) && Math.abs(from.x() - to.x()) < source.size()) {
      throw Faults.fault("the copy's source and target overlap");
    }
    admit(Work.Bytes.copied(source.size()));
    queue.copyBuffer(root(source), from, root(target), to, null);
    enqueued();
  }

  @Override
  public void launch(int step, int[] operands, long[] offset, long[] global, Names names) {
    Bindings.Call call = bindings.call(step);
    long localBytes = call.fixedLocalBytes;
    for (int i = 0; i < call.arguments.length; i++) {
      int name = operands[Checker.ARGUMENTS + i];
      if (name == 0) {
        continue;
      }
      switch (call.kernel.kind(i)) {
        case KIND_BUFFER -> call.arguments[i] = bindings.buffer(names.buffer(name));
        case KIND_LOCAL -> {
          call.arguments[i] = names.size(name);
          localBytes += Math.min(names.size(name), MAX_LOCAL_BYTES);
        }
        default -> call.arguments[i] = names.bytes(name);
      }
    }
    long[] local = operands[Checker.LOCAL] == 0 ? null : new long[global.length];
    if (local != null) {
      Arrays.setAll(local, i -> names.size(operands[Checker.LOCAL + i]));
    }
    Shape shape =
        new Shape(global, operands[0] + operands[1] + operands[2] == 0 ? null : offset, local);
    launch(new Call(call.slicer, shape, call.arguments, Reached.NOTHING, localBytes, 0));
  }

  /** Runs a command buffer's steps to their end. Nothing cancels them, so many may be in flight. */
  void replay(List<? extends RecordedStep> steps) {
    allowedInFlight = MAX_IN_FLIGHT;
    for (RecordedStep step : steps) {
      Work work = step.work();
      if (work instanceof Call call) {
        launch(call);
      } else {
        admit(work);
        step.enqueue(queue);
        enqueued();
      }
    }
    finish();
  }

  private void launch(Call call) {
    run.countLaunch();
    makeWayFor(call);
    Cut cut = passage.cut(call);
    if (cut != null) {
      passage.run(cut, queue, hold, () -> false);
      return;
    }
    passage.admit(call);
    boolean isTimed = run.startKernel();
    call.launch(queue, null);
    enqueued();
    if (isTimed) {
      finish();
      run.endKernel();
    }
  }

  @Override
  public void send(int tag, ByteString value) {
    // A progress value tells of work that is done.
    finish();
    run.send(MicroPiece.newBuilder().setTag(tag).setTotal(value.size()).setData(value));
  }

  @Override
  public void send(int tag, Range source) {
    long done = 0;
    do {
      Range part = chunk(source, done);
      transfer(false, part);
      run.send(
          MicroPiece.newBuilder()
              .setTag(tag)
              .setOffset(done)
              .setTotal(source.size())
              .setData(ByteString.copyFrom(view.slice(0, (int) part.size()))));
      done += part.size();
    } while (done < source.size());
  }

  @Override
  public void loadFile(ByteString path, Range target) {
    run.files()
        .read(
            path,
            file ->
                inChunks(
                    target,
                    (part, bytes) -> {
                      while (bytes.hasRemaining()) {
                        if (file.read(bytes) < 0) {
                          throw new IOException(
                              "it has " + file.size() + " of the " + target.size() + " bytes");
                        }
                      }
                      transfer(true, part);
                    }));
  }

  @Override
  public void saveFile(ByteString path, Range source) {
    run.files()
        .replace(
            path,
            file ->
                inChunks(
                    source,
                    (part, bytes) -> {
                      transfer(false, part);
                      while (bytes.hasRemaining()) {
                        file.write(bytes);
                      }
                    }));
  }

  @Override
  public void finish() {
    if (inFlight > 0) {
      queue.finish();
      inFlight = 0;
      passage.drained(true);
    }
    hold.close();
  }

  /** After a fault, the driver may still be using the staging memory. */
  @Override
  public void close() {
    if (inFlight > 0) {
      queue.drain();
    }
    passage.drained(false);
    Native.free(staging);
  }

  private void admit(Work work) {
    makeWayFor(work);
    passage.admit(work);
  }

  private void makeWayFor(Work work) {
    if (passage.mustDrainBefore(work)) {
      finish();
    }
    hold.renew();
  }

  private void inChunks(Range whole, ChunkAction action) throws IOException {
    for (long done = 0; done < whole.size(); done += CHUNK_BYTES) {
      run.control().throwIfCancelled();
      Range part = chunk(whole, done);
      action.accept(part, view.slice(0, (int) part.size()));
    }
  }

  private static Range chunk(Range whole, long done) {
    return new Range(
        whole.buffer(), whole.offset() + done, Math.min(CHUNK_BYTES, whole.size() - done));
  }

  /** Moves a part to or from the chunk, and waits for it. */
  private void transfer(boolean write, Range part) {
    if (part.size() > 0) {
      queue.transferBuffer(write, root(part), box(part), staging, null);
      inFlight++;
    }
    finish();
  }

  private long cellWith(long bits) {
    int cell = CHUNK_BYTES + inFlight * Long.BYTES;
    view.putLong(cell, bits);
    return staging + cell;
  }

  private void enqueued() {
    if (inFlight++ == 0) {
      busySinceNanos = System.nanoTime();
    }
    if (inFlight >= allowedInFlight) {
      finish();
      boolean wasQuick = System.nanoTime() - busySinceNanos < LOOK_AHEAD_NANOS;
      allowedInFlight =
          wasQuick
              ? Math.min(allowedInFlight * 2, MAX_IN_FLIGHT)
              : Math.max(allowedInFlight / 2, 1);
    }
  }

  /** Some drivers crash in a transfer that names a sub-buffer. */
  private NativeMemory root(Range range) {
    hold.renew();
    return bindings.buffer(range.buffer()).root().handle();
  }

  private Box box(Range range) {
    return Box.range(bindings.buffer(range.buffer()).offsetInRoot() + range.offset(), range.size());
  }
}
