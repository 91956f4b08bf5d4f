package org.clpool.worker.engine.memory;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.jspecify.annotations.Nullable;

/**
 * The payload path for discrete cards, images and rectangles: while the network works on some
 * chunks of a ring, the device copies the others.
 */
final class RingTransfer implements Transfer {
  private static final int CHUNKS_WITH_DEVICE = 2;

  private final NativeQueue queue;
  private final Area area;
  private final boolean write;
  private final boolean blank;
  private final Memory root;
  private final Ring ring;
  private final long chunkBytes;
  private final long chunks;
  private final @Nullable NativeEvent[] copies = new NativeEvent[Ring.CHUNKS];

  // Counts of chunks.
  private long handedOut;
  private long returned;
  private long fetched;
  private boolean finished;

  RingTransfer(NativeQueue queue, Area area, boolean write, boolean forShim) {
    this.queue = queue;
    this.area = area.inRoot();
    this.write = write;
    root = this.area.memory();
    chunkBytes = (long) Ring.CHUNK_BYTES - Ring.CHUNK_BYTES % area.memory().elementBytes();
    chunks = (area.bytes() - 1) / chunkBytes + 1;
    ring = root.storage.borrowRing(root.device(), forShim);
    try {
      blank = root.openForChunks(write && area.bytes() == root.bytes());
    } catch (RuntimeException e) {
      root.storage.giveBack(ring);
      throw e;
    }
  }

  @Override
  public int depth() {
    return Ring.CHUNKS - CHUNKS_WITH_DEVICE;
  }

  @Override
  public boolean isDirect() {
    return false;
  }

  @Override
  public boolean hasNext() {
    return handedOut < chunks;
  }

  @Override
  public Window next() {
    if (!write) {
      long ahead = Math.min(chunks, handedOut + 1 + CHUNKS_WITH_DEVICE);
      while (fetched < ahead) {
        copy(fetched++);
      }
    }
    long chunk = handedOut++;
    awaitCopy(slot(chunk));
    return ring.window(slot(chunk), chunk * chunkBytes, size(chunk));
  }

  @Override
  public void done() {
    if (write) {
      copy(returned);
    }
    returned++;
  }

  @Override
  public void finish() {
    for (int slot = 0; slot < Ring.CHUNKS; slot++) {
      awaitCopy(slot);
    }
    finished = true;
  }

  @Override
  public void close() {
    if (!finished) {
      queue.drain();
      for (NativeEvent copy : copies) {
        if (copy != null) {
          root.endChunk(copy);
        }
      }
    }
    if (blank) {
      root.settleBlank(finished);
    }
    root.storage.giveBack(ring);
  }

  private void copy(long chunk) {
    int slot = slot(chunk);
    copies[slot] =
        root.startChunk(queue, area, write, chunk * chunkBytes, size(chunk), ring.address(slot));
  }

  private void awaitCopy(int slot) {
    NativeEvent copy = copies[slot];
    if (copy != null) {
      copy.await();
      copies[slot] = null;
      root.endChunk(copy);
    }
  }

  private long size(long chunk) {
    return Math.min(chunkBytes, area.bytes() - chunk * chunkBytes);
  }

  private static int slot(long chunk) {
    return (int) (chunk % Ring.CHUNKS);
  }
}
