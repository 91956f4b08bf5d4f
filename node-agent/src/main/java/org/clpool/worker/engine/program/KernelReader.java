package org.clpool.worker.engine.program;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.clpool.proto.KernelInfo;
import org.clpool.proto.Parameter;
import org.clpool.worker.driver.Answer;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeKernel;
import org.clpool.worker.driver.NativeProgram;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.source.Names;
import org.jspecify.annotations.Nullable;

/** Reads what the compiler knows about an executable's kernels. Any thread may call. */
final class KernelReader {
  private static final Set<String> UNSUPPORTED = Set.of("queue_t", "clk_event_t", "reserve_id_t");
  private static final String TYPEDEFS =
      "typedef sampler_t a; typedef ulong b; kernel void typedefs(a sampler, b value) {}";

  /** What clSetKernelArg says to zeros of a handle's size, and of half that. */
  private record Reaction(int toHandle, int toHalf) {
    static Reaction of(NativeKernel kernel, int index) {
      return new Reaction(kernel.tryValue(index, new byte[8]), kernel.tryValue(index, new byte[4]));
    }
  }

  private final Device device;
  private final List<Integer> workGroupQueries = new ArrayList<>();
  private @Nullable Boolean onlySamplersHaveSizes;

  KernelReader(Device device) {
    this.device = device;
    for (int name = Cl.KERNEL_WORK_GROUP_SIZE; name <= Cl.KERNEL_PRIVATE_MEM_SIZE; name++) {
      workGroupQueries.add(name);
    }
    if (device.description().offers("cl_intel_required_subgroup_size")) {
      workGroupQueries.add(Cl.KERNEL_SPILL_MEM_SIZE_INTEL);
    }
  }

  /**
   * {@code linked} is what the program was linked from, as far as that is known as source, and
   * {@code declared} holds the kernels of its SPIR-V modules.
   */
  List<KernelInfo> read(NativeProgram program, List<Unit> linked, List<KernelInfo> declared) {
    Map<String, KernelInfo> ofModules = new HashMap<>();
    declared.forEach(kernel -> ofModules.put(kernel.getName().toString(ISO_8859_1), kernel));
    Map<String, KernelInfo> known = new HashMap<>();
    Iterator<Unit> standIns = null;
    List<KernelInfo> kernels = new ArrayList<>();
    for (String name : program.kernelNames()) {
      try (NativeKernel kernel = program.createKernel(name)) {
        KernelInfo ofModule = ofModules.get(name);
        if (ofModule != null) {
          kernels.add(read(kernel, named(ofModule, kernel)));
          continue;
        }
        if (!isDescribed(kernel)) {
          // The specification promises argument info only for a program that is built from source.
          standIns = standIns != null ? standIns : Unit.standIns(linked).iterator();
          while (!known.containsKey(name) && standIns.hasNext()) {
            learn(standIns.next(), known);
          }
        }
        kernels.add(read(kernel, isDescribed(kernel) ? null : known.get(name)));
      }
    }
    return kernels;
  }

  /**
   * Adds the names that the driver has. The kinds stay the module's, because a driver makes up its
   * argument info for SPIR-V from whatever hints the compiler left.
   */
  private static KernelInfo named(KernelInfo ofModule, NativeKernel kernel) {
    KernelInfo.Builder info = ofModule.toBuilder();
    if (isDescribed(kernel)) {
      for (int i = 0; i < info.getParametersCount(); i++) {
        info.getParametersBuilder(i)
            .setTypeQualifier(kernel.argumentInfo(i, Cl.KERNEL_ARG_TYPE_QUALIFIER).number())
            .setTypeName(string(kernel.argumentInfo(i, Cl.KERNEL_ARG_TYPE_NAME)))
            .setName(string(kernel.argumentInfo(i, Cl.KERNEL_ARG_NAME)));
      }
    }
    return info.build();
  }

  private static boolean isDescribed(NativeKernel kernel) {
    return kernel.info(Cl.KERNEL_NUM_ARGS).number() == 0
        || !kernel.argumentInfo(0, Cl.KERNEL_ARG_ADDRESS_QUALIFIER).refused();
  }

  private void learn(Unit unit, Map<String, KernelInfo> known) {
    try (NativeProgram program = NativeProgram.ofSource(device.context(), unit.source())) {
      if (program.build(unit.options()) == Cl.SUCCESS) {
        List<String> names = program.kernelNames();
        List<KernelInfo> kernels = read(program, List.of(), List.of());
        for (int i = 0; i < names.size(); i++) {
          known.putIfAbsent(names.get(i), kernels.get(i));
        }
      }
    }
  }

  /** {@code twin} is the same kernel from another build, whose parameters are known. */
  private KernelInfo read(NativeKernel kernel, @Nullable KernelInfo twin) {
    KernelInfo.Builder info =
        KernelInfo.newBuilder()
            .setName(string(kernel.info(Cl.KERNEL_FUNCTION_NAME)))
            .setAttributes(string(kernel.info(Cl.KERNEL_ATTRIBUTES)));
    for (int name : workGroupQueries) {
      Answer answer = kernel.workGroupInfo(name);
      if (!answer.refused()) {
        info.addWorkGroup(Answer.property(name, answer.bytes()));
      }
    }
    long count = kernel.info(Cl.KERNEL_NUM_ARGS).number();
    if (twin != null && twin.getParametersCount() == count) {
      return info.addAllParameters(twin.getParametersList()).build();
    }
    for (int index = 0; index < count; index++) {
      info.addParameters(parameter(kernel, index));
    }
    return info.build();
  }

