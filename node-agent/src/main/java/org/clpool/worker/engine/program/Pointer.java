package org.clpool.worker.engine.program;

import com.google.protobuf.ByteString;
import java.nio.ByteOrder;
import org.clpool.proto.Argument;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;

/**
 * An argument that points into shared virtual memory. No two are equal, so each is set anew: a
 * driver may look its allocation up when it is set, and another may have that address by now.
 */
public final class Pointer {
  final long address;

  private Pointer(long address) {
    this.address = address;
  }

  /** What a buffer argument with no object stands for: a pointer, or {@link Kernel#NULL_BUFFER}. */
  public static Object orNull(Argument argument, Device device) {
    ByteString value = argument.getValue();
    if (value.isEmpty()) {
      return Kernel.NULL_BUFFER;
    }
    ProtocolViolation.require(
        value.size() == Long.BYTES && device.hasSvm(),
        "a pointer is not eight bytes, or its device takes none");
    return new Pointer(value.asReadOnlyByteBuffer().order(ByteOrder.LITTLE_ENDIAN).getLong());
  }
}
