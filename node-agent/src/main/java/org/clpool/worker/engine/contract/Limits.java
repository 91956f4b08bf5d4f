package org.clpool.worker.engine.contract;

/** What one session may ask of its worker. docs/protocol.md states them for users. */
public final class Limits {
  public static final int MESSAGE_BYTES = 128 << 20;
  public static final int PAYLOAD_BYTES = 1 << 20;
  public static final int HANDSHAKE_MESSAGE_BYTES = 4 << 10;

  public static final int OBJECTS = 1 << 20;
  public static final int QUEUES = 4096;
  public static final int COMMANDS_PER_QUEUE = 4096;
  public static final int INLINE_BYTES_PER_QUEUE = 4 << 20;
  public static final int OPEN_REQUESTS = 4096;

  public static final int SOURCE_BYTES = 64 << 20;
  public static final int OPTIONS_BYTES = 1 << 20;
  public static final int BINARY_BYTES = 120 << 20;
  public static final int ARGUMENT_BYTES = 1 << 20;

  /** Connections, of shims and peers, that have not yet said who they are. */
  public static final int HANDSHAKES = 64;

  public static final long HANDSHAKE_MILLIS = 60_000;

  public static final int PEERS = 1 << 16;
  public static final int PEER_LINKS = 1024;

  private Limits() {}
}
