package org.clpool.worker;

import io.netty.channel.unix.FileDescriptor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import org.clpool.proto.Frames;
import org.clpool.proto.GreetingReply;
import org.clpool.proto.Left;
import org.clpool.proto.TurnRequest;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.os.Native;
import org.clpool.worker.os.Threads;

/**
 * As much of an agent as the warm-up needs. The private session has no limits, is its own only
 * peer, and its end is not the process's.
 */
final class WarmUpHost implements Worker.Host {
  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  private final IntConsumer attachPeer;

  WarmUpHost(IntConsumer attachPeer) {
    this.attachPeer = attachPeer;
  }

  static int[] socketPair() throws IOException {
    int[] ends = new int[2];
    int result = Native.socketPair(ends);
    if (result < 0) {
      throw new IOException("cannot make a socket pair: " + Native.describe(-result));
    }
    return ends;
  }

  /** A socket to a session of this process, which gets the other end as from its agent. Or -1. */
  static int dialPeer(IntConsumer attachPeer) {
    try {
      int[] ends = socketPair();
      Threads.run(() -> admit(new FileDescriptor(ends[1]), attachPeer));
      return ends[0];
    } catch (IOException e) {
      return -1;
    }
  }

  @Override
  public int connectToPeer(String address) {
    return dialPeer(attachPeer);
  }

  @Override
  public boolean reserveMemory(int device, long bytes) {
    return true;
  }

  @Override
  public void returnMemory(int device, long bytes) {}

  @Override
  public void hungUp(boolean hungUp) {}

  @Override
  public void askForTurn(TurnRequest request) {}

  @Override
  public void left(Left answer) {}

  @Override
  public void ended(String reason) {}

  /** Answers the caller's Greeting, which is short enough to come in one piece. */
  private static void admit(FileDescriptor socket, IntConsumer attachPeer) {
    ByteBuffer bytes = ByteBuffer.allocateDirect(Limits.HANDSHAKE_MESSAGE_BYTES);
    try {
      while (socket.read(bytes, 0, bytes.capacity()) == 0) {
        LockSupport.parkNanos(POLL_NANOS);
      }
      socket.write(
          bytes.put(Frames.encode(GreetingReply.getDefaultInstance())), 0, bytes.position());
      attachPeer.accept(socket.intValue());
    } catch (IOException e) {
      Native.close(socket.intValue());
    }
  }
}
