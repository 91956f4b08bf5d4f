package org.clpool.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.clpool.cli.admin.JsonOption;
import org.clpool.cli.admin.Table;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.terminal.Progress;
import org.clpool.proto.Lease;
import org.clpool.proto.LeasedDevice;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** `clpool bench`. */
@Command(
    name = "bench",
    description = {
      "Measure what a program on this host gets from each device of the pool.",
      "LAUNCH is one small kernel and the wait for it, STREAM one of many with a single wait, and"
          + " WRITE and READ move 64 MiB. Each device takes a few seconds, and its data is checked."
    })
public final class BenchCommand implements Callable<Integer> {
  private static final String PROGRAM = "clpool-bench";

  @Mixin private PoolJob job = new PoolJob();
  @Mixin private JsonOption json = new JsonOption();

  @Override
  public Integer call() {
    return job.run(job.settings(), PROGRAM, this::measureAll);
  }

  private int measureAll(Lease lease, Map<String, String> environment) {
    JsonArray results = new JsonArray();
    boolean allWorked = true;
    for (int i = 0; i < lease.getDevicesCount(); i++) {
      LeasedDevice device = lease.getDevices(i);
      String id = lease.getNodes(device.getNode()).getName() + "/" + device.getIndex();
      System.err.printf(
          Locale.ROOT, "[%d/%d] measuring %s%n", i + 1, lease.getDevicesCount(), Text.harmless(id));
      JsonObject result = new JsonObject();
      result.addProperty("device", id);
      int index = i;
      AtomicReference<String> stage = new AtomicReference<>("starting");
      boolean worked =
          Progress.during(stage::get, () -> measure(index, environment, result, stage));
      result.addProperty("ok", worked);
      allWorked &= worked;
      results.add(result);
    }
    json.print(() -> results, () -> print(results));
    return allWorked ? 0 : 1;
  }

  private boolean measure(
      int index,
      Map<String, String> environment,
      JsonObject result,
      AtomicReference<String> stage) {
    Path program = Path.of(System.getProperty("clpool.home"), "native", PROGRAM);
    ProcessBuilder builder =
        new ProcessBuilder(program.toString(), Integer.toString(index))
            .redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().clear();
    builder.environment().putAll(environment);
    // So that the program's devices are the lease's, one for one.
    builder.environment().put(Setting.FUSE.key(), "0");
    builder.environment().put(Setting.PER_RANK.key(), "0");
    // It moves the same bytes again and again, and they must travel each time.
    builder.environment().put(Setting.CACHE_SIZE.key(), "0");
    try {
      Process process = builder.start();
      try (BufferedReader lines = process.inputReader(UTF_8)) {
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
          take(line, result);
          stage.set(
              Figure.ALL.stream()
                  .filter(figure -> !result.has(figure.key()))
                  .findFirst()
                  .map(figure -> "measuring " + figure.heading())
                  .orElse("finishing"));
        }
      }
      return process.onExit().join().exitValue() == 0;
    } catch (IOException e) {
      throw UserException.of("cannot run " + program, e);
    }
  }

  private static void take(String line, JsonObject result) {
    String key = line.substring(0, Math.max(0, line.indexOf(' ')));
    String value = line.substring(key.length()).strip();
    if (key.equals("name")) {
      result.addProperty(key, value);
    } else if (Figure.ALL.stream().anyMatch(figure -> figure.key().equals(key))) {
      result.addProperty(key, Double.parseDouble(value));
    }
  }

  private static void print(JsonArray results) {
    Table table = new Table(row("DEVICE", Figure.ALL.stream().map(Figure::heading), "NAME"));
    for (JsonElement element : results) {
      JsonObject result = element.getAsJsonObject();
      String name = result.has("name") ? result.get("name").getAsString() : "";
      Stream<String> cells = Figure.ALL.stream().map(figure -> cell(figure, result));
      table.row((Object[]) row(result.get("device").getAsString(), cells, name));
    }
    table.print();
  }

  private static String[] row(String first, Stream<String> middle, String last) {
    return Stream.concat(Stream.concat(Stream.of(first), middle), Stream.of(last))
        .toArray(String[]::new);
  }

  private static String cell(Figure figure, JsonObject result) {
    return result.has(figure.key())
        ? figure.show(result.get(figure.key()).getAsDouble())
        : "failed";
  }
}
