package org.clpool.worker.driver;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.clpool.worker.os.Native;

/** Native memory for what one call of a {@link DriverFunction} reads or writes. */
final class Scratch implements AutoCloseable {
  private final long address;
  private final ByteBuffer bytes;

  /** Zeroed. */
  Scratch(int size) {
    this(new byte[size]);
  }

  private Scratch(byte[] contents) {
    address = ClException.allocated(Native.allocate(Math.max(1, contents.length)));
    bytes = Native.view(address, contents.length).order(ByteOrder.nativeOrder()).put(0, contents);
  }

  static Scratch of(byte[] contents) {
    return new Scratch(contents);
  }

  /** An array of size_t, of pointers or of properties. */
  static Scratch ofLongs(long... values) {
    Scratch scratch = new Scratch(values.length * Long.BYTES);
    scratch.bytes.asLongBuffer().put(values);
    return scratch;
  }

  long address() {
    return address;
  }

  ByteBuffer bytes() {
    return bytes;
  }

  long[] longs() {
    long[] values = new long[bytes.capacity() / Long.BYTES];
    bytes.asLongBuffer().get(values);
    return values;
  }

  @Override
  public void close() {
    Native.free(address);
  }
}
