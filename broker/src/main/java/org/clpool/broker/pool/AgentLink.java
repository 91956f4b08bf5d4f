package org.clpool.broker.pool;

import org.clpool.proto.ToAgent;

/** An agent's connection. Neither call comes back into the pool before it returns. */
public interface AgentLink {
  void send(ToAgent message);

  void close();
}
