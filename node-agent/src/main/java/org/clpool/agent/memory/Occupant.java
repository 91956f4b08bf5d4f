package org.clpool.agent.memory;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.function.Consumer;
import org.clpool.proto.DeviceSwap;
import org.clpool.proto.RoomAnswer;
import org.clpool.proto.RoomOrder;
import org.clpool.proto.RoomReport;
import org.clpool.proto.RoomRequest;
import org.jspecify.annotations.Nullable;

/** One session's memory on one card. Its worker may say anything. See room.proto. */
final class Occupant {
  /** A request that has no answer yet. */
  static final class Wish {
    final long bytes;
    final boolean fresh;
    final RoomRequest request;
    final long sinceNanos;

    /** The node's RAM is known to allow it. */
    boolean admitted;

    /** When it last was in line, or had room coming. */
    long hopefulNanos;

    private Wish(RoomRequest request, long swappedBytes, long now) {
      this.request = request;
      bytes = request.getBytes() > 0 ? request.getBytes() : Long.MAX_VALUE;
      fresh = request.getFresh() || bytes > swappedBytes;
      admitted = !fresh;
      sinceNanos = now;
      hopefulNanos = now;
    }
  }

  private static final long STALL_NANOS = SECONDS.toNanos(1);
  private static final long SLOWEST_COPY_NANOS_PER_BYTE = 10;
  private static final long STUCK_NANOS = SECONDS.toNanos(5);

  /** A worker whose socket fills up is killed, and one that is merely stopped must not be. */
  private static final int MAX_UNSEEN_ORDERS = 8;

  final String tenant;
  private final Consumer<RoomOrder> worker;

  @Nullable Wish wish;

  /** What it is to give up, as the card's last decision has it. */
  long demandBytes;

  // From its reports.
  long swappedBytes;
  long fixedBytes;
  long inBytes;
  long copyNanos;
  boolean gathering;
  boolean idle;
  long idleSinceNanos;
  long heardNanos;

  /** When it was last granted room. */
  long grantedNanos;

  /** The most RAM that it may be using for swapped memory. */
  long chargedBytes;

  private RoomOrder told;
  private @Nullable RoomAnswer answer;
  private long seen;
  private long grantedBytes;
  private long releasedBytes;
  private long returningBytes;
  private long fixingBytes;
  private long leavingBytes;
  private long largestBytes;
  private long allowedSwapBytes;
  private long outBytes;
  private long waitedNanos;
  private long progressNanos;
  private long stuckUntilNanos;
  private boolean stalled;
  private boolean refused;

  Occupant(String tenant, int device, Consumer<RoomOrder> worker, long now) {
    this.tenant = tenant;
    this.worker = worker;
    told = RoomOrder.newBuilder().setDevice(device).build();
    heardNanos = now;
    grantedNanos = now;
    stuckUntilNanos = now;
  }

  long roomBytes() {
    return grantedBytes - releasedBytes;
  }

  long movableBytes() {
    return Math.max(0, roomBytes() - fixedBytes);
  }

  /** All its memory, wherever that is, with what it has been promised. */
  long totalBytes() {
    long promised = wish != null && wish.fresh && wish.admitted ? wish.bytes : 0;
    return roomBytes() + swappedBytes - returningBytes + promised;
  }

  /** What can never leave the card, with what it has been promised of that kind. */
  long stayingBytes() {
    return fixedBytes
        + (wish != null && wish.admitted && wish.request.getFixed() ? wish.bytes : fixingBytes);
  }

  /** None of its objects is larger, and no piece that it has asked for. */
  long largestBytes() {
    return Math.min(largestBytes, totalBytes());
  }

  long waitingNanos(long now) {
    return waitedNanos + (wish == null ? 0 : now - wish.sinceNanos);
  }

  DeviceSwap.Builder swap() {
    return DeviceSwap.newBuilder()
        .setOutBytes(outBytes)
        .setInBytes(inBytes)
        .setHeldBytes(swappedBytes);
  }

  /** Whether it has given back the spare room that a crowded card does not allow. */
  boolean isTrimmed() {
    return roomBytes() == 0 || (told.getCrowded() && seen == told.getSerial()) || owes();
  }

  boolean isStuck(long now) {
    return now - stuckUntilNanos < 0;
  }

  /** Whether it has been slow to give up room, as under a long kernel, and has given none since. */
  boolean isStalled(long now) {
    stalled |=
        owes() && now - progressNanos > STALL_NANOS + leavingBytes * SLOWEST_COPY_NANOS_PER_BYTE;
    return stalled;
  }

  boolean owes() {
    return told.getDueBytes() > releasedBytes;
  }

