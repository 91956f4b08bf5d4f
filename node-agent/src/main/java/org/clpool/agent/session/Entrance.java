package org.clpool.agent.session;

import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.clpool.proto.TicketGate;

/**
 * Takes in an agent's connections, and bounds those that have not yet shown a ticket's key, in
 * number and in time. Its channels must all be on the agent's thread.
 */
public final class Entrance extends ChannelInitializer<Channel> {
  static final int MAX_STRANGERS = 512;
  static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(10);

  // For its handshakes too.
  final String node;
  final TicketGate gate;
  final Sessions sessions;
  final SeenNonces nonces = new SeenNonces();

  /** Oldest first. */
  final Set<Handshake> strangers = new LinkedHashSet<>();

  public Entrance(String node, TicketGate gate, Sessions sessions) {
    this.node = node;
    this.gate = gate;
    this.sessions = sessions;
  }

  @Override
  protected void initChannel(Channel channel) {
    // The oldest gives way, so that connections which say nothing cannot shut others out.
    if (strangers.size() == MAX_STRANGERS) {
      Handshake oldest = strangers.iterator().next();
      strangers.remove(oldest);
      oldest.turnAway("too many connections have not authenticated yet; try again");
    }
    Handshake handshake = new Handshake(channel, this);
    strangers.add(handshake);
    Future<?> deadline =
        channel
            .eventLoop()
            .schedule(
                () -> handshake.turnAway("the handshake took too long; try again"),
                HANDSHAKE_TIMEOUT.toMillis(),
                TimeUnit.MILLISECONDS);
    channel
        .closeFuture()
        .addListener(
            closed -> {
              deadline.cancel(false);
              strangers.remove(handshake);
            });
    channel.pipeline().addLast(new ExactFrameReader(), handshake);
  }
}
