package org.clpool.worker;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.clpool.proto.Assignment;
import org.clpool.proto.Left;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Turn;
import org.clpool.proto.TurnRequest;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.contract.Quota;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.device.PayloadPath;
import org.clpool.worker.engine.device.Survey;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The part of a worker process that drives devices, as its link to the supervisor sees it. */
public final class Worker {
  private static final Logger LOG = LoggerFactory.getLogger(Worker.class);

  /** What a worker needs from its supervisor. Any thread may call. */
  public interface Host extends Quota {
    /** Connects to another node's agent for a sandboxed worker: the socket, or -1 within 3 s. */
    int connectToPeer(String address);

    /**
     * Called with true when the shim's side closed or reset the connection, as when its process is
     * killed, and with false when it has resumed. Silence is neither.
     */
    void hungUp(boolean hungUp);

    /** It does not wait: the answer comes through {@link Session#take(Turn)}. */
    void askForTurn(TurnRequest request);

    /** The shim has answered a {@link Session#leave}, or pretends to. */
    void left(Left answer);

    /** The session is over: the process halts. */
    void ended(String reason);
  }

  /** The steps of a warm-up, in their order. Each takes about two seconds of CPU time. */
  public enum Warmth {
    /** Java's quick compiler has compiled all the usual paths. */
    QUICK,
    /** The optimizing one has compiled those of short commands. */
    OPTIMIZED
  }

  private final PayloadPath payloadPath;
  private @Nullable List<Device> devices;
  private volatile @Nullable Session session;

  /**
   * Loads no driver until it is used.
   *
   * @throws IllegalArgumentException if CLPOOL_PAYLOAD_PATH is set to an unknown value
   */
  public Worker() {
    payloadPath = PayloadPath.parse(System.getenv("CLPOOL_PAYLOAD_PATH"));
  }

  /**
   * Every device of the node's loader but the pool's own, with its properties alone. It opens none.
   * Empty if there is no driver.
   */
  public List<ProbedDevice> list() {
    return devices().stream().map(Device::listing).toList();
  }

  /**
   * These devices as the catalogue shows them, less those that cannot be opened. None stays open.
   */
  public List<ProbedDevice> describe(List<String> ids) {
    List<ProbedDevice> described = new ArrayList<>();
    for (Device device : devices()) {
      try {
        if (ids.contains(device.id())) {
          described.add(Survey.of(device));
        }
      } catch (ClException e) {
        LOG.warn("Not exporting {}: {}", device.id(), e.reason());
      }
    }
    return described;
  }

  /**
   * Makes the first session fast: runs the hot paths, on the device of this id if there is one. It
   * opens no other. It blocks, and returns early once {@code stop} says so, as it must before
   * {@link #assign} is called.
   */
  public void warmUp(String practice, Warmth warmth, BooleanSupplier stop) {
    LOG.debug("Warming up: {}", warmth);
    Device device =
        devices().stream().filter(d -> d.id().equals(practice)).findFirst().orElse(null);
    try {
      if (device != null && session == null) {
        device.isCoherent();
        WarmUp.run(device, warmth, stop);
      } else if (!devices().isEmpty() && session == null) {
        WarmUp.runDry(devices().get(0), warmth, stop);
      }
    } catch (IOException | ClException e) {
      LOG.warn("The warm-up failed, so this session will start slowly: {}", e.getMessage());
    }
  }

  /** Starts this worker's one session. It ends if no shim attaches within the grace period. */
  public void assign(Assignment assignment, Host host) {
    if (session != null) {
      throw new IllegalStateException("a worker serves one session only");
    }
    Session assigned = new Session(devices(), assignment, host);
    session = assigned;
    assigned.start();
  }

  /** Whether it has its {@link #session}, which it then keeps. Any thread may call. */
  public boolean isAssigned() {
    return session != null;
  }

  public Session session() {
    return Objects.requireNonNull(session, "the worker has no session yet");
  }

  private synchronized List<Device> devices() {
    if (devices == null) {
      devices = Device.all(payloadPath);
    }
    return devices;
  }
}
