package org.clpool.worker.os;

import java.io.FileDescriptor;
import java.nio.ByteBuffer;

/**
 * The system calls that Java 17 lacks. Addresses are unchecked, so callers own the bounds. An int
 * result below zero is a negated errno.
 */
public final class Native {
  public static final int EAGAIN = 11;
  public static final int EPIPE = 32;
  public static final int ECONNRESET = 104;

  static {
    System.loadLibrary("clpool_jni");
  }

  private Native() {}

  /** Uninitialized memory, or zero. */
  public static native long allocate(long size);

  public static native void free(long address);

  /** Maps a descriptor, or fresh zeroed pages for -1. Returns zero on failure. */
  public static native long map(int descriptor, long size);

  public static native void unmap(long address, long size);

  /** A memfd whose size nobody can change. */
  public static native int sealedMemory(long size);

  /** A buffer over memory that it does not own. */
  public static native ByteBuffer view(long address, int size);

  /** Where a direct buffer starts. */
  public static native long address(ByteBuffer buffer);

  public static native void copy(long from, long to, long size);

  /** Fills the whole array. */
  public static native void copyOut(long from, byte[] to);

  /** Makes a socket blocking, prompt and kept alive, and bounds what it holds unsent. */
  public static native void configure(int socket, int unsentBytes, int keepAliveSeconds);

  /** Zero waits for ever. */
  public static native void setTimeouts(int socket, int receiveSeconds, int sendSeconds);

  /** Whether it is a Unix socket, or its other end has a loopback address. */
  public static native boolean isLocal(int socket);

  /** For how long TCP has been asking the other host again without an answer. */
  public static native long unansweredMillis(int socket);

  public static native int receive(int socket, long address, int size, boolean wait);

  /** Returns {@code size}, or zero if the stream ends first. */
  public static native int receiveFully(int socket, long address, int size);

  /** Sends both parts whole, with a descriptor beside the first byte unless that is -1. */
  public static native int send(
      int socket, long head, int headSize, long tail, int tailSize, int descriptor);

  /** Sends both parts whole. The tail must stay as it is until the other end has read it. */
  public static native int lend(int socket, long head, int headSize, long tail, int tailSize);

  public static native int socketPair(int[] ends);

  public static native void shutdown(int socket);

  public static native void close(int descriptor);

  /** A descriptor that wakes one thread when the socket is readable, and none until armed again. */
  public static native int newWatch(int socket);

  public static native void arm(int watch, int socket, boolean armed);

  /** A timer whose end wakes one thread of the watch, armed or not. */
  public static native int newTimer(int watch);

  public static native void setTimer(int timer, long nanos);

  /** Returns false if it was the timer that woke the thread. */
  public static native boolean awaitWatch(int watch);

  /** Puts the bytes in the shim's slot, if that is open at this count of bytes sent. */
  public static native boolean postMail(long mailbox, long socketBytes, long address, int size);

  /** Opens the worker's slot at this count of bytes received, unless it is full. */
  public static native void openMail(long mailbox, long socketBytes);

  public static native boolean isMailOpen(long mailbox);

  /** Closes the worker's slot unless it is full, and returns whether it is. */
  public static native boolean closeMail(long mailbox);

  /** Closes or empties it, given room for a whole slot. Returns the bytes, or -1 for nonsense. */
  public static native int takeMail(long mailbox, long address, int size);

  /** If the keeper has made the worker batch work, lets this thread preempt others again. */
  public static native void leaveBatch();

  /** How often this thread has given its core to another while it could have run on. */
  static native long timesDisplaced();

  /**
   * Moves this process's batch threads that wait for this thread's core to another. Each keeps the
   * cores that it may use. Callers take turns, or one could restore a mask that another had
   * narrowed.
   */
  static synchronized native void clearCore();

  /** The text of an errno. */
  public static native String describe(int error);

  /** Puts a pipe on descriptor 1, moves {@code javaOutput} aside, and returns the reading end. */
  static native int captureOutput(FileDescriptor javaOutput);

  /** Whether the pipe holds bytes. Without {@code wait}, C's stdout is flushed into it first. */
  static native boolean hasOutput(int pipe, boolean wait);

  static native int read(int descriptor, long address, int size);
}
