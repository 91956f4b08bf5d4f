package org.clpool.benchmarks;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.clpool.benchmarks.Table.Row;

/** Draws a table of bandwidths as SVG: a panel for each benchmark, both axes logarithmic. */
final class Chart {
  /** By column; told apart also with the common kinds of colour blindness. */
  private static final List<String> COLOURS = List.of("#555555", "#0072b2", "#d55e00", "#009e73");

  private static final int PANEL_WIDTH = 440;
  private static final int HEIGHT = 380;
  private static final int PLOT_LEFT = 56;
  private static final int PLOT_WIDTH = 352;
  private static final int PLOT_TOP = 40;
  private static final int PLOT_BOTTOM = 310;

  private final Map<Row, Map<Column, Double>> rows;
  private final List<Column> columns;
  private final List<Long> sizes;
  private final int lowestDecade;
  private final int highestDecade;
  private final StringBuilder svg = new StringBuilder();

  private Chart(Table table, List<Column> columns) {
    this.columns = columns;
    rows = table.rows();
    sizes = rows.keySet().stream().map(Row::bytes).distinct().sorted().toList();
    var decades =
        rows.values().stream()
            .flatMap(cells -> cells.values().stream())
            .mapToDouble(Math::log10)
            .summaryStatistics();
    lowestDecade = (int) Math.floor(decades.getMin());
    highestDecade = (int) Math.floor(decades.getMax()) + 1;
  }

  static String draw(Table table, List<Column> columns) {
    return new Chart(table, columns).draw();
  }

  private String draw() {
    List<String> panels = rows.keySet().stream().map(Row::benchmark).distinct().toList();
    add(
        "<svg xmlns='http://www.w3.org/2000/svg' width='%1$d' height='%2$d' viewBox='0 0 %1$d %2$d'"
            + " font-family='sans-serif' font-size='12'>",
        PANEL_WIDTH * panels.size(), HEIGHT);
    add("<title>Bandwidth by size of transfer</title>");
    add("<rect width='100%%' height='100%%' fill='white'/>");
    for (int i = 0; i < panels.size(); i++) {
      add("<g transform='translate(%d)'>", i * PANEL_WIDTH);
      axes(panels.get(i));
      for (Column column : columns) {
        curve(panels.get(i), column);
      }
      add("</g>");
    }
    for (int i = 0; i < columns.size(); i++) {
      int x = PLOT_LEFT + 100 * i;
      Column column = columns.get(i);
      add("<path d='M%d %dh24' stroke='%s' stroke-width='3'/>", x, HEIGHT - 20, colour(column));
      add("<text x='%d' y='%d'>%s</text>", x + 30, HEIGHT - 16, column.title);
    }
    add("</svg>");
    return svg.toString();
  }

  private void axes(String benchmark) {
    add("<text x='%d' y='24' font-size='15'>%s, GB/s</text>", PLOT_LEFT, benchmark);
    for (int decade = lowestDecade; decade <= highestDecade; decade++) {
      double value = Math.pow(10, decade);
      add("<path d='M%d %.1fh%d' stroke='#ddd'/>", PLOT_LEFT, y(value), PLOT_WIDTH);
      String label = String.format(Locale.ROOT, "%." + Math.max(0, -decade) + "f", value);
      add("<text x='%d' y='%.1f' text-anchor='end'>%s</text>", PLOT_LEFT - 8, y(value) + 4, label);
    }
    for (int i = 0; i < sizes.size(); i += 2) {
      long size = sizes.get(i);
      add(
          "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>",
          x(size), PLOT_BOTTOM + 20, Table.size(size));
    }
  }

  private void curve(String benchmark, Column column) {
    StringBuilder points = new StringBuilder();
    rows.forEach(
        (row, cells) -> {
          Double value = cells.get(column);
          if (row.benchmark().equals(benchmark) && value != null) {
            points.append(String.format(Locale.ROOT, "%.1f,%.1f ", x(row.bytes()), y(value)));
          }
        });
    add("<polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>", points, colour(column));
  }

  private double x(long bytes) {
    double first = sizes.get(0);
    double span = Math.log(sizes.get(sizes.size() - 1) / first);
    return PLOT_LEFT + PLOT_WIDTH * Math.log(bytes / first) / span;
  }

  private double y(double value) {
    double share = (Math.log10(value) - lowestDecade) / (highestDecade - lowestDecade);
    return PLOT_BOTTOM - share * (PLOT_BOTTOM - PLOT_TOP);
  }

  @SuppressWarnings("EnumOrdinal") // Any distinct colours will do.
  private static String colour(Column column) {
    return COLOURS.get(column.ordinal());
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation is Error Prone's own.
  private void add(String format, Object... values) {
    svg.append(String.format(Locale.ROOT, format, values)).append('\n');
  }
}
