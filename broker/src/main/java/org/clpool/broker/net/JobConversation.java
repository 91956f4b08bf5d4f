package org.clpool.broker.net;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import java.util.concurrent.CompletableFuture;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.pool.Holder;
import org.clpool.broker.pool.Parting;
import org.clpool.broker.pool.Pool;
import org.clpool.proto.Acknowledged;
import org.clpool.proto.FromBroker;
import org.clpool.proto.Lease;
import org.clpool.proto.Refusal;
import org.clpool.proto.ToBroker;
import org.clpool.proto.TokenInfo;

/** control.proto: a shim, or `clpool run`. */
final class JobConversation extends Conversation implements Holder {
  private boolean hasHeirs;
  private boolean isDeparting;

  JobConversation(Connection connection, Pool pool, TokenInfo caller) {
    super(connection, pool, caller, 64 << 10);
  }

  @Override
  CompletableFuture<?> receive(byte[] message) throws InvalidProtocolBufferException {
    ToBroker request = ToBroker.parseFrom(message);
    return switch (request.getKindCase()) {
      case OPEN_JOB -> grant(pool.open(this, request.getOpenJob()));
      case JOIN_JOB -> grant(pool.join(this, request.getJoinJob().getJob()));
      case RECLAIM_JOB -> {
        hasHeirs |= request.getReclaimJob().getByHeir();
        yield grant(pool.reclaim(this, request.getReclaimJob().getClaim()));
      }
      case FORKED -> {
        hasHeirs = true;
        yield CompletableFuture.completedFuture(null);
      }
      case DEPARTING -> {
        isDeparting = true;
        yield CompletableFuture.completedFuture(null);
      }
      case CLOSE_JOB -> {
        pool.close(this);
        yield acknowledge();
      }
      case CHECK_LINK -> acknowledge();
      case LOGIN -> throw Refusals.badRequest("this connection is logged in already");
      case FIND_DEVICES -> grant(pool.find(caller, request.getFindDevices()));
      case KIND_NOT_SET -> throw Refusals.badRequest("this broker does not know that request");
    };
  }

  @Override
  MessageLite wrap(Refusal refusal) {
    return FromBroker.newBuilder().setRefusal(refusal).build();
  }

  @Override
  void closed(Parting parting) {
    pool.release(this, isDeparting ? Parting.LEFT : parting);
  }

  @Override
  public boolean hasHeirs() {
    return hasHeirs;
  }

  @Override
  public TokenInfo token() {
    return caller;
  }

  @Override
  public void dismiss() {
    connection.hangUp();
  }

  private CompletableFuture<?> grant(CompletableFuture<Lease> lease) {
    return lease.thenAccept(l -> connection.send(FromBroker.newBuilder().setLease(l).build()));
  }

  private CompletableFuture<?> acknowledge() {
    connection.send(
        FromBroker.newBuilder()
            .setAcknowledged(Acknowledged.newBuilder().setEdition(pool.edition(this)))
            .build());
    return CompletableFuture.completedFuture(null);
  }
}
