package org.clpool.microprogram;

/** The functions of calls.c. */
final class Calls {
  static final int PLACE = 0;
  static final int COMPUTE = 1;
  static final int BRANCH = 2;
  static final int SWAP = 3;
  static final int LOAD = 4;
  static final int STORE = 5;
  static final int FILL = 6;
  static final int COPY = 7;
  static final int SEND = 8;
  static final int LOAD_FILE = 9;
  static final int SAVE_FILE = 10;
  static final int LABEL = 11;

  static {
    System.loadLibrary("clpool_microprogram");
  }

  private Calls() {}

  static synchronized native long create(long context);

  static native void release(long program);

  static native int newRegister(long program, int type, long bits);

  static native int newBuffer(long program, long buffer);

  static native int record(long program, int kind, byte[] path, int[] operands);

  static native int launch(long program, long kernel, int dimensions, int[] names);

  static native int finish(long program);

  static native long enqueue(
      long queue, long program, int parameters, long[] words, long stepLimit, Run run);

  static native int await(long event);

  static native void cancel(long event);

  static native void releaseEvent(long event);

  static native byte[] reason(long program, long event);
}
