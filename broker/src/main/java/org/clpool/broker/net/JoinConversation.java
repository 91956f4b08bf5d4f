package org.clpool.broker.net;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.pool.Parting;
import org.clpool.broker.pool.Pool;
import org.clpool.proto.JoinReply;
import org.clpool.proto.JoinRequest;
import org.clpool.proto.NodeStatus;
import org.clpool.proto.Refusal;
import org.clpool.proto.Token;
import org.clpool.proto.TokenInfo;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** join.proto. The caller's token is its invitation. */
final class JoinConversation extends Conversation {
  private static final Logger LOG = LoggerFactory.getLogger(JoinConversation.class);

  private String node = "";

  /** The token on trial, from the caller's Accept until it has finished. */
  private @Nullable CompletableFuture<Token> trial;

  JoinConversation(Connection connection, Pool pool, TokenInfo caller) {
    super(connection, pool, caller, Connection.MAX_LOGIN_BYTES);
  }

  @Override
  CompletableFuture<?> receive(byte[] message) throws InvalidProtocolBufferException {
    JoinRequest request = JoinRequest.parseFrom(message);
    if (request.hasAccept() && trial == null) {
      return accept(request.getAccept().getNode());
    }
    if (request.hasFinish() && trial != null) {
      return trial.thenCompose(this::finish);
    }
    throw Refusals.badRequest("an invitation is accepted once, and then finished");
  }

  @Override
  MessageLite wrap(Refusal refusal) {
    return JoinReply.newBuilder().setRefusal(refusal).build();
  }

  @Override
  void closed(Parting parting) {
    if (trial != null) {
      var unused = trial.thenCompose(token -> pool.revoke(token.id()));
      pool.invitations().release(caller);
      LOG.info("invitation {} was given back", caller.getId());
    }
  }

  private CompletableFuture<?> accept(String name) {
    if (caller.getTenant().isEmpty() && pool.tokenOfLiveNode(name) != null) {
      throw Refusals.busy(
          "the pool already has a node named "
              + name
              + ". If that is another host, give this one its own --name");
    }
    node = name;
    trial = pool.invitations().accept(caller, name);
    return trial.thenAccept(
        token -> {
          LOG.info(
              "{} accepted invitation {}, and tries token {}",
              connection.host().isEmpty() ? "a Unix socket" : connection.host(),
              caller.getId(),
              token.id());
          JoinReply.Accepted.Builder accepted =
              JoinReply.Accepted.newBuilder()
                  .setToken(token.reveal())
                  .setTenant(caller.getTenant())
                  .addAllNodes(node.isEmpty() ? servingNodes() : List.of());
          connection.send(JoinReply.newBuilder().setAccepted(accepted).build());
        });
  }

  private List<String> servingNodes() {
    return pool.status(caller).getNodesList().stream()
        .filter(status -> status.getState().equals("up"))
        .map(NodeStatus::getName)
        .toList();
  }

  private CompletableFuture<?> finish(Token token) {
    if (!node.isEmpty() && !token.id().equals(pool.tokenOfLiveNode(node))) {
      throw Refusals.unavailable("the agent of node " + node + " has not registered");
    }
    return pool.invitations()
        .finish(caller, token)
        .thenRun(
            () -> {
              trial = null;
              pool.invitations().release(caller);
              LOG.info("invitation {} is used, and token {} lasts", caller.getId(), token.id());
              JoinReply.Finished finished = JoinReply.Finished.getDefaultInstance();
              connection.send(JoinReply.newBuilder().setFinished(finished).build());
            });
  }
}
