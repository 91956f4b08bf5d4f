package org.clpool.worker.os;

import java.io.FileDescriptor;
import java.nio.ByteBuffer;

/**
 * The system calls that Java 17 lacks. Addresses are unchecked, so callers own the bounds. An int
 * result below zero is a negated errno.
 */
public final class Native {
  static {
    System.loadLibrary("clpool_jni");
  }

  private Native() {}

  /** Uninitialized memory, or zero. */
  public static native long allocate(long size);

  public static native void free(long address);

  /** Maps a descriptor, or fresh zeroed pages for -1. Returns zero on failure. */
  public static native long map(int descriptor, long size);

  /** Maps fresh zeroed pages just there, unless something lies in the way. */
  public static native boolean mapAt(long address, long size);

  public static native void unmap(long address, long size);

  /** A memfd whose size nobody can change. */
  public static native int sealedMemory(long size);

  /** A buffer over memory that it does not own. */
  public static native ByteBuffer view(long address, int size);

  /** Where a direct buffer starts. */
  public static native long address(ByteBuffer buffer);

  public static native void copy(long from, long to, long size);

  /** Writes 16 bytes of XXH3 for each block, and for what is left after the last whole one. */
  public static native void digest(long from, long size, int block, long to);

  /** Fills the whole array. */
  public static native void copyOut(long from, byte[] to);

  /**
   * Sends as much as the socket takes at once, and returns how much. A descriptor goes beside the
   * first byte unless it is -1. Without one, the bytes must stay until the other end has read them.
   */
  public static native int send(int socket, long address, int size, int descriptor);

  /** Two Unix sockets that never block. */
  public static native int socketPair(int[] ends);

  public static native void close(int descriptor);

  /** If the keeper has made the worker batch work, lets this thread preempt others again. */
  public static native void leaveBatch();

  /** The text of an errno. */
  public static native String describe(int error);

  /** Puts a pipe on descriptor 1, moves {@code javaOutput} aside, and returns the reading end. */
  static native int captureOutput(FileDescriptor javaOutput);

  /** Whether the pipe holds bytes. Without {@code wait}, C's stdout is flushed into it first. */
  static native boolean hasOutput(int pipe, boolean wait);

  static native int read(int descriptor, long address, int size);
}
