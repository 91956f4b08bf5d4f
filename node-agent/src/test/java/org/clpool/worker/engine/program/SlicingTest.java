package org.clpool.worker.engine.program;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import org.clpool.proto.Build;
import org.clpool.proto.Launch;
import org.clpool.proto.ProgramBinary;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeKernel;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.device.PayloadPath;
import org.clpool.worker.engine.memory.Reached;
import org.clpool.worker.engine.turn.Slices;
import org.clpool.worker.engine.turn.Work.Reason;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** Launches in random slices against the same launches whole, on PoCL or else the first driver. */
class SlicingTest {
  private static final int BYTES = 4 << 20;
  private static final Device DEVICE =
      Device.all(PayloadPath.AUTO).stream()
          .min(Comparator.comparing(device -> !device.identity().contains("PoCL")))
          .orElseThrow();
  private static final ProgramMaker MAKER = new ProgramMaker(DEVICE);
  private static final NativeQueue QUEUE = DEVICE.borrowQueue();

  /** Each work-item adds a hash of all that it can ask to a place of its own. */
  private static final String IDS =
      """
      #define ASK(what) get_##what
      #define MIX(h, x) ((h) * 1000003 + (x))
      size_t place(void);
      static ulong all(ulong h, uint d) {
        h = MIX(MIX(MIX(h, ASK(global_id)(d)), ASK(group_id)(d)), get_local_id(d));
        h = MIX(MIX(MIX(h, get_global_size(d)), get_num_groups(d)), get_local_size(d));
        return MIX(h, get_global_offset(d));
      }
      size_t place() {
        size_t at = 0;
        for (int d = 2; d >= 0; d--)
          at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
        return at;
      }
      kernel void inner(global ulong *a) { a[place()] += get_group_id(0) + __LINE__; }
      kernel void k(global ulong *a
      #ifdef NEVER
          , int it's
      #endif
          ) {
        ulong h = SEED + get_work_dim();
        #pragma unroll UNROLL
        for (uint d = 0; d < 3; d++) h = all(h, d);
      #if __OPENCL_C_VERSION__ >= 200
        h = MIX(MIX(h, get_global_linear_id()), get_enqueued_local_size(0) + get_local_linear_id());
      #endif
        a[place()] += h; \\
        a[place()] += __LINE__ + sizeof("a \\"/*");
        inner(a);
      }
      """;

  private static final String OPTIONS = "-DSEED=7 -DUNROLL=3 -w";
  private static final String GROUP = "kernel void k(global uint *a) { %s }";

  private final Random random = new Random(1);

  /** Calls the driver as a launch does, with one buffer. */
  private static final class Trial extends Call {
    private final NativeMemory buffer;

    Trial(Program program, Launch launch, NativeMemory buffer) {
      super(
          program.slicer(index(program)),
          new Shape(launch),
          new Object[] {Kernel.NULL_BUFFER},
          Reached.NOTHING,
          0,
          0);
      this.buffer = buffer;
    }

    @Override
    void enqueue(
        NativeQueue queue,
        Kernel form,
        @Nullable Object[] all,
        Shape box,
        @Nullable NativeEvent event) {
      NativeKernel kernel = form.create();
      kernel.setMemory(0, buffer);
      for (int i = 1; i < all.length; i++) {
        form.set(kernel, i, all[i]);
      }
      queue.launch(kernel, box.offset, box.global, box.local, event);
      queue.finish();
      kernel.close();
    }
  }

  @Test
  void slicesSeeTheWholeLaunch() {
    Program program = build(IDS, OPTIONS);
    assertSame(program, launch(sizes(96), sizes(), sizes(4)));
    assertSame(program, launch(sizes(200_000), sizes(5_000_000), sizes(4)));
    assertSame(program, launch(sizes(12, 10), sizes(3, 100_000), sizes(4, 1)));
    assertSame(program, launch(sizes(12, 5, 6), sizes(1, 2, 3), sizes(4, 1, 1)));
    assertSame(program, launch(sizes(6, 6, 9), sizes(), sizes(2, 3, 3)));
  }

  @Test
  void slicesHaveTheWorkGroupsThatTheDriverWouldPick() {
    assertSame(build(IDS, OPTIONS), launch(sizes(3 * 67, 1031), sizes(), sizes()));
  }

  @Test
  void linearIdsAndUnevenGroupsAreRight() {
    Program program = build(IDS, OPTIONS + " -cl-std=CL3.0");
    boolean uneven = DEVICE.info(Cl.DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT).number() != 0;
    assertSame(program, launch(sizes(uneven ? 21 : 20, 7, 3), sizes(9, 8, 7), sizes(4, 1, 1)));
    if (uneven) {
      assertSame(program, launch(sizes(21, 7, 5), sizes(), sizes(4, 3, 2)));
    }
  }

