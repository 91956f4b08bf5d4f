package org.clpool.worker.engine.queue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.clpool.proto.Done;
import org.clpool.proto.HandedBack;
import org.clpool.proto.ToShim;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.memory.Hold;
import org.clpool.worker.engine.turn.Cut;
import org.clpool.worker.engine.turn.Passage;
import org.clpool.worker.engine.turn.Work;
import org.clpool.worker.os.Spin;
import org.jspecify.annotations.Nullable;

/**
 * The commands of one queue that the driver has and whose end has not been reported. Only the
 * thread that runs the queue calls. A command gets a native event only if its own end matters while
 * later ones are in flight.
 */
final class Batch {
  private static final int MAX_COMMANDS = 1024;
  // The next batch is read while one of more commands than this is enqueued.
  private static final int FEW_COMMANDS = 8;
  private static final long MAX_STAGED_BYTES = 4 << 20;

  private final CommandQueue queue;
  private final Commands session;
  private final List<QueuedCommand> commands = new ArrayList<>();
  private final DeviceWait deviceWait;
  private final Passage passage;
  private @Nullable NativeQueue handle;

  /** How many of the commands have been reported. */
  private int reported;

  private long stagedBytes;
  private boolean deviceIsBusy;
  private boolean hasLaunches;
  private boolean mayPrint;
  private long lastEndNanos;
  private volatile long kernelSinceNanos;

  Batch(CommandQueue queue, Commands session) {
    this.queue = queue;
    this.session = session;
    passage = queue.passage;
    deviceWait = new DeviceWait(queue.device());
  }

  /**
   * Whether the batch must be settled before this starts. A kernel's time limit is watched only in
   * the wait for that kernel, so under a limit nothing else may be first to wait behind it.
   */
  boolean mustSettleBefore(Operation operation) {
    Work work = operation.work();
    return operation.blocks()
        || (work != null && !commands.isEmpty() && passage.mustDrainBefore(work))
        || (hasLaunches && session.limitsKernelTime && !operation.enqueuesAtOnce());
  }

  /**
   * Holds a command's memory on the device, if that needs no wait for room. Else the batch must be
   * settled, as the room may be its own.
   */
  boolean tryHold(QueuedCommand command) {
    command.hold = session.storage.tryHold(queue.device(), command.operation.uses());
    return command.hold != null;
  }

  /** Starts a command; see {@link #mustSettleBefore} and {@link #tryHold}. */
  void start(QueuedCommand command) {
    Work work = command.operation.work();
    try {
      Hold hold = command.hold != null ? command.hold : awaitRoom(command.operation);
      command.hold = hold;
      if (work != null) {
        command.operation.prepare();
        Cut cut = commands.isEmpty() ? passage.cut(work) : null;
        if (cut != null) {
          runInSlices(command, cut, hold);
          return;
        }
        // The first call makes the driver's queue, which is no part of the work.
        handle();
        passage.admit(work);
      }
    } catch (ClException e) {
      command.started = command.operation.mayHaveWritten();
      fail(command, e);
      return;
    }
    enqueue(command);
  }

  private Hold awaitRoom(Operation operation) {
    session.runner.freeSocket();
    return operation.runWhileSwapped()
        ? Hold.NONE
        : session.storage.hold(queue.device(), operation.uses());
  }

  private void runInSlices(QueuedCommand command, Cut cut, Hold hold) {
    mayPrint = command.operation instanceof LaunchOperation launch && launch.mayPrint();
    command.startNanos = passage.run(cut, handle(), hold, () -> session.isRecalled(command));
    command.started = true;
    commands.add(command);
    if (command.profile) {
      measure(command);
    }
    if (!cut.hasEnded()) {
      HandedBack.Builder rest = HandedBack.newBuilder().setNextGroup(cut.nextGroup());
      Arrays.stream(cut.localSize()).forEach(rest::addLocalSize);
      command.failure = new Recalled(rest.build());
    }
    report(1);
    reset();
  }

