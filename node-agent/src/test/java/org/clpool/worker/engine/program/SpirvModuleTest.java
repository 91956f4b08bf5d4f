package org.clpool.worker.engine.program;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Random;
import org.clpool.proto.Parameter;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.junit.jupiter.api.Test;

/** Modules are written as instructions between semicolons: an opcode, and then its operands. */
class SpirvModuleTest {
  /** The memory model, and the kernel "k", whose id is 30. */
  private static final String HEAD = "14 2 2; 15 6 30 107;";

  /** Void, uint, uint3, a struct, and pointers to global, constant, local and private memory. */
  private static final String TYPES =
      "19 1; 21 2 32 0; 23 3 2 3; 30 4 2 3; 32 5 5 2; 32 6 0 2; 32 7 4 2; 32 8 7 4;"
          // A read-only and a write-only image, a sampler and a pipe.
          + "25 9 1 1 0 0 0 0 0 0; 25 10 1 1 0 0 0 0 0 1; 26 11; 38 12 0;"
          + "33 20 1 2 3 5 6 7 8 9 10 11 12;";

  private static final String VARIABLE = "59 5 40 5;";
  private static final String STORE = "62 40 41;";

  private static ByteString assemble(String text) {
    ByteBuffer words = ByteBuffer.allocate(4096).order(ByteOrder.LITTLE_ENDIAN);
    words.putInt(0x07230203).putInt(0x00010200).putInt(0).putInt(100).putInt(0);
    for (String instruction : text.split(";", 0)) {
      String[] parts = instruction.strip().split(" ", -1);
      for (int i = 0; i < parts.length; i++) {
        words.putInt(Integer.parseInt(parts[i]) | (i == 0 ? parts.length << 16 : 0));
      }
    }
    return ByteString.copyFrom(words.flip());
  }

  private static ByteString module(String decorations, String variables, String body) {
    return assemble(
        HEAD + decorations + TYPES + variables + "54 1 30 0 20; 248 31;" + body + "253; 56");
  }

  private static SpirvModule read(ByteString bytes) {
    return new SpirvModule(bytes, Cl.BUILD_PROGRAM_FAILURE);
  }

  private static String summary(Parameter parameter) {
    return "%s %d %x %x"
        .formatted(
            parameter.getKind().name().substring("KIND_".length()),
            parameter.getSize(),
            parameter.getAddressQualifier(),
            parameter.getAccessQualifier());
  }

  @Test
  void parametersHaveTheKindsOfTheirTypes() {
    SpirvModule module = read(module("", "", ""));
    assertThat(module.version()).isEqualTo("SPIR-V_1.2");
    assertThat(module.addressBits()).isEqualTo(64);
    assertThat(module.kernels().get(0).getName().toStringUtf8()).isEqualTo("k");
    assertThat(module.kernels().get(0).getParametersList().stream().map(SpirvModuleTest::summary))
        .containsExactly(
            "VALUE 4 119e 11a3",
            "VALUE 16 119e 11a3",
            "BUFFER 0 119b 11a3",
            "BUFFER 0 119d 11a3",
            "LOCAL 0 119c 11a3",
            "VALUE 0 119e 11a3",
            "IMAGE 0 119b 11a0",
            "IMAGE 0 119b 11a1",
            "SAMPLER 0 119e 11a3",
            "UNSUPPORTED 0 119e 11a3");
  }

  @Test
  void aVariableCountsIfAnythingCanWriteIt() {
    assertThat(read(module("", VARIABLE, STORE)).hasVariables()).isTrue();
    assertThat(read(module("71 40 41 118 0;", VARIABLE, "")).hasVariables()).as("linked").isTrue();
    assertThat(read(module("", VARIABLE + "59 6 42 0 40;", "")).hasVariables())
        .as("a constant points to it")
        .isTrue();
    assertThat(read(module("", VARIABLE, "")).hasVariables()).as("unused").isFalse();
    assertThat(read(module("71 40 22;", VARIABLE, STORE)).hasVariables()).as("constant").isFalse();
    assertThat(read(module("", "59 7 40 4;", STORE)).hasVariables()).as("local").isFalse();
  }

  @Test
  void whatCannotRunIsRefusedWithItsCause() {
    assertThatThrownBy(() -> read(assemble("14 0 1"))).hasMessageContaining("shader");
    assertThatThrownBy(() -> read(assemble(HEAD + TYPES))).hasMessageContaining("lacks a function");
    assertThatThrownBy(() -> read(module("", "", "57 1 50 51;")))
        .hasMessageContaining("lacks a function");
    assertThatThrownBy(() -> read(module("", "", "303 12 50;")))
        .hasMessageContaining("enqueues from the device");
  }

  @Test
  void damageGivesAnOpenClErrorOrNothing() {
    ByteString whole = module("71 40 22;", VARIABLE, STORE);
    Random random = new Random(1);
    int refused = 0;
    for (int i = 0; i < 5000; i++) {
      byte[] damaged = whole.toByteArray();
      damaged[random.nextInt(damaged.length)] = (byte) random.nextInt();
      try {
        read(ByteString.copyFrom(damaged)).kernels();
      } catch (ClException e) {
        assertThat(e.status()).isEqualTo(Cl.BUILD_PROGRAM_FAILURE);
        refused++;
      }
    }
    assertThat(refused).isGreaterThan(1000);
  }
}
