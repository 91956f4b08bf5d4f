package org.clpool.worker.engine.device;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntFunction;
import org.clpool.proto.Addressing;
import org.clpool.proto.Property;
import org.clpool.worker.driver.Answer;
import org.clpool.worker.driver.Cl;

/** Turns a driver's answers about a device into those that programs get. It calls no driver. */
public final class Description {
  private static final int EXECUTION_CAPABILITIES = 0x1029;
  private static final int QUEUE_PROPERTIES = 0x102A;
  private static final int OPENCL_C_VERSION = 0x103D;
  private static final int BUILT_IN_KERNELS = 0x103F;
  private static final int IMAGE_PITCH_ALIGNMENT = 0x104A;
  private static final int IMAGE_BASE_ADDRESS_ALIGNMENT = 0x104B;
  private static final int MAX_READ_WRITE_IMAGE_ARGS = 0x104C;
  private static final int MAX_GLOBAL_VARIABLE_SIZE = 0x104D;
  private static final int GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE = 0x1054;
  private static final int IL_VERSION = 0x105B;
  private static final int MAX_NUM_SUB_GROUPS = 0x105C;
  private static final int SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS = 0x105D;
  private static final int NUMERIC_VERSION = 0x105E;
  private static final int EXTENSIONS_WITH_VERSION = 0x1060;
  private static final int ILS_WITH_VERSION = 0x1061;
  private static final int BUILT_IN_KERNELS_WITH_VERSION = 0x1062;
  private static final int ATOMIC_MEMORY_CAPABILITIES = 0x1063;
  private static final int ATOMIC_FENCE_CAPABILITIES = 0x1064;
  private static final int OPENCL_C_ALL_VERSIONS = 0x1066;
  private static final int PREFERRED_WORK_GROUP_SIZE_MULTIPLE = 0x1067;
  private static final int WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT = 0x1068;
  private static final int GENERIC_ADDRESS_SPACE_SUPPORT = 0x1069;
  private static final int OPENCL_C_FEATURES = 0x106F;
  private static final int LATEST_CONFORMANCE_VERSION_PASSED = 0x1072;
  private static final int COMMAND_BUFFER_SUPPORTED_QUEUES = 0x129A;
  private static final int COMMAND_BUFFER_CAPABILITIES = 0x12A9;
  private static final int COMMAND_BUFFER_REQUIRED_QUEUES = 0x12AA;
  private static final int HALF_FP_CONFIG = 0x1033;
  private static final int WARP_SIZE_NV = 0x4003;
  private static final int INTEGRATED_MEMORY_NV = 0x4006;
  private static final int WAVEFRONT_WIDTH_AMD = 0x4043;

  /** First and last of each run of OpenCL 1.2 queries that pass as they are. */
  private static final int[] PLAIN = {
    0x1000, 0x1028, 0x102B, 0x102F, 0x1032, 0x103D, 0x103E, 0x103E, 0x1040, 0x1041, 0x1048, 0x1049
  };

  /** The same for the queries that an extension adds. */
  private static final Map<String, int[]> BY_EXTENSION =
      Map.ofEntries(
          Map.entry("cl_khr_device_uuid", new int[] {0x106A, 0x106E}),
          Map.entry("cl_khr_pci_bus_info", new int[] {0x410F, 0x410F}),
          Map.entry("cl_khr_integer_dot_product", new int[] {0x1073, 0x1075}),
          Map.entry("cl_khr_kernel_clock", new int[] {0x1076, 0x1076}),
          Map.entry("cl_khr_subgroup_named_barrier", new int[] {0x2035, 0x2035}),
          Map.entry("cl_ext_cxx_for_opencl", new int[] {0x4230, 0x4230}),
          Map.entry("cl_ext_float_atomics", new int[] {0x4231, 0x4233}),
          Map.entry("cl_nv_device_attribute_query", new int[] {0x4000, 0x400A}),
          Map.entry("cl_amd_device_attribute_query", new int[] {0x4030, 0x404C}),
          Map.entry("cl_intel_device_attribute_query", new int[] {0x4250, 0x4256}),
          Map.entry("cl_intel_required_subgroup_size", new int[] {0x4108, 0x4108}),
          Map.entry("cl_arm_core_id", new int[] {0x40BF, 0x40BF}));

