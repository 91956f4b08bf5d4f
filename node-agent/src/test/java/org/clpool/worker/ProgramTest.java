package org.clpool.worker;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.clpool.worker.TestShim.building;
import static org.clpool.worker.TestShim.launching;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.List;
import org.clpool.proto.Argument;
import org.clpool.proto.Build;
import org.clpool.proto.CheckArgument;
import org.clpool.proto.CheckLaunch;
import org.clpool.proto.GetBinary;
import org.clpool.proto.Launch;
import org.clpool.proto.Parameter;
import org.clpool.proto.Parameter.Kind;
import org.clpool.proto.Reply;
import org.clpool.proto.Request;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.engine.device.PayloadPath;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ProgramTest {
  private final TestNode node = new TestNode(PayloadPath.AUTO);
  private final TestShim shim = new TestShim(node);

  ProgramTest() throws IOException {}

  @AfterEach
  void end() {
    node.close();
  }

  @Test
  void parametersHaveTheirKindsAlsoBehindTypedefs() throws IOException {
    String source =
        """
        typedef sampler_t S; typedef ulong U; typedef image2d_t I; typedef struct { int a, b; } P;
        kernel void k(S s, U u, sampler_t t, read_only I i, global int *g, constant int *c,
                      local int *l, float3 v, unsigned char b, P p) {}
        """;
    assertThat(shim.make(building(source, "-w")).getBuilt().getKernels(0).getParametersList())
        .extracting(Parameter::getKind, Parameter::getSize)
        .containsExactly(
            tuple(Kind.KIND_SAMPLER, 0L),
            tuple(Kind.KIND_VALUE, 0L),
            tuple(Kind.KIND_SAMPLER, 0L),
            tuple(Kind.KIND_IMAGE, 0L),
            tuple(Kind.KIND_BUFFER, 0L),
            tuple(Kind.KIND_BUFFER, 0L),
            tuple(Kind.KIND_LOCAL, 0L),
            tuple(Kind.KIND_VALUE, 16L),
            tuple(Kind.KIND_VALUE, 1L),
            tuple(Kind.KIND_VALUE, 0L));
  }

  @Test
  void aLogKeepsLineNumbersAndBytes() throws IOException {
    Reply reply = shim.make(building("\n\n#error caf\u00c3\u00a9\n", ""));
    assertThat(reply.getStatus()).isEqualTo(Cl.BUILD_PROGRAM_FAILURE);
    assertThat(reply.getBuilt().getLog().toString(ISO_8859_1)).contains(":3:", "caf\u00c3\u00a9");
  }

  @Test
  void absentExtensionsHaveNoMacros() throws IOException {
    String source =
        """
        #if defined(cl_khr_spir) || !defined(cl_khr_command_buffer) || !defined(cl_khr_fp64)
        #error the macros disagree with the queries
        #endif
        """;
    Reply reply = shim.make(building(source + TestShim.ADD, "-Werror"));
    assertThat(reply.getStatus()).as("%s", reply).isZero();
  }

  @Test
  void eachStepRefusesAnOptionWithItsOwnCode() throws IOException {
    Reply build = shim.make(building("", "-w -I/opt"));
    assertThat(build.getStatus()).isEqualTo(Cl.INVALID_BUILD_OPTIONS);
    assertThat(build.getReason()).contains("-I/opt");
    assertThat(shim.make(compiling("", "-bogus")).getStatus())
        .isEqualTo(Cl.INVALID_COMPILER_OPTIONS);
    long object = shim.program(compiling(TestShim.ADD, ""));
    assertThat(shim.make(linking("-bogus", object)).getStatus())
        .isEqualTo(Cl.INVALID_LINKER_OPTIONS);
  }

  @Test
  void anIncludeIsRefused() throws IOException {
    Reply reply = shim.make(building("#include \"header.h\"\n", ""));
    assertThat(reply.getStatus()).isEqualTo(Cl.BUILD_PROGRAM_FAILURE);
    assertThat(reply.getBuilt().getLog().toStringUtf8()).contains("cannot be included");
  }

  @Test
  void aBinaryRunsInAnotherSession() throws IOException {
    ByteString binary = binaryOf(shim.program(TestShim.ADD));
    try (TestNode later = new TestNode(PayloadPath.AUTO)) {
      TestShim other = new TestShim(later);
      Build.Builder build = building("", "").setBinary(binary);
      assertThat(other.make(build).getBuilt().getKernels(0).getParametersCount()).isEqualTo(2);
      long buffer = other.createBuffer(4);
      other.succeed(launching(build.getId(), buffer, 42));
      assertThat(other.firstWord(buffer)).isEqualTo(42);
    }
  }

  @Test
  void aLoadedBinaryIsBuiltWithoutBeingSentAgain() throws IOException {
    ByteString binary = binaryOf(shim.program(TestShim.ADD));
    long loaded = shim.program(loading(binary));
    long program = shim.program(building("", "").addInputs(loaded));
    shim.release(loaded);
    long buffer = shim.createBuffer(4);
    shim.succeed(launching(program, buffer, 42));
    assertThat(shim.firstWord(buffer)).isEqualTo(42);
    assertThat(binaryOf(program)).isEqualTo(binary);
  }

  @Test
  void aDamagedOrForeignBinaryIsInvalid() throws IOException {
    ByteString binary = binaryOf(shim.program(TestShim.ADD));
    byte[] flipped = binary.toByteArray();
    flipped[flipped.length / 2] ^= 1;
    for (ByteString bad :
        List.of(ByteString.copyFrom(flipped), binary.substring(0, 100), binary.substring(16))) {
      assertThat(shim.make(loading(bad)).getStatus()).isEqualTo(Cl.INVALID_BINARY);
    }
  }

  @Test
  void loadedObjectsAndLibrariesLink() throws IOException {
    long helper = shim.program(compiling("uint twice(uint n) { return 2 * n; }", ""));
    long library = shim.program(linking("-create-library", helper));
    long object =
        shim.program(
            compiling(
                "uint twice(uint); kernel void k(global uint *a, uint n) { *a = twice(n); }", ""));
    Build.Builder load = loading(binaryOf(library));
    assertThat(shim.make(load).getBuilt().getBinaryType())
        .isEqualTo(Cl.PROGRAM_BINARY_TYPE_LIBRARY);
    long program = shim.program(linking("", shim.program(loading(binaryOf(object))), load.getId()));
    long buffer = shim.createBuffer(4);
    shim.succeed(launching(program, buffer, 21));
    assertThat(shim.firstWord(buffer)).isEqualTo(42);
  }

  @Test
  void variablesAreKnownThroughLinksAndBinaries() throws IOException {
    String counter = "global uint n; uint next(void) { return ++n; }";
    String kernel = "uint next(void); kernel void k(global uint *a, uint n) { *a = next(); }";
    long object = shim.program(compiling(kernel, ""));
    for (boolean has : List.of(true, false)) {
      String helper = has ? counter : "uint next(void) { return 1; }";
      String options = has ? "-cl-std=CL2.0" : "-cl-std=CL1.2";
      long loaded = shim.program(loading(binaryOf(shim.program(compiling(helper, options)))));
      for (Build.Builder step :
          List.of(building(helper + kernel, options), linking("", object, loaded))) {
        assertThat(shim.make(step).getBuilt().getMayHaveVariables()).isEqualTo(has);
        Build.Builder again = building("", "").setBinary(binaryOf(step.getId()));
        assertThat(shim.make(again).getBuilt().getMayHaveVariables()).isEqualTo(has);
      }
    }
  }

  @Test
  void checksAnswerWithTheSpecificationsCodes() throws IOException {
    long program =
        shim.program(
            "__attribute__((reqd_work_group_size(4, 1, 1))) kernel void k(local int *l, int n) {}");
    CheckArgument.Builder argument = CheckArgument.newBuilder().setProgram(program).setIndex(1);
    assertThat(shim.ask(Request.newBuilder().setCheckArgument(argument.setSize(4))).getStatus())
        .isZero();
    assertThat(shim.ask(Request.newBuilder().setCheckArgument(argument.setSize(8))).getStatus())
        .isEqualTo(Cl.INVALID_ARG_SIZE);
    assertThat(checkLaunch(program, 8, 4, 64)).isZero();
    assertThat(checkLaunch(program, 8, 2, 64)).isEqualTo(Cl.INVALID_WORK_GROUP_SIZE);
    assertThat(checkLaunch(program, 9, 4, 64)).isEqualTo(Cl.INVALID_WORK_GROUP_SIZE);
    assertThat(checkLaunch(program, 8, 4, -1)).isEqualTo(Cl.OUT_OF_RESOURCES);
  }

  private int checkLaunch(long program, long global, long local, long localBytes)
      throws IOException {
    Launch.Builder launch =
        Launch.newBuilder()
            .setProgram(program)
            .addArguments(Argument.newBuilder().setLocalSize(localBytes))
            .addArguments(Argument.getDefaultInstance())
            .addGlobalSize(global)
            .addLocalSize(local);
    return shim.ask(Request.newBuilder().setCheckLaunch(CheckLaunch.newBuilder().setLaunch(launch)))
        .getStatus();
  }

  private ByteString binaryOf(long program) throws IOException {
    return shim.ask(Request.newBuilder().setGetBinary(GetBinary.newBuilder().setProgram(program)))
        .getBinary();
  }

  private static Build.Builder compiling(String source, String options) {
    return building(source, options).setStep(Build.Step.STEP_COMPILE);
  }

  private static Build.Builder linking(String options, Long... inputs) {
    return building("", options).setStep(Build.Step.STEP_LINK).addAllInputs(List.of(inputs));
  }

  private static Build.Builder loading(ByteString binary) {
    return Build.newBuilder().setStep(Build.Step.STEP_LOAD).setBinary(binary);
  }
}
