package org.clpool.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** Imports run one way in this module and in two that it stands on: the broker and proto. */
class LayersTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("org.clpool.cli", "org.clpool.broker", "org.clpool.proto");

  @Test
  void noPackagesDependOnEachOtherInACircle() {
    slices().matching("org.clpool.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void eachLayerOfTheBrokerUsesOnlyThoseBelowIt() {
    String[] upward = {
      "org.clpool.broker.store..",
      "org.clpool.broker.access..",
      "org.clpool.broker.pool..",
      "org.clpool.broker.net..",
      "org.clpool.broker.http..",
      "org.clpool.broker"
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
}
