package org.clpool.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Result;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The tools with which users see what they get: `clpool bench` and CLPOOL_TRACE. */
class MeasuringTest {
  @RegisterExtension static final Lab lab = new Lab();
  private static Pool pool;

  @BeforeAll
  static void startPool() {
    pool = lab.pool(1);
  }

  private static List<JsonObject> objects(String json) {
    return JsonParser.parseString(json).getAsJsonArray().asList().stream()
        .map(JsonElement::getAsJsonObject)
        .toList();
  }

  @Test
  void benchMeasuresEachDevice() {
    Result result = pool.client("bench", "--json").run().succeeded();

    assertThat(result.err()).contains("[1/1] measuring node1/0");
    assertThat(objects(result.out())).hasSize(1);
    JsonObject device = objects(result.out()).get(0);
    assertThat(device.get("device").getAsString()).isEqualTo("node1/0");
    assertThat(device.get("ok").getAsBoolean()).isTrue();
    for (String key : List.of("launch_us", "stream_us", "write_bytes_per_s", "read_bytes_per_s")) {
      assertThat(device.get(key).getAsDouble()).as(key).isPositive();
    }
  }

  @Test
  void traceHasCallsAndCommandsAndOnlyWaitsCostRoundTrips() throws IOException {
    Path file = lab.newDirectory("trace").resolve("trace.json");

    Result result = pool.guest(Project.example("scan")).env("CLPOOL_TRACE", file).run().succeeded();

    List<JsonObject> spans =
        objects(Files.readString(file)).stream().filter(event -> event.has("dur")).toList();
    assertThat(spans)
        .filteredOn(span -> span.get("pid").getAsInt() != 0)
        .extracting(span -> span.get("name").getAsString())
        .contains("read");
    assertThat(result.err())
        .containsPattern("clBuildProgram +1 +1 +[1-9]")
        .containsPattern("clEnqueueNDRangeKernel +[1-9]\\d* +0 +0 ")
        .containsPattern("clCreateKernel +[1-9]\\d* +0 +0 ");
  }

  @Test
  void aTraceThatCannotBeWrittenSaysSoAndKeepsItsSummary() {
    Result result = pool.guest(Project.example("scan")).env("CLPOOL_TRACE", "/dev/full").run();

    assertThat(result.succeeded().err())
        .contains("cannot write the trace /dev/full", "No space left on device", "clBuildProgram")
        .doesNotContain("the timeline is in");
  }
}
