package org.clpool.worker.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.ssl.OpenSslContextOption;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.clpool.proto.Identity;
import org.clpool.proto.Tls;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A worker's end of TLS against the JDK's, with the records cut at random places. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
final class CipherTest {
  private static final Identity IDENTITY = Identity.selfSigned();

  private final Random random = new Random(1);
  private final List<Throwable> failures = new ArrayList<>();
  private final EmbeddedChannel worker = new EmbeddedChannel();
  private final Intake intake = new Intake(worker, failures::add);
  private final SslHandler tls =
      Tls.pinnedClient(IDENTITY.fingerprint()).newHandler(worker.alloc());
  private final EmbeddedChannel peer = new EmbeddedChannel(tls);

  @BeforeEach
  void shakeHands() {
    var handshake = intake.startTls(new SessionTls(() -> IDENTITY).server());
    exchange();
    assertThat(failures).isEmpty();
    assertThat(handshake.isSuccess()).isTrue();
  }

  @AfterEach
  void close() {
    intake.stop();
    worker.finishAndReleaseAll();
    peer.finishAndReleaseAll();
  }

  @Test
  void partsOfAnySizeInOneFlushArriveInOrder() {
    for (int round = 0; round < 20; round++) {
      int[] sizes = random.ints(1 + random.nextInt(5), 0, 19).map(this::sizeUpTo).toArray();
      assertSent(sizes);
    }
    assertSent(20_000, 10);
    assertSent(random.ints(300, 1, 30).toArray());
  }

  @Test
  void targetsOfAnySizeAreFilledAcrossKeyUpdates() throws IOException {
    for (int round = 0; round < 20; round++) {
      byte[] bytes = bytes(2 + sizeUpTo(random.nextInt(18)));
      int cut = 1 + random.nextInt(bytes.length - 1);
      ByteBuf first = Unpooled.directBuffer(cut, cut);
      ByteBuf second = Unpooled.directBuffer(bytes.length - cut, bytes.length - cut);
      intake.fill(first, () -> intake.fill(second, () -> {}));
      // In TLS 1.3 this changes the keys, and asks the other end to do so too.
      tls.engine().beginHandshake();
      peer.writeOutbound(Unpooled.wrappedBuffer(bytes));
      exchange();
      assertThat(Arrays.mismatch(bytes, take(Unpooled.wrappedBuffer(first, second)))).isEqualTo(-1);
      assertSent(sizeUpTo(16));
    }
  }

  @Test
  void anAlteredRecordEndsTheConnectionAndNoneOfItArrives() {
    ByteBuf target = Unpooled.directBuffer(100, 100);
    intake.fill(target, () -> {});
    peer.writeOutbound(Unpooled.wrappedBuffer(bytes(100)));
    byte[] record = drain(peer::readOutbound);
    record[record.length / 2] ^= 1;
    worker.writeInbound(Unpooled.directBuffer().writeBytes(record));
    peer.writeOutbound(Unpooled.wrappedBuffer(bytes(100)));
    carry(peer, worker);
    assertThat(take(target)).isEmpty();
    assertThat(failures).isNotEmpty().allMatch(IOException.class::isInstance);
    assertThat(worker.writeAndFlush(Unpooled.wrappedBuffer(bytes(1))).cause()).isNotNull();
  }

