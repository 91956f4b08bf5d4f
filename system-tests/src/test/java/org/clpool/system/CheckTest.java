package org.clpool.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import org.clpool.system.api.Programs;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Result;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** `clpool check` blames the right side. PackagesTest runs each of its parts, from the tarball. */
class CheckTest {
  private static final String CLONE = "kernels.a_clone_has_its_own_copy_of_the_arguments";
  private static final String NEXT = "kernels.arguments_describe_themselves";

  @RegisterExtension final Lab lab = new Lab();

  @Test
  void failsForACaseThatPassesOnlyDirectly() {
    Result result = sabotaged("pool");

    assertThat(result.status()).as(result.toString()).isEqualTo(1);
    assertThat(result.out())
        .contains("Worse through the pool:\n  " + CLONE, "clCloneKernel is -5, not 0")
        .contains("FAILED: the pool does worse than the driver in 1 case.");
    assertThat(result.err().lines().filter(("  ok     " + NEXT)::equals)).hasSize(3);
  }

  @Test
  void goesOnAfterTheDriverCrashes() {
    Result result = sabotaged("direct").succeeded();

    assertThat(result.out()).contains("Fail only directly:\n  " + CLONE, "died of signal 9");
    assertThat(result.err().lines().filter(("  ok     " + NEXT)::equals)).hasSize(3);
  }

  @Test
  void theRandomModelPassesDirectlySoThatItIsCompared() {
    Result result = check("--only", "random-model").run().succeeded();

    assertThat(result.err().lines().filter("  ok     random-model"::equals)).hasSize(3);
  }

  @Test
  void takesEachCardByItselfAndCrashesNoKernelThere() {
    Path card = lab.write("strict.icd", Programs.get(lab, "libstrict_card.so") + "\n");
    Result result =
        check("--only", "a_crashing_kernel,a_clone")
            .env("OCL_ICD_VENDORS", card)
            // The first is busy: it refuses every context.
            .env("POCL_STRICT_CARDS", "0! 1")
            .env("CLPOOL_DEVICE_NAME", "the user's settings do not count")
            .run()
            .succeeded();

    assertThat(result.out())
        .containsSubsequence("Device ", "Fail only directly:\n  start", "Device ", "pool tcp")
        .contains("no worse than the driver on 1 device.");
    assertThat(result.err()).contains(CLONE).doesNotContain("a_crashing_kernel");
  }

  @Test
  void saysWhyThereIsNothingToCompare() {
    Result noDriver = check().env("OCL_ICD_VENDORS", lab.newDirectory("vendors")).run();
    Result onlyTheShim = check().withShim().run();
    Result noSuchDevice = check("--device-name", "absent").run();
    Result noSuchCase = check("--only", "nonesuch").run();

    assertThat(noDriver.err()).contains("no OpenCL device. Install the vendor's driver");
    assertThat(onlyTheShim.err()).contains("no OpenCL device");
    assertThat(noSuchDevice.err()).contains("no device has \"absent\" in its name. There are: ");
    assertThat(noSuchCase.err()).contains("no case has \"nonesuch\" in its name");
    assertThat(new Result[] {noDriver, onlyTheShim, noSuchDevice, noSuchCase})
        .allMatch(result -> result.status() == 2 && result.out().contains("Kernel "));
  }

  private Result sabotaged(String side) {
    Path library = lab.compile("system-tests/src/test/c/drivers/saboteur.c", "-shared", "-fPIC");
    return check("--only", CLONE + "," + NEXT)
        .env("LD_PRELOAD", library)
        .env("SABOTAGE", side)
        .run();
  }

  private Command check(Object... options) {
    return lab.command(Project.clpool(), "check").args(options).timeout(Duration.ofMinutes(10));
  }
}
