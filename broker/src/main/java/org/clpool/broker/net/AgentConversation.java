package org.clpool.broker.net;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import java.util.concurrent.CompletableFuture;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.pool.AgentLink;
import org.clpool.broker.pool.Node;
import org.clpool.broker.pool.Parting;
import org.clpool.broker.pool.Pool;
import org.clpool.proto.Address;
import org.clpool.proto.FromAgent;
import org.clpool.proto.Refusal;
import org.clpool.proto.Register;
import org.clpool.proto.ToAgent;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/** agent.proto. */
final class AgentConversation extends Conversation implements AgentLink {
  private @Nullable Node node;

  AgentConversation(Connection connection, Pool pool, TokenInfo caller) {
    super(connection, pool, caller, 8 << 20);
  }

  @Override
  CompletableFuture<?> receive(byte[] bytes) throws InvalidProtocolBufferException {
    FromAgent message = FromAgent.parseFrom(bytes);
    if (message.hasRegister() && node == null) {
      node = pool.register(this, caller, withAddresses(message.getRegister()));
    } else if (message.hasHeartbeat() && node != null) {
      pool.heartbeat(this, node, message.getHeartbeat());
    } else {
      throw Refusals.badRequest("an agent registers once, and then sends heartbeats");
    }
    return CompletableFuture.completedFuture(null);
  }

  @Override
  MessageLite wrap(Refusal refusal) {
    return ToAgent.newBuilder().setRefusal(refusal).build();
  }

  @Override
  boolean outlivesRefusal() {
    return false;
  }

  @Override
  void closed(Parting parting) {
    if (node != null) {
      pool.disconnected(this, node);
    }
  }

  @Override
  public void send(ToAgent message) {
    connection.send(message);
  }

  @Override
  public void close() {
    connection.drop();
  }

  private Register withAddresses(Register registration) {
    String address = reachable(registration.getAddress());
    String peer = registration.getPeerAddress();
    return registration.toBuilder()
        .setAddress(address)
        .setPeerAddress(peer.isEmpty() ? address : reachable(peer))
        .build();
  }

  private String reachable(String text) {
    Address address;
    try {
      address = Address.parse(text, Address.AGENT_PORT);
    } catch (UserException e) {
      throw Refusals.badRequest(UserException.describe(e));
    }
    if (address.isUnix()) {
      throw Refusals.badRequest("a node's address is HOST:PORT");
    }
    String caller = connection.host().isEmpty() ? "127.0.0.1" : connection.host();
    return (address.isWildcard() ? Address.tcp(caller, address.port()) : address).toString();
  }
}
