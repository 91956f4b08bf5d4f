package org.clpool.worker.driver;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.clpool.proto.Property;
import org.jocl.Pointer;
import org.jspecify.annotations.Nullable;

/** What a clGet*Info query gave. A refused query reads as zero, or as empty. */
public final class Answer {
  private static final Answer REFUSED = new Answer(new byte[0]);

  private final byte[] bytes;

  private Answer(byte[] bytes) {
    this.bytes = bytes;
  }

  interface Query {
    int ask(long size, @Nullable Pointer value, long @Nullable [] sizeReturned);
  }

  static Answer of(Query query) {
    long[] size = new long[1];
    if (query.ask(0, null, size) != Cl.SUCCESS) {
      return REFUSED;
    }
    byte[] bytes = new byte[Math.toIntExact(size[0])];
    if (bytes.length > 0) {
      // A query may wait for a compiler's lock, and a pinned heap array would stall the collector.
      ByteBuffer direct = ByteBuffer.allocateDirect(bytes.length);
      if (query.ask(bytes.length, Pointer.to(direct), null) != Cl.SUCCESS) {
        return REFUSED;
      }
      direct.get(bytes);
    }
    return new Answer(bytes);
  }

  @SuppressWarnings("ReferenceEquality")
  public boolean refused() {
    return this == REFUSED;
  }

  public byte[] bytes() {
    return bytes.clone();
  }

  /** An answer as the protocol carries it. */
  public static Property property(int name, byte[] value) {
    return Property.newBuilder().setName(name).setValue(ByteString.copyFrom(value)).build();
  }

  /** The value as an unsigned number of whatever width it has. */
  public long number() {
    long number = 0;
    for (int i = Math.min(bytes.length, Long.BYTES) - 1; i >= 0; i--) {
      number = number << Byte.SIZE | Byte.toUnsignedLong(bytes[i]);
    }
    return number;
  }

  /** A string's bytes, without the final NUL. */
  public byte[] string() {
    int length = 0;
    while (length < bytes.length && bytes[length] != 0) {
      length++;
    }
    return Arrays.copyOf(bytes, length);
  }

  /** A string with one character per byte. */
  public String text() {
    return new String(string(), StandardCharsets.ISO_8859_1);
  }
}
