package org.clpool.proto;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HexFormat;
import java.util.Objects;
import java.util.Properties;
import org.junit.jupiter.api.Test;

/** Checks the golden frames that the shim's frame_test.c checks too. */
class GoldenFramesTest {
  private static final Greeting GREETING =
      Greeting.newBuilder()
          .setVersion(1)
          .setService(Service.SERVICE_AGENT)
          .setWantsTls(true)
          .setPreamble(
              Preamble.newBuilder()
                  .setKind(Preamble.Kind.KIND_NEW)
                  .setTicket(ByteString.copyFromUtf8("ticket"))
                  .setNonce(ByteString.copyFromUtf8("0123456789abcdef"))
                  .setProgram("render"))
          .build();

  @Test
  void messagesAreGolden() throws IOException {
    assertGolden("greeting", GREETING);
    assertGolden(
        "login", ToBroker.newBuilder().setLogin(Login.newBuilder().setToken("token")).build());
  }

  @Test
  void proofIsGolden() throws IOException {
    byte[] mac =
        Macs.clientProof(
            "key".getBytes(US_ASCII), "challenge".getBytes(US_ASCII), GREETING.toByteArray());
    assertThat(mac).isEqualTo(golden("proof"));
  }

  private static void assertGolden(String name, MessageLite message) throws IOException {
    assertThat(Frames.encode(message)).isEqualTo(golden(name));
    byte[] read = Frames.read(new ByteArrayInputStream(golden(name)), 1024);
    assertThat(message.getParserForType().parseFrom(read)).isEqualTo(message);
  }

  private static byte[] golden(String name) throws IOException {
    Properties frames = new Properties();
    try (InputStream in = GoldenFramesTest.class.getResourceAsStream("/golden-frames.txt")) {
      frames.load(in);
    }
    return HexFormat.of().parseHex(Objects.requireNonNull(frames.getProperty(name)));
  }
}
