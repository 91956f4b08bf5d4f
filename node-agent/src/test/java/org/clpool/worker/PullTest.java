package org.clpool.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.clpool.worker.TestShim.range;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.Random;
import org.clpool.proto.Command;
import org.clpool.proto.Done;
import org.clpool.proto.Peer;
import org.clpool.proto.Pull;
import org.clpool.proto.ToWorker;
import org.clpool.worker.engine.device.PayloadPath;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PullTest {
  private static final int SIZE = (12 << 20) + 3;

  @ParameterizedTest
  @CsvSource({"AUTO, AUTO", "MAPPED, RING", "RING, RING"})
  void twoWorkersPullFromEachOtherAtOnce(PayloadPath one, PayloadPath two) throws IOException {
    try (TestNode left = new TestNode(one);
        TestNode right = new TestNode(two)) {
      TestShim[] shims = {new TestShim(left), new TestShim(right)};
      byte[][] bytes = new byte[2][SIZE];
      long[] sources = new long[2];
      long[] targets = new long[2];
      long[] pulls = new long[2];
      for (int i = 0; i < 2; i++) {
        new Random(i).nextBytes(bytes[i]);
        sources[i] = shims[i].createBuffer(SIZE);
        targets[i] = shims[i].createBuffer(SIZE);
        shims[i].write(range(sources[i], 0, SIZE), bytes[i]);
      }
      for (int i = 0; i < 2; i++) {
        long peer = introduce(shims[i], shims[1 - i], shims[1 - i].link.welcome.getPeerSecret());
        pulls[i] = shims[i].submit(pulling(peer, sources[1 - i], targets[i]).setReport(true));
      }
      for (int i = 0; i < 2; i++) {
        TestShim.assertWell(shims[i].await(pulls[i]));
        TransferTest.assertSame(shims[i].read(range(targets[i], 0, SIZE)), bytes[1 - i]);
      }
      assertThat(left.session.usage().getPeerReceivedBytes()).isEqualTo(SIZE);
      assertThat(left.session.usage().getPeerSentBytes()).isEqualTo(SIZE);
    }
  }

  @Test
  void aWrongSecretOrNoRouteIsUnreachableAndHarmsNeither() throws IOException {
    try (TestNode left = new TestNode(PayloadPath.RING);
        TestNode right = new TestNode(PayloadPath.RING)) {
      TestShim caller = new TestShim(left);
      TestShim holder = new TestShim(right);
      long source = holder.createBuffer(SIZE);
      holder.write(range(source, 0, 1), new byte[] {1});
      long target = caller.createBuffer(SIZE);

      long peer = introduce(caller, holder, ByteString.copyFromUtf8("another secret"));
      Done refused = caller.run(pulling(peer, source, target));
      left.reachable.clear();
      Done cutOff = caller.run(pulling(peer, source, target));

      assertThat(new Done[] {refused, cutOff})
          .allMatch(done -> done.getStatus() < 0 && done.getPeerUnreachable());
      assertThat(caller.firstWord(target)).isZero();
      assertThat(holder.firstWord(source)).isEqualTo(1);
    }
  }

  private static long introduce(TestShim to, TestShim other, ByteString secret) throws IOException {
    to.node.reachable.put("other", other.node);
    Peer.Builder peer = Peer.newBuilder().setId(to.newId()).setAddress("other").setSecret(secret);
    to.send(ToWorker.newBuilder().setPeer(peer));
    return peer.getId();
  }

  private static Command.Builder pulling(long peer, long source, long target) {
    return Command.newBuilder()
        .setPull(
            Pull.newBuilder()
                .setPeer(peer)
                .setSource(range(source, 0, SIZE))
                .setTarget(range(target, 0, SIZE)));
  }
}
