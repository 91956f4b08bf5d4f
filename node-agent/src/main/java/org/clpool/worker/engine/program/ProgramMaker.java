package org.clpool.worker.engine.program;

import com.google.protobuf.ByteString;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.clpool.proto.Build;
import org.clpool.proto.Built;
import org.clpool.proto.KernelInfo;
import org.clpool.proto.ProgramBinary;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeProgram;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.device.Description;
import org.clpool.worker.engine.device.Device;
import org.jspecify.annotations.Nullable;

/** Builds, compiles, links and loads programs for one device. Any thread may call, and blocks. */
public final class ProgramMaker {
  private static final int MAX_GLOBAL_VARIABLE_SIZE = 0x104D;
  private static final String VARIABLE_SOURCE =
      "global int n; kernel void count(global int *a) { *a = ++n; }\n";
  private static final String BYTE_ORDER_MARK = "\u00EF\u00BB\u00BF";

  /** A step's outcome. There is a program, with one reference, if the status is zero. */
  public record Result(int status, String reason, Built built, @Nullable Program program) {}

  private final Device device;
  private final Description description;
  private final KernelReader kernelReader;
  private final ShapeRules shapeRules;
  private final boolean version2;

  /**
   * PoCL 3.1 compiles a program's variables, but says that it has none and that they take no room.
   */
  private final boolean reportsVariables;

  public ProgramMaker(Device device) {
    this.device = device;
    description = device.description();
    kernelReader = new KernelReader(device);
    shapeRules = new ShapeRules(device);
    version2 = device.driverVersion() >= 200 && device.driverVersion() < 300;
    reportsVariables =
        device.driverVersion() >= 200 && device.info(MAX_GLOBAL_VARIABLE_SIZE).number() != 0;
  }

  /** Runs one step. {@code inputs} are the programs that the request names. */
  public Result run(Build request, List<Program> inputs) {
    try {
      return switch (request.getStep()) {
        case STEP_LINK -> link(request, inputs);
        case STEP_LOAD -> load(request);
        default -> {
          if (!request.getIl().isEmpty()) {
            yield fromIl(request);
          }
          yield request.getBinary().isEmpty() && inputs.isEmpty()
              ? fromSource(request)
              : fromBinary(request, inputs);
        }
      };
    } catch (ClException e) {
      ByteString log = ByteString.copyFrom(e.reason() + "\n", StandardCharsets.ISO_8859_1);
      return new Result(e.status(), e.reason(), Built.newBuilder().setLog(log).build(), null);
    }
  }

  private Result fromSource(Build request) {
    boolean compile = request.getStep() == Build.Step.STEP_COMPILE;
    BuildOptions options =
        options(request, compile ? Cl.INVALID_COMPILER_OPTIONS : Cl.INVALID_BUILD_OPTIONS);
    String source =
        source(
            request.getSource(), compile ? Cl.COMPILE_PROGRAM_FAILURE : Cl.BUILD_PROGRAM_FAILURE);
    String whole = prelude(source, options) + source;
    NativeProgram program = NativeProgram.ofSource(device.context(), whole);
    String text = options.forDriver(version2, true);
    int status = compile ? program.compile(text) : program.build(text);
    int type = compile ? Cl.PROGRAM_BINARY_TYPE_COMPILED_OBJECT : Cl.PROGRAM_BINARY_TYPE_EXECUTABLE;
    boolean mayPrint = Printing.isPossibleIn(source) || Printing.isPossibleIn(text);
    List<Unit> units = compile ? List.of(new Unit(whole, text)) : List.of();
    boolean free = !options.allowsVariables(reportsVariables);
    ProgramBinary facts =
        facts(type, options.allowsNonUniformGroups(), free).addSources(Sources.of(request)).build();
    return finish(program, status, facts, units, mayPrint);
  }

  private Result fromIl(Build request) {
    boolean compile = request.getStep() == Build.Step.STEP_COMPILE;
    int refusal = compile ? Cl.COMPILE_PROGRAM_FAILURE : Cl.BUILD_PROGRAM_FAILURE;
    BuildOptions options =
        options(request, compile ? Cl.INVALID_COMPILER_OPTIONS : Cl.INVALID_BUILD_OPTIONS);
    List<String> versions = description.ilVersions();
    if (versions.isEmpty()) {
      throw new ClException(Cl.INVALID_OPERATION, "the device does not take SPIR-V");
    }
    SpirvModule module = new SpirvModule(request.getIl(), refusal);
    List<KernelInfo> declared = module.kernels();
    long addressBits = device.info(Cl.DEVICE_ADDRESS_BITS).number();
    if (module.addressBits() != addressBits) {
      throw new ClException(
          refusal, "the module's pointers have not the device's " + addressBits + " bits");
    }
    NativeProgram program;
    try {
      program = NativeProgram.ofIl(device.context(), request.getIl().toByteArray());
    } catch (ClException e) {
      throw new ClException(
          refusal,
          e.reason() + ". The module is " + module.version() + ", and it takes " + versions);
    }
    String text = options.forDriver(version2, true);
    int status = compile ? program.compile(text) : program.build(text);
    int type = compile ? Cl.PROGRAM_BINARY_TYPE_COMPILED_OBJECT : Cl.PROGRAM_BINARY_TYPE_EXECUTABLE;
    ProgramBinary facts =
        facts(type, !options.asksForUniformGroups(), !module.hasVariables())
            .setHasIl(true)
            .addAllDeclared(declared)
            .build();
    return finish(program, status, facts, List.of(), true);
  }

