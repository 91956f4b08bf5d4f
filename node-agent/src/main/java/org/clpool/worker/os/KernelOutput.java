package org.clpool.worker.os;

import java.io.FileDescriptor;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/**
 * What drivers write to descriptor 1. A thread keeps the pipe empty, so a kernel may print any
 * amount. The process has one such descriptor, and so one instance.
 */
public final class KernelOutput {
  private static final int CHUNK_BYTES = 64 << 10;
  // More than the pipe holds: a kernel that prints without end must not keep another queue here.
  private static final int CHUNKS_PER_DRAIN = 32;

  private static final KernelOutput INSTANCE = new KernelOutput();

  private final int pipe = Native.captureOutput(FileDescriptor.out);
  private final ByteBuffer chunk = ByteBuffer.allocateDirect(CHUNK_BYTES);
  private final long chunkAddress = Native.address(chunk);
  private Consumer<byte[]> listener = text -> {};
  private volatile boolean forwarding;

  private KernelOutput() {
    if (pipe < 0) {
      throw new IllegalStateException("cannot capture kernels' output: " + Native.describe(-pipe));
    }
    Threads.run(this::watch);
  }

  /** Starts the capture if need be. Output is dropped until there is a listener. */
  public static KernelOutput capture() {
    return INSTANCE;
  }

  public synchronized void sendTo(Consumer<byte[]> next) {
    listener = next;
  }

  /** Returns when the listener has had all that was printed before the call. */
  public void flush() {
    if (Native.hasOutput(pipe, false) || forwarding) {
      drain();
    }
  }

  private void watch() {
    while (Native.hasOutput(pipe, true)) {
      drain();
    }
  }

  private synchronized void drain() {
    forwarding = true;
    try {
      for (int i = 0; i < CHUNKS_PER_DRAIN; i++) {
        int count = Native.read(pipe, chunkAddress, CHUNK_BYTES);
        if (count <= 0) {
          return;
        }
        byte[] text = new byte[count];
        chunk.get(0, text);
        listener.accept(text);
      }
    } finally {
      forwarding = false;
    }
  }
}
