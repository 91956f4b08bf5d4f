package org.clpool.agent.session;

import static org.clpool.proto.Refusal.Reason.REASON_NOT_FOUND;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.clpool.proto.Answers;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Text;
import org.clpool.proto.Ticket;

/** The devices that a node exports, and which of them a ticket means. Immutable. */
public record Offer(List<ProbedDevice> devices) {
  private static final int CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F;

  /** Throws a RefusedException if the device is not exported. */
  ProbedDevice find(DeviceRight right) {
    String id = right.getId();
    for (ProbedDevice device : devices) {
      if (id.isEmpty() ? device.getIndex() == right.getIndex() : device.getId().equals(id)) {
        return device;
      }
    }
    throw new RefusedException(
        REASON_NOT_FOUND,
        "the node no longer exports device "
            + (id.isEmpty() ? Integer.toString(right.getIndex()) : Text.harmless(id))
            + "; start the job again");
  }

  /** Each device's memory, by its index. */
  Map<Integer, Long> memoryBytes() {
    Map<Integer, Long> sizes = new HashMap<>();
    devices.forEach(
        d ->
            sizes.put(d.getIndex(), Answers.number(d.getDescription(), CL_DEVICE_GLOBAL_MEM_SIZE)));
    return sizes;
  }

  /** The indices of the devices that an identified ticket leases, or that its tenant may use. */
  List<Integer> permittedBy(Ticket ticket) {
    Set<String> ids = new HashSet<>(ticket.getPermittedDevicesList());
    ticket.getDevicesList().forEach(right -> ids.add(right.getId()));
    return devices.stream()
        .filter(d -> ids.contains(d.getId()))
        .map(ProbedDevice::getIndex)
        .toList();
  }

  /** The ticket with an id in each of its rights. Throws as {@link #find} does. */
  Ticket identify(Ticket ticket) {
    Ticket.Builder identified = ticket.toBuilder();
    for (DeviceRight.Builder right : identified.getDevicesBuilderList()) {
      right.setId(find(right.build()).getId());
    }
    return identified.build();
  }
}
