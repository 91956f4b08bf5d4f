package org.clpool.agent.session;

import com.google.protobuf.ByteString;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Keeps a recorded early proof from starting a second worker. It remembers the latest nonces, and
 * refuses every ticket up to the newest of which it has forgotten one; their holders answer a
 * challenge instead.
 */
final class SeenNonces {
  static final int CAPACITY = 4096;

  /** With their tickets' serials, oldest first. */
  private final Map<ByteString, Long> seen = new LinkedHashMap<>();

  private long forgottenUpTo = Long.MIN_VALUE;

  /** Whether this is surely the first time that the nonce comes with the ticket of this serial. */
  boolean add(ByteString nonce, long serial) {
    if (serial <= forgottenUpTo || seen.putIfAbsent(nonce, serial) != null) {
      return false;
    }
    if (seen.size() > CAPACITY) {
      var oldest = seen.values().iterator();
      forgottenUpTo = Math.max(forgottenUpTo, oldest.next());
      oldest.remove();
    }
    return true;
  }
}