  private Result fromBinary(Build request, List<Program> loaded) {
    if (request.getStep() == Build.Step.STEP_COMPILE) {
      throw new ClException(Cl.INVALID_OPERATION, "a program made from a binary has no source");
    }
    BuildOptions options = options(request, Cl.INVALID_BUILD_OPTIONS);
    ProgramBinary binary =
        loaded.isEmpty()
            ? Binaries.unpack(request.getBinary(), device.identity())
            : loaded.get(0).facts();
    binary = Sources.builtWith(binary, options);
    NativeProgram program =
        NativeProgram.ofBinary(device.context(), binary.getCode().toByteArray());
    int status = program.build(options.forDriver(version2, true));
    boolean executable = binary.getBinaryType() == Cl.PROGRAM_BINARY_TYPE_EXECUTABLE;
    return finish(
        program,
        status,
        executable
            ? binary
            : binary.toBuilder()
                .clearCode()
                .setBinaryType(Cl.PROGRAM_BINARY_TYPE_EXECUTABLE)
                .build(),
        List.of(),
        true);
  }

  private Result load(Build request) {
    ProgramBinary binary = Binaries.unpack(request.getBinary(), device.identity());
    // An executable cannot be linked, and the driver will see it when it is built.
    NativeProgram program =
        binary.getBinaryType() == Cl.PROGRAM_BINARY_TYPE_EXECUTABLE
            ? null
            : NativeProgram.ofBinary(device.context(), binary.getCode().toByteArray());
    Built built =
        Built.newBuilder()
            .setBinaryType(binary.getBinaryType())
            .setMayHaveVariables(!binary.getFreeOfVariables())
            .build();
    return new Result(
        Cl.SUCCESS,
        "",
        built,
        new Program(device, program, binary, List.of(), this, List.of(), true));
  }

  private Result link(Build request, List<Program> inputs) {
    BuildOptions options = options(request, Cl.INVALID_LINKER_OPTIONS);
    if (inputs.stream().anyMatch(Program::isExecutable)) {
      throw new ClException(Cl.INVALID_OPERATION, "only objects and libraries can be linked");
    }
    List<NativeProgram> handles = inputs.stream().map(Program::handle).toList();
    NativeProgram.Linked linked = link(handles, options);
    NativeProgram program = linked.program();
    if (program == null) {
      int status = linked.status() == Cl.SUCCESS ? Cl.LINK_PROGRAM_FAILURE : linked.status();
      throw new ClException(status, "the node's driver could not link the programs");
    }
    int type =
        options.createsLibrary()
            ? Cl.PROGRAM_BINARY_TYPE_LIBRARY
            : Cl.PROGRAM_BINARY_TYPE_EXECUTABLE;
    boolean nonUniform = inputs.stream().allMatch(input -> input.facts().getNonUniform());
    List<Unit> units = inputs.stream().flatMap(input -> input.units().stream()).toList();
    boolean free = inputs.stream().allMatch(input -> input.facts().getFreeOfVariables());
    ProgramBinary.Builder facts = facts(type, nonUniform, free);
    for (Program input : inputs) {
      facts.setHasIl(facts.getHasIl() || input.facts().getHasIl());
      facts.addAllDeclared(input.facts().getDeclaredList());
    }
    Sources.link(inputs.stream().map(Program::facts).toList(), request, options, facts);
    return finish(program, linked.status(), facts.build(), units, true);
  }

  NativeProgram.Linked link(List<NativeProgram> handles, BuildOptions options) {
    // PoCL needs the option for argument info here too. By the specification it is no link option.
    NativeProgram.Linked linked =
        NativeProgram.link(device.context(), handles, options.forDriver(version2, true));
    if (linked.status() == Cl.INVALID_LINKER_OPTIONS
        || linked.status() == Cl.INVALID_BUILD_OPTIONS) {
      if (linked.program() != null) {
        linked.program().close();
      }
      linked = NativeProgram.link(device.context(), handles, options.forDriver(version2, false));
    }
    return linked;
  }

