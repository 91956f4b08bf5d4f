package org.clpool.worker.codec;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.WireFormat;
import org.clpool.proto.Data;
import org.clpool.proto.Done;
import org.clpool.proto.ToShim;

/** Encodes the two {@link ToShim}s that end a short command, for the reason of {@link Shortcut}. */
public final class Replies {
  // A tag and a size of one byte each.
  private static final int HEAD_BYTES = 2;

  private Replies() {}

  /** The Done of a command that ended well and was not timed. */
  public static byte[] done(long command) {
    byte[] message = message(ToShim.DONE_FIELD_NUMBER, bytesOf(command));
    put(message, HEAD_BYTES, Done.COMMAND_FIELD_NUMBER, command);
    return message;
  }

  /** The Data whose payload is the whole of a read. */
  public static byte[] data(long command, long size) {
    byte[] message = message(ToShim.DATA_FIELD_NUMBER, bytesOf(command) + bytesOf(size));
    int at = put(message, HEAD_BYTES, Data.COMMAND_FIELD_NUMBER, command);
    put(message, at, Data.SIZE_FIELD_NUMBER, size);
    return message;
  }

  private static byte[] message(int kind, int size) {
    byte[] message = new byte[HEAD_BYTES + size];
    message[0] = (byte) (kind << 3 | WireFormat.WIRETYPE_LENGTH_DELIMITED);
    message[1] = (byte) size;
    return message;
  }

  private static int bytesOf(long value) {
    return 1 + CodedOutputStream.computeUInt64SizeNoTag(value);
  }

  /** Returns where the field ends. */
  private static int put(byte[] message, int start, int field, long value) {
    int at = start;
    message[at++] = (byte) (field << 3 | WireFormat.WIRETYPE_VARINT);
    long rest = value;
    for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
      message[at++] = (byte) (rest | 0x80);
    }
    message[at++] = (byte) rest;
    return at;
  }
}
