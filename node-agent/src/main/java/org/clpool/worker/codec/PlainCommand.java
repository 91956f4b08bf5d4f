package org.clpool.worker.codec;

import org.clpool.proto.Command;

/** The fields of a {@link Command}. */
@SuppressWarnings("ArrayRecordComponent") // Commands are never compared.
public record PlainCommand(
    long id, long queue, long[] needs, long[] after, boolean report, boolean profile, Work work)
    implements Incoming {
  static PlainCommand of(Command command) {
    return new PlainCommand(
        command.getId(),
        command.getQueue(),
        Numbers.of(command.getNeedsList()),
        Numbers.of(command.getAfterList()),
        command.getReport(),
        command.getProfile(),
        Work.of(command));
  }
}