  /** The cl_uint queries about device queues and pipes. */
  private static final int[] ABSENT_COUNTS = {
    0x104F, 0x1050, 0x1051, 0x1052, 0x1055, 0x1056, 0x1057, 0x1071
  };

  /** The bit fields of device queues, SVM and device-side enqueue. */
  private static final int[] ABSENT_BITS = {0x104E, 0x1053, 0x1070};

  private static final int[] ATOMIC_ALIGNMENTS = {0x1058, 0x1059, 0x105A};

  private static final int NAME_BYTES = 64;
  private static final int VERSION_1_0 = 1 << 22;
  private static final int VERSION_3_0 = 3 << 22;
  private static final long OUT_OF_ORDER_AND_PROFILING = 3;
  private static final long ALL_ATOMIC_CAPABILITIES = 0x7F;
  private static final long ATOMIC_SCOPE_WORK_ITEM = 1 << 3;

  private record Versioned(int version, String name) {}

  /** The pool offers it, and defines its macro, whatever the driver has. */
  public static final String OWN_EXTENSION = "cl_khr_command_buffer";

  private static final Versioned COMMAND_BUFFER = new Versioned(9 << 12 | 7, OWN_EXTENSION);

  private final IntFunction<Optional<byte[]>> driver;
  private final int driverVersion;
  private final List<String> driverExtensions;
  private final List<Versioned> driverFeatures;
  private final Map<Integer, byte[]> answers = new TreeMap<>();
  private Addressing addressing = Addressing.ADDRESSING_NONE;

  /**
   * Describes one device.
   *
   * @param driver answers clGetDeviceInfo
   * @param driverVersion as __OPENCL_VERSION__ gives it
   */
  public Description(IntFunction<Optional<byte[]>> driver, int driverVersion) {
    this.driver = driver;
    this.driverVersion = driverVersion;
    driverExtensions = Features.words(text(Cl.DEVICE_EXTENSIONS));
    driverFeatures = readLanguageFeatures();
  }

  /** Adds what only a context can tell. */
  public Description with(Addressing found) {
    addressing = found;
    return this;
  }

  /** The macros that programs must not see. */
  public List<String> absentMacros() {
    Set<String> offered = new HashSet<>(languageFeatures());
    driverExtensions.stream().filter(Features::carriesExtension).forEach(offered::add);
    offered.add(COMMAND_BUFFER.name());
    if (hasSubGroups()) {
      offered.add("__opencl_subgroup_builtins");
    }
    return Features.absentMacros(
        driverExtensions, driverFeatures.stream().map(Versioned::name).toList(), offered);
  }

  /** Whether programs are told of one of the driver's extensions. */
  public boolean offers(String extension) {
    return driverExtensions.contains(extension) && Features.carriesExtension(extension);
  }

  public boolean hasSubGroups() {
    return offers("cl_khr_subgroups")
        || offers("cl_intel_subgroups")
        || languageFeatures().contains("__opencl_c_subgroups");
  }

  /** The versions of SPIR-V that the device takes, such as SPIR-V_1.2. */
  public List<String> ilVersions() {
    if (driverVersion < 210 && !offers("cl_khr_il_program")) {
      return List.of();
    }
    return Features.words(text(IL_VERSION)).stream()
        .filter(name -> name.matches("SPIR-V_\\d\\.\\d"))
        .toList();
  }

  /** The OpenCL C 3.0 features that programs are told of. */
  public List<String> languageFeatures() {
    return carriedFeatures().stream().map(Versioned::name).toList();
  }

