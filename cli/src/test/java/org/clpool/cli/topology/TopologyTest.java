package org.clpool.cli.topology;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.clpool.agent.cards.Gpu;
import org.clpool.agent.cards.Gpus;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.PciAddress;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TopologyTest {
  @TempDir Path root;

  @Test
  void devicesFindTheirFilesThroughEachVendorsQuery() throws IOException {
    List<ProbedDevice> devices =
        List.of(
            device(0, ints(0x410F, 1, 0x1a, 0, 0)),
            device(1, ints(0x4008, 0xb3), ints(0x4009, 0)),
            device(2, ints(0x4008, 0x1a), ints(0x4009, 0), ints(0x400A, 0)),
            device(3, ints(0x4037, 1, 0, 0, 0, 0, 0x03 << 8)),
            device(4));

    assertThat(rows(devices))
        .containsExactly(
            "0 0001:1a:00.0 /dev/nvidia1 /dev/dri/card1 /dev/dri/renderD129",
            "1 0000:b3:00.0 /dev/nvidia0 /dev/dri/card3 /dev/dri/renderD130",
            "2 0000:1a:00.0 /dev/nvidia2 /dev/dri/card2 /dev/dri/renderD128",
            "3 0000:03:00.0 null /dev/dri/card10 /dev/dri/renderD131",
            "4 null null null null",
            "null 10000:01:00.0 /dev/nvidia3 null null");
  }

  @Test
  void anAddressThatFitsTwoDomainsIsNotGuessed() throws IOException {
    assertThat(rows(List.of(device(0, ints(0x4008, 0x1a), ints(0x4009, 0)))))
        .hasSize(6)
        .startsWith("0 1a:00.0 null null null");
  }

  @Test
  void packedFieldsAreTakenApart() {
    assertThat(PciAddress.of(device(0, ints(0x4008, 0xc1), ints(0x4009, 0x1d)).getDescription()))
        .hasValueSatisfying(pci -> assertThat(pci).hasToString("c1:03.5"));
    assertThat(PciAddress.of(device(0, ints(0x4037, 1, 0, 0, 0, 0, 0x0102c300)).getDescription()))
        .hasValueSatisfying(pci -> assertThat(pci).hasToString("c3:02.1"));
    assertThat(PciAddress.of(device(0, ints(0x4037, 0, 0, 0, 0, 0, 0)).getDescription())).isEmpty();
  }

  @Test
  void aVirtioGpuIsFound() throws IOException {
    assertThat(Gpus.scan(root)).isEmpty();
    Path device = FakeHost.device(root, "0000:00:02.0", "virtio-pci");
    Files.createDirectories(device.resolve("virtio0/drm/renderD128"));

    assertThat(Gpus.scan(root)).flatMap(Gpu::files).containsExactly("/dev/dri/renderD128");
  }

  @Test
  void aJobIsToldOnlyOfItsOwnRenderNode() throws IOException {
    FakeHost.mixed(root);
    assertThat(RenderNodes.problems(root, Map.of())).isEmpty();
    Files.delete(root.resolve("dev/dri/renderD130"));

    assertThat(RenderNodes.problems(root, Map.of())).hasSize(1);
    assertThat(RenderNodes.problems(root, Map.of("SLURM_JOB_ID", "1"))).isEmpty();
    assertThat(RenderNodes.problems(root, Map.of("VGL_DISPLAY", "/dev/dri/card2"))).isEmpty();
    assertThat(RenderNodes.problems(root, Map.of("VGL_DISPLAY", "/dev/dri/card3")))
        .singleElement()
        .asString()
        .startsWith("/dev/dri/renderD130 is missing");
    assertThat(RenderNodes.problems(root, Map.of("VGL_DISPLAY", "/dev/dri/card0")))
        .singleElement()
        .asString()
        .contains("not the card of a GPU");
  }

  private List<String> rows(List<ProbedDevice> devices) throws IOException {
    return Topology.of(devices, Gpus.scan(FakeHost.mixed(root))).stream()
        .map(r -> "%s %s %s %s %s".formatted(r.index(), r.pci(), r.nvidia(), r.card(), r.render()))
        .toList();
  }

  private static ProbedDevice device(int index, Property... properties) {
    return ProbedDevice.newBuilder()
        .setIndex(index)
        .setDescription(DeviceDescription.newBuilder().addAllProperties(List.of(properties)))
        .build();
  }

  private static Property ints(int name, int... values) {
    ByteBuffer bytes = ByteBuffer.allocate(4 * values.length).order(ByteOrder.LITTLE_ENDIAN);
    bytes.asIntBuffer().put(values);
    return Property.newBuilder().setName(name).setValue(ByteString.copyFrom(bytes)).build();
  }
}
