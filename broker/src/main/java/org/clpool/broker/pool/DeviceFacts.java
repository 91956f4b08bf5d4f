package org.clpool.broker.pool;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.clpool.proto.Answers;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.Property;
import org.clpool.proto.Text;

/** What the broker reads from a description, which like devices share. Immutable. */
final class DeviceFacts {
  private static final int CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002;
  private static final int CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010;
  private static final int CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F;
  private static final int CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE = 0x1020;

  /** Queries that tell like devices apart: UUID, LUID, and the PCI address in three dialects. */
  private static final Set<Integer> IDENTIFIERS =
      Set.of(0x106A, 0x106D, 0x410F, 0x4037, 0x4008, 0x4009, 0x400A);

  /**
   * Queries that make up model and driver: type, the three work-group limits, address bits,
   * alignment, name, vendor, the versions of driver, device and language, and extensions. Not the
   * vendor id, which PoCL counts up from device to device.
   */
  private static final List<Integer> LIKENESS =
      List.of(
          0x1000, 0x1003, 0x1004, 0x1005, 0x100D, 0x1019, 0x102B, 0x102C, 0x102D, 0x102F, 0x103D,
          0x1030);

  final DeviceDescription description;
  final String name;
  final String vendor;
  final DeviceType type;
  final long memoryBytes;
  final int computeUnits;
  private final List<ByteString> likeness;

  DeviceFacts(DeviceDescription description) {
    this.description = description;
    name = Text.harmless(Answers.text(description, Answers.NAME), 200);
    vendor = Text.harmless(Answers.text(description, Answers.VENDOR), 200);
    type = DeviceType.of(Answers.number(description, Answers.TYPE));
    memoryBytes = Answers.number(description, CL_DEVICE_GLOBAL_MEM_SIZE);
    computeUnits = (int) Answers.number(description, CL_DEVICE_MAX_COMPUTE_UNITS);
    likeness = LIKENESS.stream().map(query -> Answers.value(description, query)).toList();
  }

  /** Whether it is of the same model and driver, so that a program can move between the two. */
  boolean isLike(DeviceFacts other) {
    return likeness.equals(other.likeness)
        && description.getPlatformList().equals(other.description.getPlatformList());
  }

  static List<Property> identifiers(DeviceDescription whole) {
    return whole.getPropertiesList().stream()
        .filter(p -> IDENTIFIERS.contains(p.getName()))
        .toList();
  }

  static DeviceDescription withoutIdentifiers(DeviceDescription whole) {
    return whole.toBuilder()
        .clearProperties()
        .addAllProperties(
            whole.getPropertiesList().stream()
                .filter(p -> !IDENTIFIERS.contains(p.getName()))
                .toList())
        .build();
  }

  /** The memory that a tenant with this limit sees. */
  long memoryWithin(long limitBytes) {
    return limitBytes == 0 ? memoryBytes : Math.min(memoryBytes, limitBytes);
  }

  /** The answers that a memory limit lowers. */
  List<Property> loweredTo(long limitBytes) {
    List<Property> lowered = new ArrayList<>();
    for (int query :
        List.of(
            CL_DEVICE_GLOBAL_MEM_SIZE,
            CL_DEVICE_MAX_MEM_ALLOC_SIZE,
            CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)) {
      if (limitBytes != 0 && Answers.number(description, query) > limitBytes) {
        ByteBuffer value = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        lowered.add(
            Property.newBuilder()
                .setName(query)
                .setValue(ByteString.copyFrom(value.putLong(limitBytes).array()))
                .build());
      }
    }
    return lowered;
  }
}
