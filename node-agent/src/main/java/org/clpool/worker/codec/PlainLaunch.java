package org.clpool.worker.codec;

import com.google.protobuf.ByteString;
import java.util.List;
import org.clpool.proto.Launch;

/** The fields of a {@link Launch}. */
@SuppressWarnings("ArrayRecordComponent") // Launches are never compared.
public record PlainLaunch(
    long program,
    int kernel,
    List<PlainArgument> arguments,
    long[] globalSize,
    long[] globalOffset,
    long[] localSize)
    implements Work {
  public record PlainArgument(long object, ByteString value, long localSize) {}

  public static PlainLaunch of(Launch launch) {
    return new PlainLaunch(
        launch.getProgram(),
        launch.getKernel(),
        launch.getArgumentsList().stream()
            .map(each -> new PlainArgument(each.getObject(), each.getValue(), each.getLocalSize()))
            .toList(),
        Numbers.of(launch.getGlobalSizeList()),
        Numbers.of(launch.getGlobalOffsetList()),
        Numbers.of(launch.getLocalSizeList()));
  }
}
