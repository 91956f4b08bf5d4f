package org.clpool.worker;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.clpool.proto.Assignment;
import org.clpool.proto.Attachment;
import org.clpool.proto.Host;
import org.clpool.proto.Leave;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Usage;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.device.PayloadPath;
import org.clpool.worker.engine.device.Survey;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The worker over the node's own OpenCL drivers. */
final class DeviceWorker implements Worker {
  private static final Logger LOG = LoggerFactory.getLogger(DeviceWorker.class);

  private final PayloadPath payloadPath;
  private @Nullable List<Device> devices;
  private volatile @Nullable Session session;

  DeviceWorker(PayloadPath payloadPath) {
    this.payloadPath = payloadPath;
  }

  @Override
  public List<ProbedDevice> list() {
    return devices().stream().map(Device::listing).toList();
  }

  @Override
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

  @Override
  public void warmUp(String practice) {
    Device device =
        devices().stream().filter(d -> d.id().equals(practice)).findFirst().orElse(null);
    try {
      if (device != null && session == null) {
        device.isCoherent();
        WarmUp.run(device, () -> session != null);
      } else if (!devices().isEmpty() && session == null) {
        WarmUp.runDry(devices().get(0), () -> session != null);
      }
    } catch (IOException | ClException e) {
      LOG.warn("The warm-up failed, so this session will start slowly: {}", e.getMessage());
    }
  }

  @Override
  public void assign(Assignment assignment, Host host) {
    if (session != null) {
      throw new IllegalStateException("a worker serves one session only");
    }
    Session assigned = new Session(devices(), assignment, host);
    session = assigned;
    assigned.start();
  }

  @Override
  public void attach(int socket, Attachment attachment) {
    Session assigned = session;
    if (assigned == null) {
      Native.close(socket);
      throw new IllegalStateException("the worker has no session yet");
    }
    assigned.attach(socket, attachment);
  }

  @Override
  public Usage usage() {
    Session assigned = session;
    return assigned == null ? Usage.getDefaultInstance() : assigned.usage();
  }

  @Override
  public void leave(Leave order) {
    Session assigned = session;
    if (assigned != null) {
      assigned.leave(order);
    }
  }

  @Override
  public void end(String reason) {
    Session assigned = session;
    if (assigned != null) {
      assigned.end(reason);
    }
  }

  private synchronized List<Device> devices() {
    if (devices == null) {
      devices = Device.all(payloadPath);
    }
    return devices;
  }
}
