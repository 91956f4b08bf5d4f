package org.clpool.agent.link;

import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The system calls that Java 17 lacks, from src/main/c/link. They return minus errno on failure.
 */
public final class Posix {
  static {
    System.loadLibrary("clpool_link");
  }

  /**
   * A started process. The caller owns both descriptors, and must {@link #waitFor} it.
   *
   * @param link the socket whose other end is the process's descriptor 3
   * @param errors the pipe from its standard error
   */
  public record Child(int pid, int link, int errors) {}

  private Posix() {}

  /** Starts a program, named by its path, in a process group of its own. */
  public static Child spawn(List<String> command, Map<String, String> environment)
      throws IOException {
    List<String> variables = new ArrayList<>();
    environment.forEach((name, value) -> variables.add(name + "=" + value));
    int[] descriptors = new int[2];
    int pid = check(spawn(join(command), join(variables), descriptors));
    return new Child(pid, descriptors[0], descriptors[1]);
  }

  /** Takes over the reading end of a pipe. */
  public static InputStream stream(int descriptor) throws IOException {
    try {
      return new FileInputStream("/proc/self/fd/" + descriptor);
    } finally {
      close(descriptor);
    }
  }

  /** Waits for a child to end: its exit status, or 128 plus the signal. */
  public static native int waitFor(int pid);

  /** Tells a launcher that its worker is to have normal priority, as batch work or not. */
  public static native void promote(int pid, boolean batch);

  public static native void close(int descriptor);

  public static native void closeOnExec(int descriptor);

  /** Gives the C heap's free pages back to the system. */
  public static native void trimHeap();

  /** Ends this process without the exit handlers of drivers, which can wait for a kernel. */
  public static native void exit(int status);

  static int check(int result) throws IOException {
    if (result < 0) {
      throw new IOException(describe(-result));
    }
    return result;
  }

  /** Sends one packet, with a descriptor unless that is negative. */
  static native int send(int socket, byte[] message, int descriptor, boolean wait);

  /** Waits for one packet. Without a place for it, the kernel drops a passed descriptor. */
  static native int receive(int socket, ByteBuffer direct, int @Nullable [] descriptor);

  static native void shutdown(int socket);

  private static native int spawn(byte[] command, byte[] environment, int[] descriptors);

  private static native String describe(int errno);

  private static byte[] join(List<String> words) {
    Charset charset = Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"));
    ByteArrayOutputStream joined = new ByteArrayOutputStream();
    for (String word : words) {
      joined.writeBytes(word.getBytes(charset));
      joined.write(0);
    }
    return joined.toByteArray();
  }
}