  /** Every query that programs get an answer to. */
  public List<Property> properties() {
    List<String> extensions =
        new ArrayList<>(driverExtensions.stream().filter(Features::carriesExtension).toList());
    extensions.addAll(List.of(COMMAND_BUFFER.name(), "cl_clpool_microprogram"));
    // Printing, simultaneous use, and what revisions before 0.9.6 call out-of-order queues.
    answers.put(COMMAND_BUFFER_CAPABILITIES, number(0b1101, Long.BYTES));
    answers.put(COMMAND_BUFFER_SUPPORTED_QUEUES, number(OUT_OF_ORDER_AND_PROFILING, Long.BYTES));
    answers.put(COMMAND_BUFFER_REQUIRED_QUEUES, number(0, Long.BYTES));
    if (addressing != Addressing.ADDRESSING_NONE) {
      extensions.add(Pointers.EXTENSION);
    }
    passRuns(PLAIN);
    for (String extension : extensions) {
      passRuns(BY_EXTENSION.getOrDefault(extension, new int[0]));
    }
    if (extensions.contains("cl_khr_fp16")) {
      answers.putIfAbsent(HALF_FP_CONFIG, number(0, Long.BYTES));
    }
    putText(Cl.DEVICE_EXTENSIONS, String.join(" ", extensions));
    putText(BUILT_IN_KERNELS, "");
    // Whatever the device shares with its own host, it shares nothing with the program's.
    answers.put(Cl.DEVICE_HOST_UNIFIED_MEMORY, number(0, Integer.BYTES));
    answers.replace(INTEGRATED_MEMORY_NV, number(0, Integer.BYTES));
    // It changes, so the shim asks a worker each time. This only says that there is an answer.
    answers.computeIfPresent(Cl.DEVICE_GLOBAL_FREE_MEMORY_AMD, (name, now) -> new byte[now.length]);
    answers.put(EXECUTION_CAPABILITIES, number(1, Long.BYTES));
    answers.put(QUEUE_PROPERTIES, number(OUT_OF_ORDER_AND_PROFILING, Long.BYTES));
    answers.putAll(SubDevices.answers(driver));
    if (driverVersion >= 200 || offers("cl_khr_image2d_from_buffer")) {
      passOr(IMAGE_PITCH_ALIGNMENT, 0, Integer.BYTES);
      passOr(IMAGE_BASE_ADDRESS_ALIGNMENT, 0, Integer.BYTES);
    }
    if (driverVersion >= 200 || offers("cl_khr_il_program")) {
      putText(IL_VERSION, String.join(" ", ilVersions()));
    }
    if (driverVersion >= 200) {
      describeSubGroups();
      describeVersions(extensions);
      describeOptionalFeatures();
    }
    if (addressing != Addressing.ADDRESSING_NONE) {
      Pointers.capabilities(addressing, ask(Pointers.SVM_CAPABILITIES).orElseThrow()[0])
          .forEach((name, bits) -> answers.put(name, number(bits, Long.BYTES)));
    }
    return asProperties(answers);
  }

  static List<Property> asProperties(Map<Integer, byte[]> answers) {
    return answers.entrySet().stream()
        .map(each -> Answer.property(each.getKey(), each.getValue()))
        .toList();
  }

