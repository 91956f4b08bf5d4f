package org.clpool.proto;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Comparator;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A place on the PCI bus. It is the only name that a GPU's drivers and device files share. */
public record PciAddress(int domain, int bus, int device, int function)
    implements Comparable<PciAddress> {
  /** The domain of an address from a driver that does not tell it. */
  public static final int ANY_DOMAIN = -1;

  private static final int KHR_BUS_INFO = 0x410F;
  private static final int AMD_TOPOLOGY = 0x4037;
  private static final int AMD_TOPOLOGY_PCIE = 1;
  private static final int NV_BUS = 0x4008;
  private static final int NV_SLOT = 0x4009;
  private static final int NV_DOMAIN = 0x400A;

  private static final Pattern TEXT =
      Pattern.compile("(\\p{XDigit}{4,7}):(\\p{XDigit}{2}):(\\p{XDigit}{2})\\.([0-7])");
  private static final Comparator<PciAddress> ORDER =
      Comparator.comparingInt(PciAddress::domain)
          .thenComparingInt(PciAddress::bus)
          .thenComparingInt(PciAddress::device)
          .thenComparingInt(PciAddress::function);

  /** Reads the form that sysfs uses, such as 0000:3b:00.0. */
  public static Optional<PciAddress> parse(String text) {
    Matcher parts = TEXT.matcher(text);
    if (!parts.matches()) {
      return Optional.empty();
    }
    return Optional.of(new PciAddress(hex(parts, 1), hex(parts, 2), hex(parts, 3), hex(parts, 4)));
  }

  /** The address that an OpenCL device reports through the Khronos, AMD or NVIDIA extension. */
  public static Optional<PciAddress> of(DeviceDescription description) {
    return property(description, KHR_BUS_INFO, 16)
        .map(
            info -> new PciAddress(info.getInt(0), info.getInt(4), info.getInt(8), info.getInt(12)))
        .or(() -> ofAmd(description))
        .or(() -> ofNvidia(description));
  }

  private static Optional<PciAddress> ofAmd(DeviceDescription description) {
    return property(description, AMD_TOPOLOGY, 24)
        .filter(info -> info.getInt(0) == AMD_TOPOLOGY_PCIE)
        .map(
            info ->
                new PciAddress(
                    ANY_DOMAIN, Byte.toUnsignedInt(info.get(21)), info.get(22), info.get(23)));
  }

  private static Optional<PciAddress> ofNvidia(DeviceDescription description) {
    int domain = number(description, NV_DOMAIN).orElse(ANY_DOMAIN);
    return number(description, NV_BUS)
        .flatMap(
            bus ->
                number(description, NV_SLOT)
                    .map(slot -> new PciAddress(domain, bus, slot >> 3, slot & 7)));
  }

  private static Optional<Integer> number(DeviceDescription description, int name) {
    return property(description, name, Integer.BYTES).map(value -> value.getInt(0));
  }

  private static Optional<ByteBuffer> property(DeviceDescription description, int name, int size) {
    ByteBuffer value = Answers.value(description, name).asReadOnlyByteBuffer().slice();
    return Optional.of(value.order(ByteOrder.LITTLE_ENDIAN)).filter(v -> v.limit() == size);
  }

  private static int hex(Matcher parts, int group) {
    return Integer.parseInt(parts.group(group), 16);
  }

  /** Whether this address, whose domain may be unknown, can mean the other. */
  public boolean canMean(PciAddress other) {
    return other.equals(
        domain == ANY_DOMAIN ? new PciAddress(other.domain, bus, device, function) : this);
  }

  @Override
  public int compareTo(PciAddress other) {
    return ORDER.compare(this, other);
  }

  @Override
  public String toString() {
    String place = "%02x:%02x.%x".formatted(bus, device, function);
    return domain == ANY_DOMAIN ? place : "%04x:%s".formatted(domain, place);
  }
}
