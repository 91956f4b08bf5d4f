package org.clpool.agent;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.clpool.agent.session.HandshakeFuzzer;
import org.clpool.worker.engine.program.BuildInputFuzzer;
import org.clpool.worker.transport.FrameFuzzer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs Jazzer briefly, or for as many seconds as scripts/fuzz puts in "fuzz.seconds". */
class NodeFuzzTest {
  @ParameterizedTest
  @ValueSource(classes = {HandshakeFuzzer.class, FrameFuzzer.class, BuildInputFuzzer.class})
  @Timeout(Integer.MAX_VALUE) // Jazzer has its own limits.
  @Tag("long")
  void badInputIsOnlyRefused(Class<?> target) throws Exception {
    Path directory =
        Files.createDirectories(Path.of("target", "fuzz", target.getSimpleName()).toAbsolutePath());
    Path log = directory.resolve("log");
    long seconds = Long.getLong("fuzz.seconds", 0);
    ProcessBuilder jazzer =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:+UseSerialGC",
            // Also bounds the direct buffers that each input leaves for the collector.
            "-Xmx512m",
            "-Djava.library.path=" + System.getProperty("java.library.path"),
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
            "-cp",
            System.getProperty("java.class.path"),
            "com.code_intelligence.jazzer.Jazzer",
            "--target_class=" + target.getName(),
            "--instrumentation_includes=org.clpool.**",
            "--custom_hook_includes=org.clpool.**",
            "-max_len=512",
            "-len_control=0",
            "-rss_limit_mb=2048",
            "-timeout=60",
            seconds == 0 ? "-runs=2000" : "-max_total_time=" + seconds,
            seconds == 0
                ? "-seed=1"
                : Files.createDirectories(directory.resolve("corpus")).toString());
    jazzer.directory(directory.toFile()).redirectErrorStream(true).redirectOutput(log.toFile());
    int status = jazzer.start().waitFor();
    String output = Files.readString(log, StandardCharsets.ISO_8859_1);
    assertThat(status).as(output).isZero();
    assertThat(output).contains("Done ");
  }
}
