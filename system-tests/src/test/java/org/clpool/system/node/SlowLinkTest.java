package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicInteger;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A link in clear, through a relay on loopback that can hold the node's bytes back. */
final class SlowLinkTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  @RegisterExtension final Lab lab = new Lab();
  private final AtomicInteger connections = new AtomicInteger();
  private final AtomicInteger slowPieces = new AtomicInteger();

  @Test
  void aTrickleInMidPayloadIsNotTakenForSilence() throws IOException {
    try (ServerSocket relay = new ServerSocket(0, 8, LOOPBACK)) {
      Pool pool = new Pool(lab, lab.broker().start());
      Server agent = pool.agent("node1");
      agent.args("--advertise", "127.0.0.1:" + relay.getLocalPort()).start();
      new Thread(() -> accept(relay, agent.port())).start();
      Puppet program = new Puppet(pool.guest(Puppet.program(lab)).env("CLPOOL_TRANSPORT", "tcp"));
      program.does("step 0");

      // For longer than the shim bears silence, and fewer bytes than would wake it.
      slowPieces.set(18);
      program.does("step 0").exits();

      assertThat(slowPieces).hasValue(0);
      assertThat(connections).hasValue(1);
    }
  }

  private void accept(ServerSocket relay, int port) {
    try {
      while (true) {
        Socket guest = relay.accept();
        Socket node = new Socket(LOOPBACK, port);
        connections.incrementAndGet();
        new Thread(() -> carry(guest, node, new AtomicInteger())).start();
        new Thread(() -> carry(node, guest, slowPieces)).start();
      }
    } catch (IOException e) {
      // The test has closed the relay.
    }
  }

  private static void carry(Socket from, Socket to, AtomicInteger slowPieces) {
    byte[] piece = new byte[4096];
    try (from;
        to) {
      for (int size; (size = from.getInputStream().read(piece)) > 0; ) {
        if (slowPieces.getAndUpdate(count -> Math.max(count - 1, 0)) > 0) {
          Thread.sleep(500);
        }
        to.getOutputStream().write(piece, 0, size);
      }
    } catch (IOException | InterruptedException e) {
      // Either end has left, and the other now sees that.
    }
  }
}
