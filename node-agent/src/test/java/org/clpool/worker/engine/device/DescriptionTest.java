package org.clpool.worker.engine.device;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Optional;
import org.clpool.proto.Property;
import org.junit.jupiter.api.Test;

/** Drivers that this machine lacks, as tables of their answers. */
class DescriptionTest {
  private static final int VERSION = 0x102F;
  private static final int EXTENSIONS = 0x1030;
  private static final int C_VERSION = 0x103D;
  private static final int SVM_CAPABILITIES = 0x1053;
  private static final int IL_VERSION = 0x105B;
  private static final int MAX_NUM_SUB_GROUPS = 0x105C;
  private static final int ILS_WITH_VERSION = 0x1061;
  private static final int EXTENSIONS_WITH_VERSION = 0x1060;
  private static final int C_ALL_VERSIONS = 0x1066;
  private static final int C_FEATURES = 0x106F;
  private static final int AMD_TOPOLOGY = 0x4037;
  private static final int UNIFIED_MEMORY = 0x1035;
  private static final int PREFERRED_MULTIPLE = 0x1067;
  private static final int AMD_WAVEFRONT_WIDTH = 0x4043;
  private static final int NV_INTEGRATED_MEMORY = 0x4006;
  private static final int NV_BUS = 0x4008;

  private static Description describe(int version, String versionText) {
    Map<Integer, String> driver =
        Map.of(
            VERSION, versionText + "\0",
            C_VERSION, "OpenCL C 2.0 \0",
            EXTENSIONS,
                "cl_khr_fp64  cl_khr_subgroups cl_amd_device_attribute_query cl_vendor_new \0",
            SVM_CAPABILITIES, "\3\0\0\0\0\0\0\0",
            C_ALL_VERSIONS, language("\0\20\300\0") + language("\0\0\300\0"),
            AMD_TOPOLOGY, "topology",
            NV_BUS, "bus");
    return new Description(
        name -> Optional.ofNullable(driver.get(name)).map(text -> text.getBytes(ISO_8859_1)),
        version);
  }

  private static Map<Integer, String> answers(Description description) {
    return description.properties().stream()
        .collect(toMap(Property::getName, property -> property.getValue().toString(ISO_8859_1)));
  }

  @Test
  void aVersion2DriverIsShownAs3WithWhatIsAbsentMasked() {
    Description description = describe(200, "OpenCL 2.0 AMD-APP (3.1)");
    Map<Integer, String> answers = answers(description);
    assertThat(answers)
        .containsEntry(VERSION, "OpenCL 3.0 AMD-APP (3.1)\0")
        .containsEntry(C_VERSION, "OpenCL C 1.2 \0")
        .containsEntry(
            EXTENSIONS,
            "cl_khr_fp64 cl_khr_subgroups cl_amd_device_attribute_query"
                + " cl_khr_command_buffer cl_clpool_microprogram\0")
        .containsEntry(SVM_CAPABILITIES, "\0".repeat(8))
        .containsEntry(AMD_TOPOLOGY, "topology")
        .doesNotContainKey(NV_BUS);
    for (int name = 0x1060; name <= 0x1072; name++) {
      boolean uuid = name >= 0x106A && name <= 0x106E;
      assertThat(answers.containsKey(name)).as("query %x", name).isEqualTo(!uuid);
    }
    assertThat(answers.get(EXTENSIONS_WITH_VERSION)).hasSize(5 * 68).contains("cl_khr_fp64");
    assertThat(answers.get(C_FEATURES)).contains("__opencl_c_fp64").doesNotContain("pipes");
    assertThat(description.absentMacros())
        .contains("cl_intel_subgroups", "cl_vendor_new", "__opencl_c_pipes")
        .doesNotContain("cl_khr_fp64", "cl_khr_subgroups", "__opencl_c_subgroups");
    assertThat(answers.get(C_FEATURES)).contains("__opencl_c_subgroups");
    assertThat(answers.get(MAX_NUM_SUB_GROUPS)).isNotEqualTo("\0".repeat(4));
  }

  @Test
  void ofIntermediateLanguagesOnlySpirvIsOffered() {
    Map<Integer, String> driver =
        Map.of(VERSION, "OpenCL 2.1\0", IL_VERSION, "SPIR-V_1.2 Other_2.0\0");
    Description description =
        new Description(
            name -> Optional.ofNullable(driver.get(name)).map(text -> text.getBytes(ISO_8859_1)),
            210);
    assertThat(answers(description))
        .containsEntry(IL_VERSION, "SPIR-V_1.2\0")
        .containsEntry(ILS_WITH_VERSION, "\0 @\0SPIR-V" + "\0".repeat(58));
  }

  @Test
  void aNewerDriverIsShownAs3() {
    assertThat(answers(describe(310, "OpenCL 3.1 (Build 0)")))
        .containsEntry(VERSION, "OpenCL 3.0 (Build 0)\0")
        .containsEntry(C_ALL_VERSIONS, language("\0\0\300\0"));
  }

  /** A cl_name_version. */
  private static String language(String version) {
    return version + "OpenCL C" + "\0".repeat(56);
  }

  @Test
  void vendorsAnswersAreTrueThroughThePool() {
    Map<Integer, String> driver =
        Map.of(
            VERSION, "OpenCL 2.0\0",
            EXTENSIONS, "cl_amd_device_attribute_query cl_nv_device_attribute_query\0",
            UNIFIED_MEMORY, "\1\0\0\0",
            NV_INTEGRATED_MEMORY, "\1\0\0\0",
            AMD_WAVEFRONT_WIDTH, "@\0\0\0");
    Description description =
        new Description(
            name -> Optional.ofNullable(driver.get(name)).map(text -> text.getBytes(ISO_8859_1)),
            200);
    assertThat(answers(description))
        .containsEntry(UNIFIED_MEMORY, "\0".repeat(4))
        .containsEntry(NV_INTEGRATED_MEMORY, "\0".repeat(4))
        .containsEntry(PREFERRED_MULTIPLE, "@" + "\0".repeat(7));
  }

  @Test
  void anOlderDriverKeepsItsVersionAndItsQueries() {
    assertThat(answers(describe(120, "OpenCL 1.2 CUDA")))
        .containsEntry(VERSION, "OpenCL 1.2 CUDA\0")
        .doesNotContainKeys(SVM_CAPABILITIES, C_FEATURES);
  }
}
