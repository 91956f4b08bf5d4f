package org.clpool.worker.engine.program;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.List;
import org.clpool.proto.IndexStep;
import org.clpool.proto.Parameter;
import org.clpool.proto.StudyKernel;
import org.clpool.proto.Verdict;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.engine.source.Names;
import org.clpool.worker.engine.source.Splitting;
import org.clpool.worker.engine.source.Unprovable;

/** Tells a shim what it must know to run one kernel on several devices. Calls block. */
public final class Splitter {
  private static final long TYPE_CONST = 1;

  private final Study study;
  private final Slicer slicer;
  private final String name;
  private final List<Parameter> parameters;
  private final boolean prepares;

  public Splitter(Program program, StudyKernel request) {
    name = program.kernel(request.getKernel()).name();
    parameters = program.facts().getKernels(request.getKernel()).getParametersList();
    slicer = program.slicer(request.getKernel());
    study = program.study();
    prepares = request.getPrepares();
  }

  public Verdict verdict() {
    Verdict.Builder verdict = Verdict.newBuilder();
    try {
      slicer.traits();
      for (int i = 0; i < parameters.size(); i++) {
        if (isUnwritten(i)) {
          verdict.addUnwritten(i);
        }
      }
      Splitting splitting = study.read(reading -> reading.splitting(name));
      slicer.checkParts();
      verdict
          .setSeesGroups(splitting.seesGroups() || slicer.roundsUnsteadily())
          .setHasLoops(splitting.hasLoops());
      if (prepares) {
        slicer.formOfParts();
        parameters.forEach(parameter -> verdict.addElementSizes(elementSize(splitting, parameter)));
        for (int i = 0; i < parameters.size(); i++) {
          addFootprint(i, verdict);
        }
      }
    } catch (RuntimeException e) {
      // Whatever trips the judging, the kernel can still run whole.
      verdict.setHazard(String.valueOf(e.getMessage()));
    } catch (StackOverflowError e) {
      verdict.setHazard("its program is too large to judge");
    }
    return verdict.build();
  }

  private boolean isUnwritten(int index) {
    Parameter parameter = parameters.get(index);
    return isGlobal(parameter)
        && isConst(parameter)
        && study.read(reading -> reading.neverWrites(name, index));
  }

  private void addFootprint(int parameter, Verdict.Builder verdict) {
    String type = parameters.get(parameter).getTypeName().toString(ISO_8859_1);
    int stride = Names.sizeOfPointee(type);
    List<IndexStep> index =
        stride == 0 ? List.of() : study.read(reading -> reading.indices(name, parameter));
    if (!index.isEmpty()) {
      verdict.addFootprintsBuilder().setParameter(parameter).setStride(stride).addAllIndex(index);
    }
  }

  /** An element holds whole structs, so that none gets fields from two devices. */
  private long elementSize(Splitting splitting, Parameter parameter) {
    String type = parameter.getTypeName().toString(ISO_8859_1);
    if (parameter.getKind() == Parameter.Kind.KIND_BUFFER && type.isEmpty()) {
      throw new Unprovable("the driver does not tell the types of its parameters");
    }
    int element = splitting.elementSize(type);
    if (!isGlobal(parameter) || isConst(parameter) || !splitting.mayPointToStruct(type)) {
      return element;
    }
    long size = study.sizeOfPointee(name, type);
    // The least common multiple, as the other is a power of two.
    while (size % element != 0) {
      size *= 2;
    }
    return size;
  }

  private static boolean isGlobal(Parameter parameter) {
    return parameter.getKind() == Parameter.Kind.KIND_BUFFER
        && parameter.getAddressQualifier() == Cl.KERNEL_ARG_ADDRESS_GLOBAL;
  }

  private static boolean isConst(Parameter parameter) {
    return (parameter.getTypeQualifier() & TYPE_CONST) != 0;
  }
}
