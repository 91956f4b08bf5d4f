package org.clpool.agent.session;

import com.google.protobuf.ByteString;
import io.netty.buffer.Unpooled;
import io.netty.channel.EventLoop;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.clpool.agent.cards.Cards;
import org.clpool.agent.memory.Swapping;
import org.clpool.agent.spawn.Spares;
import org.clpool.proto.Frames;
import org.clpool.proto.Macs;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Registered;
import org.clpool.proto.TicketGate;
import org.clpool.proto.UsageBook;

/** Jazzer's target: an agent's port, where nothing that lacks a lease's key may start a worker. */
public final class HandshakeFuzzer {
  private static final ByteString NODE_KEY = ByteString.copyFrom(Macs.random(32));

  private HandshakeFuzzer() {}

  /** Sent as it is, and then as messages that each follow a byte with their size. */
  public static void fuzzerTestOneInput(byte[] data) {
    call(ByteBuffer.wrap(data));
    ByteBuffer frames =
        ByteBuffer.allocate(data.length * Frames.HEADER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    for (int at = 0; at < data.length; ) {
      int size = Math.min(data[at++] & 0xFF, data.length - at);
      frames.putInt(size).putInt(0).putLong(0).putLong(0).put(data, at, size);
      at += size;
    }
    call(frames.flip());
  }

  private static void call(ByteBuffer bytes) {
    EmbeddedChannel channel = new EmbeddedChannel();
    EventLoop loop = channel.eventLoop();
    AtomicBoolean started = new AtomicBoolean();
    Spares.Starter starter =
        (tenant, cards, idle) -> {
          started.set(true);
          throw new IOException("this node has no workers");
        };
    TicketGate gate = new TicketGate();
    gate.registered(Registered.newBuilder().setNodeKey(NODE_KEY).build());
    try (PeerDialer peers = new PeerDialer(loop, () -> {})) {
      Sessions.Rules rules =
          new Sessions.Rules(
              new Offer(List.of(ProbedDevice.getDefaultInstance())),
              Set.of(),
              new Cards(Path.of("/"), List.of(), List.of()),
              Duration.ofSeconds(1),
              1,
              new Swapping(0, false));
      Spares spares = new Spares(starter, loop, 0, false);
      Sessions sessions =
          new Sessions(
              rules, gate, spares, peers, new UsageBook(List.of(), () -> 0), loop, () -> {});
      channel.pipeline().addLast(new Entrance("node", gate, sessions));
      // Byte by byte, since a real socket is never read past a frame.
      while (bytes.hasRemaining() && channel.isOpen()) {
        channel.writeInbound(Unpooled.wrappedBuffer(new byte[] {bytes.get()}));
      }
      channel.finishAndReleaseAll();
    }
    if (started.get()) {
      throw new AssertionError("a caller without the key got a worker");
    }
  }
}
