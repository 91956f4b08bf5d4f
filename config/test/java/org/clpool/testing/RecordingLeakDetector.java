package org.clpool.testing;

import io.netty.util.ResourceLeakDetector;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;

/** Keeps Netty's leak reports for {@link FailOnLeak}. Netty makes it by name; see the pom. */
public final class RecordingLeakDetector<T> extends ResourceLeakDetector<T> {
  static final Queue<String> REPORTS = new ArrayBlockingQueue<>(16);

  public RecordingLeakDetector(Class<?> resourceType, int samplingInterval) {
    super(resourceType, samplingInterval);
  }

  /** Netty looks this constructor up too, and logs an error if it is missing. */
  public RecordingLeakDetector(Class<?> resourceType, int samplingInterval, long maxActive) {
    this(resourceType, samplingInterval);
  }

  @Override
  protected boolean needReport() {
    return true;
  }

  @Override
  protected void reportTracedLeak(String resourceType, String records) {
    REPORTS.offer(resourceType + " was not released." + records);
  }

  @Override
  protected void reportUntracedLeak(String resourceType) {
    reportTracedLeak(resourceType, "");
  }
}
