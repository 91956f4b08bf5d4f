package org.clpool.worker.engine.program;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.ByteString;
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.clpool.proto.ProgramBinary;
import org.clpool.proto.Source;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.NativeKernel;
import org.clpool.worker.driver.NativeProgram;
import org.clpool.worker.engine.source.Expansion;
import org.clpool.worker.engine.source.Reading;
import org.clpool.worker.engine.source.Text;
import org.clpool.worker.engine.source.Unprovable;
import org.jspecify.annotations.Nullable;

/**
 * An executable's text after preprocessing, and its sliced form. Each is made when it is first
 * needed, so a program whose launches all run whole pays for neither. Any thread may call, and
 * blocks. A call that cannot serve throws {@link Unprovable} or a {@code ClException}.
 */
final class Study {
  private static final String NO_FORM = "its program does not build in sliced form";

  /** Of sources and logs together. A worker that runs out of heap ends. */
  private static final long MOST_BYTES = 96 << 20;

  private final Program program;
  private final ProgramMaker maker;

  /** Large, and seldom needed once the kernels in use are judged. */
  private SoftReference<Reading> reading = new SoftReference<>(null);

  private final List<String> unitOptions = new ArrayList<>();
  private final Map<Kernel, Kernel> sliced = new HashMap<>();
  private final Map<String, Long> sizes = new HashMap<>();
  private @Nullable Unprovable unreadable;
  private long bytesRead;
  private boolean isLoose;
  private boolean triedForm;
  private @Nullable NativeProgram form;

  Study(Program program, ProgramMaker maker) {
    this.program = program;
    this.maker = maker;
  }

  synchronized <T> T read(Function<Reading, T> question) {
    return question.apply(reading());
  }

  private Reading reading() {
    if (unreadable != null) {
      throw unreadable;
    }
    Reading known = reading.get();
    if (known == null) {
      try {
        known = readAnew(program.facts());
      } catch (Unprovable e) {
        unreadable = e;
        throw e;
      }
      reading = new SoftReference<>(known);
    }
    return known;
  }

  /** Whether its options let the compiler reorder its arithmetic. It is known once it is read. */
  synchronized boolean isLoose() {
    return isLoose;
  }

  synchronized Kernel sliced(Kernel kernel) {
    if (!triedForm) {
      triedForm = true;
      form = build(reading().slicedForm(program.kernels().stream().map(Kernel::name).toList()));
    }
    NativeProgram built = form;
    if (built == null) {
      throw new Unprovable(NO_FORM);
    }
    return sliced.computeIfAbsent(kernel, original -> new Kernel(original, built));
  }

  /** A kernel's required size is a number that every driver reports, with no launch. */
  synchronized long sizeOfPointee(String kernel, String pointerType) {
    int unit = reading().unitOf(kernel);
    String source = reading().sizeQuestion(kernel, pointerType);
    Long known = sizes.get(source);
    if (known != null) {
      return known;
    }
    try (NativeProgram asked = NativeProgram.ofSource(program.device().context(), source)) {
      if (asked.build(unitOptions.get(unit)) != Cl.SUCCESS) {
        throw new Unprovable("the size of a struct is not known");
      }
      NativeKernel sized = asked.createKernel(asked.kernelNames().get(0));
      byte[] answer = sized.workGroupInfo(Cl.KERNEL_COMPILE_WORK_GROUP_SIZE).bytes();
      sized.close();
      sizes.put(source, ShapeRules.sizes(answer)[0]);
      return ShapeRules.sizes(answer)[0];
    }
  }

  synchronized void dispose() {
    sliced.values().forEach(Kernel::dispose);
    if (form != null) {
      form.close();
    }
  }

  private Reading readAnew(ProgramBinary facts) {
    if (facts.getSourcesCount() == 0) {
      throw new Unprovable("the program's source is not known");
    }
    List<Text> texts = new ArrayList<>();
    boolean optimized = true;
    unitOptions.clear();
    bytesRead = 0;
    isLoose = linkOptions().allowsLooseMath();
    for (Source source : facts.getSourcesList()) {
      BuildOptions options = maker.options(source.getOptionsList(), Cl.INVALID_BUILD_OPTIONS);
      if (options.asksForCxx()) {
        throw new Unprovable("the program is C++");
      }
      optimized &= options.optimizes();
      isLoose |= options.allowsLooseMath();
      Unit unit = maker.unit(Sources.text(source), options.forgetWarnings());
      unitOptions.add("-w " + unit.options());
      texts.add(preprocess(source, unit));
    }
    return new Reading(texts, optimized);
  }

  private Text preprocess(Source source, Unit unit) {
    // Making the question copies it several times.
    take(4L * unit.source().length());
    List<ByteString> words =
        source.getOptionsList().stream()
            .map(word -> Expansion.setApart(word.toString(ISO_8859_1)))
            .map(word -> ByteString.copyFrom(word, ISO_8859_1))
            .toList();
    BuildOptions options = maker.options(words, Cl.INVALID_BUILD_OPTIONS).forgetWarnings();
    String optionsApart = maker.unit(ByteString.EMPTY, options).options();
    return Expansion.of(
        unit.source(), (question, apart) -> log(question, apart ? optionsApart : unit.options()));
  }

  private String log(String source, String options) {
    try (NativeProgram asked = NativeProgram.ofSource(program.device().context(), source)) {
      asked.build(options);
      take(asked.logSize());
      return new String(asked.log(), ISO_8859_1);
    }
  }

  private void take(long bytes) {
    bytesRead += bytes;
    if (bytesRead > MOST_BYTES) {
      throw new Unprovable("its program is too large to judge");
    }
  }

  /** Takes the steps that the program took, with another text for each unit. */
  private NativeProgram build(List<String> texts) {
    boolean links = program.facts().getLinked();
    List<NativeProgram> made = new ArrayList<>();
    try {
      for (int i = 0; i < texts.size(); i++) {
        NativeProgram unit = NativeProgram.ofSource(program.device().context(), texts.get(i));
        made.add(unit);
        require(links ? unit.compile(unitOptions.get(i)) : unit.build(unitOptions.get(i)));
      }
      if (links) {
        NativeProgram.Linked linked = maker.link(List.copyOf(made), linkOptions());
        if (linked.program() == null) {
          throw new Unprovable(NO_FORM);
        }
        made.add(linked.program());
        require(linked.status());
      }
      return made.remove(made.size() - 1);
    } finally {
      made.forEach(NativeProgram::close);
    }
  }

  private BuildOptions linkOptions() {
    return maker.options(program.facts().getLinkOptionsList(), Cl.INVALID_LINKER_OPTIONS);
  }

  private static void require(int status) {
    if (status != Cl.SUCCESS) {
      throw new Unprovable(NO_FORM);
    }
  }
}
