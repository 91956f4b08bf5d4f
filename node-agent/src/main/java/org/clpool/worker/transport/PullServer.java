package org.clpool.worker.transport;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.proto.PeerPart;
import org.clpool.proto.PeerRequest;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Area;
import org.clpool.worker.engine.memory.Memory;
import org.clpool.worker.engine.memory.ObjectTable;
import org.clpool.worker.engine.memory.Transfer;
import org.clpool.worker.engine.memory.Window;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers one authenticated link's requests, outside the order of any queue. */
final class PullServer {
  private static final Logger LOG = LoggerFactory.getLogger(PullServer.class);

  private final Connection link;
  private final ObjectTable objects;
  private final AtomicLong sentBytes;

  PullServer(Connection link, ObjectTable objects, AtomicLong sentBytes) {
    this.link = link;
    this.objects = objects;
    this.sentBytes = sentBytes;
  }

  /** Returns when the link is of no more use. */
  void serve() {
    try {
      while (true) {
        PeerRequest request = link.receive(PeerRequest.parser());
        try {
          answer(request);
        } catch (ClException e) {
          link.send(PeerPart.newBuilder().setStatus(e.status()).setReason(e.reason()).build());
          return;
        }
      }
    } catch (IOException e) {
      LOG.debug("A peer's link has ended: {}", e.getMessage());
    }
  }

  private void answer(PeerRequest request) throws IOException {
    Memory memory = objects.retainMemory(request.getSource().getMemory());
    if (memory == null) {
      // Its creation may still be on the way here. The shim's relay comes after that.
      throw new IOException("a peer asked for memory that is not known yet");
    }
    try {
      Area source = Area.of(memory, request.getSource());
      ProtocolViolation.require(
          source.bytes() == request.getSize(), "a pull's two regions differ in size");
      send(source);
    } catch (ProtocolViolation e) {
      throw new ClException(Cl.INVALID_VALUE, String.valueOf(e.getMessage()));
    } finally {
      memory.release();
    }
  }

  private void send(Area area) throws IOException {
    Device device = area.memory().device();
    NativeQueue queue = device.borrowQueue();
    try (Transfer source = area.open(queue, false, false)) {
      while (source.hasNext()) {
        Window window = source.next();
        link.send(PeerPart.newBuilder().setSize(window.size()).build());
        sentBytes.addAndGet(window.size());
        // The shim lets nothing write the source until the pull has ended.
        link.send(window.address(), window.size(), window.lendable());
        source.done();
      }
      source.finish();
    } finally {
      device.giveBack(queue);
    }
  }
}
