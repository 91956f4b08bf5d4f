package org.clpool.worker.engine.program;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.source.Traits;
import org.clpool.worker.engine.source.Unprovable;
import org.clpool.worker.engine.turn.Slices;
import org.clpool.worker.engine.turn.Work.Reason;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides whether and how one kernel's launches run in slices, or in parts on a fused device. Any
 * thread may call.
 *
 * <p>A kernel that asks only for global ids needs nothing but an offset. Any other runs in its
 * program's sliced form, which is another build, and must not be able to tell.
 */
public final class Slicer {
  private static final Logger LOG = LoggerFactory.getLogger(Slicer.class);
  private static final int MAX_PLANS = 256;

  /** PoCL compiles a kernel anew for a range of this width or more. */
  private static final long WIDE = 65_535;

  /** A compiler can take gigabytes, so one slicer prepares at a time. */
  private static final Object COMPILER = new Object();

  /** How launches of one shape are sliced. */
  private record Plan(Kernel form, List<Long> local) {}

  /** Without a local size, the global size decides it. */
  private record Key(List<Long> sizes, boolean areLocal, boolean isWide) {
    static Key of(Shape shape) {
      return new Key(
          Arrays.stream(shape.local == null ? shape.global : shape.local).boxed().toList(),
          shape.local != null,
          Arrays.stream(shape.global).anyMatch(size -> size >= WIDE));
    }
  }

  final Kernel kernel;
  private final Program program;
  private final Study study;
  private final Map<Key, Optional<Plan>> plans = new ConcurrentHashMap<>();
  private volatile boolean runsWhole;
  private volatile int toldSlices;
  private volatile @Nullable Traits traits;
  private volatile @Nullable Kernel formOfParts;
  private CountDownLatch preparing = new CountDownLatch(0);

  Slicer(Program program, Kernel kernel, Study study) {
    this.program = program;
    this.kernel = kernel;
    this.study = study;
  }

  /**
   * Null if the launch must run whole this time. The first of each shape starts the preparing on
   * another thread, and none waits longer for that than its patience.
   */
  @Nullable Slices slices(Call call, long patienceNanos, Reason reason) {
    Shape shape = call.shape;
    // Groups that all run at once end no sooner one by one, and may well count on each other.
    long tooFew = reason == Reason.FORCE ? 0 : kernel.computeUnits();
    if (shape.mostGroups() <= tooFew) {
      return null;
    }
    Key key = Key.of(shape);
    long start = System.nanoTime();
    while (!runsWhole && !isPlainlyShort(reason)) {
      Optional<Plan> plan = plans.get(key);
      if (plan != null) {
        return plan.map(known -> slices(call, known, tooFew)).orElse(null);
      }
      if (!await(startPreparing(call, key, reason), patienceNanos - (System.nanoTime() - start))) {
        LOG.debug("a launch of {} runs whole: its slices are still being compiled", kernel.name());
        break;
      }
    }
    return null;
  }

  /** Throws unless parts on different devices are sure to end, and to compute alike. */
  void checkParts() {
    checkProgress();
    checkArithmetic();
    if (traits().tellsBuilds()) {
      throw new Unprovable("it can tell one build from another");
    }
  }

  Kernel formOfParts() {
    Kernel form = formOfParts;
    if (form == null) {
      checkParts();
      form = plainest();
      formOfParts = form;
    }
    return form;
  }

  /** Logs the kernel's first launch in slices, and its first in more than one. */
  void ranIn(int slices) {
    if (toldSlices < Math.min(slices, 2)) {
      toldSlices = slices;
      LOG.debug("{} ran in {}", kernel.name(), slices == 1 ? "one slice" : slices + " slices");
    }
  }

  private @Nullable Slices slices(Call call, Plan plan, long tooFew) {
    long[] local = plan.local().stream().mapToLong(Long::longValue).toArray();
    return SlicedLaunch.countGroups(call.shape.global, local) > tooFew
        ? new SlicedLaunch(call, plan.form(), local)
        : null;
  }

  /** Unless that is under way, perhaps for another shape. */
  private synchronized CountDownLatch startPreparing(Call call, Key key, Reason reason) {
    if (preparing.getCount() == 0 && !plans.containsKey(key)) {
      CountDownLatch ended = new CountDownLatch(1);
      preparing = ended;
      @Nullable Object[] arguments = call.arguments.clone();
      program.retain();
      Threads.run(
          () -> {
            try {
              prepare(key, reason, () -> plan(call.shape, arguments, call.localBytes));
            } finally {
              ended.countDown();
              program.release();
            }
          });
    }
    return preparing;
  }

