package org.clpool.worker.link;

import java.io.EOFException;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.clpool.worker.os.Native;

/**
 * A connected socket. Any thread may close it at any time: calls in progress fail, and the last of
 * them frees the descriptor, so that none can reach a number that has been used anew.
 */
public final class Socket implements Connection, AutoCloseable {
  // Little waits unsent in the kernel, where a small reply could not overtake it.
  private static final int UNSENT_BYTES = 2 << 20;
  private static final int KEEP_ALIVE_SECONDS = 5;

  private final int descriptor;
  private final AtomicInteger users = new AtomicInteger(1);
  private final AtomicBoolean closed = new AtomicBoolean();

  /** Takes over the descriptor. */
  public Socket(int descriptor) {
    this.descriptor = descriptor;
    Native.configure(descriptor, UNSENT_BYTES, KEEP_ALIVE_SECONDS);
  }

  @Override
  public int read(long address, int size, boolean wait) throws IOException {
    int count;
    use();
    try {
      count = Native.receive(descriptor, address, size, wait);
    } finally {
      leave();
    }
    if (count == -Native.EAGAIN && !wait) {
      return 0;
    }
    if (count <= 0) {
      throw failure(-count);
    }
    return count;
  }

  @Override
  public void readFully(long address, int size) throws IOException {
    int count;
    use();
    try {
      count = Native.receiveFully(descriptor, address, size);
    } finally {
      leave();
    }
    if (count != size) {
      throw failure(-count);
    }
  }

  @Override
  public void write(long head, int headSize, long tail, int tailSize, int passed)
      throws IOException {
    int result;
    use();
    try {
      result = Native.send(descriptor, head, headSize, tail, tailSize, passed);
    } finally {
      leave();
    }
    if (result < 0) {
      throw failure(-result);
    }
  }

  @Override
  public void lend(long head, int headSize, long tail, int tailSize) throws IOException {
    int result;
    use();
    try {
      result = Native.lend(descriptor, head, headSize, tail, tailSize);
    } finally {
      leave();
    }
    if (result < 0) {
      throw failure(-result);
    }
  }

  @Override
  public boolean hasBuffered() {
    return false;
  }

  @Override
  public Socket socket() {
    return this;
  }

  /** Bounds each wait for the other end. Zero is no bound. */
  public void setTimeouts(int receiveSeconds, int sendSeconds) throws IOException {
    Native.setTimeouts(use(), receiveSeconds, sendSeconds);
    leave();
  }

  /** Whether it is a Unix socket or on loopback. */
  public boolean isLocal() throws IOException {
    boolean local = Native.isLocal(use());
    leave();
    return local;
  }

  long unansweredMillis() throws IOException {
    long millis = Native.unansweredMillis(use());
    leave();
    return millis;
  }

  boolean isClosed() {
    return closed.get();
  }

  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      Native.shutdown(descriptor);
      leave();
    }
  }

  /** The descriptor, valid until {@link #leave}. */
  int use() throws IOException {
    if (users.getAndUpdate(count -> count == 0 ? 0 : count + 1) == 0) {
      throw new IOException("the connection was closed");
    }
    return descriptor;
  }

  void leave() {
    if (users.decrementAndGet() == 0) {
      Native.close(descriptor);
    }
  }

  /** An {@link EOFException} says that the other end hung up, and nothing else does. */
  private IOException failure(int error) {
    if (closed.get()) {
      return new IOException("the connection was closed");
    }
    if (error == 0 || error == Native.ECONNRESET || error == Native.EPIPE) {
      return new EOFException("the other end closed the connection");
    }
    return new IOException(
        error == Native.EAGAIN ? "the other end is silent" : Native.describe(error));
  }
}
