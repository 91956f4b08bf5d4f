package org.clpool.proto;

/** Threads that do not keep the process alive. */
public final class Daemon {
  private Daemon() {}

  public static Thread start(Runnable task, String name) {
    Thread thread = new Thread(task, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }
}
