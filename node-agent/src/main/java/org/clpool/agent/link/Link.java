package org.clpool.agent.link;

import com.google.protobuf.MessageLite;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One end of the socket between a supervisor and a worker; see supervision.proto. Any thread may
 * send or hang up. One thread receives, and closes the link when it is done.
 */
public final class Link implements AutoCloseable {
  /** Stands for no descriptor. */
  public static final int NONE = -1;

  private static final int WORKER_DESCRIPTOR = 3;
  private static final int MAX_MESSAGE_BYTES = 128 * 1024;

  private final int socket;
  private final boolean trusting;
  private final ByteBuffer inbox = ByteBuffer.allocateDirect(MAX_MESSAGE_BYTES);
  private final int[] passed = {NONE};
  private boolean closed;

  private Link(int socket, boolean trusting) {
    this.socket = socket;
    this.trusting = trusting;
  }

  /** The supervisor's end: it never waits to send, and takes no descriptor. */
  public static Link toWorker(int socket) {
    return new Link(socket, false);
  }

  /** The worker's end. */
  public static Link toSupervisor() {
    Posix.closeOnExec(WORKER_DESCRIPTOR);
    return new Link(WORKER_DESCRIPTOR, true);
  }

  /** Returns false if the other end is gone, or is a worker that has stopped reading. */
  public boolean send(MessageLite message) {
    return send(message, NONE);
  }

  /** As {@link #send(MessageLite)}, with a copy of a descriptor. */
  public synchronized boolean send(MessageLite message, int descriptor) {
    return !closed && Posix.send(socket, message.toByteArray(), descriptor, trusting) == 0;
  }

  /** Waits for a message, whose bytes last until the next call. Null at the end. */
  public @Nullable ByteBuffer receive() throws IOException {
    int size = Posix.check(Posix.receive(socket, inbox, trusting ? passed : null));
    return size == 0 ? null : inbox.clear().limit(size);
  }

  /** The descriptor that came with the last message, which the caller now owns, or NONE. */
  public int passedDescriptor() {
    return passed[0];
  }

  /** Ends the link for both ends, upon which the launcher kills the worker. */
  public synchronized void hangUp() {
    if (!closed) {
      Posix.shutdown(socket);
    }
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      hangUp();
      closed = true;
      Posix.close(socket);
    }
  }
}
