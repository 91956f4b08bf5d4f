package org.clpool.testing;

import io.netty.buffer.UnpooledByteBufAllocator;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Fails a test class after which Netty finds a leaked buffer. Applies to every test class. */
public final class FailOnLeak implements AfterAllCallback {
  @Override
  public void afterAll(ExtensionContext context) throws InterruptedException {
    // The second round's marker is queued after all that the first round found.
    collectGarbage();
    collectGarbage();
    // Netty looks for leaks only when it starts to track a new buffer.
    UnpooledByteBufAllocator.DEFAULT.directBuffer(1).release();
    if (!RecordingLeakDetector.REPORTS.isEmpty()) {
      String reports = String.join("\n", RecordingLeakDetector.REPORTS);
      RecordingLeakDetector.REPORTS.clear();
      throw new AssertionError("Netty reported a leak: " + reports);
    }
  }

  private static void collectGarbage() throws InterruptedException {
    ReferenceQueue<Object> collected = new ReferenceQueue<>();
    PhantomReference<Object> marker = new PhantomReference<>(new Object(), collected);
    try {
      System.gc();
      collected.remove(1000);
    } finally {
      Reference.reachabilityFence(marker);
    }
  }
}