  private void describeVersions(List<String> extensions) {
    putText(Cl.DEVICE_VERSION, text(Cl.DEVICE_VERSION).replaceFirst("\\d\\.\\d", "3.0"));
    answers.put(NUMERIC_VERSION, number(VERSION_3_0, Integer.BYTES));
    // OpenCL C 2.0 would promise pipes and device-side enqueue.
    putText(OPENCL_C_VERSION, text(OPENCL_C_VERSION).replaceFirst("C [2-9]\\.\\d", "C 1.2"));
    List<Versioned> languages = new ArrayList<>(versioned(OPENCL_C_ALL_VERSIONS));
    languages.removeIf(
        language ->
            language.version() >>> 22 == 2 || language.version() >>> 12 > VERSION_3_0 >>> 12);
    if (languages.isEmpty()) {
      for (int minor = 0; minor <= 2; minor++) {
        languages.add(new Versioned(VERSION_1_0 | minor << 12, "OpenCL C"));
      }
      languages.add(new Versioned(VERSION_3_0, "OpenCL C"));
    }
    putVersioned(OPENCL_C_ALL_VERSIONS, languages);
    putVersioned(OPENCL_C_FEATURES, carriedFeatures());

    Map<String, Versioned> known = new TreeMap<>();
    versioned(EXTENSIONS_WITH_VERSION).forEach(entry -> known.put(entry.name(), entry));
    known.put(COMMAND_BUFFER.name(), COMMAND_BUFFER);
    putVersioned(
        EXTENSIONS_WITH_VERSION,
        extensions.stream()
            .map(name -> known.getOrDefault(name, new Versioned(VERSION_1_0, name)))
            .toList());
    putVersioned(ILS_WITH_VERSION, ilVersions().stream().map(Description::versionedIl).toList());
    putVersioned(BUILT_IN_KERNELS_WITH_VERSION, List.of());
    putText(LATEST_CONFORMANCE_VERSION_PASSED, "v0000-01-01-00");
    ask(LATEST_CONFORMANCE_VERSION_PASSED)
        .ifPresent(value -> answers.put(LATEST_CONFORMANCE_VERSION_PASSED, value));
  }

  private static Versioned versionedIl(String name) {
    String[] parts = name.split("[_.]", -1);
    return new Versioned(
        Integer.parseInt(parts[1]) << 22 | Integer.parseInt(parts[2]) << 12, parts[0]);
  }

  /** A 2.0 driver has sub-groups through an extension, and cannot be asked these. */
  private void describeSubGroups() {
    boolean has = languageFeatures().contains("__opencl_c_subgroups");
    byte[] items = answers.getOrDefault(Cl.DEVICE_MAX_WORK_GROUP_SIZE, number(1, Long.BYTES));
    long most = ByteBuffer.wrap(items).order(ByteOrder.LITTLE_ENDIAN).getInt();
    long count = has ? Math.max(1, most / lockstepItems()) : 0;
    answers.put(MAX_NUM_SUB_GROUPS, number(count, Integer.BYTES));
    answers.put(SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, number(has ? 1 : 0, Integer.BYTES));
    if (has && driverVersion >= 210) {
      passRuns(new int[] {MAX_NUM_SUB_GROUPS, SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS});
    }
  }

  private void describeOptionalFeatures() {
    for (int name : ABSENT_COUNTS) {
      answers.put(name, number(0, Integer.BYTES));
    }
    for (int name : ABSENT_BITS) {
      answers.put(name, number(0, Long.BYTES));
    }
    for (int name : ATOMIC_ALIGNMENTS) {
      passOr(name, 0, Integer.BYTES);
    }
    passOr(MAX_READ_WRITE_IMAGE_ARGS, 0, Integer.BYTES);
    passOr(MAX_GLOBAL_VARIABLE_SIZE, 0, Long.BYTES);
    passOr(GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, 0, Long.BYTES);
    passOr(PREFERRED_WORK_GROUP_SIZE_MULTIPLE, lockstepItems(), Long.BYTES);
    // What 3.0 made optional, a 2.x driver has without being able to say so.
    int implied = driverVersion < 300 ? 1 : 0;
    passOr(Cl.DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, implied, Integer.BYTES);
    passOr(WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, implied, Integer.BYTES);
    passOr(GENERIC_ADDRESS_SPACE_SUPPORT, implied, Integer.BYTES);
    long atomics = implied * ALL_ATOMIC_CAPABILITIES;
    passOr(ATOMIC_MEMORY_CAPABILITIES, atomics & ~ATOMIC_SCOPE_WORK_ITEM, Long.BYTES);
    passOr(ATOMIC_FENCE_CAPABILITIES, atomics, Long.BYTES);
  }