  @Test
  void aDimensionMayBeKnownOnlyAtRunTime() {
    String body =
        "uint d = a[64]; a[get_global_id(0)] = get_num_groups(d - 1) + 100 * get_global_size(d + 5)"
            + " + 1000 * get_num_groups(d);";
    assertSame(build(String.format(GROUP, body), ""), launch(sizes(64), sizes(), sizes(2)));
  }

  @Test
  void barriersAndAtomicsAreNoObstacle() {
    String sum =
        "local uint s[4]; s[get_local_id(0)] = get_global_id(0); barrier(CLK_LOCAL_MEM_FENCE);"
            + " atomic_add(a + PLACE, s[3 - get_local_id(0)] * get_local_id(0));";
    for (String place : List.of("get_group_id(0)", "get_global_id(0) / 1000000")) {
      Program program = build(String.format(GROUP, sum.replace("PLACE", place)), "");
      assertSame(program, launch(sizes(80_000), sizes(3_000_000), sizes(4)));
    }
  }

  /** Written without spaces, each of these would read as another operator, number or word. */
  @Test
  void tokensThatMacrosPutSideBySideStayApart() {
    String macros =
        """
        #define NEG(v) (-v)
        #define MINUS -x
        #define BASE 0x1E
        #define SAME(v) v
        #define FIRST *a
        #define SPELL(v) #v
        """;
    Launch launch = launch(sizes(4096), sizes(), sizes(4));
    for (String sum :
        List.of(
            "NEG(-x) * 3 + -MINUS * 5 + PLUS(+x) * 7 + DOUBLY + sizeof(SPELL(x+1)) + sizeof(\"a b\")",
            "BASE+get_group_id(0) + (SAME(unsigned)int)x + (x ? 0 : x/FIRST)")) {
      String body = "int x = get_global_id(0) + 1; a[get_global_id(0)] = " + sum + ";";
      assertSame(
          build(macros + String.format(GROUP, body), "-DPLUS(v)=+v -DDOUBLY=-MINUS"), launch);
    }
  }

  @Test
  void anOldLanguageAndALeadingPragmaAreNoObstacle() {
    String body = "\n#pragma OPENCL FP_CONTRACT OFF\n a[get_global_id(0)] = get_group_id(0);";
    Program program = build(String.format(GROUP, body), "-cl-std=CL1.1");
    assertSame(program, launch(sizes(4096), sizes(), sizes(4)));
  }

  @Test
  void linkedProgramsAndTheirBinariesAreSliced() {
    Program helper = compile("uint twice(void) { return 2 * get_group_id(0); }");
    Program caller =
        compile("uint twice(void);" + String.format(GROUP, "a[get_global_id(0)] += twice();"));
    Build link = Build.newBuilder().setStep(Build.Step.STEP_LINK).build();
    Program linked = made(MAKER.run(link, List.of(helper, caller)));
    Launch launch = launch(sizes(4096), sizes(), sizes(4));
    assertSame(linked, launch);
    assertSame(load(linked.binary()), launch);

    ProgramBinary old =
        Binaries.unpack(linked.binary(), DEVICE.identity()).toBuilder().clearSources().build();
    assertThat(slices(load(Binaries.pack(old)), launch)).isNull();
  }

  @Test
  void veryManyDirectivesDoNotOverflowTheCompilersStack() {
    String types = "#undef NOTHING\ntypedef int number;\n".repeat(20_000);
    String kernel = String.format(GROUP, "a[get_global_id(0)] = get_group_id(0);");

    assertSame(build(types + kernel, "-w"), launch(sizes(4096), sizes(), sizes(4)));
  }

  @Test
  void whatCannotBeProvedRunsWhole() {
    Launch launch = launch(sizes(4096), sizes(), sizes(4));
    String plain = String.format(GROUP, "a[get_global_id(0)] = get_group_id(0) + N;");
    String waits = String.format(GROUP, "while (PEEK(a) < 2);");
    for (Program program :
        List.of(
            build("#define PEEK(p) atomic_##or(p, 0)\n" + waits, ""),
            build(plain, "-DN=1 -cl-fast-relaxed-math"),
            build(plain, "-DN=__TIME__[7]"),
            build("#define F(x) x * x\n" + plain.replace("N", "F(1\n#if 1\n+ 2\n#endif\n)"), ""))) {
      assertThat(slices(program, launch)).isNull();
    }
  }

  @Test
  void aKernelWithoutALoopIsSlicedOnlyOnceItIsKnownToBeLong() {
    Launch launch = launch(sizes(4096), sizes(), sizes(4));
    String adds = "a[get_global_id(0)] += get_group_id(0);";
    Program plain = build(String.format(GROUP, adds), "");
    assertThat(slices(plain, launch, Reason.DOUBT)).isNull();
    assertSame(plain, launch);

    String helper = "void add(global uint *a) { for (int i = 0; i < 9; i++) " + adds + " }";
    Program loops = build(helper + String.format(GROUP, "add(a);"), "");
    assertThat(slices(loops, launch, Reason.DOUBT)).isNotNull();
  }

