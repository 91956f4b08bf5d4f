package org.clpool.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.clpool.worker.TestShim.launching;
import static org.clpool.worker.TestShim.range;

import com.google.protobuf.ByteString;
import io.netty.channel.unix.Socket;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Random;
import org.clpool.proto.Leaving;
import org.clpool.proto.Ping;
import org.clpool.proto.ToShim;
import org.clpool.proto.ToWorker;
import org.clpool.worker.engine.device.PayloadPath;
import org.clpool.worker.transport.Connection;
import org.clpool.worker.transport.SessionTls;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConnectionTest {
  @ParameterizedTest
  @CsvSource({"AUTO, false", "RING, false", "MAPPED, true"})
  void cutsAtAnyByteLoseNothingAndRepeatNothing(PayloadPath path, boolean tls) throws IOException {
    Random random = new Random(11);
    try (TestNode node = new TestNode(path)) {
      TestShim shim = new TestShim(node, tls);
      long program = shim.program(TestShim.ADD);
      long counter = shim.createBuffer(4);
      long buffer = shim.createBuffer(3 << 20);
      int rounds = tls ? 12 : 60;
      for (int round = 0; round < rounds; round++) {
        byte[] bytes = new byte[round % 3 == 0 ? 3 << 20 : 300];
        random.nextBytes(bytes);
        shim.link.cutAfter(random.nextInt(2 * bytes.length + 200));
        shim.submit(launching(program, counter, 1));
        shim.write(range(buffer, 0, bytes.length), bytes);
        shim.submit(launching(program, counter, 1));
        TransferTest.assertSame(shim.read(range(buffer, 0, bytes.length)), bytes);
      }
      assertThat(shim.firstWord(counter)).isEqualTo(2 * rounds);
      assertThat(shim.link.cuts).isEqualTo(rounds);
    }
  }

  @Test
  void aNewConnectionReplacesOneThatIsSilentInMidFrame() throws IOException {
    try (TestNode node = new TestNode(PayloadPath.AUTO)) {
      TestShim shim = new TestShim(node);
      long buffer = shim.createBuffer(4);
      shim.link.write(new byte[] {1, 0, 0});
      shim.link.resume();
      assertThat(shim.firstWord(buffer)).isZero();
      assertThat(node.hangUps).isEmpty();
    }
  }

  @Test
  void theEndOfASessionLetsNothingOverwriteARead() throws Exception {
    try (TestNode node = new TestNode(PayloadPath.AUTO)) {
      TestShim shim = new TestShim(node);
      long program = shim.program(TestShim.ADD);
      long buffer = shim.createBuffer(256 << 10);
      shim.succeed(launching(program, buffer, 1));
      long sentBefore = node.session.usage().getSentBytes();
      long read = shim.submit(TestShim.reading(range(buffer, 0, (128 << 10) + 4)).setReport(true));
      shim.submit(launching(program, buffer, 1));
      for (int i = 0;
          i < 200 && node.session.usage().getSentBytes() < sentBefore + (128 << 10);
          i++) {
        Thread.sleep(10);
      }
      node.session.end("the operator says so");
      // Time for a queue that wrongly goes on to do so.
      Thread.sleep(200);

      TestLink.Received frame = shim.link.receive();
      while (frame.message().getData().getCommand() != read) {
        frame = shim.link.receive();
      }
      assertThat(frame.payload()[0]).isEqualTo((byte) 1);
    }
  }

  @Test
  void aWrongSecretLeavesTheSessionAsItWas() throws IOException {
    try (TestNode node = new TestNode(PayloadPath.AUTO);
        Connection stranger = new Connection(node.connect(true))) {
      TestShim shim = new TestShim(node, true);
      stranger.startTls(SessionTls.client(TestNode.IDENTITY.fingerprint()));
      stranger.send(TestLink.hello(ByteString.copyFromUtf8("another secret")));
      assertThat(stranger.receive(ToShim.parser()).getFatal().getMessage()).contains("secret");
      assertThat(shim.firstWord(shim.createBuffer(4))).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"0000000000", "1703030000", "170303000100170303000100", "8103030002ffff"})
  void aSenselessTlsRecordEndsItsConnectionAlone(String record) throws IOException {
    try (TestNode node = new TestNode(PayloadPath.AUTO)) {
      TestShim shim = new TestShim(node, true);
      int descriptor = node.connect(true);
      try (Connection stranger = new Connection(descriptor)) {
        stranger.setTimeouts(20, 20);
        stranger.startTls(SessionTls.client(TestNode.IDENTITY.fingerprint()));
        ByteBuffer bytes = ByteBuffer.allocateDirect(64).put(HexFormat.of().parseHex(record));
        new Socket(descriptor).write(bytes, 0, bytes.position());
        assertThatThrownBy(() -> stranger.read(bytes.clear()))
            .isInstanceOf(IOException.class)
            .hasMessageNotContaining("silent");
      }
      assertThat(shim.firstWord(shim.createBuffer(4))).isZero();
    }
  }

  @Test
  void theHostHearsOfAHangUpAndOfTheReturn() throws Exception {
    try (TestNode node = new TestNode(PayloadPath.AUTO)) {
      TestShim shim = new TestShim(node);
      shim.link.hangUp();
      assertThat(node.hangUps.take()).isTrue();
      shim.link.resume();
      assertThat(node.hangUps.take()).isFalse();
      shim.link.sendUnnumbered(ToWorker.newBuilder().setPing(Ping.getDefaultInstance()));
      assertThat(shim.link.receive().message().hasPong()).isTrue();
    }
  }

  @Test
  void theSessionEndsWithItsGracePeriod() throws IOException {
    try (TestNode node = new TestNode(PayloadPath.AUTO, a -> a.setGraceMs(50))) {
      new TestShim(node).link.hangUp();
      assertThat(node.ended.join()).contains("did not reconnect within 50 ms");
    }
  }

  @Test
  void aProgramThatIsLeavingGetsNoGrace() throws IOException {
    try (TestNode node = new TestNode(PayloadPath.AUTO)) {
      TestShim shim = new TestShim(node);
      shim.link.sendUnnumbered(ToWorker.newBuilder().setLeaving(Leaving.getDefaultInstance()));
      shim.link.hangUp();
      assertThat(node.ended.join()).contains("has left");
    }
  }
}
