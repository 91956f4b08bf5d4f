package org.clpool.cli.local;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LoaderSettingsTest {
  private static final Map<String, String> CALLER =
      Map.of(
          "HOME", "/home/ada",
          "OCL_ICD_VENDORS", "/opt/my drivers/",
          "OCL_ICD_FILENAMES", "a.so:b.so");

  @TempDir Path directory;

  @Test
  void aJobSeesOnlyItsOwnDirectory() throws IOException {
    String vendors = directory.resolve("job") + "/";
    assertThat(enter("job", CALLER))
        .isEqualTo(
            Map.of("HOME", "/home/ada", "OCL_ICD_VENDORS", vendors, "OPENCL_VENDOR_PATH", vendors));
  }

  @Test
  void agentsInNestedJobsGetTheFirstCallersSettings() throws IOException {
    Map<String, String> inner = enter("inner", enter("outer", CALLER));
    assertThat(LoaderSettings.outsideJobs(inner)).isEqualTo(CALLER);
    assertThat(LoaderSettings.outsideJobs(enter("bare", Map.of()))).isEmpty();
    assertThat(LoaderSettings.outsideJobs(CALLER)).isEqualTo(CALLER);
  }

  @Test
  void whatTheJobHasSetStays() throws IOException {
    Map<String, String> job = enter("job", CALLER);
    job.put("OCL_ICD_VENDORS", "pocl.icd");
    assertThat(LoaderSettings.outsideJobs(job))
        .isEqualTo(Map.of("HOME", "/home/ada", "OCL_ICD_VENDORS", "pocl.icd"));
  }

  private Map<String, String> enter(String job, Map<String, String> callers) throws IOException {
    Map<String, String> environment = new HashMap<>(callers);
    LoaderSettings.confine(environment, Files.createDirectory(directory.resolve(job)));
    return environment;
  }
}
