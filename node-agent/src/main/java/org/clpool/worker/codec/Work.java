package org.clpool.worker.codec;

import com.google.protobuf.ByteString;
import org.clpool.proto.Command;

/** The kind of a {@link Command}. */
public sealed interface Work
    permits PlainLaunch, Work.Write, Work.Read, Work.Copy, Work.Fill, Work.Marker, Work.Rare {
  record Write(PlainRegion target) implements Work {}

  record Read(PlainRegion source) implements Work {}

  record Copy(PlainRegion source, PlainRegion target) implements Work {}

  record Fill(PlainRegion target, ByteString pattern) implements Work {}

  record Marker() implements Work {}

  /** Of none of the other kinds. */
  record Rare(Command command) implements Work {}

  static Work of(Command command) {
    return switch (command.getKindCase()) {
      case LAUNCH -> PlainLaunch.of(command.getLaunch());
      case WRITE -> new Write(PlainRegion.of(command.getWrite().getTarget()));
      case READ -> new Read(PlainRegion.of(command.getRead().getSource()));
      case COPY ->
          new Copy(
              PlainRegion.of(command.getCopy().getSource()),
              PlainRegion.of(command.getCopy().getTarget()));
      case FILL ->
          new Fill(PlainRegion.of(command.getFill().getTarget()), command.getFill().getPattern());
      case MARKER -> new Marker();
      default -> new Rare(command);
    };
  }
}
