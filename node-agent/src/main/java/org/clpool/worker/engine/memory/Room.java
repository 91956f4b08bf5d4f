package org.clpool.worker.engine.memory;

import java.util.function.Consumer;
import org.clpool.proto.RoomAnswer;
import org.clpool.proto.RoomOrder;
import org.clpool.proto.RoomReport;
import org.clpool.proto.RoomRequest;
import org.jspecify.annotations.Nullable;

/** A worker's end of room.proto, for one card. Its {@link Residence}'s lock guards it. */
final class Room {
  /** What the next report will say. */
  final RoomReport.Builder state;

  private final Consumer<RoomReport> supervisor;
  private RoomOrder order = RoomOrder.getDefaultInstance();
  private @Nullable RoomAnswer answer;
  private long askedBytes;

  /** Room that no object has. */
  private long unusedBytes;

  private long reportedNanos;

  Room(int device, Consumer<RoomReport> supervisor) {
    this.supervisor = supervisor;
    state = RoomReport.newBuilder().setDevice(device);
  }

  RoomOrder order() {
    return order;
  }

  /** How much it has yet to swap out. */
  long owedBytes() {
    return state.getStuck() ? 0 : order.getDueBytes() - state.getReleasedBytes();
  }

  long reportedNanos() {
    return reportedNanos;
  }

  /** Takes unused room, if there is that much and none is due to others. */
  boolean take(long bytes) {
    boolean enough = bytes <= unusedBytes && owedBytes() <= 0;
    unusedBytes -= enough ? bytes : 0;
    return enough;
  }

  /** The room is unused again. The next report releases what may not be kept. */
  void giveBack(long bytes) {
    unusedBytes += bytes;
  }

  boolean hasTooMuch() {
    return unusedBytes > order.getSpareBytes();
  }

  /** What a grant covers of the request is taken by it. */
  void ask(RoomRequest.Builder request) {
    askedBytes = request.getBytes();
    answer = null;
    release(unusedBytes);
    state.setGathering(true).setIdle(false).setRequest(request);
    report();
    state.clearRequest();
  }

  @Nullable RoomAnswer answer() {
    return answer;
  }

  void obey(RoomOrder latest) {
    order = latest;
    state.setSeen(latest.getSerial()).setStuck(false);
    if (latest.hasAnswer()) {
      answer = latest.getAnswer();
      unusedBytes += Math.max(0, latest.getAnswer().getGrantedBytes() - askedBytes);
    } else {
      report();
    }
  }

  void report() {
    if (hasTooMuch()) {
      release(unusedBytes - order.getSpareBytes() / 2);
    }
    reportedNanos = System.nanoTime();
    supervisor.accept(state.build());
  }

  private void release(long bytes) {
    unusedBytes -= bytes;
    state.setReleasedBytes(state.getReleasedBytes() + bytes);
  }
}
