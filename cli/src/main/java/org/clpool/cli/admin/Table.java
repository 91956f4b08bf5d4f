package org.clpool.cli.admin;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.clpool.proto.Text;
import org.jspecify.annotations.Nullable;

/** Columns on standard output. No cell can control the terminal. */
public final class Table {
  private final List<List<String>> rows = new ArrayList<>();

  public Table(String... headings) {
    rows.add(List.of(headings));
  }

  public void row(@Nullable Object... cells) {
    rows.add(
        Arrays.stream(cells)
            .map(cell -> Objects.toString(cell, ""))
            .map(c -> c.isEmpty() ? "-" : Text.harmless(c))
            .toList());
  }

  public void print() {
    lines().forEach(System.out::println);
  }

  List<String> lines() {
    List<String> lines = new ArrayList<>();
    int[] widths = new int[rows.get(0).size()];
    for (List<String> row : rows) {
      Arrays.setAll(widths, column -> Math.max(widths[column], row.get(column).length()));
    }
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int column = 0; column < widths.length; column++) {
        String cell = row.get(column);
        line.append(cell).append(" ".repeat(widths[column] - cell.length() + 2));
      }
      lines.add(line.toString().stripTrailing());
    }
    return lines;
  }
}
