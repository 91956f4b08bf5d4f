package org.clpool.worker.codec;

import java.util.ArrayList;
import java.util.List;
import org.clpool.proto.Argument;
import org.clpool.proto.Command;
import org.clpool.proto.Copy;
import org.clpool.proto.CreateBuffer;
import org.clpool.proto.Fill;
import org.clpool.proto.Launch;
import org.clpool.proto.Read;
import org.clpool.proto.Region;
import org.clpool.proto.Release;
import org.clpool.proto.ToWorker;
import org.clpool.proto.Write;
import org.clpool.worker.codec.PlainLaunch.PlainArgument;
import org.jspecify.annotations.Nullable;

/**
 * Decodes the frequent messages as encoders write them: known fields, in order, each once. The
 * generated parser, which takes all others, goes through builders and much other code. Between
 * calls of the kernel and the driver, that costs one or two microseconds a message.
 */
public final class Shortcut {
  private static final Work MARKER = new Work.Marker();
  private static final PlainRegion NO_REGION = new PlainRegion(0, 0, 0, 0, 0, 0, 0, 0, 0);

  private Shortcut() {}

  /** Either null, or just what {@link Incoming#of} makes of the same bytes. */
  public static @Nullable Incoming decode(byte[] bytes, int size) {
    Fields in = new Fields(bytes, size);
    Incoming message = null;
    if (in.has(ToWorker.COMMAND_FIELD_NUMBER)) {
      message = command(in);
    } else if (in.has(ToWorker.RELEASE_FIELD_NUMBER)) {
      message = release(in);
    } else if (in.has(ToWorker.CREATE_BUFFER_FIELD_NUMBER)) {
      message = buffer(in);
    }
    return in.wereAllRead() ? message : null;
  }

  private static Incoming release(Fields in) {
    int outer = in.enter();
    Incoming release = new Incoming.Released(in.number(Release.ID_FIELD_NUMBER));
    in.leave(outer);
    return release;
  }

  private static Incoming buffer(Fields in) {
    int outer = in.enter();
    Incoming buffer =
        new Incoming.NewBuffer(
            in.number(CreateBuffer.ID_FIELD_NUMBER),
            (int) in.number(CreateBuffer.DEVICE_FIELD_NUMBER),
            in.number(CreateBuffer.ACCESS_FIELD_NUMBER),
            in.number(CreateBuffer.SIZE_FIELD_NUMBER));
    in.leave(outer);
    return buffer;
  }

  private static @Nullable Incoming command(Fields in) {
    int outer = in.enter();
    long id = in.number(Command.ID_FIELD_NUMBER);
    long queue = in.number(Command.QUEUE_FIELD_NUMBER);
    long[] needs = in.numbers(Command.NEEDS_FIELD_NUMBER);
    long[] after = in.numbers(Command.AFTER_FIELD_NUMBER);
    boolean report = in.flag(Command.REPORT_FIELD_NUMBER);
    boolean profile = in.flag(Command.PROFILE_FIELD_NUMBER);
    Work work = work(in);
    in.leave(outer);
    return work == null ? null : new PlainCommand(id, queue, needs, after, report, profile, work);
  }

  private static @Nullable Work work(Fields in) {
    int outer;
    Work work;
    if (in.has(Command.LAUNCH_FIELD_NUMBER)) {
      outer = in.enter();
      work = launch(in);
    } else if (in.has(Command.WRITE_FIELD_NUMBER)) {
      outer = in.enter();
      work = new Work.Write(region(in, Write.TARGET_FIELD_NUMBER));
    } else if (in.has(Command.READ_FIELD_NUMBER)) {
      outer = in.enter();
      work = new Work.Read(region(in, Read.SOURCE_FIELD_NUMBER));
    } else if (in.has(Command.COPY_FIELD_NUMBER)) {
      outer = in.enter();
      work =
          new Work.Copy(region(in, Copy.SOURCE_FIELD_NUMBER), region(in, Copy.TARGET_FIELD_NUMBER));
    } else if (in.has(Command.FILL_FIELD_NUMBER)) {
      outer = in.enter();
      work =
          new Work.Fill(region(in, Fill.TARGET_FIELD_NUMBER), in.bytes(Fill.PATTERN_FIELD_NUMBER));
    } else if (in.has(Command.MARKER_FIELD_NUMBER)) {
      outer = in.enter();
      work = MARKER;
    } else {
      return null;
    }
    in.leave(outer);
    return work;
  }

  private static Work launch(Fields in) {
    return new PlainLaunch(
        in.number(Launch.PROGRAM_FIELD_NUMBER),
        (int) in.number(Launch.KERNEL_FIELD_NUMBER),
        arguments(in),
        in.numbers(Launch.GLOBAL_SIZE_FIELD_NUMBER),
        in.numbers(Launch.GLOBAL_OFFSET_FIELD_NUMBER),
        in.numbers(Launch.LOCAL_SIZE_FIELD_NUMBER));
  }

  private static List<PlainArgument> arguments(Fields in) {
    List<PlainArgument> arguments = new ArrayList<>();
    while (in.has(Launch.ARGUMENTS_FIELD_NUMBER)) {
      int outer = in.enter();
      arguments.add(
          new PlainArgument(
              in.number(Argument.OBJECT_FIELD_NUMBER),
              in.bytes(Argument.VALUE_FIELD_NUMBER),
              in.number(Argument.LOCAL_SIZE_FIELD_NUMBER)));
      in.leave(outer);
    }
    return arguments;
  }

  private static PlainRegion region(Fields in, int field) {
    if (!in.has(field)) {
      return NO_REGION;
    }
    int outer = in.enter();
    PlainRegion region =
        new PlainRegion(
            in.number(Region.MEMORY_FIELD_NUMBER),
            in.number(Region.X_FIELD_NUMBER),
            in.number(Region.Y_FIELD_NUMBER),
            in.number(Region.Z_FIELD_NUMBER),
            in.number(Region.WIDTH_FIELD_NUMBER),
            in.number(Region.HEIGHT_FIELD_NUMBER),
            in.number(Region.DEPTH_FIELD_NUMBER),
            in.number(Region.ROW_PITCH_FIELD_NUMBER),
            in.number(Region.SLICE_PITCH_FIELD_NUMBER));
    in.leave(outer);
    return region;
  }
}
