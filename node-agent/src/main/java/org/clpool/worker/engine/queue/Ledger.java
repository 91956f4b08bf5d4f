package org.clpool.worker.engine.queue;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.clpool.proto.Command;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.jspecify.annotations.Nullable;

/** A session's unfinished commands, and its latest failures. Any thread may call. */
final class Ledger {
  // A command names a failed one only until the shim has read that one's Done.
  private static final int FAILURES_KEPT = 1 << 16;

  private final Map<Long, QueuedCommand> unfinished = new ConcurrentHashMap<>();
  private final Set<Long> failed = new LinkedHashSet<>();

  /** Enters a command, and ties it to the unfinished ones that it names. */
  void enter(QueuedCommand command, Command message) {
    if (message.getNeedsCount() > 0) {
      command.needs = resolve(command, message.getNeedsList());
      synchronized (failed) {
        command.doomed =
            !failed.isEmpty() && message.getNeedsList().stream().anyMatch(failed::contains);
      }
    }
    if (message.getAfterCount() > 0) {
      command.after = resolve(command, message.getAfterList());
    }
    ProtocolViolation.require(
        command.id != 0 && unfinished.putIfAbsent(command.id, command) == null,
        "a command's id is zero or in use");
  }

  @Nullable QueuedCommand find(long id) {
    return unfinished.get(id);
  }

  void end(QueuedCommand command) {
    if (command.failure != null) {
      synchronized (failed) {
        failed.add(command.id);
        if (failed.size() > FAILURES_KEPT) {
          failed.remove(failed.iterator().next());
        }
      }
    }
    unfinished.remove(command.id);
    command.markEnded();
  }

  private QueuedCommand[] resolve(QueuedCommand command, List<Long> ids) {
    List<QueuedCommand> found = new ArrayList<>(ids.size());
    for (Long id : ids) {
      QueuedCommand earlier = unfinished.get(id);
      if (earlier != null) {
        found.add(earlier);
        if (!earlier.queue.equals(command.queue)) {
          earlier.followed = true;
        }
      }
    }
    return found.toArray(QueuedCommand.NONE);
  }
}
