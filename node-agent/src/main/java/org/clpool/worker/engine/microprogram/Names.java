package org.clpool.worker.engine.microprogram;

import com.google.protobuf.ByteString;
import java.util.Objects;
import org.clpool.proto.MicroRun;

/** What a checked run's names stand for now. Name zero is none: an unsigned zero. */
final class Names {
  private final MicroRun run;
  private final Type[] types;
  private final long[] values;

  Names(MicroRun run) {
    this.run = run;
    types = new Type[run.getNamesCount() + 1];
    values = new long[types.length];
    types[0] = Type.ULONG;
    for (int name = 1; name < types.length; name++) {
      Type type = Type.of(run.getNames(name - 1).getType());
      types[name] = Objects.requireNonNullElse(type, Type.ULONG);
      values[name] = type == null ? name : type.wrap(run.getNames(name - 1).getBits());
    }
  }

  boolean isRegister(int name) {
    return run.getNames(name - 1).getType() != 0;
  }

  Type type(int register) {
    return types[register];
  }

  long get(int register) {
    return values[register];
  }

  void set(int register, long bits) {
    values[register] = types[register].wrap(bits);
  }

  /** As a buffer would hold it. */
  ByteString bytes(int register) {
    byte[] bytes = new byte[types[register].bytes];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) (values[register] >>> (i * Byte.SIZE));
    }
    return ByteString.copyFrom(bytes);
  }

  /** An integer register as an offset or a size, or a fault. */
  long size(int register) {
    long value = values[register];
    if (value < 0) {
      String text = types[register] == Type.ULONG ? Long.toUnsignedString(value) : "" + value;
      throw Faults.fault(text + " is out of bounds for an offset or a size");
    }
    return value;
  }

  /** The buffer that a name stands for, known by the name that it had at the start. */
  int buffer(int name) {
    return (int) values[name];
  }

  void swap(int a, int b) {
    long first = values[a];
    values[a] = values[b];
    values[b] = first;
  }
}
