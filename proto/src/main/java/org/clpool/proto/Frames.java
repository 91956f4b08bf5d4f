package org.clpool.proto;

import com.google.protobuf.MessageLite;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Frames outside sessions: a header and a message, with no payload. See handshake.proto. */
public final class Frames {
  /** The protocol version, which both ends of every link must share. */
  public static final int VERSION = 2;

  public static final int HEADER_BYTES = 24;

  private Frames() {}

  /** Refuses a caller of another version. {@code server} is what this end is: "broker". */
  public static void requireVersion(int callerVersion, String server) {
    if (callerVersion != VERSION) {
      throw new RefusedException(
          Refusal.Reason.REASON_VERSION, mismatch(callerVersion, server, VERSION));
    }
  }

  /** Says which of two ends with different versions is to be upgraded. */
  public static String mismatch(int callerVersion, String server, int serverVersion) {
    return "the %s speaks protocol version %s and its caller version %s; upgrade clpool on the %s"
        .formatted(
            server,
            Integer.toUnsignedString(serverVersion),
            Integer.toUnsignedString(callerVersion),
            Integer.compareUnsigned(callerVersion, serverVersion) < 0
                ? "calling host, where a guest has it as the shim"
                : server);
  }

  public static byte[] encode(MessageLite message) {
    byte[] body = message.toByteArray();
    ByteBuffer frame = ByteBuffer.allocate(HEADER_BYTES + body.length);
    return frame.order(ByteOrder.LITTLE_ENDIAN).putInt(body.length).put(HEADER_BYTES, body).array();
  }

  /** Reads one frame's message, and no byte more. */
  public static byte[] read(InputStream in, int maxBytes) throws IOException {
    return readFully(in, messageSize(readFully(in, HEADER_BYTES), maxBytes));
  }

  /** Checks a header. */
  static int messageSize(byte[] header, int maxBytes) throws ProtocolException {
    ByteBuffer fields = ByteBuffer.wrap(header).order(ByteOrder.LITTLE_ENDIAN);
    long size = Integer.toUnsignedLong(fields.getInt());
    if (fields.getInt() != 0 || fields.getLong() != 0 || fields.getLong() != 0) {
      throw new ProtocolException("the other end does not speak clpool's protocol");
    }
    if (size > maxBytes) {
      throw new ProtocolException(
          "a message of " + size + " bytes is over the limit of " + maxBytes);
    }
    return (int) size;
  }

  private static byte[] readFully(InputStream in, int size) throws IOException {
    byte[] bytes = in.readNBytes(size);
    if (bytes.length < size) {
      throw new EOFException("the other end closed the connection");
    }
    return bytes;
  }
}
