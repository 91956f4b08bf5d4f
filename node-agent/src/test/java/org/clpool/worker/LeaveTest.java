package org.clpool.worker;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import java.io.IOException;
import org.clpool.proto.Dismiss;
import org.clpool.proto.Leave;
import org.clpool.proto.Left;
import org.clpool.proto.ToWorker;
import org.clpool.worker.engine.device.PayloadPath;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class LeaveTest {
  private final TestNode node = new TestNode(PayloadPath.AUTO);
  private final TestShim shim = new TestShim(node);

  LeaveTest() throws IOException {}

  @AfterEach
  void end() {
    node.close();
  }

  @Test
  void anOrderReachesAShimThatIsResumingAndItsAnswerTheHost() throws Exception {
    shim.link.hangUp();
    assertThat(node.hangUps.poll(60, SECONDS)).isTrue();
    Leave order = Leave.newBuilder().setOrder(7).setMayPark(true).build();
    node.session.leave(order);
    shim.link.resume();
    assertThat(shim.link.receive().message().getLeave()).isEqualTo(order);

    Left answer = Left.newBuilder().setOrder(7).setObjection(ByteString.copyFromUtf8("no")).build();
    shim.send(ToWorker.newBuilder().setLeft(answer));
    assertThat(node.answers.poll(60, SECONDS)).isEqualTo(answer);
    assertThat(shim.firstWord(shim.createBuffer(4))).isZero();
  }

  @Test
  void aDismissedWorkerSaysSoAndEnds() throws Exception {
    shim.send(ToWorker.newBuilder().setDismiss(Dismiss.getDefaultInstance()));
    assertThat(shim.awaitFatal())
        .contains("no longer needs")
        .isEqualTo(node.ended.get(60, SECONDS));
  }
}
