package org.clpool.system.node;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Project;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A driver that loads in an ordinary program loads in a worker, however it is installed. */
final class DriverLayoutTest {
  private static final String DRIVER =
      """
      #include <dlfcn.h>
      #include <stdio.h>
      int needed(void), newer(void);
      __attribute__((constructor)) static void load(void) {
        fprintf(stderr, "driver: needed %d, newer %d, plugin %d, linked %d, header %d\\n", needed(),
                newer(), !!dlopen("libplugin.so", RTLD_NOW), !!dlopen("liblinked.so", RTLD_NOW),
                !!fopen(HEADER, "r"));
      }
      """;

  @RegisterExtension final Lab lab = new Lab();

  @Test
  void findsWhatADriverNeedsAndPrefersItsNewerRuntime() throws IOException {
    Path header = lab.write("a prefix/share/kernel.h", "");
    Path needed = library("elsewhere/deps/libneeded.so", "int needed(void) { return 1; }");
    library("plugins/all/libplugin.so", "");
    Path zlib = newerZlib("a prefix/lib/libz.so.1");
    Path driver =
        library(
            "a prefix/lib/vendor/cpu/libdriver.so",
            DRIVER,
            "-DHEADER=\"" + header + "\"",
            "-Wl,-rpath,$ORIGIN:$ORIGIN/../..:$ORIGIN/../../../../plugins/all",
            needed,
            zlib);
    Files.createSymbolicLink(driver.resolveSibling("libneeded.so"), needed);
    Files.createSymbolicLink(
        driver.resolveSibling("liblinked.so"), library("store/one/liblinked.so", ""));
    Path icd = lab.write("vendors/driver.icd", driver + "\n");
    Path vendors = requireNonNull(icd.getParent());
    Files.copy(Path.of(Project.POCL), vendors.resolve("pocl.icd"));
    String loaded = "driver: needed 1, newer 1, plugin 1, linked 1, header 1";

    assertThat(lab.command("clinfo", "-l").env("OCL_ICD_VENDORS", icd).run().err())
        .contains(loaded);
    assertThat(
            lab.runLocal(1, "true")
                .env("OCL_ICD_VENDORS", vendors)
                .env("CLPOOL_LOG", "info")
                .run()
                .succeeded()
                .err())
        .contains(loaded);
  }

  /** The system's zlib, which the JVM loads too, with more symbol versions. */
  private Path newerZlib(String name) {
    Path system = Path.of(lab.command("cc", "-print-file-name=libz.so.1").run().out().strip());
    StringBuilder versions = new StringBuilder("NEWER { newer; };\n");
    lab.command("readelf", "-V", system)
        .run()
        .succeeded()
        .out()
        .lines()
        .filter(line -> line.contains("Name: ZLIB_"))
        .forEach(line -> versions.append(line.replaceFirst(".*Name: ", "")).append(" {};\n"));
    return library(
        name,
        "int newer(void) { return 1; }",
        "-Wl,--version-script=" + lab.write("versions", versions.toString()),
        // All else comes from the system's, which this one needs by its path.
        "-Wl,--no-as-needed",
        library("stand-in.so", "", "-Wl,-soname," + system));
  }

  private Path library(String name, String source, Object... flags) {
    Path library = lab.write(name, "");
    lab.command("cc", "-shared", "-fPIC", "-o", library, lab.write("library.c", source))
        .args("-Wl,-soname," + library.getFileName())
        .args(flags)
        .run()
        .succeeded();
    return library;
  }
}