  private Parameter parameter(NativeKernel kernel, int index) {
    Answer address = kernel.argumentInfo(index, Cl.KERNEL_ARG_ADDRESS_QUALIFIER);
    if (address.refused()) {
      return Parameter.newBuilder().setKind(undescribedKind(kernel, index)).build();
    }
    Answer type = kernel.argumentInfo(index, Cl.KERNEL_ARG_TYPE_NAME);
    Parameter.Builder parameter =
        Parameter.newBuilder()
            .setAddressQualifier((int) address.number())
            .setAccessQualifier(
                (int) kernel.argumentInfo(index, Cl.KERNEL_ARG_ACCESS_QUALIFIER).number())
            .setTypeQualifier(kernel.argumentInfo(index, Cl.KERNEL_ARG_TYPE_QUALIFIER).number())
            .setTypeName(string(type))
            .setName(string(kernel.argumentInfo(index, Cl.KERNEL_ARG_NAME)));
    parameter.setKind(kind(kernel, index, parameter, type.text()));
    if (parameter.getKind() == Parameter.Kind.KIND_VALUE) {
      parameter.setSize(Names.sizeOf(type.text()));
      for (int size = 4; size <= 16 && parameter.getSize() == 0; size *= 2) {
        if (kernel.tryValue(index, new byte[size]) == Cl.SUCCESS) {
          parameter.setUsualSizes(parameter.getUsualSizes() | size);
        }
      }
    }
    return parameter.build();
  }

  private Parameter.Kind kind(NativeKernel kernel, int index, Parameter.Builder info, String type) {
    if ((info.getTypeQualifier() & Cl.KERNEL_ARG_TYPE_PIPE) != 0 || UNSUPPORTED.contains(type)) {
      return Parameter.Kind.KIND_UNSUPPORTED;
    }
    if (info.getAddressQualifier() == Cl.KERNEL_ARG_ADDRESS_LOCAL) {
      return Parameter.Kind.KIND_LOCAL;
    }
    if (type.equals("sampler_t")) {
      return Parameter.Kind.KIND_SAMPLER;
    }
    int access = info.getAccessQualifier();
    if (access != Cl.KERNEL_ARG_ACCESS_NONE && access != 0 && !type.endsWith("*")) {
      return Parameter.Kind.KIND_IMAGE;
    }
    if (info.getAddressQualifier() != Cl.KERNEL_ARG_ADDRESS_PRIVATE) {
      return Parameter.Kind.KIND_BUFFER;
    }
    return Names.sizeOf(type) == 0 && isSampler(kernel, index)
        ? Parameter.Kind.KIND_SAMPLER
        : Parameter.Kind.KIND_VALUE;
  }

  /**
   * Intel's runtime does not describe a kernel that comes from a library or a loaded object. By the
   * specification, clSetKernelArg still tells the kinds apart.
   */
  private Parameter.Kind undescribedKind(NativeKernel kernel, int index) {
    if (kernel.takesNull(index, 16)) {
      return Parameter.Kind.KIND_LOCAL;
    }
    if (kernel.takesNull(index, 8)) {
      return Parameter.Kind.KIND_BUFFER;
    }
    int toHandle = Reaction.of(kernel, index).toHandle();
    if (toHandle == Cl.INVALID_MEM_OBJECT) {
      return Parameter.Kind.KIND_IMAGE;
    }
    if (toHandle == Cl.INVALID_SAMPLER) {
      return Parameter.Kind.KIND_SAMPLER;
    }
    if (toHandle != Cl.INVALID_ARG_VALUE && !isSampler(kernel, index)) {
      return Parameter.Kind.KIND_VALUE;
    }
    throw new ClException(
        Cl.INVALID_OPERATION,
        "the node's driver does not describe the arguments of kernel "
            + kernel.info(Cl.KERNEL_FUNCTION_NAME).text()
            + "; build the program from source in one step");
  }

  /** Argument info gives a typedef's own name, but the driver knows what is behind it. */
  private boolean isSampler(NativeKernel kernel, int index) {
    Reaction reaction = Reaction.of(kernel, index);
    return reaction.toHandle() == Cl.INVALID_SAMPLER
        || (reaction.toHandle() == Cl.SUCCESS
            && reaction.toHalf() != Cl.SUCCESS
            && onlySamplersHaveSizes());
  }

  /** Whether the driver, as PoCL does, takes a null sampler but any size for a typedef'd value. */
  private synchronized boolean onlySamplersHaveSizes() {
    if (onlySamplersHaveSizes == null) {
      onlySamplersHaveSizes = false;
      NativeProgram program = NativeProgram.ofSource(device.context(), TYPEDEFS);
      if (program.build("-cl-kernel-arg-info") == Cl.SUCCESS) {
        NativeKernel kernel = program.createKernel("typedefs");
        onlySamplersHaveSizes =
            Reaction.of(kernel, 0).toHandle() == Cl.SUCCESS
                && Reaction.of(kernel, 1).toHalf() == Cl.SUCCESS;
        kernel.close();
      }
      program.close();
    }
    return onlySamplersHaveSizes;
  }

  private static ByteString string(Answer answer) {
    return ByteString.copyFrom(answer.string());
  }
}
