package org.clpool.worker.codec;

import com.google.protobuf.ByteString;
import com.google.protobuf.WireFormat;

/**
 * Reads protobuf fields whose numbers are below 16, in the order in which the caller asks for them.
 * A field that does not come next gives its default. Bad bytes throw nothing: they end the reading,
 * and {@link #wereAllRead} then says no.
 */
final class Fields {
  private static final int MAX_VARINT_SHIFT = 63;

  private final byte[] bytes;
  private int at;
  private int end;
  private boolean missedSome;

  Fields(byte[] bytes, int size) {
    this.bytes = bytes;
    end = size;
  }

  /** Whether every byte was well formed, and part of a field that was asked for. */
  boolean wereAllRead() {
    return at == end && !missedSome;
  }

  long number(int field) {
    return take(field, WireFormat.WIRETYPE_VARINT) ? varint() : 0;
  }

  boolean flag(int field) {
    return number(field) != 0;
  }

  ByteString bytes(int field) {
    if (!has(field)) {
      return ByteString.EMPTY;
    }
    int size = size();
    at += size;
    return ByteString.copyFrom(bytes, at - size, size);
  }

  /** A packed repeated field. */
  long[] numbers(int field) {
    if (!has(field)) {
      return Numbers.NONE;
    }
    int outer = enter();
    int count = 0;
    for (int i = at; i < end; i++) {
      count += bytes[i] >= 0 ? 1 : 0;
    }
    long[] numbers = new long[count];
    for (int i = 0; i < count; i++) {
      numbers[i] = varint();
    }
    leave(outer);
    return numbers;
  }

  /** Whether this message comes next. If so, the caller must {@link #enter} it. */
  boolean has(int field) {
    return take(field, WireFormat.WIRETYPE_LENGTH_DELIMITED);
  }

  /** Returns what {@link #leave} takes. */
  int enter() {
    int size = size();
    int outer = end;
    end = at + size;
    return outer;
  }

  void leave(int outer) {
    missedSome |= at != end;
    at = end;
    end = outer;
  }

  private boolean take(int field, int wireType) {
    if (at == end || bytes[at] != (field << 3 | wireType)) {
      return false;
    }
    at++;
    return true;
  }

  private int size() {
    int start = at;
    long size = varint();
    // Protobuf reads a size as 32 bits.
    return size >= 0 && size <= end - at && at - start <= 5 ? (int) size : giveUp();
  }

  private long varint() {
    long value = 0;
    for (int shift = 0; shift <= MAX_VARINT_SHIFT && at < end; shift += 7) {
      byte next = bytes[at++];
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return shift < MAX_VARINT_SHIFT || next == 1 ? value : giveUp();
      }
    }
    return giveUp();
  }

  private int giveUp() {
    missedSome = true;
    at = end;
    return 0;
  }
}
