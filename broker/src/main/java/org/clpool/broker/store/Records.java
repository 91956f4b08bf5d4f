package org.clpool.broker.store;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.clpool.proto.UserException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** All that a store held when a term began. */
public record Records(Map<String, byte[]> byName) {
  private static final Logger LOG = LoggerFactory.getLogger(Records.class);

  /** The records whose names start so. A damaged one stops the broker, as it may hold a limit. */
  public <T> List<T> all(String prefix, Parser<T> parser) {
    return parse(prefix, parser, true);
  }

  /** As {@link #all}, but leaves out what a power cut damaged. */
  public <T> List<T> intact(String prefix, Parser<T> parser) {
    return parse(prefix, parser, false);
  }

  private <T> List<T> parse(String prefix, Parser<T> parser, boolean required) {
    List<T> found = new ArrayList<>();
    for (Map.Entry<String, byte[]> entry : byName.entrySet()) {
      if (!entry.getKey().startsWith(prefix)) {
        continue;
      }
      try {
        if (entry.getValue().length == 0) {
          throw new InvalidProtocolBufferException("it is empty");
        }
        found.add(parser.parseFrom(entry.getValue()));
      } catch (InvalidProtocolBufferException e) {
        if (required) {
          throw new UserException(
              "the broker's record " + entry.getKey() + " is damaged; restore it from a backup", e);
        }
        LOG.warn("ignoring the damaged record {}", entry.getKey());
      }
    }
    return found;
  }
}
