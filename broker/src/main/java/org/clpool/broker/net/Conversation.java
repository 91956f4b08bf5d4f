package org.clpool.broker.net;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import java.util.concurrent.CompletableFuture;
import org.clpool.broker.pool.Parting;
import org.clpool.broker.pool.Pool;
import org.clpool.proto.Refusal;
import org.clpool.proto.TokenInfo;

/** What is said on a connection after its Login: decodes, asks the pool, encodes. */
abstract class Conversation {
  final Connection connection;
  final Pool pool;
  final TokenInfo caller;

  /** The largest message that the caller may send. */
  final int maxMessageBytes;

  Conversation(Connection connection, Pool pool, TokenInfo caller, int maxMessageBytes) {
    this.connection = connection;
    this.pool = pool;
    this.caller = caller;
    this.maxMessageBytes = maxMessageBytes;
  }

  /** Acts on one message, and completes when it is answered. May fail with a RefusedException. */
  abstract CompletableFuture<?> receive(byte[] message) throws InvalidProtocolBufferException;

  /** A refusal as this caller expects it. */
  abstract MessageLite wrap(Refusal refusal);

  /** Whether the connection is of any use after a refusal. */
  boolean outlivesRefusal() {
    return true;
  }

  abstract void closed(Parting parting);
}