  private void enqueue(QueuedCommand command) {
    Operation operation = command.operation;
    boolean launch = operation instanceof LaunchOperation;
    boolean enqueues = !operation.blocks() && !(operation instanceof MarkerOperation);
    boolean urgent = command.isUrgent();
    boolean timed = launch && session.limitsKernelTime;
    boolean more = queue.hasPending();
    command.polled = enqueues && !more && !timed && deviceWait.polls(session.runner.spinNanos());
    if (enqueues && (command.profile || timed || (urgent && more) || command.polled)) {
      command.event = new NativeEvent();
    }
    if (operation.sleeps() || commands.size() == FEW_COMMANDS) {
      session.runner.freeSocket();
    }
    try {
      NativeQueue driver = handle();
      command.startNanos = command.profile ? System.nanoTime() : 0;
      deviceIsBusy |= enqueues;
      hasLaunches |= launch;
      mayPrint |= operation instanceof LaunchOperation kernel && kernel.mayPrint();
      operation.run(driver, command.event);
      command.started = true;
      if (command.event != null && (urgent || command.polled)) {
        // Some drivers end the commands of one flush together, and some run them within it.
        watchKernel(timed);
        driver.flush();
      }
    } catch (ClException e) {
      command.started |= operation.mayHaveWritten();
      fail(command, e);
      return;
    } finally {
      watchKernel(false);
    }
    commands.add(command);
    stagedBytes += operation.stagedBytes();
    if (operation.blocks()
        || (urgent && (command.polled || command.event == null))
        || commands.size() >= MAX_COMMANDS
        || stagedBytes >= MAX_STAGED_BYTES) {
      settle();
    }
  }

  /**
   * Polls for the next part of a long stream while the device works on this one, as a sleep between
   * two parts would leave it idle. Returns whether that has come. The device's end stops the poll,
   * because the worker is not told when the program waits in clFinish. So where that end is not
   * polled, as on a GPU, nothing is.
   */
  boolean awaitMore() {
    if (commands.size() <= FEW_COMMANDS || session.limitsKernelTime || anyIsUrgent()) {
      return false;
    }
    QueuedCommand last = commands.get(commands.size() - 1);
    NativeEvent end = last.event;
    if (!last.polled || end == null) {
      return false;
    }
    Spin.until(
        () -> queue.hasPending() || end.hasEnded(), System.nanoTime(), session.runner.spinNanos());
    return queue.hasPending();
  }

  /** Reports all before the command, and then its failure. */
  void fail(QueuedCommand command, ClException failure) {
    settle();
    if (handle != null) {
      // A part of it may have been enqueued, and would use memory that is about to be freed.
      handle.drain();
    }
    passage.drained(false);
    command.failure = failure;
    commands.add(command);
    report(1);
    reset();
  }

  /** Waits for all commands, and reports each urgent one as soon as it has ended. */
  void settle() {
    int count = commands.size();
    if (count == 0) {
      return;
    }
    int ended = 0;
    try {
      int due = 0;
      for (int i = 0; i < count; i++) {
        QueuedCommand command = commands.get(i);
        NativeEvent event = command.event;
        if (event == null && i < count - 1) {
          continue;
        }
        if (due > reported && (event == null || !event.hasEnded())) {
          report(ended);
        }
        await(command);
        ended = i + 1;
        due = command.isUrgent() ? ended : due;
      }
    } catch (ClException e) {
      // The driver does not say which of them it was.
      handle().drain();
      commands.subList(ended, count).forEach(command -> command.failure = e);
    }
    passage.drained(queue.hasPending());
    report(count);
    reset();
  }

  long kernelNanos() {
    long since = kernelSinceNanos;
    return since == 0 ? passage.slicedNanos() : passage.ownNanos(System.nanoTime() - since);
  }

  void dispose() {
    if (handle != null) {
      handle.release();
    }
  }

  private boolean anyIsUrgent() {
    for (int i = 0; i < commands.size(); i++) {
      if (commands.get(i).isUrgent()) {
        return true;
      }
    }
    return false;
  }

