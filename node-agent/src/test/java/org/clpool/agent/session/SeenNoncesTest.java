package org.clpool.agent.session;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

final class SeenNoncesTest {
  @Test
  void takesNoNonceTwiceHoweverManyCameBetween() {
    SeenNonces nonces = new SeenNonces();
    Random random = new Random(1);
    List<Long> serials = new ArrayList<>();
    for (int i = 0; i < 3 * SeenNonces.CAPACITY; i++) {
      serials.add((long) i - random.nextInt(100));
      assertThat(nonces.add(nonce(i), serials.get(i))).isTrue();
      int earlier = random.nextInt(i + 1);
      assertThat(nonces.add(nonce(earlier), serials.get(earlier))).isFalse();
    }
  }

  private static ByteString nonce(int number) {
    return ByteString.copyFromUtf8("nonce " + number);
  }
}
