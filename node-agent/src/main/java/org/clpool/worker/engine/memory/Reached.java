package org.clpool.worker.engine.memory;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;
import org.jspecify.annotations.Nullable;

/** The buffers that a kernel may reach through pointers. It keeps them alive until released. */
public final class Reached {
  public static final Reached NOTHING = new Reached(List.of());

  private static final long[] NO_ADDRESSES = {};

  private final List<Buffer> buffers;

  private Reached(List<Buffer> buffers) {
    this.buffers = buffers;
  }

  /** For the reader. */
  public static Reached of(List<Long> ids, Device device, ObjectTable objects) {
    if (ids.isEmpty()) {
      return NOTHING;
    }
    List<Buffer> buffers = ids.stream().map(id -> objects.get(id, Buffer.class)).toList();
    ProtocolViolation.require(
        buffers.stream().allMatch(buffer -> buffer.isFixed() && buffer.device().equals(device)),
        "a launch reaches a buffer that has no address on its device");
    buffers.forEach(Buffer::retain);
    return new Reached(buffers);
  }

  /** Whether {@link #prepare} returns at once. */
  public boolean isReady() {
    return buffers.isEmpty() || buffers.stream().allMatch(Buffer::isReady);
  }

  /** Allocates them all, and returns the addresses of those that the driver must be told of. */
  public long[] prepare() {
    if (buffers.isEmpty()) {
      return NO_ADDRESSES;
    }
    return buffers.stream().filter(b -> b.pages() == null).mapToLong(Buffer::address).toArray();
  }

  /** A launch's arguments, and with them those of these buffers that have yet to find room. */
  public @Nullable Object[] with(@Nullable Object[] arguments) {
    return isReady()
        ? arguments
        : Stream.concat(Arrays.stream(arguments), buffers.stream()).toArray();
  }

  public void release() {
    buffers.forEach(Buffer::release);
  }
}
