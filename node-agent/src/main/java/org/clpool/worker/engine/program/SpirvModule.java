package org.clpool.worker.engine.program;

import com.google.protobuf.ByteString;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.clpool.proto.KernelInfo;
import org.clpool.proto.Parameter;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;

/**
 * What a SPIR-V module says of its kernels and variables. Drivers end their process on some damaged
 * modules, so it also refuses one whose layout, types or calls do not hold together.
 */
final class SpirvModule {
  private static final int MAGIC = 0x07230203;
  private static final int HEADER_WORDS = 5;

  private static final int OP_EXT_INST_IMPORT = 11;
  private static final int OP_MEMORY_MODEL = 14;
  private static final int OP_ENTRY_POINT = 15;
  private static final int OP_TYPE_VOID = 19;
  private static final int OP_TYPE_INT = 21;
  private static final int OP_TYPE_FLOAT = 22;
  private static final int OP_TYPE_VECTOR = 23;
  private static final int OP_TYPE_IMAGE = 25;
  private static final int OP_TYPE_SAMPLER = 26;
  private static final int OP_TYPE_POINTER = 32;
  private static final int OP_TYPE_FUNCTION = 33;
  private static final int OP_TYPE_EVENT = 34;
  private static final int OP_TYPE_PIPE = 38;
  private static final int OP_CONSTANT_COMPOSITE = 44;
  private static final int OP_SPEC_CONSTANT_COMPOSITE = 51;
  private static final int OP_SPEC_CONSTANT_OP = 52;
  private static final int OP_FUNCTION = 54;
  private static final int OP_FUNCTION_END = 56;
  private static final int OP_FUNCTION_CALL = 57;
  private static final int OP_VARIABLE = 59;
  private static final int OP_DECORATE = 71;
  private static final int OP_GROUP_DECORATE = 74;
  private static final int OP_ENQUEUE_MARKER = 291;
  private static final int OP_ENQUEUE_KERNEL = 292;
  private static final int OP_GET_DEFAULT_QUEUE = 303;
  private static final int OP_TYPE_UNTYPED_POINTER = 4417;
  private static final int OP_UNTYPED_VARIABLE = 4418;

  private static final int PHYSICAL_32 = 1;
  private static final int PHYSICAL_64 = 2;
  private static final int MEMORY_MODEL_OPENCL = 2;
  private static final int EXECUTION_MODEL_KERNEL = 6;
  private static final int BUILT_IN = 11;
  private static final int CONSTANT = 22;
  private static final int LINKAGE = 41;

  private static final int UNIFORM_CONSTANT = 0;
  private static final int INPUT = 1;
  private static final int WORKGROUP = 4;
  private static final int FUNCTION = 7;

  /** Where an instruction starts. */
  private final class Instruction {
    final int at;
    final int opcode;
    final int length;

    Instruction(int at) {
      this.at = at;
      opcode = words.get(at) & 0xFFFF;
      length = words.get(at) >>> 16;
      require(length > 0 && length <= words.limit() - at, "an instruction has a wrong length");
    }

    int word(int index) {
      require(index < length, "an instruction lacks an operand");
      return words.get(at + index);
    }

    int id(int index) {
      int id = word(index);
      require(id > 0 && id < words.get(3), "an id is beyond the module's bound");
      return id;
    }

    ByteString string(int index) {
      int start = (at + index) * Integer.BYTES;
      int end = start;
      while (end < (at + length) * Integer.BYTES && bytes.byteAt(end) != 0) {
        end++;
      }
      require(end < (at + length) * Integer.BYTES, "a name has no end");
      return ByteString.copyFrom(bytes.substring(start, end).toByteArray());
    }
  }

  private final ByteString bytes;
  private final IntBuffer words;
  private final int refusal;
  private final Map<ByteString, Integer> entryPoints = new LinkedHashMap<>();
  private final Map<Integer, Instruction> types = new HashMap<>();
  private final Map<Integer, Instruction> functionTypes = new HashMap<>();
  private final Set<Integer> called = new HashSet<>();
  private final Set<Integer> unchanging = new HashSet<>();
  private final Set<Integer> linked = new HashSet<>();
  private final Set<Integer> variables = new HashSet<>();
  private boolean isInFunction;
  private boolean hasVariables;
  private int addressBits;

