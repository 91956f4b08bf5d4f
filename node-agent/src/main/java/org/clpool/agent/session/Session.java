package org.clpool.agent.session;

import com.google.protobuf.ByteString;
import io.netty.channel.EventLoop;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.clpool.agent.link.Link;
import org.clpool.agent.memory.NodeMemory;
import org.clpool.agent.spawn.Exit;
import org.clpool.agent.spawn.WorkerProcess;
import org.clpool.agent.turn.Turns;
import org.clpool.proto.Assignment;
import org.clpool.proto.Attachment;
import org.clpool.proto.DeviceMemory;
import org.clpool.proto.DeviceTime;
import org.clpool.proto.FromSupervisor;
import org.clpool.proto.HostAnswer;
import org.clpool.proto.HostRequest;
import org.clpool.proto.Left;
import org.clpool.proto.SessionReport;
import org.clpool.proto.Text;
import org.clpool.proto.TicketGate;
import org.clpool.proto.ToSupervisor;
import org.clpool.proto.Turn;
import org.clpool.proto.Usage;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One session and its worker, which may say anything. Lives on the agent's thread. */
final class Session {
  /** What a session needs from its node. */
  record Context(
      EventLoop loop,
      PeerDialer peers,
      Offer offer,
      TicketGate gate,
      Turns turns,
      NodeMemory cards,
      Runnable changed) {}

  private static final Logger LOG = LoggerFactory.getLogger(Session.class);

  /** How long a worker has to tell its shim why the session ends. */
  private static final long FAREWELL_MILLIS = 1000;

  private static final long EXPIRY_MILLIS = 250;
  private static final int MAX_REASON_CHARS = 500;
  private static final int MAX_DIALS = 64;

  private final ByteString id;
  private final Credential credential;
  private final ByteString fingerprint;
  private final WorkerProcess worker;
  private final MemoryLedger.Account memory;
  private final SessionReport.Builder report;
  private final Context context;
  private final Departure departure;
  private final Turns.Seat seat;
  private final NodeMemory.Account room;
  private final CompletableFuture<String> epitaph = new CompletableFuture<>();
  private @Nullable String reason;
  private Usage usage = Usage.getDefaultInstance();
  private int dials;

  Session(
      ByteString id,
      Credential credential,
      ByteString fingerprint,
      WorkerProcess worker,
      MemoryLedger.Account memory,
      SessionReport.Builder report,
      Context context) {
    this.id = id;
    this.credential = credential;
    this.fingerprint = fingerprint;
    this.worker = worker;
    this.memory = memory;
    this.report = report;
    this.context = context;
    departure = new Departure(credential.ticket().getEdition());
    seat = context.turns().seat(credential.ticket(), this::tell);
    Map<Integer, Integer> devices = new HashMap<>();
    for (var right : credential.ticket().getDevicesList()) {
      devices.put(right.getIndex(), context.offer().find(right).getIndex());
    }
    room =
        context
            .cards()
            .open(
                credential.ticket().getTenant(),
                devices,
                order -> order(FromSupervisor.newBuilder().setRoom(order), Link.NONE));
  }

  ByteString id() {
    return id;
  }

  Credential credential() {
    return credential;
  }

  ByteString fingerprint() {
    return fingerprint;
  }

  SessionReport report() {
    report.clearTime();
    for (var right : credential.ticket().getDevicesList()) {
      int device = context.offer().find(right).getIndex();
      DeviceTime.Builder time = seat.time(right.getIndex()).setDevice(device);
      report.addTime(time.setWaitingNs(time.getWaitingNs() + room.waitingNanos(device)));
    }
    report.clearSwap().addAllSwap(room.swap()).setUsage(room.reconcile(usage));
    return report.setEdition(departure.edition()).setObjection(departure.objection()).build();
  }

  /** Whether it can no longer be resumed. Its worker may still hold the devices. */
  boolean isEnding() {
    return reason != null || worker.isEnding();
  }

  /** Why it ended. Completes on the agent's thread, as soon as that is known. */
  CompletableFuture<String> epitaph() {
    return epitaph;
  }

  void start(Assignment assignment) {
    worker.reportTo(this::deliver);
    Assignment.Builder seated = assignment.toBuilder().addAllSharedDevices(seat.sharedDevices());
    order(FromSupervisor.newBuilder().setAssignment(seated), Link.NONE);
    endAtExpiry();
    follow();
  }

  /** Tells the process to leave, if its job has moved since it last answered. */
  void follow() {
    if (!isEnding()) {
      departure
          .next(context.gate().edition(credential.ticket().getJob()))
          .ifPresent(leave -> order(FromSupervisor.newBuilder().setLeave(leave), Link.NONE));
    }
  }

  /** Tells the process to leave, if need be into its own memory. */
  void park() {
    departure.askToPark();
    follow();
  }

  /** Looks often, as a timer would not follow the clock when that is set or the host sleeps. */
  private void endAtExpiry() {
    TicketGate.expiry(credential.ticket()).ifPresent(this::end);
    if (credential.ticket().getExpiresMs() != 0 && !isEnding()) {
      var unused = context.loop().schedule(this::endAtExpiry, EXPIRY_MILLIS, TimeUnit.MILLISECONDS);
    }
  }

