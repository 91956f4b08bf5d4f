package org.clpool.worker.engine.program;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeContext;
import org.clpool.worker.driver.NativeKernel;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.driver.NativeSampler;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.source.Rewriter;
import org.jspecify.annotations.Nullable;

/**
 * A driver's kernel that has a launch's values, and stand-ins for its objects. Drivers want every
 * argument set before they tell anything about a launch, and so no storage is needed. Calls block.
 */
final class StandIns implements AutoCloseable {
  private static final int RGBA = 0x10B5;
  private static final int UNORM_INT8 = 0x10D2;
  private static final int ADDRESS_NONE = 0x1130;
  private static final int FILTER_NEAREST = 0x1140;
  private static final int SIZES_BYTES = 3 * Long.BYTES;

  private final Device device;
  private final Kernel kernel;
  private final @Nullable Object[] arguments;
  private final List<Runnable> releases = new ArrayList<>();

  StandIns(Device device, Kernel kernel, @Nullable Object[] arguments) {
    this.device = device;
    this.kernel = kernel;
    this.arguments = arguments;
  }

  static boolean suggestsSizes(Device device) {
    return device.description().offers("cl_khr_suggested_local_work_size");
  }

  long[] suggestedLocalSize(Shape shape) {
    return create().suggestedLocalSize(queue(), shape.offset, shape.global);
  }

  /** Launches a kernel of a sliced form without effect, and returns the work-group size it saw. */
  long[] rehearse(long[] global, long @Nullable [] local) {
    NativeKernel asked = create();
    NativeMemory sizes = device.context().createBuffer(Cl.MEM_READ_WRITE, SIZES_BYTES, 0);
    releases.add(sizes::release);
    asked.setValue(arguments.length, Rewriter.range());
    asked.setMemory(arguments.length + 1, sizes);
    NativeQueue queue = queue();
    queue.launch(asked, null, global, local, null);
    queue.finish();
    byte[] answer = new byte[SIZES_BYTES];
    ByteBuffer mapped = queue.map(sizes, Cl.MAP_READ, 0, SIZES_BYTES);
    mapped.get(0, answer);
    queue.unmap(sizes, mapped);
    queue.finish();
    return Arrays.copyOf(ShapeRules.sizes(answer), global.length);
  }

  @Override
  public void close() {
    releases.forEach(Runnable::run);
  }

  private NativeQueue queue() {
    NativeQueue queue = device.borrowQueue();
    releases.add(() -> device.giveBack(queue));
    return queue;
  }

  private NativeKernel create() {
    NativeKernel asked = kernel.create();
    releases.add(asked::close);
    for (int i = 0; i < arguments.length; i++) {
      switch (kernel.kind(i)) {
        case KIND_VALUE, KIND_LOCAL -> kernel.set(asked, i, arguments[i]);
        case KIND_IMAGE -> setAnyImage(asked, i);
        case KIND_SAMPLER -> {
          NativeSampler sampler =
              device.context().createSampler(false, ADDRESS_NONE, FILTER_NEAREST);
          releases.add(sampler::release);
          asked.setSampler(i, sampler);
        }
        default -> asked.setMemory(i, null);
      }
    }
    return asked;
  }

  /** Tries each type of image until the driver takes one. */
  private void setAnyImage(NativeKernel asked, int index) {
    NativeContext context = device.context();
    NativeMemory pixels = context.createBuffer(Cl.MEM_READ_WRITE, 16, 0);
    releases.add(pixels::release);
    for (int type = Cl.MEM_OBJECT_IMAGE2D; ; type++) {
      boolean isLast = type == Cl.MEM_OBJECT_IMAGE1D_BUFFER;
      try {
        NativeMemory image =
            context.createImage(
                Cl.MEM_READ_WRITE,
                new NativeContext.ImageShape(type, RGBA, UNORM_INT8, 2, 2, 2, 2, 0),
                isLast ? pixels : null);
        releases.add(image::release);
        asked.setMemory(index, image);
        return;
      } catch (ClException refused) {
        if (isLast) {
          throw refused;
        }
      }
    }
  }
}
