package org.clpool.worker.engine.microprogram;

import org.jspecify.annotations.Nullable;

/**
 * A register's type, and C's arithmetic on it. Every value is held in a long: an integer extended
 * as its sign demands, a floating-point number as its bits.
 */
enum Type {
  INT(1, 4),
  UINT(2, 4),
  LONG(3, 8),
  ULONG(4, 8),
  FLOAT(5, 4),
  DOUBLE(6, 8);

  private final int number;
  final int bytes;

  Type(int number, int bytes) {
    this.number = number;
    this.bytes = bytes;
  }

  static @Nullable Type of(int number) {
    for (Type type : values()) {
      if (type.number == number) {
        return type;
      }
    }
    return null;
  }

  boolean isInteger() {
    return this != FLOAT && this != DOUBLE;
  }

  /** The value that the low bytes stand for. */
  long wrap(long bits) {
    if (bytes == Long.BYTES) {
      return bits;
    }
    return this == INT ? (int) bits : bits & 0xFFFFFFFFL;
  }

  /** A cast. Where C leaves it undefined, a fault. */
  long convert(Type from, long value) {
    if (from == this) {
      return value;
    }
    if (!from.isInteger()) {
      return isInteger() ? truncate(from.real(value)) : round(from.real(value));
    }
    if (isInteger()) {
      return wrap(value);
    }
    // Straight to the target's precision, as two roundings can differ from one. The lowest bit of
    // a halved value must still decide a tie.
    boolean isHuge = from == ULONG && value < 0;
    long signed = isHuge ? (value >>> 1) | (value & 1) : value;
    double rounded = this == FLOAT ? (double) (float) signed : (double) signed;
    return round(isHuge ? rounded * 2 : rounded);
  }

  /** Any operation but SET. One that takes one operand ignores {@code b}. */
  long compute(int operation, long a, long b) {
    return isInteger() ? wrap(onIntegers(operation, a, b)) : onReals(operation, a, b);
  }

  boolean holds(int comparison, long a, long b) {
    return switch (comparison) {
      case Operator.EQ -> isEqual(a, b);
      case Operator.NE -> !isEqual(a, b);
      case Operator.LT -> isLess(a, b);
      case Operator.LE -> isLess(a, b) || isEqual(a, b);
      case Operator.GT -> isLess(b, a);
      case Operator.GE -> isLess(b, a) || isEqual(a, b);
      default -> throw new IllegalArgumentException("comparison " + comparison);
    };
  }

  private boolean isEqual(long a, long b) {
    return isInteger() ? a == b : real(a) == real(b);
  }

  private boolean isLess(long a, long b) {
    if (!isInteger()) {
      return real(a) < real(b);
    }
    return this == ULONG ? Long.compareUnsigned(a, b) < 0 : a < b;
  }

  private long onIntegers(int operation, long a, long b) {
    if (b == 0 && (operation == Operator.DIV || operation == Operator.REM)) {
      throw Faults.fault("an integer is divided by zero");
    }
    int shift = (int) b & (bytes * Byte.SIZE - 1);
    return switch (operation) {
      case Operator.NEG -> -a;
      case Operator.ABS -> isLess(a, 0) ? -a : a;
      case Operator.ADD -> a + b;
      case Operator.SUB -> a - b;
      case Operator.MUL -> a * b;
      case Operator.DIV -> this == ULONG ? Long.divideUnsigned(a, b) : a / b;
      case Operator.REM -> this == ULONG ? Long.remainderUnsigned(a, b) : a % b;
      case Operator.MIN -> isLess(b, a) ? b : a;
      case Operator.MAX -> isLess(a, b) ? b : a;
      case Operator.AND -> a & b;
      case Operator.OR -> a | b;
      case Operator.XOR -> a ^ b;
      case Operator.SHL -> a << shift;
      case Operator.SHR -> this == ULONG ? a >>> shift : a >> shift;
      default -> throw new IllegalArgumentException("operation " + operation);
    };
  }

  /** A double has over twice a float's digits, so rounding its result gives a float's result. */
  private long onReals(int operation, long a, long b) {
    long sign = 1L << (bytes * Byte.SIZE - 1);
    return switch (operation) {
      case Operator.NEG -> a ^ sign;
      case Operator.ABS -> a & ~sign;
      case Operator.SQRT -> round(Math.sqrt(real(a)));
      case Operator.ADD -> round(real(a) + real(b));
      case Operator.SUB -> round(real(a) - real(b));
      case Operator.MUL -> round(real(a) * real(b));
      case Operator.DIV -> round(real(a) / real(b));
      case Operator.MIN -> isLess(b, a) ? b : a;
      case Operator.MAX -> isLess(a, b) ? b : a;
      default -> throw new IllegalArgumentException("operation " + operation);
    };
  }

  private double real(long bits) {
    return this == FLOAT ? Float.intBitsToFloat((int) bits) : Double.longBitsToDouble(bits);
  }

  private long round(double value) {
    return this == FLOAT
        ? wrap(Float.floatToRawIntBits((float) value))
        : Double.doubleToRawLongBits(value);
  }

  private long truncate(double value) {
    double whole = value < 0 ? Math.ceil(value) : Math.floor(value);
    boolean isSigned = this == INT || this == LONG;
    double limit = Math.scalb(1.0, bytes * Byte.SIZE - (isSigned ? 1 : 0));
    if (!(whole < limit && whole >= (isSigned ? -limit : 0))) {
      throw Faults.fault(value + " does not fit the integer register");
    }
    return whole < 0x1p63 ? (long) whole : (long) (whole - 0x1p63) + Long.MIN_VALUE;
  }
}
