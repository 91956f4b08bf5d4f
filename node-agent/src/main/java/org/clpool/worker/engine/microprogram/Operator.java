package org.clpool.worker.engine.microprogram;

/** The operations and comparisons of CL/cl_clpool_microprogram.h. */
final class Operator {
  static final int SET = 0x10;
  static final int NEG = 0x11;
  static final int ABS = 0x12;
  static final int SQRT = 0x13;

  static final int ADD = 0x20;
  static final int SUB = 0x21;
  static final int MUL = 0x22;
  static final int DIV = 0x23;
  static final int MIN = 0x24;
  static final int MAX = 0x25;

  static final int REM = 0x30;
  static final int AND = 0x31;
  static final int OR = 0x32;
  static final int XOR = 0x33;
  static final int SHL = 0x34;
  static final int SHR = 0x35;

  static final int ALWAYS = 0x40;
  static final int EQ = 0x41;
  static final int NE = 0x42;
  static final int LT = 0x43;
  static final int LE = 0x44;
  static final int GT = 0x45;
  static final int GE = 0x46;

  private Operator() {}
}
