package org.clpool.broker.net;

import io.netty.channel.Channel;
import java.net.InetSocketAddress;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.clpool.broker.pool.Clock;

/**
 * Connections that have not logged in. When it is full, the oldest from the host with the most is
 * closed, so that idle sockets cannot keep real callers out.
 */
public final class Lobby {
  public static final int CAPACITY = 1024;
  static final long LOGIN_MS = 30_000;

  private record Visit(Object host, long deadlineMs) {}

  private final Map<Channel, Visit> visits = new LinkedHashMap<>();
  private final Map<Object, Integer> perHost = new HashMap<>();
  private final Clock clock;

  Lobby(Clock clock) {
    this.clock = clock;
  }

  public void enter(Channel channel) {
    if (visits.size() >= CAPACITY) {
      Object busiest =
          Collections.max(perHost.entrySet(), Comparator.comparingInt(Map.Entry::getValue))
              .getKey();
      visits.entrySet().stream()
          .filter(visit -> visit.getValue().host().equals(busiest))
          .findFirst()
          .map(Map.Entry::getKey)
          .ifPresent(this::evict);
    }
    Object host = channel.remoteAddress() instanceof InetSocketAddress tcp ? tcp.getAddress() : "";
    visits.put(channel, new Visit(host, clock.nowMs() + LOGIN_MS));
    perHost.merge(host, 1, Integer::sum);
    channel.closeFuture().addListener(closed -> leave(channel));
  }

  void leave(Channel channel) {
    Visit visit = visits.remove(channel);
    if (visit != null) {
      perHost.computeIfPresent(visit.host(), (host, count) -> count == 1 ? null : count - 1);
    }
  }

  void tick() {
    while (!visits.isEmpty()) {
      Map.Entry<Channel, Visit> oldest = visits.entrySet().iterator().next();
      if (oldest.getValue().deadlineMs() > clock.nowMs()) {
        return;
      }
      evict(oldest.getKey());
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void evict(Channel channel) {
    leave(channel);
    channel.close();
  }
}