  /** Throws {@code refusal}, with the cause, unless the module can be given to a driver. */
  SpirvModule(ByteString bytes, int refusal) {
    this.bytes = bytes;
    this.refusal = refusal;
    words = bytes.asReadOnlyByteBuffer().order(ByteOrder.LITTLE_ENDIAN).asIntBuffer();
    require(
        bytes.size() % Integer.BYTES == 0 && words.limit() >= HEADER_WORDS && words.get(0) == MAGIC,
        "its header is wrong");
    for (int at = HEADER_WORDS; at < words.limit(); ) {
      Instruction next = new Instruction(at);
      if (isInFunction) {
        readInFunction(next);
      } else {
        readOutside(next);
      }
      at += next.length;
    }
    require(!isInFunction, "it ends inside a function");
    require(addressBits != 0, "it names no memory model");
    require(
        functionTypes.keySet().containsAll(entryPoints.values())
            && functionTypes.keySet().containsAll(called),
        "it lacks a function that it names");
  }

  /** As CL_DEVICE_IL_VERSION spells it. */
  String version() {
    return "SPIR-V_" + (words.get(1) >>> 16) + "." + (words.get(1) >>> 8 & 0xFF);
  }

  int addressBits() {
    return addressBits;
  }

  /** Whether it, or a module that it is linked with, may keep a value between launches. */
  boolean hasVariables() {
    return hasVariables;
  }

  /** Each kernel's name, and its parameters' kinds, address spaces and, where plain, sizes. */
  List<KernelInfo> kernels() {
    List<KernelInfo> kernels = new ArrayList<>();
    entryPoints.forEach(
        (name, function) -> {
          KernelInfo.Builder kernel = KernelInfo.newBuilder().setName(name);
          Instruction signature = functionTypes.get(function);
          for (int i = 3; signature != null && i < signature.length; i++) {
            kernel.addParameters(parameter(signature.id(i)));
          }
          kernels.add(kernel.build());
        });
    return kernels;
  }

  private void readOutside(Instruction next) {
    switch (next.opcode) {
      case OP_EXT_INST_IMPORT -> next.string(2);
      case OP_MEMORY_MODEL -> {
        int model = next.word(1);
        require(
            (model == PHYSICAL_32 || model == PHYSICAL_64) && next.word(2) == MEMORY_MODEL_OPENCL,
            "its memory model is not OpenCL's, so it may be a shader");
        addressBits = model == PHYSICAL_32 ? 32 : 64;
      }
      case OP_ENTRY_POINT -> {
        require(next.word(1) == EXECUTION_MODEL_KERNEL, "an entry point is no kernel");
        entryPoints.put(next.string(3), next.id(2));
      }
      case OP_DECORATE -> {
        if (next.word(2) == CONSTANT || next.word(2) == BUILT_IN) {
          unchanging.add(next.id(1));
        } else if (next.word(2) == LINKAGE) {
          linked.add(next.id(1));
        }
      }
      case OP_GROUP_DECORATE -> {
        for (Set<Integer> marked : List.of(unchanging, linked)) {
          for (int i = 2; i < next.length && marked.contains(next.id(1)); i++) {
            marked.add(next.id(i));
          }
        }
      }
      case OP_VARIABLE, OP_UNTYPED_VARIABLE -> {
        noteUses(next, 4);
        int storage = next.word(3);
        if (storage != UNIFORM_CONSTANT
            && storage != INPUT
            && storage != WORKGROUP
            && !unchanging.contains(next.id(2))) {
          variables.add(next.id(2));
          hasVariables |= linked.contains(next.id(2));
        }
      }
      case OP_CONSTANT_COMPOSITE, OP_SPEC_CONSTANT_COMPOSITE, OP_SPEC_CONSTANT_OP ->
          noteUses(next, 3);
      case OP_FUNCTION -> {
        Instruction type = types.get(next.id(4));
        if (type == null || type.opcode != OP_TYPE_FUNCTION) {
          throw refuse("a function has no type");
        }
        require(functionTypes.put(next.id(2), type) == null, "two functions have one id");
        isInFunction = true;
      }
      case OP_FUNCTION_END -> throw refuse("a function ends that has not begun");
      default -> {
        if ((next.opcode >= OP_TYPE_VOID && next.opcode <= OP_TYPE_PIPE)
            || next.opcode == OP_TYPE_UNTYPED_POINTER) {
          require(types.put(next.id(1), next) == null, "two types have one id");
        }
      }
    }
  }

