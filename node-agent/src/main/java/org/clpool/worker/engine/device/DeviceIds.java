package org.clpool.worker.engine.device;

import static org.clpool.proto.Answers.text;
import static org.clpool.proto.Answers.value;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.PciAddress;
import org.clpool.worker.driver.Cl;

/** Names devices by what they are, so that every process that sees one gives it the same id. */
final class DeviceIds {
  private static final int UUID = 0x106A;

  private DeviceIds() {}

  /** All that tells a device from others. One card under two drivers is two devices. */
  static String marks(String platform, DeviceDescription description) {
    StringBuilder marks = new StringBuilder();
    ByteString uuid = value(description, UUID);
    if (!uuid.equals(ByteString.copyFrom(new byte[uuid.size()]))) {
      marks.append(", UUID ").append(HexFormat.of().formatHex(uuid.toByteArray()));
    }
    PciAddress.of(description).ifPresent(address -> marks.append(", PCI ").append(address));
    if (marks.isEmpty()) {
      marks.append(' ').append(text(description, Cl.DRIVER_VERSION));
    }
    return text(description, Cl.DEVICE_NAME) + " (" + platform + marks + ")";
  }

  /**
   * The ids of devices with these marks. Equals are told apart by their order. Their number is part
   * of the id, because once one has gone nothing says which are left.
   */
  static List<String> of(List<String> marks) {
    List<String> ids = new ArrayList<>();
    for (int i = 0; i < marks.size(); i++) {
      String own = marks.get(i);
      int equals = Collections.frequency(marks, own);
      int place = Collections.frequency(marks.subList(0, i + 1), own);
      ids.add(equals == 1 ? own : own + ", " + place + " of " + equals);
    }
    return ids;
  }
}