  /** How many work-items run as one, for a driver that is older than the standard query. */
  private int lockstepItems() {
    byte[] width = answers.getOrDefault(WAVEFRONT_WIDTH_AMD, answers.get(WARP_SIZE_NV));
    return width == null || width.length < Integer.BYTES
        ? 1
        : Math.max(1, ByteBuffer.wrap(width).order(ByteOrder.LITTLE_ENDIAN).getInt());
  }

  private List<Versioned> readLanguageFeatures() {
    if (driverVersion < 200 || driverVersion >= 300) {
      return versioned(OPENCL_C_FEATURES);
    }
    boolean images = driver.apply(Cl.DEVICE_IMAGE_SUPPORT).map(v -> v[0] != 0).orElse(false);
    return Features.impliedByVersion2(driverVersion, driverExtensions, images).stream()
        .map(name -> new Versioned(VERSION_3_0, name))
        .toList();
  }

  private List<Versioned> carriedFeatures() {
    return driverFeatures.stream().filter(f -> Features.carriesLanguageFeature(f.name())).toList();
  }

  /** Asks the driver, unless the query is newer than it is. */
  private Optional<byte[]> ask(int name) {
    return name >= NUMERIC_VERSION && driverVersion < 300 ? Optional.empty() : driver.apply(name);
  }

  private void passRuns(int[] runs) {
    for (int run = 0; run < runs.length; run += 2) {
      for (int name = runs[run]; name <= runs[run + 1]; name++) {
        Optional<byte[]> value = driver.apply(name);
        if (value.isPresent()) {
          answers.put(name, value.get());
        }
      }
    }
  }

  private void passOr(int name, long otherwise, int size) {
    answers.put(name, ask(name).orElse(number(otherwise, size)));
  }

  private String text(int name) {
    return untilNul(driver.apply(name).orElse(new byte[0]));
  }

  private void putText(int name, String text) {
    answers.put(name, (text + '\0').getBytes(StandardCharsets.ISO_8859_1));
  }

  private List<Versioned> versioned(int name) {
    ByteBuffer bytes = ByteBuffer.wrap(ask(name).orElse(new byte[0]));
    bytes.order(ByteOrder.LITTLE_ENDIAN);
    List<Versioned> entries = new ArrayList<>();
    while (bytes.remaining() >= Integer.BYTES + NAME_BYTES) {
      int version = bytes.getInt();
      byte[] text = new byte[NAME_BYTES];
      bytes.get(text);
      entries.add(new Versioned(version, untilNul(text)));
    }
    return entries;
  }

  private void putVersioned(int name, List<Versioned> entries) {
    int entryBytes = Integer.BYTES + NAME_BYTES;
    ByteBuffer bytes = ByteBuffer.allocate(entries.size() * entryBytes);
    bytes.order(ByteOrder.LITTLE_ENDIAN);
    for (int i = 0; i < entries.size(); i++) {
      byte[] text = entries.get(i).name().getBytes(StandardCharsets.ISO_8859_1);
      bytes.position(i * entryBytes).putInt(entries.get(i).version());
      bytes.put(text, 0, Math.min(text.length, NAME_BYTES - 1));
    }
    answers.put(name, bytes.array());
  }

  private static String untilNul(byte[] bytes) {
    String text = new String(bytes, StandardCharsets.ISO_8859_1);
    int end = text.indexOf('\0');
    return end < 0 ? text : text.substring(0, end);
  }

  private static byte[] number(long value, int size) {
    ByteBuffer bytes = ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    return (size == Long.BYTES ? bytes.putLong(value) : bytes.putInt((int) value)).array();
  }
}