  /** Takes in a report. Returns whether it brings a new request. */
  boolean hear(RoomReport report, long now) {
    long released = within(report.getReleasedBytes(), releasedBytes, grantedBytes);
    if (released > releasedBytes || report.getIdle() != idle) {
      progressNanos = now;
      stalled = false;
    }
    releasedBytes = released;
    seen = within(report.getSeen(), seen, told.getSerial());
    long swapped = within(report.getSwappedBytes(), 0, chargedBytes);
    returningBytes = within(returningBytes - (swappedBytes - swapped), 0, returningBytes);
    swappedBytes = swapped;
    leavingBytes = within(report.getLeavingBytes(), 0, chargedBytes - swappedBytes);
    if (seen == told.getSerial() && (demandBytes > 0 || !owes())) {
      chargedBytes = Math.max(swappedBytes + leavingBytes, allowedSwapBytes);
    }
    fixedBytes = within(report.getFixedBytes(), 0, roomBytes());
    outBytes = Math.max(outBytes, report.getOutBytes());
    inBytes = Math.max(inBytes, report.getInBytes());
    copyNanos = Math.max(copyNanos, report.getCopyNs());
    idleSinceNanos = idle ? idleSinceNanos : now;
    idle = report.getIdle();
    // One that asks in vain, again and again, is bringing nothing in.
    refused &= !report.hasRequest();
    gathering = report.getGathering() && !refused;
    heardNanos = now;
    if (report.getStuck() && owes()) {
      stuckUntilNanos = now + STUCK_NANOS;
    }
    boolean asks = report.hasRequest() && wish == null;
    if (asks || !gathering) {
      returningBytes = 0;
      fixingBytes = 0;
    }
    if (asks) {
      wish = new Wish(report.getRequest(), swappedBytes, now);
    }
    return asks;
  }

  /** Begins a decision, which says anew what it is to give up. */
  void excuse() {
    demandBytes = 0;
    allowedSwapBytes = 0;
  }

  /** Adds to what it is to give up, unless that could take more RAM than is free. */
  boolean demand(long bytes, long freeSwapBytes) {
    // Objects go whole.
    long allowed = swappedBytes + Math.min(movableBytes(), demandBytes + bytes + largestBytes());
    if (allowed - chargedBytes > freeSwapBytes) {
      return false;
    }
    demandBytes += bytes;
    allowedSwapBytes = allowed;
    chargedBytes = Math.max(chargedBytes, allowed);
    return true;
  }

  void grant(Wish granted, long spareBytes, long now) {
    grantedBytes += granted.bytes + spareBytes;
    largestBytes = Math.max(largestBytes, granted.bytes);
    returningBytes = granted.fresh ? 0 : granted.bytes;
    fixingBytes = granted.request.getFixed() ? granted.bytes : 0;
    grantedNanos = now;
    reply(granted, RoomAnswer.newBuilder().setGrantedBytes(granted.bytes + spareBytes), now);
  }

  void refuse(Wish denied, String why, long now) {
    refused = true;
    gathering = false;
    reply(denied, RoomAnswer.newBuilder().setRefusal(why), now);
  }

  /** Its worker is gone. Only the counts of what it has done remain. */
  void leave(long now) {
    waitedNanos = waitingNanos(now);
    wish = null;
    swappedBytes = 0;
    releasedBytes = grantedBytes;
  }

  /** Ends a decision: sends an order if there is news. */
  void tell(boolean crowded, boolean tight, long spareBytes, long now) {
    if (answer == null && ((grantedBytes == 0 && wish == null) || isBehind())) {
      return;
    }
    RoomOrder.Builder order =
        told.toBuilder()
            .setDueBytes(demandBytes == 0 ? 0 : releasedBytes + demandBytes)
            .setSpareBytes(spareBytes)
            .setCrowded(crowded)
            .setTight(tight);
    if (answer == null && order.build().equals(told)) {
      return;
    }
    largestBytes = Math.max(largestBytes, spareBytes);
    progressNanos = owes() ? progressNanos : now;
    // It has had no reason to speak.
    heardNanos = told.getCrowded() ? heardNanos : now;
    told = order.setSerial(told.getSerial() + 1).build();
    worker.accept((answer == null ? order : order.setAnswer(answer)).build());
    answer = null;
  }

  /** For how long it has not reported, though it should each second. */
  long silenceNanos(long now) {
    return told.getCrowded() || isBehind() ? now - heardNanos : 0;
  }

  private boolean isBehind() {
    return told.getSerial() - seen >= MAX_UNSEEN_ORDERS;
  }

  private void reply(Wish answered, RoomAnswer.Builder reply, long now) {
    waitedNanos += now - answered.sinceNanos;
    answer = reply.build();
    wish = null;
  }

  private static long within(long value, long least, long most) {
    return Math.max(least, Math.min(value, most));
  }
}
