package org.clpool.worker.engine.queue;

import org.clpool.proto.Command;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.engine.memory.Hold;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;

/** A command between its arrival and its end. Its queue's thread owns the plain fields. */
final class QueuedCommand {
  static final QueuedCommand[] NONE = new QueuedCommand[0];

  final long id;
  final CommandQueue queue;
  final Operation operation;
  final boolean report;
  final boolean profile;
  final int inlineBytes;

  QueuedCommand[] needs = NONE;
  QueuedCommand[] after = NONE;

  /** A command that it needs had failed before this one arrived. */
  boolean doomed;

  /** It may have changed memory. */
  boolean started;

  @Nullable Hold hold;
  @Nullable NativeEvent event;
  boolean polled;
  long startNanos;
  long endNanos;

  /** A command of another queue follows this one. Set by the reader. */
  volatile boolean followed;

  volatile @Nullable ClException failure;
  private volatile boolean ended;

  QueuedCommand(Command command, CommandQueue queue, Operation operation, int inlineBytes) {
    this.id = command.getId();
    this.queue = queue;
    this.operation = operation;
    this.report = command.getReport();
    this.profile = command.getProfile();
    this.inlineBytes = inlineBytes;
  }

  /** Whether somebody may be waiting for this very command. */
  boolean isUrgent() {
    return report || profile || followed;
  }

  boolean hasEnded() {
    return ended;
  }

  void markEnded() {
    ended = true;
    if (followed) {
      synchronized (this) {
        notifyAll();
      }
    }
  }

  /** For a command that is {@link #followed}. */
  synchronized void awaitEnd() {
    while (!ended) {
      Threads.await(this);
    }
  }
}