  @Test
  void aKernelThatCouldTellItsSlicedFormRunsWhole() {
    Launch launch = launch(sizes(4096), sizes(), sizes(4));
    String spells =
        "#define SPELL(x) #x\n#define VALUE(x) SPELL(x)\n"
            + String.format(GROUP, "a[get_global_id(0)] = NAME[get_group_id(0) % sizeof NAME];");
    for (String name :
        List.of("__PRETTY_FUNCTION__", "__FILE__", "__BASE_FILE__", "VALUE(__TIME__)")) {
      assertThat(slices(build(spells.replace("NAME", name), ""), launch)).as(name).isNull();
    }
    String counts = String.format(GROUP, "a[get_global_id(0)] = get_group_id(0) + N;");
    assertThat(slices(build("enum { N = sizeof __FILE__ };" + counts, ""), launch)).isNull();

    assertSame(build(spells.replace("NAME", "__func__"), ""), launch);
    assertSame(build("#line 1 \"own.cl\"\n" + spells.replace("NAME", "__FILE__"), ""), launch);
  }

  private void assertSame(Program program, Launch launch) {
    Kernel kernel = program.kernel(index(program));
    NativeMemory whole = zeros();
    NativeMemory sliced = zeros();
    new Trial(program, launch, whole)
        .enqueue(QUEUE, kernel, new Object[1], new Shape(launch), null);
    Slices slices = new Trial(program, launch, sliced).slices(Long.MAX_VALUE, Reason.LENGTH);
    assertThat(slices).isNotNull();
    int count = 0;
    for (long from = 0; from < slices.groups(); count++) {
      long most = 1 + random.nextLong(random.nextBoolean() ? 2 : slices.groups() / 2);
      long next = slices.launch(QUEUE, from, most, null);
      assertThat(next).isBetween(from + 1, Math.min(from + most, slices.groups()));
      from = next;
    }
    assertThat(count).isGreaterThan(1);
    byte[] expected = takeBytes(whole);
    assertThat(Arrays.mismatch(expected, new byte[BYTES])).isNotNegative();
    assertThat(Arrays.mismatch(expected, takeBytes(sliced))).as("%s", launch).isNegative();
  }

  private static @Nullable Slices slices(Program program, Launch launch) {
    return slices(program, launch, Reason.LENGTH);
  }

  private static @Nullable Slices slices(Program program, Launch launch, Reason reason) {
    NativeMemory buffer = zeros();
    Slices slices = new Trial(program, launch, buffer).slices(Long.MAX_VALUE, reason);
    buffer.release();
    return slices;
  }

  private static int index(Program program) {
    return program.kernels().stream().map(Kernel::name).toList().indexOf("k");
  }

  private static NativeMemory zeros() {
    NativeMemory buffer = DEVICE.context().createBuffer(Cl.MEM_READ_WRITE, BYTES, 0);
    QUEUE.unmap(buffer, QUEUE.map(buffer, Cl.MAP_WRITE, 0, BYTES).put(0, new byte[BYTES]));
    return buffer;
  }

  private static byte[] takeBytes(NativeMemory buffer) {
    byte[] bytes = new byte[BYTES];
    ByteBuffer mapped = QUEUE.map(buffer, Cl.MAP_READ, 0, BYTES);
    QUEUE.unmap(buffer, mapped.get(0, bytes));
    QUEUE.finish();
    buffer.release();
    return bytes;
  }

  private static List<Long> sizes(long... sizes) {
    return Arrays.stream(sizes).boxed().toList();
  }

  private static Launch launch(List<Long> global, List<Long> offset, List<Long> local) {
    return Launch.newBuilder()
        .addAllGlobalSize(global)
        .addAllGlobalOffset(offset)
        .addAllLocalSize(local)
        .build();
  }

  private static Program build(String source, String options) {
    return made(
        MAKER.run(request(source, options).setStep(Build.Step.STEP_BUILD).build(), List.of()));
  }

  private static Program compile(String source) {
    return made(MAKER.run(request(source, "").setStep(Build.Step.STEP_COMPILE).build(), List.of()));
  }

  private static Program load(ByteString binary) {
    Build build = Build.newBuilder().setStep(Build.Step.STEP_BUILD).setBinary(binary).build();
    return made(MAKER.run(build, List.of()));
  }

  private static Build.Builder request(String source, String options) {
    List<ByteString> words = new ArrayList<>();
    for (String word : options.isEmpty() ? new String[0] : options.split(" ", -1)) {
      words.add(ByteString.copyFromUtf8(word));
    }
    return Build.newBuilder().setSource(ByteString.copyFromUtf8(source)).addAllOptions(words);
  }

  private static Program made(ProgramMaker.Result result) {
    assertThat(result.program()).as(result.built().getLog().toStringUtf8()).isNotNull();
    return result.program();
  }
}
