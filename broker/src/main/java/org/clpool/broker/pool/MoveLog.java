package org.clpool.broker.pool;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.MoveText;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The moves that have ended in this term. */
final class MoveLog {
  private static final Logger LOG = LoggerFactory.getLogger(MoveLog.class);
  private static final int REMEMBERED = 32;

  private final Deque<MoveStatus> recent = new ArrayDeque<>();
  private long done;
  private long failed;

  void add(MoveStatus ended) {
    if (ended.getState() == MoveStatus.State.STATE_DONE) {
      done++;
    } else {
      failed++;
    }
    LOG.info("job {} {} ({})", ended.getJob(), MoveText.of(ended), ended.getCause());
    if (recent.size() == REMEMBERED) {
      recent.removeFirst();
    }
    recent.add(ended);
  }

  /** Oldest first. */
  Collection<MoveStatus> recent() {
    return recent;
  }

  long done() {
    return done;
  }

  long failed() {
    return failed;
  }
}
