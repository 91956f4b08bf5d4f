package org.clpool.worker.engine.queue;

import java.util.Queue;
import org.clpool.proto.CreateQueue;
import org.clpool.proto.HandedBack;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Resource;
import org.clpool.worker.engine.turn.Passage;
import org.jctools.queues.SpscUnboundedArrayQueue;
import org.jspecify.annotations.Nullable;

/**
 * An in-order queue. The reader adds commands. While there are any, one thread runs them: it
 * enqueues all that have arrived, and then waits for the device once.
 */
public final class CommandQueue extends Resource {
  final Passage passage;

  private final Commands session;
  private final CreateQueue recipe;
  private final Batch batch;
  private final Runnable runner = this::run;

  private final Queue<QueuedCommand> pending = new SpscUnboundedArrayQueue<>(64);

  // Guarded by this.
  private boolean running;
  private int openCommands;
  private long openInlineBytes;

  CommandQueue(Device device, CreateQueue recipe, Commands session) {
    super(device);
    this.session = session;
    this.recipe = recipe;
    passage = session.gates.passage(device);
    batch = new Batch(this, session);
  }

  boolean isProfiling() {
    return recipe.getProfiling();
  }

  /** It blocks, and may fail. */
  NativeQueue createHandle() {
    return device().createQueue(recipe.getPartList(), isProfiling());
  }

  /** For how long one wait for a kernel has lasted so far. Any thread may call. */
  long kernelNanos() {
    return batch.kernelNanos();
  }

  /** Adds a command. Returns the task that runs the queue, unless that is under way. */
  synchronized @Nullable Runnable add(QueuedCommand command) {
    openCommands++;
    openInlineBytes += command.inlineBytes;
    ProtocolViolation.require(
        openCommands <= Limits.COMMANDS_PER_QUEUE
            && openInlineBytes <= Limits.INLINE_BYTES_PER_QUEUE,
        "a queue has over 4,096 open commands, or over 4 MiB of their payloads");
    pending.add(command);
    if (running) {
      return null;
    }
    running = true;
    retain();
    return runner;
  }

  /** Makes room for more, before the Done that tells the shim so. */
  synchronized void closed(int commands, long inlineBytes) {
    openCommands -= commands;
    openInlineBytes -= inlineBytes;
  }

  /** Whether none of its commands uses memory. It stays so until the reader adds one. */
  synchronized boolean isIdle() {
    return !running || (openCommands == 0 && session.shim.hasReturnedAll());
  }

  boolean hasPending() {
    return !pending.isEmpty();
  }

  private synchronized boolean stopIfIdle() {
    running = !pending.isEmpty();
    return !running;
  }

  private void run() {
    try {
      do {
        for (QueuedCommand command = pending.poll(); command != null; command = pending.poll()) {
          execute(command);
        }
        if (!batch.awaitMore()) {
          batch.settle();
        }
      } while (!stopIfIdle());
      release();
    } catch (RuntimeException | Error e) {
      session.owner.failed(e);
    }
  }

  private void execute(QueuedCommand command) {
    boolean doomed = command.doomed;
    for (QueuedCommand earlier : command.after) {
      awaitUnlessOwn(earlier);
    }
    for (QueuedCommand earlier : command.needs) {
      awaitUnlessOwn(earlier);
    }
    if (batch.mustSettleBefore(command.operation)) {
      batch.settle();
    }
    if (!doomed && !batch.tryHold(command)) {
      batch.settle();
    }
    for (QueuedCommand earlier : command.needs) {
      doomed |= earlier.failure != null;
    }
    // A long chain of commands must not keep all its ancestors alive.
    command.needs = QueuedCommand.NONE;
    command.after = QueuedCommand.NONE;
    if (session.isRecalled(command)) {
      batch.fail(command, new Recalled(HandedBack.getDefaultInstance()));
    } else if (doomed) {
      batch.fail(
          command,
          new ClException(
              Cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "a command that it needs has failed"));
    } else {
      batch.start(command);
    }
  }

  private void awaitUnlessOwn(QueuedCommand earlier) {
    if (!earlier.queue.equals(this) && !earlier.hasEnded()) {
      session.runner.freeSocket();
      batch.settle();
      earlier.awaitEnd();
    }
  }

  @Override
  protected void dispose() {
    batch.dispose();
    session.forget(this);
  }
}