  private void readInFunction(Instruction next) {
    noteUses(next, 1);
    switch (next.opcode) {
      case OP_FUNCTION -> throw refuse("a function begins inside another");
      case OP_FUNCTION_END -> isInFunction = false;
      case OP_FUNCTION_CALL -> called.add(next.id(3));
      case OP_ENQUEUE_MARKER, OP_ENQUEUE_KERNEL, OP_GET_DEFAULT_QUEUE ->
          throw new ClException(
              refusal, "the module enqueues from the device, which the pool does not carry");
      default -> {}
    }
  }

  /** Compilers leave variables that nothing uses. A literal that looks like one's id counts too. */
  private void noteUses(Instruction next, int first) {
    for (int i = first; i < next.length && !hasVariables && !variables.isEmpty(); i++) {
      hasVariables = variables.contains(next.word(i));
    }
  }

  private Parameter parameter(int typeId) {
    Parameter.Builder parameter =
        Parameter.newBuilder()
            .setKind(Parameter.Kind.KIND_VALUE)
            .setAddressQualifier(Cl.KERNEL_ARG_ADDRESS_PRIVATE)
            .setAccessQualifier(Cl.KERNEL_ARG_ACCESS_NONE);
    Instruction type = types.get(typeId);
    // An extension's type is a value, whose size the driver knows.
    if (type == null) {
      return parameter.build();
    }
    int opcode = type.opcode;
    if (opcode == OP_TYPE_POINTER || opcode == OP_TYPE_UNTYPED_POINTER) {
      describePointer(parameter, type.word(2));
    } else if (opcode == OP_TYPE_IMAGE) {
      // SPIR-V numbers the three accesses in OpenCL's order. One that it leaves open may write.
      int access = type.length > 9 ? Math.min(type.word(9) & 0xFF, 2) : 2;
      parameter
          .setKind(Parameter.Kind.KIND_IMAGE)
          .setAddressQualifier(Cl.KERNEL_ARG_ADDRESS_GLOBAL)
          .setAccessQualifier(Cl.KERNEL_ARG_ACCESS_READ_ONLY + access);
    } else if (opcode == OP_TYPE_SAMPLER) {
      parameter.setKind(Parameter.Kind.KIND_SAMPLER);
    } else if (opcode >= OP_TYPE_EVENT) {
      parameter.setKind(Parameter.Kind.KIND_UNSUPPORTED);
    } else if (opcode == OP_TYPE_VECTOR) {
      Instruction lane = types.get(type.id(2));
      int lanes = type.word(3) == 3 ? 4 : type.word(3);
      parameter.setSize(lane == null ? 0 : scalarBytes(lane) * lanes);
    } else {
      parameter.setSize(scalarBytes(type));
    }
    return parameter.build();
  }

  private static void describePointer(Parameter.Builder parameter, int storage) {
    switch (storage) {
      // A struct that is passed by value.
      case FUNCTION -> {}
      case WORKGROUP ->
          parameter
              .setKind(Parameter.Kind.KIND_LOCAL)
              .setAddressQualifier(Cl.KERNEL_ARG_ADDRESS_LOCAL);
      default ->
          parameter
              .setKind(Parameter.Kind.KIND_BUFFER)
              .setAddressQualifier(
                  storage == UNIFORM_CONSTANT
                      ? Cl.KERNEL_ARG_ADDRESS_CONSTANT
                      : Cl.KERNEL_ARG_ADDRESS_GLOBAL);
    }
  }

  private static long scalarBytes(Instruction type) {
    return type.opcode == OP_TYPE_INT || type.opcode == OP_TYPE_FLOAT ? type.word(2) >>> 3 : 0;
  }

  private void require(boolean holds, String otherwise) {
    if (!holds) {
      throw refuse(otherwise);
    }
  }

  private ClException refuse(String flaw) {
    return new ClException(refusal, "the SPIR-V module is malformed: " + flaw);
  }
}
