package org.clpool.worker.engine.memory;

import static org.clpool.worker.engine.contract.ProtocolViolation.require;

import org.clpool.proto.CreateImage;
import org.clpool.proto.Region;
import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.NativeContext.ImageShape;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.device.Pixels;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;

/** An image of any OpenCL 1.2 type. */
public final class Image extends Memory {
  private final ImageShape shape;
  private final Box whole;
  private final int pixelBytes;
  private final long bytes;
  private final @Nullable Memory buffer;

  /** {@code buffer} is what {@code request} names as its storage. */
  public Image(Device device, Storage storage, CreateImage request, @Nullable Memory buffer) {
    super(device, storage, request.getAccess());
    this.buffer = buffer;
    shape =
        new ImageShape(
            request.getImageType(),
            request.getChannelOrder(),
            request.getChannelType(),
            request.getWidth(),
            request.getHeight(),
            request.getDepth(),
            request.getArraySize(),
            // Zero where rows are packed: drivers want a pitch that is given to be aligned.
            request.getRowPitch()
                    == request.getWidth()
                        * Pixels.bytes(request.getChannelOrder(), request.getChannelType())
                ? 0
                : request.getRowPitch());
    whole = wholeBox(shape);
    pixelBytes = Pixels.bytes(shape.order(), shape.channelType());
    require(pixelBytes != 0, "an image has an unknown format");
    bytes = times(times(times(pixelBytes, whole.width()), whole.height()), whole.depth());
    require(
        (buffer != null) == (shape.type() == Cl.MEM_OBJECT_IMAGE1D_BUFFER)
            || shape.type() == Cl.MEM_OBJECT_IMAGE2D,
        "every CL_MEM_OBJECT_IMAGE1D_BUFFER names a buffer, and else only a 2D image may");
    require(buffer != null || request.getRowPitch() == 0, "an image with no buffer has a pitch");
    if (buffer != null) {
      long span = shape.rowPitch() == 0 ? bytes : times(whole.height(), shape.rowPitch());
      require(
          !(buffer instanceof Image)
              && buffer.device().equals(device)
              && bytes <= span
              && span <= buffer.bytes(),
          "an image does not fit its buffer");
      buffer.retain();
    }
  }

  /** Whether pixels can be copied between the two as they are. */
  public boolean hasFormatOf(Image other) {
    return shape.order() == other.shape.order() && shape.channelType() == other.shape.channelType();
  }

  @Override
  public long bytes() {
    return bytes;
  }

  @Override
  int elementBytes() {
    return pixelBytes;
  }

  @Override
  Box check(Region region) {
    return Regions.inImage(region, whole);
  }

  @Override
  Box whole() {
    return whole;
  }

  /** The bytes from one row to the next, if it lies in a buffer. */
  long rowPitch() {
    return shape.rowPitch() != 0 ? shape.rowPitch() : whole.width() * pixelBytes;
  }

  @Override
  public Memory root() {
    return buffer == null ? this : buffer.root();
  }

  @Override
  public long offsetInRoot() {
    return buffer == null ? 0 : buffer.offsetInRoot();
  }

  @Override
  NativeMemory allocate() {
    return device().context().createImage(access, shape, buffer == null ? null : buffer.handle());
  }

  @Override
  boolean needsZeroing() {
    return buffer == null;
  }

  // A fill converts its colour, which drivers get wrong for rare formats. A write cannot.
  @Override
  void zero(NativeMemory handle) {
    Area all = new Area(this, whole);
    long step = (long) Zeros.BYTES - Zeros.BYTES % pixelBytes;
    // A card copies slowly from memory that is not pinned, and blocks in each call.
    Ring ring = device().mapsBuffers() ? null : storage.borrowRing(device(), false);
    long zeros = ring == null ? Zeros.ADDRESS : ring.address(0);
    try {
      if (ring != null) {
        Native.copy(Zeros.ADDRESS, zeros, Math.min(step, bytes));
      }
      device()
          .perform(
              queue -> {
                for (long offset = 0; offset < bytes; offset += step) {
                  all.move(
                      queue, handle, true, offset, Math.min(step, bytes - offset), zeros, null);
                }
              });
    } finally {
      if (ring != null) {
        storage.giveBack(ring);
      }
    }
  }

  @Override
  protected void dispose() {
    super.dispose();
    if (buffer != null) {
      buffer.release();
    }
  }

  private static Box wholeBox(ImageShape shape) {
    long width = shape.width();
    return switch (shape.type()) {
      case Cl.MEM_OBJECT_IMAGE1D, Cl.MEM_OBJECT_IMAGE1D_BUFFER -> box(width, 1, 1);
      case Cl.MEM_OBJECT_IMAGE1D_ARRAY -> box(width, shape.layers(), 1);
      case Cl.MEM_OBJECT_IMAGE2D -> box(width, shape.height(), 1);
      case Cl.MEM_OBJECT_IMAGE2D_ARRAY -> box(width, shape.height(), shape.layers());
      case Cl.MEM_OBJECT_IMAGE3D -> box(width, shape.height(), shape.depth());
      default -> throw new ProtocolViolation("an image has an unknown type");
    };
  }

  private static Box box(long width, long height, long depth) {
    return new Box(0, 0, 0, width, height, depth, 0, 0);
  }

  private static long times(long size, long count) {
    require(count > 0 && count <= Long.MAX_VALUE / size, "an image is empty or too large");
    return size * count;
  }
}
