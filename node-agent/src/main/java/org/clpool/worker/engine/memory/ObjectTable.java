package org.clpool.worker.engine.memory;

import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.jctools.queues.SpscUnboundedArrayQueue;
import org.jspecify.annotations.Nullable;

/** A session's objects by id. Any thread may call, but only the reader removes. */
public final class ObjectTable {
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long NAP_NANOS = TimeUnit.MICROSECONDS.toNanos(50);

  private final Map<Long, Resource> objects = new ConcurrentHashMap<>();
  private final Queue<Resource> removed = new SpscUnboundedArrayQueue<>(256);
  private final Set<Resource> lingering = ConcurrentHashMap.newKeySet();

  /** Takes over the object's first reference. */
  public void add(long id, Resource object) {
    if (objects.size() >= Limits.OBJECTS) {
      throw new ProtocolViolation(
          "the program holds more than " + Limits.OBJECTS + " objects on one node; release some");
    }
    if (id == 0 || objects.putIfAbsent(id, object) != null) {
      throw new ProtocolViolation("id " + id + " is zero or in use");
    }
  }

  /** For the reader, to whom the object stays valid until it reads a Release. */
  public <T extends Resource> T get(long id, Class<T> kind) {
    Resource object = objects.get(id);
    if (!kind.isInstance(object)) {
      throw new ProtocolViolation("id " + id + " names no " + kind.getSimpleName());
    }
    return kind.cast(object);
  }

  /** Retains and returns a buffer or an image, if there is one of this id. */
  public @Nullable Memory retainMemory(long id) {
    return objects.get(id) instanceof Memory memory && memory.tryRetain() ? memory : null;
  }

  /** Forgets the id. The object lasts until the next {@link #sweep}. */
  public Resource remove(long id) {
    Resource object = objects.remove(id);
    if (object == null) {
      throw new ProtocolViolation("id " + id + " is released but names nothing");
    }
    removed.add(object);
    return object;
  }

  /** Returns when all that was removed has lost its id's reference. It may block. */
  public synchronized void sweep() {
    for (Resource object = removed.poll(); object != null; object = removed.poll()) {
      object.release();
      if (object instanceof Memory && !object.isGone()) {
        lingering.removeIf(Resource::isGone);
        lingering.add(object);
      }
    }
  }

  /**
   * Waits a bounded time until the memory that was swept has been freed. A command or a peer's pull
   * lets go of its memory only just after the program may have heard of its end.
   */
  void awaitRemovedMemory() {
    long end = System.nanoTime() + PATIENCE_NANOS;
    List<Resource> awaited = List.copyOf(lingering);
    for (Resource object : awaited) {
      while (!object.isGone() && end - System.nanoTime() > 0) {
        LockSupport.parkNanos(NAP_NANOS);
      }
      lingering.remove(object);
    }
  }
}
