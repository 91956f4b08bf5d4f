package org.clpool.worker.engine.microprogram;

import com.google.protobuf.ByteString;

/**
 * What the interpreter acts on. Buffers are as {@link Names#buffer} gives them, and ranges lie
 * within them. Effects keep their order. A failure is a {@code ClException}.
 */
interface Machine {
  /** Bytes of a buffer. Only sends and files get empty ones. */
  record Range(int buffer, long offset, long size) {}

  long sizeOf(int buffer);

  /** Up to eight little-endian bytes. */
  long load(Range source);

  void store(Range target, long bits);

  void fill(Range target, long pattern, int patternBytes);

  void copy(Range source, Range target);

  void launch(int step, int[] operands, long[] offset, long[] global, Names names);

  void send(int tag, ByteString value);

  void send(int tag, Range source);

  void loadFile(ByteString path, Range target);

  void saveFile(ByteString path, Range source);

  /** Waits until all effects have taken place. */
  void finish();
}
