package org.clpool.broker.net;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.access.Tokens;
import org.clpool.broker.pool.Keeper;
import org.clpool.broker.pool.Parting;
import org.clpool.broker.pool.Pool;
import org.clpool.proto.AdminReply;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.Refusal;
import org.clpool.proto.Role;
import org.clpool.proto.StoredAccess;
import org.clpool.proto.Text;
import org.clpool.proto.Token;
import org.clpool.proto.TokenInfo;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** admin.proto. Each change is logged with the token that made it. */
final class AdminConversation extends Conversation {
  private static final Logger LOG = LoggerFactory.getLogger(AdminConversation.class);

  /** Of the latest request to keep a job, which may still wait for devices. */
  private @Nullable Keeper keeper;

  AdminConversation(Connection connection, Pool pool, TokenInfo caller) {
    // A backup's tokens and tenants come in one.
    super(connection, pool, caller, caller.getRole() == Role.ROLE_ADMIN ? 8 << 20 : 64 << 10);
  }

  @Override
  CompletableFuture<?> receive(byte[] message) throws InvalidProtocolBufferException {
    AdminRequest request = AdminRequest.parseFrom(message);
    if (caller.getRole() != Role.ROLE_ADMIN
        && !request.hasStatus()
        && !request.hasUsage()
        && !request.hasKillJob()
        && !request.hasMoveJob()) {
      throw Refusals.forbidden(
          "only an admin token may do this. Use admin.token from the broker's state directory");
    }
    return answer(request).thenAccept(reply -> connection.send(reply.build()));
  }

  @Override
  MessageLite wrap(Refusal refusal) {
    return AdminReply.newBuilder().setRefusal(refusal).build();
  }

  @Override
  void closed(Parting parting) {
    if (keeper != null) {
      pool.release(keeper, parting);
    }
  }

  private CompletableFuture<AdminReply.Builder> answer(AdminRequest request)
      throws InvalidProtocolBufferException {
    AdminReply.Builder reply = AdminReply.newBuilder();
    return switch (request.getKindCase()) {
      case STATUS -> completedFuture(reply.setStatus(pool.status(caller)));
      case USAGE -> completedFuture(reply.setUsage(pool.usage(caller, request.getUsage())));
      case KILL_JOB -> {
        pool.kill(caller, request.getKillJob());
        yield done(completedFuture(null), "killed job", request.getKillJob());
      }
      case MOVE_JOB ->
          pool.move(caller, request.getMoveJob())
              .thenApply(move -> reply.setMoves(AdminReply.Moves.newBuilder().addMoves(move)));
      case DRAIN_NODE -> {
        CompletableFuture<List<MoveStatus>> moves = pool.drain(request.getDrainNode());
        LOG.info("token {} drained node {}", caller.getId(), request.getDrainNode());
        yield moves.thenApply(
            all -> reply.setMoves(AdminReply.Moves.newBuilder().addAllMoves(all)));
      }
      case UNDRAIN_NODE ->
          done(pool.undrain(request.getUndrainNode()), "undrained node", request.getUndrainNode());
      case FORGET_NODE -> {
        pool.forget(request.getForgetNode());
        yield done(completedFuture(null), "forgot node", request.getForgetNode());
      }
      case CREATE_TOKEN ->
          created(
              pool.tokens().create(request.getCreateToken()), request.getCreateToken().getRole());
      case INVITE -> created(pool.invitations().create(request.getInvite()), Role.ROLE_INVITATION);
      case RESTORE ->
          done(
              pool.restore(caller, StoredAccess.parseFrom(request.getRestore())),
              "restored",
              "a backup");
      case LIST_TOKENS ->
          completedFuture(
              reply.setTokens(AdminReply.Tokens.newBuilder().addAllTokens(pool.tokens().list())));
      case REVOKE_TOKEN ->
          done(pool.revoke(request.getRevokeToken()), "revoked token", request.getRevokeToken());
      case SET_TENANT ->
          done(
              pool.setTenant(request.getSetTenant()),
              "set the limits of tenant",
              request.getSetTenant().getTenant().getName());
      case LIST_TENANTS ->
          completedFuture(
              reply.setTenants(
                  AdminReply.Tenants.newBuilder().addAllTenants(pool.tenants().list())));
      case REMOVE_TENANT ->
          done(
              pool.tenants().remove(request.getRemoveTenant()),
              "removed tenant",
              request.getRemoveTenant());
      case KEEP_JOB -> {
        keeper = new Keeper(caller, request.getKeepJob());
        yield pool.keep(keeper, request.getKeepJob().getJob()).thenApply(reply::setJob);
      }
      case KIND_NOT_SET -> throw Refusals.badRequest("this broker does not know that request");
    };
  }

  private CompletableFuture<AdminReply.Builder> created(CompletableFuture<Token> made, Role role) {
    return made.thenApply(
        token -> {
          LOG.info("token {} created {} token {}", caller.getId(), Tokens.word(role), token.id());
          return AdminReply.newBuilder().setToken(token.reveal());
        });
  }

  private CompletableFuture<AdminReply.Builder> done(
      CompletableFuture<Void> change, String deed, String subject) {
    return change.thenApply(
        saved -> {
          LOG.info("token {} {} {}", caller.getId(), deed, Text.harmless(subject));
          return AdminReply.newBuilder().setDone(AdminReply.Done.getDefaultInstance());
        });
  }
}
