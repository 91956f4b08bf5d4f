package org.clpool.worker;

import java.util.List;
import org.clpool.proto.Assignment;
import org.clpool.proto.Attachment;
import org.clpool.proto.Leave;
import org.clpool.proto.Left;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Usage;
import org.clpool.worker.engine.contract.Quota;

/** The part of a worker process that drives devices, as its link to the supervisor sees it. */
public interface Worker {
  /**
   * Every device of the node's loader but the pool's own, with its properties alone. It opens none.
   * Empty if there is no driver.
   */
  List<ProbedDevice> list();

  /**
   * These devices as the catalogue shows them, less those that cannot be opened. None stays open.
   */
  List<ProbedDevice> describe(List<String> ids);

  /**
   * Makes the first session fast: runs the hot paths, on the device of this id if there is one. It
   * opens no other. It blocks, and returns early once {@link #assign} is called from another
   * thread.
   */
  void warmUp(String practice);

  /** Starts this worker's one session. It ends if no shim attaches within the grace period. */
  void assign(Assignment assignment, Host host);

  /** Takes over a connected, non-blocking socket whose preamble the supervisor has checked. */
  void attach(int socket, Attachment attachment);

  /** The session's counters. Any thread may call. */
  Usage usage();

  /** Passes the order on to the shim, also one that is resuming. It does not block. */
  void leave(Leave order);

  /** Tells the shim why its session is over, then calls {@link Host#ended}. */
  void end(String reason);

  /** What a worker needs from its supervisor. Any thread may call. */
  interface Host extends Quota {
    /** Connects to another node's agent for a sandboxed worker: the socket, or -1 within 3 s. */
    int connectToPeer(String address);

    /**
     * Called with true when the shim's side closed or reset the connection, as when its process is
     * killed, and with false when it has resumed. Silence is neither.
     */
    void hungUp(boolean hungUp);

    /** The shim has answered a {@link Worker#leave}, or pretends to. */
    void left(Left answer);

    /** The session is over: the process halts. */
    void ended(String reason);
  }
}
