package org.clpool.cli.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

class SlurmJobTest {
  private static int devices(String licences) {
    return new SlurmJob("1", "RUNNING", licences).devices();
  }

  @Test
  void licencesAreCountedAsSlurmDoes() {
    assertThat(devices("(null)")).isZero();
    assertThat(devices("clpool:0")).isZero();
    assertThat(devices("clpool2:4,my-clpool,clpool@db:2")).isZero();
    assertThat(devices("clpool")).isEqualTo(1);
    assertThat(devices("matlab:3,clpool*2")).isEqualTo(2);
    assertThat(devices("clpool;clpool:010")).isEqualTo(11);
  }

  @Test
  void unclearLicencesGrantNothing() {
    for (String licences : List.of("clpool:4294967297", "clpool:-1", "clpool:", "a|clpool:2")) {
      assertThatThrownBy(() -> devices(licences)).hasMessageContaining("-L clpool:N");
    }
  }

  @Test
  void aListingGivesEachJob() {
    assertThat(SlurmJob.parse("7 RUNNING clpool:2\n8 COMPLETING (null)\n"))
        .containsExactly(
            new SlurmJob("7", "RUNNING", "clpool:2"), new SlurmJob("8", "COMPLETING", "(null)"));
  }
}
