package org.clpool.worker.engine.program;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.zip.CRC32C;
import org.clpool.proto.ProgramBinary;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;

/** Jazzer's target: the binary container, build options and the search for an #include. */
public final class BuildInputFuzzer {
  private BuildInputFuzzer() {}

  public static void fuzzerTestOneInput(byte[] data) {
    unpack(ByteString.copyFrom(data));
    unpack(sealed(data));
    String text = new String(data, ISO_8859_1);
    Includes.remainIn(text);
    try {
      new BuildOptions(List.of(text.split("\1", -1)), Cl.INVALID_BUILD_OPTIONS)
          .forDriver(true, true);
    } catch (ClException refused) {
      expect(Cl.INVALID_BUILD_OPTIONS, refused);
    }
  }

  /** With a sound header, as no fuzzer guesses a checksum. */
  private static ByteString sealed(byte[] body) {
    CRC32C checksum = new CRC32C();
    checksum.update(body);
    ByteBuffer whole = ByteBuffer.allocate(16 + body.length).order(ByteOrder.LITTLE_ENDIAN);
    whole.put("CLPOOLPB".getBytes(ISO_8859_1)).putInt(1).putInt((int) checksum.getValue());
    return ByteString.copyFrom(whole.put(body).flip());
  }

  private static void unpack(ByteString bytes) {
    ProgramBinary binary;
    try {
      binary = Binaries.unpack(bytes, "");
    } catch (ClException refused) {
      expect(Cl.INVALID_BINARY, refused);
      return;
    }
    if (!Binaries.unpack(Binaries.pack(binary), "").getCode().equals(binary.getCode())) {
      throw new AssertionError("a binary that is packed again has other code");
    }
  }

  private static void expect(int status, ClException refused) {
    if (refused.status() != status) {
      throw new AssertionError("the refusal has the status " + refused.status(), refused);
    }
  }
}
