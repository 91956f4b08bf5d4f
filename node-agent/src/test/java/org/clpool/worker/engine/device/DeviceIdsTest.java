package org.clpool.worker.engine.device;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.clpool.proto.DeviceDescription;
import org.junit.jupiter.api.Test;

class DeviceIdsTest {
  private static final int DRIVER_VERSION = 0x102D;
  private static final int UUID = 0x106A;
  private static final int AMD_TOPOLOGY = 0x4037;

  private static String marks(String platform, Map<Integer, String> answers) {
    Map<Integer, String> all = new HashMap<>(Map.of(0x102B, "card\0", DRIVER_VERSION, "1.0\0"));
    all.putAll(answers);
    DeviceDescription.Builder description = DeviceDescription.newBuilder();
    all.forEach(
        (name, value) ->
            description
                .addPropertiesBuilder()
                .setName(name)
                .setValue(ByteString.copyFrom(value, ISO_8859_1)));
    return DeviceIds.marks(platform, description.build());
  }

  @Test
  void aUuidOutlastsADriversUpgradeButNotAChangeOfDriver() {
    String id = marks("a", Map.of(UUID, "\1".repeat(16)));
    assertThat(marks("a", Map.of(UUID, "\1".repeat(16), DRIVER_VERSION, "2.0\0"))).isEqualTo(id);
    assertThat(marks("a", Map.of(UUID, "\2".repeat(16)))).isNotEqualTo(id);
    assertThat(marks("b", Map.of(UUID, "\1".repeat(16)))).isNotEqualTo(id);
  }

  @Test
  void anAddressCountsWithoutTheUnusedBytesAroundIt() {
    assertThat(marks("a", Map.of(AMD_TOPOLOGY, "\1\0\0\0" + "?".repeat(17) + "\3\0\1")))
        .isEqualTo("card (a, PCI 03:00.1)");
  }

  @Test
  void withNeitherItIsTheNameWithTheDriver() {
    assertThat(marks("a", Map.of(UUID, "\0".repeat(16)))).isEqualTo("card (a 1.0)");
  }

  @Test
  void equalsKeepTheirIdsWhileOthersComeAndGoButNotWhenOneOfThemGoes() {
    List<String> ids = DeviceIds.of(List.of("x", "y", "x"));
    assertThat(ids).doesNotHaveDuplicates();
    assertThat(DeviceIds.of(List.of("x", "x"))).containsExactly(ids.get(0), ids.get(2));
    assertThat(DeviceIds.of(List.of("x"))).doesNotContainAnyElementsOf(ids);
  }
}