  /** Gives the worker a copy of the socket. If it takes none now, the caller tries again. */
  void attach(int socket, Attachment attachment) {
    worker.send(FromSupervisor.newBuilder().setAttachment(attachment).build(), socket);
  }

  void end(String why) {
    if (!isEnding()) {
      report.setCutOff(settle(why));
      order(FromSupervisor.newBuilder().setEnd(why), Link.NONE);
      var unused = context.loop().schedule(worker::kill, FAREWELL_MILLIS, TimeUnit.MILLISECONDS);
    }
  }

  /** The worker is gone. Returns why the session ended. */
  String exited(Exit exit) {
    seat.close();
    memory.close();
    // Only now is the card's memory free.
    room.close();
    if (reason == null) {
      report.setCutOff(settle("its worker " + exit.cause()));
    }
    return epitaph.join();
  }

  /** The first reason stands. */
  private String settle(String why) {
    if (reason == null) {
      reason = why;
      epitaph.complete(why);
    }
    return reason;
  }

  /** Runs on the worker's own thread, and waits, so that one worker queues one message at most. */
  private void deliver(ToSupervisor message) {
    try {
      context.loop().submit(() -> take(message)).awaitUninterruptibly();
    } catch (RejectedExecutionException agentHasStopped) {
      worker.kill();
    }
  }

  private void take(ToSupervisor message) {
    switch (message.getKindCase()) {
      case REQUEST -> serve(message.getRequest());
      case RETURN_MEMORY ->
          memory.release(
              message.getReturnMemory().getDevice(), message.getReturnMemory().getBytes());
      case HUNG_UP -> {
        if (report.getHungUp() != message.getHungUp()) {
          report.setHungUp(message.getHungUp());
          context.changed().run();
        }
      }
      case LEFT -> left(message.getLeft());
      case ROOM -> {
        room.hear(message.getRoom());
        seat.take(message.getRoom());
      }
      case TURN -> seat.take(message.getTurn());
      case USAGE -> {
        seat.take(message.getUsage().getWorkList());
        usage = bounded(message.getUsage());
      }
      case ENDED -> {
        settle(Text.harmless(message.getEnded(), MAX_REASON_CHARS));
        worker.kill();
        // The tenant's next program may ask before the process is reaped.
        seat.close();
        memory.close();
      }
      default -> {
        // A spare that was still warming says when it has stopped.
      }
    }
  }

  private void left(Left answer) {
    String before = departure.objection();
    if (departure.answered(answer)) {
      String objection = departure.objection();
      if (!objection.isEmpty() && !objection.equals(before)) {
        LOG.warn(
            "program {} of job {} stays: {}",
            report.getProgram(),
            Text.harmless(report.getJob()),
            objection);
      }
      context.changed().run();
      follow();
    }
  }

  private void serve(HostRequest request) {
    if (request.hasReserveMemory()) {
      DeviceMemory wanted = request.getReserveMemory();
      answer(request, memory.reserve(wanted.getDevice(), wanted.getBytes()), Link.NONE);
    } else if (dials == MAX_DIALS || isEnding()) {
      answer(request, false, Link.NONE);
    } else {
      dials++;
      context
          .peers()
          .dial(
              request.getConnectToPeer(),
              socket -> {
                dials--;
                answer(request, socket != Link.NONE, socket);
              });
    }
  }

  private void answer(HostRequest request, boolean granted, int socket) {
    HostAnswer.Builder answer = HostAnswer.newBuilder().setId(request.getId()).setGranted(granted);
    order(FromSupervisor.newBuilder().setAnswer(answer), socket);
  }

  private void tell(Turn turn) {
    order(FromSupervisor.newBuilder().setTurn(turn), Link.NONE);
  }

  /** A worker that misses an order would hang, so one that takes none is killed. */
  private void order(FromSupervisor.Builder order, int socket) {
    if (!worker.send(order.build(), socket)) {
      worker.kill();
    }
  }

  /**
   * Only known fields and the session's own devices, so that a heartbeat stays small. Each device
   * gets the number that the broker knows now, which may not be the session's.
   */
  private Usage bounded(Usage told) {
    Usage.Builder known =
        Usage.newBuilder()
            .setReceivedBytes(told.getReceivedBytes())
            .setSentBytes(told.getSentBytes())
            .setPeerReceivedBytes(told.getPeerReceivedBytes())
            .setPeerSentBytes(told.getPeerSentBytes())
            .setLaunches(told.getLaunches());
    for (var right : credential.ticket().getDevicesList()) {
      told.getMemoryList().stream()
          .filter(memory -> memory.getDevice() == right.getIndex())
          .limit(1)
          .forEach(
              memory ->
                  known
                      .addMemoryBuilder()
                      .setDevice(context.offer().find(right).getIndex())
                      .setBytes(memory.getBytes()));
    }
    return known.build();
  }
}
