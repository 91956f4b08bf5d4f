package org.clpool.broker.net;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import java.util.concurrent.CompletableFuture;
import org.clpool.broker.pool.Parting;
import org.clpool.proto.Refusal;

/** What is said on a connection after its Login: decodes, asks the pool, encodes. */
interface Conversation {
  /** The largest message that the caller may send. */
  int maxMessageBytes();

  /** Acts on one message, and completes when it is answered. May fail with a RefusedException. */
  CompletableFuture<?> receive(byte[] message) throws InvalidProtocolBufferException;

  /** A refusal as this caller expects it. */
  MessageLite wrap(Refusal refusal);

  /** Whether the connection is of any use after a refusal. */
  default boolean outlivesRefusal() {
    return true;
  }

  default void closed(Parting parting) {}
}
