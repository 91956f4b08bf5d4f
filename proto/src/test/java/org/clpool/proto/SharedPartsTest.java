package org.clpool.proto;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.ByteArrayOutputStream;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class SharedPartsTest {
  @Test
  void addressesAreReadAsPeopleWriteThem() {
    assertThat(List.of("a", " b:1", "::1", "[fe80::1%eth0]:2", "unix:/run/b.sock"))
        .map(text -> Address.parse(text, 7).toString())
        .containsExactly("a:7", "b:1", "[::1]:7", "[fe80::1%eth0]:2", "unix:/run/b.sock");
    for (String bad : List.of("", ":1", "a:", "a:65536", "http://a:1", "[::1]x", "unix:", "a b")) {
      assertThatThrownBy(() -> Address.parse(bad, 7)).hasMessageContaining("is not an address");
    }
  }

  @Test
  void aTokenIsReadAndNeverShown() {
    Token token = Token.generate(new byte[32]);
    String secret = token.reveal().split("\\.", -1)[2];
    assertThat(Token.parse(token.reveal() + "\r\n").reveal()).isEqualTo(token.reveal());
    assertThat(token.toString()).doesNotContain(secret);
    assertThatThrownBy(() -> Token.parse(token.reveal() + "0")).hasMessageNotContaining(secret);
    assertThatThrownBy(() -> Address.parse(token.reveal() + ":x", 1))
        .hasMessageNotContaining(secret);
  }

  @Test
  void framesSurviveAnyFragmentation() throws Exception {
    Random random = new Random(1);
    List<Refusal> sent = new ArrayList<>();
    ByteArrayOutputStream wire = new ByteArrayOutputStream();
    for (int i = 0; i < 100; i++) {
      sent.add(Refusal.newBuilder().setMessage("x".repeat(random.nextInt(4) * i)).build());
      wire.write(Frames.encode(sent.get(i)));
    }
    EmbeddedChannel channel = new EmbeddedChannel(new FrameCodec(1000));
    for (int at = 0; at < wire.size(); ) {
      int size = Math.min(1 + random.nextInt(90), wire.size() - at);
      channel.writeInbound(Unpooled.wrappedBuffer(wire.toByteArray(), at, size));
      at += size;
    }
    for (Refusal message : sent) {
      assertThat(Refusal.parseFrom(channel.<byte[]>readInbound())).isEqualTo(message);
    }
    assertThat(channel.finish()).isFalse();
  }

  @Test
  void aPinAcceptsOnlyWhatItsAuthoritySigned() throws Exception {
    Identity authority = Identity.authority();
    Tls.Pin pin = new Tls.Pin(authority.fingerprint());
    pin.checkServerTrusted(authority.issue("a").chain().toArray(X509Certificate[]::new), "EC");
    X509Certificate stranger = Identity.authority().issue("a").chain().get(0);
    for (X509Certificate[] chain :
        new X509Certificate[][] {{stranger}, {stranger, authority.chain().get(0)}}) {
      assertThatThrownBy(() -> pin.checkServerTrusted(chain, "EC"))
          .isInstanceOf(CertificateException.class);
    }
  }

  @Test
  void namesCannotControlATerminal() {
    assertThat(Text.harmless("é\033[2J\n\u009b\u202e")).isEqualTo("é\\x1b[2J\\x0a\\x9b\\u202e");
  }
}
