package org.clpool.benchmarks;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Figures by row and column, printed as Markdown that also reads well on a terminal. */
final class Table {
  /** {@code bytes} and {@code clients} are zero where they do not apply. */
  record Row(String benchmark, long bytes, int clients, String unit) {
    String label() {
      return benchmark
          + (bytes == 0 ? "" : " " + size(bytes))
          + (clients == 0 ? "" : ", " + clients + (clients == 1 ? " client" : " clients"))
          + (" (" + unit + ")");
    }
  }

  private final Map<Row, Map<Column, Double>> rows = new LinkedHashMap<>();

  /** Adds one client's figure; {@code clients} is zero unless rates of several are to be summed. */
  void add(Column column, int clients, Figure figure) {
    String name = figure.benchmark();
    if (figure.bytes() != 0) {
      add(new Row(name, figure.bytes(), clients, "GB/s"), column, figure.gigabytesPerSecond());
      return;
    }
    if (clients == 0) {
      add(new Row(name, 0, 0, "median, us"), column, figure.medianUs());
      add(new Row(name, 0, 0, "99th percentile, us"), column, figure.p99Us());
    }
    add(new Row(name, 0, clients, "1000/s"), column, figure.thousandsPerSecond());
  }

  private void add(Row row, Column column, double value) {
    rows.computeIfAbsent(row, key -> new EnumMap<>(Column.class)).merge(column, value, Double::sum);
  }

  Map<Row, Map<Column, Double>> rows() {
    return rows;
  }

  String markdown(List<Column> columns) {
    List<String> lines = new ArrayList<>();
    lines.add(line("", columns.stream().map(column -> column.title).toList()));
    lines.add(line("-".repeat(40), columns.stream().map(column -> "-".repeat(12) + ":").toList()));
    rows.forEach(
        (row, cells) ->
            lines.add(line(row.label(), columns.stream().map(c -> cell(cells, c)).toList())));
    return String.join("\n", lines);
  }

  static String size(long bytes) {
    return bytes >= 1 << 20 ? (bytes >> 20) + " MiB" : (bytes >> 10) + " KiB";
  }

  private static String cell(Map<Column, Double> cells, Column column) {
    Double value = cells.get(column);
    return value == null ? "-" : String.format(Locale.ROOT, value < 1 ? "%.3f" : "%.2f", value);
  }

  private static String line(String label, List<String> cells) {
    StringBuilder line = new StringBuilder(String.format("| %-40s |", label));
    cells.forEach(cell -> line.append(String.format(" %13s |", cell)));
    return line.toString();
  }
}
