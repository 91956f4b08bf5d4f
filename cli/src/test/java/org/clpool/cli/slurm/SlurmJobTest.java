package org.clpool.cli.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SlurmJobTest {
  private static int devices(String licences) {
    return new SlurmJob("1", "1", "RUNNING", licences).devices();
  }

  @Test
  void licencesAreCountedAsSlurmDoes() {
    assertThat(devices("(null)")).isZero();
    assertThat(devices("clpool:0")).isZero();
    assertThat(devices("clpool2:4,my-clpool,db@clpool:2")).isZero();
    assertThat(devices("clpool=2")).isEqualTo(2);
    assertThat(devices("clpool@db")).isEqualTo(1);
    assertThat(devices("clpool@db:2,clpool@slurmdb=3")).isEqualTo(5);
    assertThat(devices("clpool")).isEqualTo(1);
    assertThat(devices("matlab:3,clpool*2")).isEqualTo(2);
    assertThat(devices("clpool;clpool:010")).isEqualTo(11);
  }

  @Test
  void unclearLicencesGrantNothing() {
    for (String licences :
        List.of(
            "clpool:4294967297",
            "clpool:-1",
            "clpool:",
            "a|clpool:2",
            "clpool=all",
            "clpool(n1):2")) {
      assertThatThrownBy(() -> devices(licences)).hasMessageContaining("-L clpool:N");
    }
  }

  @Test
  void aListingGivesEachJob() {
    assertThat(SlurmJob.parse("7 5_1 RUNNING clpool:2\n8 8 COMPLETING (null)\n10 9+1 RUNNING a\n"))
        .containsExactly(
            new SlurmJob("7", "7", "RUNNING", "clpool:2"),
            new SlurmJob("8", "8", "COMPLETING", "(null)"),
            new SlurmJob("10", "9", "RUNNING", "a"));
  }

  @Test
  void aPrologsVariablesSufficeButForOldSlurmAndLaterComponents() {
    Map<String, String> variables = new HashMap<>(Map.of("SLURM_JOB_ID", "7"));
    assertThat(SlurmJob.fromProlog(variables)).isEmpty();
    variables.put("SLURM_JOB_START_TIME", "1");
    assertThat(SlurmJob.fromProlog(variables).map(SlurmJob::devices)).contains(0);
    variables.put("SLURM_HET_JOB_ID", "6");
    assertThat(SlurmJob.fromProlog(variables)).isEmpty();
    // A job that has licences leads, whatever its srun claims.
    variables.put("SLURM_JOB_LICENSES", "clpool=2");
    assertThat(SlurmJob.fromProlog(variables))
        .contains(new SlurmJob("7", "7", "RUNNING", "clpool=2"));
  }
}