  /** Takes over the driver's program. {@code known} has code only if it came from a binary. */
  private Result finish(
      NativeProgram program, int status, ProgramBinary known, List<Unit> units, boolean mayPrint) {
    Built.Builder built =
        Built.newBuilder().setLog(AbsentFunctions.asWritten(ByteString.copyFrom(program.log())));
    if (status != Cl.SUCCESS) {
      program.close();
      return new Result(status, "the program does not build; see its log", built.build(), null);
    }
    List<KernelInfo> kernels = known.getKernelsList();
    if (known.getBinaryType() == Cl.PROGRAM_BINARY_TYPE_EXECUTABLE) {
      try {
        if (known.getCode().isEmpty()) {
          kernels = kernelReader.read(program, units, known.getDeclaredList());
        }
      } catch (ClException e) {
        program.close();
        throw e;
      }
      built.setGlobalVariableSize(device.driverVersion() >= 200 ? program.globalVariableSize() : 0);
    }
    boolean free = isFreeOfVariables(known, built.getGlobalVariableSize());
    built.setBinaryType(known.getBinaryType()).setMayHaveVariables(!free);
    kernels.forEach(kernel -> built.addKernels(AbsentFunctions.asWritten(kernel)));
    ProgramBinary facts =
        known.toBuilder().clearKernels().addAllKernels(kernels).setFreeOfVariables(free).build();
    return new Result(
        Cl.SUCCESS,
        "",
        built.build(),
        new Program(device, program, facts, kernels, this, units, mayPrint));
  }

  /** {@code known} has the verdict of a loaded executable, and else that of the language alone. */
  private boolean isFreeOfVariables(ProgramBinary known, long reportedBytes) {
    if (known.getBinaryType() != Cl.PROGRAM_BINARY_TYPE_EXECUTABLE || !known.getCode().isEmpty()) {
      return known.getFreeOfVariables();
    }
    if (known.getHasIl() && !known.getFreeOfVariables()) {
      return false;
    }
    // Intel's runtime counts constants too, and PoCL 7 has variables without being asked.
    return reportedBytes == 0
        ? known.getFreeOfVariables() || reportsVariables
        : known.getFreeOfVariables() && !compiles(VARIABLE_SOURCE, "");
  }

  private ProgramBinary.Builder facts(int type, boolean nonUniform, boolean freeOfVariables) {
    return ProgramBinary.newBuilder()
        .setDevice(device.identity())
        .setBinaryType(type)
        .setNonUniform(nonUniform)
        .setFreeOfVariables(freeOfVariables);
  }

  private BuildOptions options(Build request, int refusal) {
    return options(request.getOptionsList(), refusal);
  }

  BuildOptions options(List<ByteString> words, int refusal) {
    BuildOptions options = BuildOptions.of(words, refusal);
    options.rehearse(text -> compiles(BuildOptions.REHEARSAL_SOURCE, text));
    return options;
  }

  private boolean compiles(String source, String options) {
    try (NativeProgram program = NativeProgram.ofSource(device.context(), source)) {
      return program.compile(options) == Cl.SUCCESS;
    }
  }

  /** What the compiler would get of a source, which may be a stranger's. */
  Unit unit(ByteString text, BuildOptions options) {
    String source = source(text, Cl.BUILD_PROGRAM_FAILURE);
    return new Unit(prelude(source, options) + source, options.forDriver(version2, false));
  }

  ShapeRules shapeRules() {
    return shapeRules;
  }

  private static String source(ByteString text, int refusal) {
    if (text.size() > Limits.SOURCE_BYTES) {
      throw new ClException(refusal, "the source with its headers is over 64 MiB; split it");
    }
    String source = text.toString(StandardCharsets.ISO_8859_1);
    if (Includes.remainIn(source)) {
      throw new ClException(
          refusal, "the source still holds an #include, and a node's files cannot be included");
    }
    return source.startsWith(BYTE_ORDER_MARK) ? source.substring(BYTE_ORDER_MARK.length()) : source;
  }

  /** Makes the language agree with the queries. It repeats, so drivers' caches still hit. */
  private String prelude(String source, BuildOptions options) {
    StringBuilder lines =
        new StringBuilder(AbsentFunctions.hideIn(source, options, description.hasSubGroups()));
    for (String macro : description.absentMacros()) {
      if (!options.names(macro)) {
        lines.append("#undef ").append(macro).append('\n');
      }
    }
    if (!options.names(Description.OWN_EXTENSION)) {
      define(lines, Description.OWN_EXTENSION, 1);
    }
    if (device.driverVersion() > 300) {
      define(lines, "__OPENCL_VERSION__", 300);
      lines.append("#if __OPENCL_C_VERSION__ > 300\n");
      define(lines, "__OPENCL_C_VERSION__", 300);
      lines.append("#endif\n");
    }
    if (version2) {
      define(lines, "__OPENCL_VERSION__", 300);
      define(lines, "CL_VERSION_3_0", 300);
      if (options.asksForLanguage3()) {
        define(lines, "__OPENCL_C_VERSION__", 300);
        description.languageFeatures().forEach(feature -> define(lines, feature, 1));
      }
    }
    return lines.append("#line 1\n").toString();
  }

  private static void define(StringBuilder lines, String macro, int value) {
    lines.append("#undef ").append(macro).append('\n');
    lines.append("#define ").append(macro).append(' ').append(value).append('\n');
  }
}
