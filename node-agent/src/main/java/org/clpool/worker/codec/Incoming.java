package org.clpool.worker.codec;

import org.clpool.proto.CreateBuffer;
import org.clpool.proto.ToWorker;

/** A message from the shim, decoded but not checked. The frequent kinds are plain records. */
public sealed interface Incoming
    permits PlainCommand, Incoming.NewBuffer, Incoming.Released, Incoming.Rare {
  record NewBuffer(long id, int device, long access, long size) implements Incoming {}

  record Released(long id) implements Incoming {}

  /** Of none of the other kinds. */
  record Rare(ToWorker message) implements Incoming {}

  static Incoming of(ToWorker message) {
    return switch (message.getKindCase()) {
      case COMMAND -> PlainCommand.of(message.getCommand());
      case RELEASE -> new Released(message.getRelease().getId());
      case CREATE_BUFFER -> {
        CreateBuffer buffer = message.getCreateBuffer();
        yield new NewBuffer(
            buffer.getId(), buffer.getDevice(), buffer.getAccess(), buffer.getSize());
      }
      default -> new Rare(message);
    };
  }
}
