package org.clpool.worker.transport;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.netty.channel.epoll.Epoll;
import io.netty.channel.unix.Socket;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import org.clpool.proto.Identity;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Over TCP, a reader lets a payload's bytes gather before it is woken. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class GatheringTest {
  private static final int LARGEST = 600 << 10;

  private Connection sender;
  private Connection reader;

  @BeforeEach
  void connect() throws IOException {
    Epoll.ensureAvailability();
    Socket listener = Socket.newSocketStream();
    Socket caller = Socket.newSocketStream();
    listener.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    listener.listen(1);
    caller.connect(listener.localAddress());
    int accepted = -1;
    while (accepted < 0) {
      accepted = listener.accept(new byte[32]);
    }
    listener.close();
    sender = new Connection(caller.intValue());
    reader = new Connection(accepted);
  }

  @AfterEach
  void close() {
    sender.close();
    reader.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theLastByteOfAPayloadAlwaysWakesIt(boolean tls) throws Exception {
    if (tls) {
      Identity identity = Identity.selfSigned();
      FutureTask<?> served = aside(() -> reader.startTls(new SessionTls(() -> identity).server()));
      sender.startTls(SessionTls.client(identity.fingerprint()));
      served.get(30, SECONDS);
    }
    Random random = new Random(1);
    for (int round = 0; round < 100; round++) {
      byte[] bytes = new byte[1 + random.nextInt(LARGEST)];
      random.nextBytes(bytes);
      ByteBuffer got = ByteBuffer.allocateDirect(bytes.length);
      FutureTask<?> read = aside(() -> reader.read(got));
      for (int sent = 0, size; sent < bytes.length; sent += size) {
        size = Math.min(bytes.length - sent, 1 + random.nextInt(LARGEST / 3));
        sender.write(ByteBuffer.wrap(bytes, sent, size));
        Thread.sleep(1);
      }
      read.get(30, SECONDS);
      assertThat(got).isEqualTo(ByteBuffer.wrap(bytes));
    }
  }

  @Test
  void aTrickleIsNoSilence() throws Exception {
    reader.setTimeouts(2, 2);
    FutureTask<?> read = aside(() -> reader.read(ByteBuffer.allocateDirect(LARGEST)));
    for (int i = 0; i < 25; i++) {
      sender.write(ByteBuffer.allocate(1));
      Thread.sleep(200);
    }
    assertThat(read).isNotDone();

    sender.write(ByteBuffer.allocate(LARGEST - 25));
    read.get(30, SECONDS);
  }

  @Test
  void silenceInTheMiddleOfAPayloadIsNoticed() throws IOException {
    reader.setTimeouts(1, 1);
    sender.write(ByteBuffer.allocate(1));

    assertThatIOException()
        .isThrownBy(() -> reader.read(ByteBuffer.allocateDirect(LARGEST)))
        .withMessage("the other end is silent");
  }

  private interface Work {
    void run() throws IOException;
  }

  private static FutureTask<?> aside(Work work) {
    Callable<Void> call =
        () -> {
          work.run();
          return null;
        };
    FutureTask<Void> task = new FutureTask<>(call);
    new Thread(task).start();
    return task;
  }
}
