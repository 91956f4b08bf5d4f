package org.clpool.worker.engine.program;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.InflaterInputStream;
import org.clpool.proto.Build;
import org.clpool.proto.ProgramBinary;
import org.clpool.proto.Source;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.source.Unprovable;

/**
 * Keeps a program's sources through links and binaries, for as long as compiling them again is sure
 * to give the same program.
 */
final class Sources {
  private Sources() {}

  static Source of(Build request) {
    return Source.newBuilder()
        .setText(request.getSource())
        .addAllOptions(request.getOptionsList())
        .build();
  }

  /** Which objects of a library a link's options apply to is not kept. */
  static void link(
      List<ProgramBinary> inputs, Build request, BuildOptions options, ProgramBinary.Builder made) {
    boolean hasLibrary =
        options.createsLibrary() || inputs.stream().anyMatch(ProgramBinary::getLinked);
    if (inputs.stream().allMatch(input -> input.getSourcesCount() > 0)
        && !(hasLibrary && !Set.of("-enable-link-options").containsAll(options.forCode()))) {
      inputs.forEach(input -> made.addAllSources(input.getSourcesList()));
      made.setLinked(true).addAllLinkOptions(hasLibrary ? List.of() : request.getOptionsList());
    }
  }

  /** A driver may apply options to a binary that its sources were not compiled with. */
  static ProgramBinary builtWith(ProgramBinary binary, BuildOptions options) {
    Set<String> earlier = new HashSet<>();
    for (Source source : binary.getSourcesList()) {
      source.getOptionsList().forEach(word -> earlier.add(word.toStringUtf8()));
    }
    binary.getLinkOptionsList().forEach(word -> earlier.add(word.toStringUtf8()));
    return earlier.containsAll(options.forCode())
        ? binary
        : binary.toBuilder().clearSources().build();
  }

  /** As a binary holds them. They are left out where they would make it too large to load. */
  static ProgramBinary deflated(ProgramBinary binary) {
    ProgramBinary.Builder packed = binary.toBuilder();
    for (Source.Builder source : packed.getSourcesBuilderList()) {
      if (source.hasText()) {
        ByteString.Output bytes = ByteString.newOutput();
        try (OutputStream out = new DeflaterOutputStream(bytes)) {
          source.getText().writeTo(out);
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
        source.setDeflated(bytes.toByteString());
      }
    }
    ProgramBinary whole = packed.build();
    return whole.getSerializedSize() > Limits.BINARY_BYTES ? packed.clearSources().build() : whole;
  }

  static ByteString text(Source source) {
    if (source.hasText()) {
      return source.getText();
    }
    try (InputStream in = new InflaterInputStream(source.getDeflated().newInput())) {
      return ByteString.copyFrom(in.readNBytes(Limits.SOURCE_BYTES + 1));
    } catch (IOException e) {
      throw new Unprovable("the source in the program's binary is damaged");
    }
  }
}
