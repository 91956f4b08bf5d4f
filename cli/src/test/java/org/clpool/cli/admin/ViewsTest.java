package org.clpool.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class ViewsTest {
  private static final Instant NOW = Instant.parse("2026-03-10T12:00:00Z");

  @Test
  void aSmallWindowCutsTheLongestTablesAndSaysSo() {
    List<List<String>> parts =
        List.of(List.of("DEVICE", "a", "b", "c", "d", "e"), List.of("JOB", "x"));
    assertThat(Screen.fit(parts, 7))
        .containsExactly("DEVICE", "a", "b", "and 3 more", "", "JOB", "x");
    assertThat(Screen.fit(parts, 9)).hasSize(9).contains("e");
    assertThat(Screen.fit(parts, 1)).containsExactly("DEVICE");
  }

  @Test
  void aPeriodIsWrittenAsADayAMomentOrAnAge() {
    assertThat(time("2026-03-01")).isEqualTo("2026-03-01T00:00:00Z");
    assertThat(time("2026-03-01T08:00+01:00")).isEqualTo("2026-03-01T07:00:00Z");
    assertThat(time("7d")).isEqualTo("2026-03-03T12:00:00Z");
    assertThat(time("now")).isEqualTo(NOW.toString());
    for (String bad : List.of("2026-02-30", "2026-03-01T08:00", "yesterday", "")) {
      assertThatThrownBy(() -> time(bad)).hasMessageContaining("--since takes a day");
    }
  }

  private static String time(String text) {
    return Instant.ofEpochMilli(UsageCommand.millis("--since", text, NOW)).toString();
  }
}
