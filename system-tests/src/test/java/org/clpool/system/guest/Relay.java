package org.clpool.system.guest;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import org.clpool.system.fixture.Lab;

/** A TCP proxy on loopback that can be stopped and started again. */
final class Relay implements AutoCloseable {
  private final int port = Lab.freePort();
  private final List<Closeable> open = new ArrayList<>();

  String address() {
    return "127.0.0.1:" + port;
  }

  synchronized void start(int target) throws IOException {
    ServerSocket listener = new ServerSocket();
    open.add(listener);
    listener.setReuseAddress(true);
    listener.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
    inBackground(
        () -> {
          while (true) {
            join(listener.accept(), target);
          }
        });
  }

  private synchronized void join(Socket near, int target) throws IOException {
    open.add(near);
    Socket far = new Socket(InetAddress.getLoopbackAddress(), target);
    open.add(far);
    inBackground(() -> copy(near, far));
    inBackground(() -> copy(far, near));
  }

  private static void copy(Socket from, Socket to) throws IOException {
    try (to) {
      from.getInputStream().transferTo(to.getOutputStream());
    }
  }

  /** Closes its port and all its connections. */
  @Override
  public synchronized void close() {
    try {
      for (Closeable each : open) {
        each.close();
      }
      open.clear();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private interface Task {
    void run() throws IOException;
  }

  private static void inBackground(Task task) {
    Thread thread =
        new Thread(
            () -> {
              try {
                task.run();
              } catch (IOException closed) {
                // This is how each of them ends.
              }
            });
    thread.setDaemon(true);
    thread.start();
  }
}
