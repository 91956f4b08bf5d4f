package org.clpool.benchmarks;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;

/** Runs a suite once for each column and prints the table. scripts/bench starts it at the root. */
public final class Main {
  private static final Path RESULTS = Path.of("benchmarks/target/results");

  /** Runs the command that follows a count that many times at once. */
  private static final String IN_PARALLEL = "seq \"$0\" | xargs -P \"$0\" -I _client_ \"$@\"";

  private final Suite suite;
  private final boolean quick;
  private final Table table = new Table();
  private final Set<String> devices = new TreeSet<>();

  private Main(Suite suite, boolean quick) {
    this.suite = suite;
    this.quick = quick;
  }

  /** Arguments: none, to list the suites; or a suite's name, then --quick and names of columns. */
  public static void main(String[] args) throws IOException, InterruptedException {
    if (args.length == 0) {
      Suite.ALL.forEach(suite -> System.out.printf("%-12s %s%n", suite.name(), suite.about()));
      return;
    }
    Suite suite = Suite.named(args[0]).orElseThrow();
    List<String> options = new ArrayList<>(Arrays.asList(args).subList(1, args.length));
    boolean quick = options.remove("--quick");
    try {
      new Main(suite, quick).run(columns(suite, options));
    } catch (IllegalArgumentException | IllegalStateException e) {
      System.err.println("bench: " + e.getMessage());
      System.exit(1);
    }
  }

  private static List<Column> columns(Suite suite, List<String> names) {
    List<Column> columns = new ArrayList<>();
    boolean all = names.isEmpty();
    for (Column column : Column.values()) {
      boolean named = names.remove(column.name().toLowerCase(Locale.ROOT));
      // A driver on its own has no second node.
      if ((all || named) && (column != Column.DIRECT || suite.nodes() == 1)) {
        columns.add(column);
      }
    }
    if (!names.isEmpty()) {
      throw new IllegalArgumentException(names + ": expected --quick, direct, tcp, tls or shm");
    }
    return columns;
  }

  private void run(List<Column> columns) throws IOException, InterruptedException {
    for (Column column : columns) {
      for (int clients : quick ? suite.clients().stream().limit(2).toList() : suite.clients()) {
        measure(column, clients);
      }
    }
    if (devices.size() > 1) {
      throw new IllegalStateException(
          "the columns ran on different devices, "
              + devices
              + "; set OCL_ICD_VENDORS to one driver");
    }
    System.out.printf("%s on %s%n%n%s%n%n", suite.name(), devices, table.markdown(columns));
    if (suite.name().equals("bandwidth")) {
      boolean complete = !quick && columns.size() == Column.values().length;
      Path chart = (complete ? Path.of("docs") : RESULTS).resolve("bandwidth.svg");
      Files.writeString(chart, Chart.draw(table, columns));
      System.out.println("drew " + chart);
    }
  }

  private void measure(Column column, int clients) throws IOException, InterruptedException {
    Path directory = Files.createTempDirectory(Files.createDirectories(RESULTS), suite.name());
    Path log = directory.resolve("jmh.log");
    System.err.printf("%s: %s, %d at once (%s)%n", suite.name(), column.title, clients, log);

    ProcessBuilder builder = new ProcessBuilder(command(column, clients, directory));
    builder.environment().putAll(column.settings);
    // The suites move the same bytes again and again, and those must travel each time.
    builder.environment().put("CLPOOL_CACHE_SIZE", "0");
    if (builder.redirectErrorStream(true).redirectOutput(log.toFile()).start().waitFor() != 0) {
      throw new IllegalStateException("the run failed:\n" + Files.readString(log));
    }
    try (DirectoryStream<Path> files = Files.newDirectoryStream(directory, "*.figures")) {
      for (Path file : files) {
        for (String line : Files.readAllLines(file)) {
          Figure figure = Figure.parse(line);
          devices.add(figure.device());
          table.add(column, suite.variesClients() ? clients : 0, figure);
        }
      }
    }
  }

  private List<String> command(Column column, int clients, Path directory) {
    List<String> words = new ArrayList<>();
    if (column != Column.DIRECT) {
      words.addAll(List.of("bin/clpool", "run", "--local=" + suite.nodes(), "--"));
    }
    String jdk = System.getProperty("java.home");
    words.addAll(List.of("sh", "-c", IN_PARALLEL, "" + clients));
    // A driver in the same process would otherwise replace the JVM's signal handlers.
    words.addAll(List.of("env", "LD_PRELOAD=" + jdk + "/lib/libjsig.so", jdk + "/bin/java"));
    words.addAll(List.of("-XX:+UseSerialGC", "-XX:+IgnoreUnrecognizedVMOptions"));
    words.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-Djmh.ignoreLock=true"));
    words.add("-Djava.library.path=cli/target/dist/native");
    words.addAll(List.of("-cp", System.getProperty("java.class.path"), Client.class.getName()));
    words.addAll(List.of(suite.name(), "" + quick, "" + clients, directory.toString()));
    return words;
  }
}
