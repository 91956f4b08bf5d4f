package org.clpool.agent.child;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.agent.link.Link;
import org.clpool.agent.link.Posix;
import org.clpool.proto.Assignment;
import org.clpool.proto.Attachment;
import org.clpool.proto.DeviceMemory;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.FromSupervisor;
import org.clpool.proto.HostAnswer;
import org.clpool.proto.HostRequest;
import org.clpool.proto.Left;
import org.clpool.proto.RoomAnswer;
import org.clpool.proto.RoomOrder;
import org.clpool.proto.RoomReport;
import org.clpool.proto.RoomRequest;
import org.clpool.proto.ToSupervisor;
import org.clpool.proto.Turn;
import org.clpool.proto.TurnRequest;
import org.clpool.proto.Usage;
import org.clpool.worker.Worker;

/** The supervisor as a worker sees it. Any thread may call. */
final class LinkedHost implements Worker.Host {
  private static final int MAX_TEXT_CHARS = 1024;

  private record Answer(boolean granted, int socket) {}

  private final Link link;
  private final Worker worker;
  private final AtomicLong lastRequest = new AtomicLong();

  /** One entry for each thread that waits. */
  private final Map<Long, CompletableFuture<Answer>> waiting = new ConcurrentHashMap<>();

  private Usage reported = Usage.getDefaultInstance();

  LinkedHost(Link link, Worker worker) {
    this.link = link;
    this.worker = worker;
  }

  /** Loads the classes of a session's first orders, which would else delay its program. */
  @SuppressWarnings("IgnoredPureGetter") // Parsing is done for the classes that it loads.
  static void loadMessages() {
    Assignment.Builder assignment = Assignment.newBuilder().addDevices(DeviceRight.newBuilder());
    try {
      FromSupervisor.parseFrom(
          FromSupervisor.newBuilder().setAssignment(assignment).build().toByteArray());
      FromSupervisor.parseFrom(
          FromSupervisor.newBuilder().setAttachment(Attachment.newBuilder()).build().toByteArray());
      FromSupervisor.parseFrom(
          FromSupervisor.newBuilder().setTurn(Turn.newBuilder().setNanos(1)).build().toByteArray());
      ToSupervisor.newBuilder().setTurn(TurnRequest.newBuilder()).build().toByteArray();
      RoomOrder.Builder room = RoomOrder.newBuilder().setAnswer(RoomAnswer.newBuilder());
      FromSupervisor.parseFrom(FromSupervisor.newBuilder().setRoom(room).build().toByteArray());
      RoomReport.Builder report = RoomReport.newBuilder().setRequest(RoomRequest.newBuilder());
      ToSupervisor.newBuilder().setRoom(report).build().toByteArray();
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException("a message does not parse as itself", e);
    }
  }

  @Override
  public boolean reserveMemory(int device, long bytes) {
    return ask(HostRequest.newBuilder().setReserveMemory(memory(device, bytes))).granted();
  }

  @Override
  public void returnMemory(int device, long bytes) {
    link.send(ToSupervisor.newBuilder().setReturnMemory(memory(device, bytes)).build());
  }

  @Override
  public void reportRoom(RoomReport report) {
    link.send(ToSupervisor.newBuilder().setRoom(report).build());
  }

  @Override
  public int connectToPeer(String address) {
    return ask(HostRequest.newBuilder().setConnectToPeer(shorten(address))).socket();
  }

  @Override
  public void hungUp(boolean hungUp) {
    link.send(ToSupervisor.newBuilder().setHungUp(hungUp).build());
  }

  @Override
  public void askForTurn(TurnRequest request) {
    link.send(ToSupervisor.newBuilder().setTurn(request).build());
  }

  @Override
  public void left(Left answer) {
    reportUsage();
    ByteString objection = answer.getObjection();
    Left.Builder bounded =
        Left.newBuilder()
            .setOrder(answer.getOrder())
            .setObjection(objection.substring(0, Math.min(objection.size(), MAX_TEXT_CHARS)));
    link.send(ToSupervisor.newBuilder().setLeft(bounded).build());
  }

  @Override
  public void ended(String reason) {
    reportUsage();
    link.send(ToSupervisor.newBuilder().setEnded(shorten(reason)).build());
    Posix.exit(0);
  }

  /** Returns whether it has changed. */
  synchronized boolean reportUsage() {
    Usage usage = worker.session().usage();
    boolean isNews = !usage.equals(reported);
    if (isNews) {
      reported = usage;
      link.send(ToSupervisor.newBuilder().setUsage(usage).build());
    }
    return isNews;
  }

  void answered(HostAnswer answer, int socket) {
    CompletableFuture<Answer> waiter = waiting.remove(answer.getId());
    if (waiter != null) {
      waiter.complete(new Answer(answer.getGranted(), socket));
    }
  }

  /** Needs no timeout: the supervisor answers every request, or this process is killed. */
  private Answer ask(HostRequest.Builder request) {
    CompletableFuture<Answer> answer = new CompletableFuture<>();
    request.setId(lastRequest.incrementAndGet());
    waiting.put(request.getId(), answer);
    if (!link.send(ToSupervisor.newBuilder().setRequest(request).build())) {
      answered(HostAnswer.newBuilder().setId(request.getId()).build(), Link.NONE);
    }
    return answer.join();
  }

  private static DeviceMemory memory(int device, long bytes) {
    return DeviceMemory.newBuilder().setDevice(device).setBytes(bytes).build();
  }

  private static String shorten(String text) {
    return text.substring(0, Math.min(text.length(), MAX_TEXT_CHARS));
  }
}