  @ParameterizedTest
  @ValueSource(strings = {"P-384 X25519", "P-256 X25519", "X25519 P-384"})
  void aCallerNeedsOneRoundTripWhicheverKindOfKeyItSendsFirst(String groups) throws IOException {
    EmbeddedChannel called = new EmbeddedChannel();
    new Intake(called, failures::add).startTls(new SessionTls(() -> IDENTITY).server());
    SslContext context =
        SslContextBuilder.forClient()
            .sslProvider(SslProvider.OPENSSL)
            .protocols("TLSv1.3")
            .endpointIdentificationAlgorithm(null)
            .trustManager(InsecureTrustManagerFactory.INSTANCE)
            .option(OpenSslContextOption.GROUPS, groups.split(" "))
            .build();
    SslHandler caller = context.newHandler(called.alloc());
    EmbeddedChannel calling = new EmbeddedChannel(caller);
    carry(calling, called);
    carry(called, calling);
    assertThat(failures).isEmpty();
    assertThat(caller.handshakeFuture().isSuccess()).isTrue();
    called.finishAndReleaseAll();
    calling.finishAndReleaseAll();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4, 5, 6, 100, 536})
  void twoWorkersShakeHandsHoweverTheNetworkCutsTheirRecords(int piece) {
    EmbeddedChannel called = new EmbeddedChannel();
    EmbeddedChannel calling = new EmbeddedChannel();
    Intake server = new Intake(called, failures::add);
    ByteBuf target = Unpooled.directBuffer(3, 3);
    server.fill(target, () -> {});
    server.startTls(new SessionTls(() -> IDENTITY).server());
    new Intake(calling, failures::add).startTls(SessionTls.client(IDENTITY.fingerprint()));
    calling.writeAndFlush(Unpooled.directBuffer().writeMedium(0x010203));
    for (int flight = 0; flight < 3; flight++) {
      carry(calling, called, () -> piece);
      carry(called, calling, () -> piece);
    }
    assertThat(failures).isEmpty();
    assertThat(take(target)).containsExactly(1, 2, 3);
    called.finishAndReleaseAll();
    calling.finishAndReleaseAll();
  }

  @ParameterizedTest
  @ValueSource(ints = {16_400, 18_000, 18_500, 65_535})
  void aHandshakeRecordOverTheLimitEndsTheConnection(int size) {
    EmbeddedChannel called = new EmbeddedChannel();
    new Intake(called, failures::add).startTls(new SessionTls(() -> IDENTITY).server());
    called.writeInbound(
        Unpooled.directBuffer().writeMedium(0x160303).writeShort(size).writeZero(size));
    assertThat(failures).isNotEmpty().allMatch(IOException.class::isInstance);
    called.finishAndReleaseAll();
  }

  private void assertSent(int... sizes) {
    ByteBuf expected = Unpooled.buffer();
    List<ChannelFuture> writes = new ArrayList<>();
    for (int size : sizes) {
      byte[] part = bytes(size);
      expected.writeBytes(part);
      writes.add(worker.write(Unpooled.directBuffer(size).writeBytes(part)));
    }
    worker.flush();
    exchange();
    assertThat(failures).isEmpty();
    assertThat(Arrays.mismatch(take(expected), drain(peer::readInbound))).isEqualTo(-1);
    assertThat(writes).allMatch(ChannelFuture::isSuccess);
  }

  private void exchange() {
    while (!peer.outboundMessages().isEmpty() || !worker.outboundMessages().isEmpty()) {
      carry(peer, worker);
      carry(worker, peer);
    }
  }

  private void carry(EmbeddedChannel from, EmbeddedChannel to) {
    carry(from, to, () -> sizeUpTo(random.nextInt(17)));
  }

  private static void carry(EmbeddedChannel from, EmbeddedChannel to, IntSupplier sizes) {
    byte[] records = drain(from::readOutbound);
    for (int at = 0, size; at < records.length; at += size) {
      size = Math.min(records.length - at, sizes.getAsInt());
      to.writeInbound(Unpooled.directBuffer(size).writeBytes(records, at, size));
    }
  }

  private int sizeUpTo(int bits) {
    return 1 + random.nextInt(1 << bits);
  }

  private byte[] bytes(int size) {
    byte[] bytes = new byte[size];
    random.nextBytes(bytes);
    return bytes;
  }

  private static byte[] drain(Supplier<ByteBuf> messages) {
    ByteBuf all = Unpooled.buffer();
    for (ByteBuf next = messages.get(); next != null; next = messages.get()) {
      all.writeBytes(take(next));
    }
    return take(all);
  }

  private static byte[] take(ByteBuf buffer) {
    byte[] bytes = ByteBufUtil.getBytes(buffer);
    buffer.release();
    return bytes;
  }
}
