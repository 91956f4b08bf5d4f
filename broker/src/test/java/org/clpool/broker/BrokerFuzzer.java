package org.clpool.broker;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.MessageLite;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.channel.epoll.Epoll;
import io.netty.handler.ssl.SslContext;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.http.StatusJson;
import org.clpool.broker.net.Switchboard;
import org.clpool.broker.pool.Clock;
import org.clpool.broker.pool.Pool;
import org.clpool.broker.store.Journal;
import org.clpool.broker.store.Records;
import org.clpool.proto.Address;
import org.clpool.proto.Frames;
import org.clpool.proto.FromAgent;
import org.clpool.proto.Greeting;
import org.clpool.proto.Identity;
import org.clpool.proto.Login;
import org.clpool.proto.Role;
import org.clpool.proto.Service;
import org.clpool.proto.Tls;
import org.clpool.proto.ToBroker;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;

/** Jazzer's target: the text parsers, and a broker's decoders before and after each login. */
public final class BrokerFuzzer {
  private static final MemoryStore NEW_POOL = new MemoryStore();
  private static final PoolKeys KEYS = keys();
  private static final SslContext TLS = Tls.server(Identity.selfSigned());

  static {
    // As in a real broker, where the listener has loaded it. Netty's error numbers come from there.
    Epoll.ensureAvailability();
  }

  private BrokerFuzzer() {}

  /** The first byte picks the caller; then come messages, each after a byte with its size. */
  public static void fuzzerTestOneInput(byte[] data) {
    if (data.length == 0) {
      return;
    }
    parseText(new String(data, ISO_8859_1));
    Journal journal = new Journal(new MemoryStore(), Runnable::run, Runnable::run);
    Pool pool = new Pool(KEYS, new Records(NEW_POOL.load()), journal, Clock.SYSTEM, 1, false);
    Switchboard board = new Switchboard(channel -> TLS.newHandler(channel.alloc()), Clock.SYSTEM);
    board.beginTerm(pool);
    EmbeddedChannel agent = logIn(board, Role.ROLE_AGENT, Login.Purpose.PURPOSE_AGENT);
    send(agent, FromAgent.newBuilder().setRegister(Samples.node("a", "gc")).build());
    int caller = (data[0] & 0xFF) % 5;
    EmbeddedChannel channel =
        switch (caller) {
          case 0 -> new EmbeddedChannel(board.acceptor());
          case 1 -> logIn(board, Role.ROLE_CLIENT, Login.Purpose.PURPOSE_JOB);
          case 2 -> logIn(board, Role.ROLE_ADMIN, Login.Purpose.PURPOSE_ADMIN);
          case 3 -> logIn(board, Role.ROLE_AGENT, Login.Purpose.PURPOSE_AGENT);
          default -> agent;
        };
    if (caller == 0) {
      channel.writeInbound(Unpooled.wrappedBuffer(data, 1, data.length - 1));
    }
    for (int at = 1; caller != 0 && at < data.length && channel.isOpen(); ) {
      int size = Math.min(data[at++] & 0xFF, data.length - at);
      ByteBuffer frame = ByteBuffer.allocate(Frames.HEADER_BYTES + size);
      frame.order(ByteOrder.LITTLE_ENDIAN).putInt(size).put(Frames.HEADER_BYTES, data, at, size);
      channel.writeInbound(Unpooled.wrappedBuffer(frame.array()));
      at += size;
    }
    board.tick();
    StatusJson.pool(pool.status(pool.tokens().list().get(0)));
    for (EmbeddedChannel each : List.of(channel, agent)) {
      for (Object answer : each.outboundMessages()) {
        if (((ByteBuf) answer).toString(ISO_8859_1).contains("the broker failed")) {
          throw new AssertionError("the input made the broker throw");
        }
      }
      each.finishAndReleaseAll();
    }
  }

  private static void parseText(String text) {
    for (Runnable parser :
        List.<Runnable>of(() -> Token.parse(text), () -> Address.parse(text, 1))) {
      try {
        parser.run();
      } catch (UserException refused) {
        // The one way in which they may fail.
      }
    }
  }

  private static EmbeddedChannel logIn(Switchboard board, Role role, Login.Purpose purpose) {
    EmbeddedChannel channel = new EmbeddedChannel(board.acceptor());
    send(
        channel,
        Greeting.newBuilder()
            .setVersion(Frames.VERSION)
            .setService(Service.SERVICE_BROKER)
            .build());
    Login.Builder login = Login.newBuilder().setToken(KEYS.firstToken(role).reveal());
    send(channel, ToBroker.newBuilder().setLogin(login.setPurpose(purpose)).build());
    return channel;
  }

  private static void send(EmbeddedChannel channel, MessageLite message) {
    channel.writeInbound(Unpooled.wrappedBuffer(Frames.encode(message)));
  }

  private static PoolKeys keys() {
    try {
      return PoolKeys.open(NEW_POOL, 1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
