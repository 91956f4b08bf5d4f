package org.clpool.worker;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** Imports run one way in the agent and its worker. */
class LayersTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("org.clpool.agent", "org.clpool.worker");

  @Test
  void noPackagesDependOnEachOtherInACircle() {
    slices().matching("org.clpool.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void eachLayerUsesOnlyThoseBelowIt() {
    String[] upward = {
      "org.clpool.worker.os..",
      "org.clpool.worker.driver..",
      "org.clpool.worker.engine..",
      "org.clpool.worker.transport..",
      "org.clpool.worker",
      "org.clpool.agent.."
    };
    for (int layer = 0; layer < upward.length - 1; layer++) {
      noClasses()
          .that()
          .resideInAPackage(upward[layer])
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(Arrays.copyOfRange(upward, layer + 1, upward.length))
          .check(CLASSES);
    }
  }

  @Test
  void onlyTheDriverCallsJocl() {
    noClasses()
        .that()
        .resideOutsideOfPackage("org.clpool.worker.driver..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.jocl..")
        .check(CLASSES);
  }

  @Test
  void nothingBelowTheTransportKnowsNetty() {
    noClasses()
        .that()
        .resideInAnyPackage("..worker.engine..", "..worker.driver..", "..worker.os..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.netty..")
        .check(CLASSES);
  }
}