  private static boolean await(CountDownLatch ended, long nanos) {
    try {
      return ended.await(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private void prepare(Key key, Reason reason, Supplier<Plan> planner) {
    Optional<Plan> plan = Optional.empty();
    try {
      synchronized (COMPILER) {
        judge();
        if (isPlainlyShort(reason)) {
          return;
        }
        plan = Optional.of(planner.get());
      }
    } catch (RuntimeException e) {
      // Whatever trips the judging, the program must run as it would alone.
      LOG.debug("{} runs whole: {}", kernel.name(), e.getMessage());
    } catch (StackOverflowError e) {
      LOG.debug("{} runs whole: its program is too large to judge", kernel.name());
      runsWhole = true;
    }
    if (plans.size() == MAX_PLANS) {
      plans.clear();
    }
    plans.put(key, plan);
  }

  private void judge() {
    try {
      checkProgress();
    } catch (Unprovable e) {
      runsWhole = true;
      throw e;
    }
  }

  /** Few kernels without a loop are long, so a mere doubt is not worth a compiler's time. */
  private boolean isPlainlyShort(Reason reason) {
    Traits known = traits;
    return reason == Reason.DOUBT && known != null && !known.hasLoops();
  }

  private Plan plan(Shape shape, @Nullable Object[] arguments, long localBytes) {
    long[] local = kernel.checkShape(shape, localBytes);
    Kernel form;
    try {
      form = chooseForm();
    } catch (Unprovable e) {
      runsWhole = true;
      throw e;
    }
    if (local == null) {
      local = driversChoice(shape, arguments);
    }
    form.checkShape(new Shape(shape.global, null, local), localBytes);
    if (!form.equals(kernel) && traits().rehearses()) {
      try (StandIns asked = new StandIns(program.device(), form, arguments)) {
        rehearse(asked, local, Key.of(shape).isWide());
      }
    }
    return new Plan(form, Arrays.stream(local).boxed().toList());
  }

  private Kernel chooseForm() {
    Traits known = traits();
    // Only the sliced form can make PoCL compile for a slice before the first one runs.
    if (!known.asksRange() && compilesAtLaunch() && known.rehearses()) {
      try {
        return rebuilt();
      } catch (Unprovable e) {
        return plainest();
      }
    }
    return plainest();
  }

  /** The kernel itself if that will do. */
  private Kernel plainest() {
    if (traits().asksRange()) {
      return rebuilt();
    }
    if (compilesAtLaunch()) {
      checkArithmetic();
    }
    return kernel;
  }

  private Kernel rebuilt() {
    Traits known = traits();
    checkArithmetic();
    if (roundsUnsteadily()) {
      throw new Unprovable("the driver may round differently in another build");
    }
    if (known.usesVariables() && !program.facts().getFreeOfVariables()) {
      throw new Unprovable("it may use global variables");
    }
    if (known.usesSubGroups()) {
      throw new Unprovable("it can tell its sub-groups");
    }
    if (known.tellsBuilds()) {
      throw new Unprovable("it can tell one build from another");
    }
    return study.sliced(kernel);
  }

  private void checkProgress() {
    if (traits().mayWait()) {
      throw new Unprovable("its work-groups may wait for each other");
    }
  }

  private void checkArithmetic() {
    if (traits().isLoose() || study.isLoose()) {
      throw new Unprovable("the program lets the compiler reorder its arithmetic");
    }
  }

  Traits traits() {
    Traits known = traits;
    if (known == null) {
      known = study.read(reading -> reading.traits(kernel.name()));
      traits = known;
    }
    return known;
  }

  /** The work-group size that the whole launch would get. */
  private long[] driversChoice(Shape shape, @Nullable Object[] arguments) {
    Device device = program.device();
    if (StandIns.suggestsSizes(device)) {
      try (StandIns asked = new StandIns(device, kernel, arguments)) {
        return asked.suggestedLocalSize(shape);
      }
    }
    if (!traits().rehearses()) {
      throw new Unprovable("it has barriers, and the driver picks the size of its work-groups");
    }
    try (StandIns asked = new StandIns(device, study.sliced(kernel), arguments)) {
      return asked.rehearse(shape.global, null);
    }
  }

  /** Has the driver do all that it does at a first launch. */
  private void rehearse(StandIns asked, long[] local, boolean isWide) {
    asked.rehearse(local, local);
    if (compilesAtLaunch() && isWide) {
      long[] wide = local.clone();
      wide[0] *= WIDE / local[0] + 1;
      asked.rehearse(wide, local);
    }
  }

  /**
   * Whether its results may depend on the build and on the work-group size. By those, Intel's CPU
   * runtime rounds `a * b + c` once or twice.
   */
  boolean roundsUnsteadily() {
    Device device = program.device();
    return device.isCpu()
        && device.listing().getPlatform().startsWith("Intel")
        && traits().usesFloats();
  }

  /** PoCL does, for each work-group size, and with or without an offset. */
  private boolean compilesAtLaunch() {
    return program.device().listing().getPlatform().equals("Portable Computing Language");
  }
}
