package org.clpool.worker.engine.program;

import com.google.protobuf.ByteString;
import java.util.List;
import java.util.Objects;
import org.clpool.proto.KernelInfo;
import org.clpool.proto.ProgramBinary;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeProgram;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Resource;
import org.jspecify.annotations.Nullable;

/** An executable, a compiled object or a library. It never changes. Any thread may call. */
public final class Program extends Resource {
  /** Null for an executable that was only loaded. */
  private final @Nullable NativeProgram handle;

  private final ProgramBinary facts;
  private final List<Kernel> kernels;
  private final List<Slicer> slicers;
  private final Study study;
  private final List<Unit> units;
  private final boolean mayPrint;

  Program(
      Device device,
      @Nullable NativeProgram handle,
      ProgramBinary facts,
      List<KernelInfo> launchable,
      ProgramMaker maker,
      List<Unit> units,
      boolean mayPrint) {
    super(device);
    this.mayPrint = mayPrint;
    this.units = units;
    this.handle = handle;
    this.facts = facts;
    kernels =
        launchable.stream()
            .map(info -> new Kernel(handle(), info, maker.shapeRules(), facts.getNonUniform()))
            .toList();
    study = new Study(this, maker);
    slicers = kernels.stream().map(kernel -> new Slicer(this, kernel, study)).toList();
  }

  public Slicer slicer(int kernel) {
    return slicers.get(kernel);
  }

  Study study() {
    return study;
  }

  List<Kernel> kernels() {
    return kernels;
  }

  public Kernel kernel(int index) {
    ProtocolViolation.require(index >= 0 && index < kernels.size(), "a program has no such kernel");
    return kernels.get(index);
  }

  /** False only if none of its kernels can print. */
  public boolean mayPrint() {
    return mayPrint;
  }

  /** Whether it keeps the binary that it came from. */
  public boolean holdsBinary() {
    return !facts.getCode().isEmpty();
  }

  /** The container that a later run can load. It blocks: some drivers compile only now. */
  public ByteString binary() {
    if (holdsBinary()) {
      return Binaries.pack(facts);
    }
    long size = handle().binarySize();
    if (size == 0) {
      return ByteString.EMPTY;
    }
    if (size > Limits.BINARY_BYTES) {
      throw new ClException(Cl.OUT_OF_RESOURCES, "the program's binary is over 120 MiB");
    }
    ByteString code = ByteString.copyFrom(handle().binary((int) size));
    return Binaries.pack(facts.toBuilder().setCode(code).build());
  }

  NativeProgram handle() {
    return Objects.requireNonNull(handle);
  }

  /** The sources of a compiled object or a library, less those that came as binaries. */
  List<Unit> units() {
    return units;
  }

  ProgramBinary facts() {
    return facts;
  }

  boolean isExecutable() {
    return facts.getBinaryType() == Cl.PROGRAM_BINARY_TYPE_EXECUTABLE;
  }

  @Override
  protected void dispose() {
    kernels.forEach(Kernel::dispose);
    study.dispose();
    if (handle != null) {
      handle.close();
    }
  }
}
