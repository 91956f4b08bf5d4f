package org.clpool.agent.cards;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Device files of cards, on a /sys, /proc and /dev that the test lays out. */
final class CardsTest {
  private static final int NVIDIA = 0x10de;
  private static final int AMD = 0x1002;
  private static final int INTEL = 0x8086;
  private static final Property CPU = ints(0x1000, 2, 0);
  private static final Property GPU = ints(0x1000, 4, 0);

  @TempDir private Path root;

  @Test
  void eachDeviceGetsTheFilesAtItsAddress() throws IOException {
    nvidia("0000:1a:00.0", 1, "card2", "renderD128");
    nvidia("0001:1a:00.0", 0, "card1", "renderD130");
    card("0000:03:00.0", AMD, "renderD129");
    card("0000:00:02.0", INTEL, "renderD131");
    for (String name : List.of("nvidia0", "nvidia1", "nvidiactl", "nvidia-uvm", "kfd")) {
      write("dev/" + name, "");
    }
    List<ProbedDevice> all =
        List.of(
            device(0, GPU, ints(0x410F, 0, 0x1a, 0, 0)),
            device(1, GPU, ints(0x4008, 0x1a), ints(0x4009, 0), ints(0x400A, 1)),
            device(2, GPU, ints(0x4037, 1, 0, 0, 0, 0, 0x0300)),
            device(3, CPU, ints(0x1001, INTEL)));

    Cards cards = new Cards(root, all, all.subList(1, 4));

    assertThat(files(cards, 0)).as("not exported").isEmpty();
    assertThat(files(cards, 1)).containsExactly("dri/card1", "dri/renderD130", "nvidia0");
    assertThat(files(cards, 2)).containsExactly("dri/renderD129");
    assertThat(files(cards, 3)).as("the host's cores").isEmpty();
    assertThat(cards.exportedFiles()).hasSize(4);
    assertThat(cards.warnings()).isEmpty();
    assertThat(Cards.present(root))
        .hasSize(8)
        .noneMatch(file -> file.toString().matches(".*(ctl|uvm|kfd)"));
  }

  @Test
  void aDeviceWithoutAnAddressGetsWhatIsLeftOfItsVendor() throws IOException {
    card("0000:03:00.0", AMD, "renderD128");
    card("0000:04:00.0", AMD, "renderD129");
    card("0000:00:02.0", INTEL, "renderD130");
    write("dev/dri/renderD131", "");
    ProbedDevice placed = device(0, GPU, ints(0x410F, 0, 3, 0, 0));
    ProbedDevice unplaced = device(1, GPU, ints(0x1001, AMD));
    List<ProbedDevice> all = List.of(placed, unplaced, device(2, GPU, ints(0x1001, 0x13b5)));

    Cards cards = new Cards(root, all, all);

    assertThat(files(cards, 1)).containsExactly("dri/renderD129");
    assertThat(files(cards, 2)).as("not on the bus").containsExactly("dri/renderD131");
    assertThat(cards.warnings()).isEmpty();
    assertThat(new Cards(root, List.of(unplaced), List.of(unplaced)).warnings())
        .singleElement()
        .asString()
        .contains("0000:03:00.0, 0000:04:00.0", "device 1");
  }

  @Test
  void findsAContainersFilesUnderOtherNamesAndWithoutNvidiasProc() throws Exception {
    card("0000:03:00.0", AMD, "renderD128");
    card("0000:04:00.0", NVIDIA, "renderD129");
    Path driver = root.resolve("sys/bus/pci/devices/0000:04:00.0/driver");
    Files.createSymbolicLink(driver, Path.of("../../drivers/nvidia"));
    write("dev/nvidia5", "");
    Path renamed = root.resolve("dev/dri/renderD128");
    Files.delete(renamed);
    Files.delete(root.resolve("dev/dri/renderD129"));
    Process mknod = new ProcessBuilder("mknod", renamed.toString(), "c", "226", "129").start();
    assumeTrue(mknod.waitFor() == 0, "needs root");
    List<ProbedDevice> all =
        List.of(device(0, GPU, ints(0x410F, 0, 3, 0, 0)), device(1, GPU, ints(0x410F, 0, 4, 0, 0)));

    Cards cards = new Cards(root, all, all);

    assertThat(files(cards, 0)).isEmpty();
    assertThat(files(cards, 1)).contains("dri/renderD128", "nvidia5");
  }

  @Test
  void namesAndMakesNvidiasMissingFiles() throws IOException {
    NvidiaFiles files = new NvidiaFiles(root);
    assertThat(files.problem()).isEmpty();
    nvidia("0000:1a:00.0", 2);
    nvidia("0000:1b:00.0", 3);
    write("dev/nvidiactl", "");
    write("dev/nvidia2", "");

    files.make(root.resolve("not-installed").toString());
    assertThat(files.problem().orElseThrow())
        .contains("without /dev/nvidia-uvm.", "`nvidia-modprobe -c 0 -u`");

    Files.delete(root.resolve("dev/nvidiactl"));
    Path program =
        write(
            "modprobe",
            """
            #!/bin/sh
            cd "${0%/*}/dev" || exit
            case "$*" in
              '-c 255') : >nvidiactl ;;
              '-c 0 -u') : >nvidia-uvm ;;
              *) : >"nvidia$2" ;;
            esac
            """);
    assertThat(program.toFile().setExecutable(true)).isTrue();
    files.make(program.toString());
    assertThat(files.problem()).isEmpty();
    assertThat(root.resolve("dev").toFile().list())
        .containsExactlyInAnyOrder("nvidiactl", "nvidia-uvm", "nvidia2", "nvidia3");
  }

  private List<String> files(Cards cards, int device) {
    return cards.filesOf(List.of(device)).stream()
        .map(file -> root.resolve("dev").relativize(file).toString())
        .sorted()
        .toList();
  }

  private void card(String address, int vendor, String... nodes) throws IOException {
    write("sys/bus/pci/devices/" + address + "/vendor", "0x%04x\n".formatted(vendor));
    for (String node : nodes) {
      write("sys/bus/pci/devices/" + address + "/drm/" + node + "/dev", "");
      write("dev/dri/" + node, "");
    }
  }

  private void nvidia(String address, int minor, String... nodes) throws IOException {
    card(address, NVIDIA, nodes);
    write(
        "proc/driver/nvidia/gpus/" + address + "/information", "Device Minor: \t " + minor + "\n");
  }

  private Path write(String name, String text) throws IOException {
    Files.createDirectories(root.resolve(name).getParent());
    return Files.writeString(root.resolve(name), text);
  }

  private static ProbedDevice device(int index, Property... properties) {
    return ProbedDevice.newBuilder()
        .setIndex(index)
        .setDescription(DeviceDescription.newBuilder().addAllProperties(List.of(properties)))
        .build();
  }

  private static Property ints(int name, int... values) {
    ByteBuffer bytes = ByteBuffer.allocate(values.length * Integer.BYTES);
    bytes.order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().put(values);
    return Property.newBuilder().setName(name).setValue(ByteString.copyFrom(bytes)).build();
  }
}