  private void await(QueuedCommand command) {
    NativeEvent event = command.event;
    long start = System.nanoTime();
    boolean ended =
        event != null && command.polled && deviceWait.poll(event, session.runner.spinNanos());
    // Another thread at the socket costs two wake-ups, and has nothing to do for a lone queue.
    boolean isBrief = !command.polled && deviceWait.wasShort() && session.hasOneQueue();
    if (deviceIsBusy && !ended && !isBrief) {
      session.runner.freeSocket();
    }
    if (event != null) {
      watchKernel(command.operation instanceof LaunchOperation);
      try {
        event.await();
      } finally {
        watchKernel(false);
      }
    } else if (deviceIsBusy) {
      handle().finish();
    }
    deviceWait.ended(start);
    if (command.profile) {
      measure(command);
    }
  }

  private void watchKernel(boolean running) {
    if (session.limitsKernelTime) {
      kernelSinceNanos = running ? System.nanoTime() : 0;
    }
  }

  /** Places the device's own measure on the worker's clock, between the enqueue and now. */
  private void measure(QueuedCommand command) {
    long now = System.nanoTime();
    long earliest = Math.max(command.startNanos, lastEndNanos);
    NativeEvent event = command.event;
    long start = event == null ? 0 : event.startNanos();
    long duration = event == null ? 0 : event.endNanos() - start;
    if (event != null && start != 0 && duration >= 0) {
      long estimate = command.startNanos + (start - event.queuedNanos());
      command.startNanos = Math.max(earliest, Math.min(estimate, now - duration));
      command.endNanos = command.startNanos + duration;
    } else {
      command.endNanos = Math.max(earliest, now);
      command.startNanos =
          command.operation instanceof MarkerOperation ? command.endNanos : earliest;
    }
    lastEndNanos = command.endNanos;
  }

  /** Reports the commands before index {@code end} in one write, and lets their followers go. */
  private void report(int end) {
    // First, as a program that does not read could keep this thread waiting.
    for (int i = reported; i < end; i++) {
      Hold hold = commands.get(i).hold;
      if (hold != null) {
        hold.close();
      }
    }
    if (mayPrint) {
      session.owner.flushKernelOutput();
    }
    long inlineBytes = 0;
    for (int i = reported; i < end; i++) {
      inlineBytes += commands.get(i).inlineBytes;
    }
    queue.closed(end - reported, inlineBytes);
    for (int i = reported; i < end; i++) {
      QueuedCommand command = commands.get(i);
      if (command.failure == null) {
        command.operation.postResults(session.shim);
      }
      if (i == end - 1 || command.report || command.profile || command.failure != null) {
        session.shim.post(done(command), 0, 0);
      }
    }
    session.shim.flush();
    for (; reported < end; reported++) {
      QueuedCommand command = commands.get(reported);
      if (command.event != null) {
        command.event.release();
      }
      command.operation.release();
      session.ledger.end(command);
    }
  }

  private void reset() {
    commands.clear();
    reported = 0;
    stagedBytes = 0;
    deviceIsBusy = false;
    hasLaunches = false;
    mayPrint = false;
  }

  private NativeQueue handle() {
    if (handle == null) {
      handle = queue.createHandle();
    }
    return handle;
  }

  private static ToShim done(QueuedCommand command) {
    ClException failure = command.failure;
    Done.Builder done = Done.newBuilder().setCommand(command.id);
    if (failure != null) {
      done.setStatus(failure.status())
          .setReason(failure.reason())
          .setNotStarted(!command.started)
          .setPeerUnreachable(failure instanceof PeerUnreachable);
    }
    if (failure instanceof Recalled recalled) {
      done.setHandedBack(recalled.rest);
    }
    if (command.profile) {
      done.setStartNs(command.startNanos).setEndNs(command.endNanos);
    }
    return ToShim.newBuilder().setDone(done).build();
  }
}
