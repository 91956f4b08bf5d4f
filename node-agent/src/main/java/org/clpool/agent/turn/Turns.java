package org.clpool.agent.turn;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.DeviceTime;
import org.clpool.proto.DeviceWork;
import org.clpool.proto.RoomReport;
import org.clpool.proto.Share;
import org.clpool.proto.Ticket;
import org.clpool.proto.Turn;
import org.clpool.proto.TurnRequest;
import org.clpool.worker.engine.turn.Tempo;
import org.jspecify.annotations.Nullable;

/** A node's schedulers, one for each device. All calls come on the thread of {@code loop}. */
public final class Turns {
  private final Predicate<String> isProcessor;
  private final Function<String, Share> shareOf;
  private final ScheduledExecutorService loop;
  private final Map<String, Timed> devices = new HashMap<>();

  /** {@code isProcessor} takes a device's id, and {@code shareOf} a tenant's name. */
  public Turns(
      Predicate<String> isProcessor,
      Function<String, Share> shareOf,
      ScheduledExecutorService loop) {
    this.isProcessor = isProcessor;
    this.shareOf = shareOf;
    this.loop = loop;
  }

  /** Call it when a tenant's share may have changed. */
  public void reshare() {
    for (Timed device : devices.values()) {
      device.scheduler.reshare(shareOf);
      device.arm();
    }
  }

  /** For a ticket whose devices have ids. Its worker must have its Assignment next. */
  public Seat seat(Ticket ticket, Consumer<Turn> worker) {
    reshare();
    Seat seat = new Seat();
    for (DeviceRight right : ticket.getDevicesList()) {
      Timed device = devices.computeIfAbsent(right.getId(), Timed::new);
      Party party =
          device.scheduler.join(
              ticket.getTenant(),
              ticket.getJob(),
              shareOf.apply(ticket.getTenant()),
              turn -> worker.accept(turn.setDevice(right.getIndex()).build()));
      seat.places.put(right.getIndex(), new Place(device, party));
    }
    return seat;
  }

  private record Place(Timed device, Party party) {}

  /** One session's part. Devices have the session's numbers, and its worker may say anything. */
  public static final class Seat {
    private final Map<Integer, Place> places = new HashMap<>();
    private boolean closed;

    private Seat() {}

    /** See Assignment.shared_devices. */
    public List<Integer> sharedDevices() {
      return places.entrySet().stream()
          .filter(place -> place.getValue().party().state != Party.State.STANDING)
          .map(Map.Entry::getKey)
          .toList();
    }

    public void take(TurnRequest request) {
      Place place = places.get(request.getDevice());
      if (place != null && !closed) {
        place.device().scheduler.take(place.party(), request);
        place.device().arm();
      }
    }

    public void take(RoomReport report) {
      Place place = places.get(report.getDevice());
      if (place != null && !closed) {
        place.device().scheduler.lacksRoom(place.party(), report.getGathering());
      }
    }

    public void take(List<DeviceWork> told) {
      for (DeviceWork work : told.subList(0, Math.min(told.size(), places.size()))) {
        Place place = places.get(work.getDevice());
        if (place != null && !closed) {
          place.device().scheduler.take(place.party(), work);
        }
      }
    }

    /** Without the device's number. It stays true after {@link #close}. */
    public DeviceTime.Builder time(int device) {
      DeviceTime.Builder time = DeviceTime.newBuilder();
      Place place = places.get(device);
      if (place != null) {
        if (place.party().isActive()) {
          place.device().review();
        }
        time.setBusyNs(place.party().busyNanos).setWaitingNs(place.party().waitingNanos);
      }
      return time;
    }

    /** Gives up all turns, and gets none from now on. */
    public void close() {
      if (!closed) {
        closed = true;
        for (Place place : places.values()) {
          place.device().scheduler.leave(place.party());
          place.device().arm();
        }
      }
    }
  }

  /** A scheduler with its timer. */
  private final class Timed {
    final Scheduler scheduler;
    private @Nullable Future<?> timer;
    private long timerNanos;

    Timed(String id) {
      scheduler = new Scheduler(Tempo.of(isProcessor.test(id)), System::nanoTime);
    }

    void review() {
      scheduler.review();
      arm();
    }

    void arm() {
      scheduler.nextReviewNanos().ifPresent(this::wakeBy);
    }

    private void wakeBy(long nanos) {
      if (timer != null) {
        if (timerNanos - nanos <= 0) {
          return;
        }
        timer.cancel(false);
      }
      timerNanos = nanos;
      timer = loop.schedule(this::wake, nanos - System.nanoTime(), TimeUnit.NANOSECONDS);
    }

    private void wake() {
      timer = null;
      review();
    }
  }
}
