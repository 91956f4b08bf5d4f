package org.clpool.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ReportTest {
  private final Table table = new Table();

  private static Figure figure(String benchmark, long bytes, double meanUs) {
    return Figure.parse(new Figure("a device", benchmark, bytes, meanUs, 1, 2).line());
  }

  @Test
  void addsUpTheRatesOfClients() {
    table.add(Column.TCP, 2, figure("read", 1 << 20, 1048.576));
    table.add(Column.TCP, 2, figure("read", 1 << 20, 524.288));
    table.add(Column.TCP, 2, figure("launch", 0, 100));
    table.add(Column.TCP, 2, figure("launch", 0, 50));

    assertThat(table.markdown(List.of(Column.DIRECT, Column.TCP)).replaceAll(" +", " "))
        .contains("| read 1 MiB, 2 clients (GB/s) | - | 3.00 |")
        .contains("| launch, 2 clients (1000/s) | - | 30.00 |");
  }

  @Test
  void plotsOnLogarithmicAxes() {
    table.add(Column.TCP, 0, figure("read", 4000, 4));
    table.add(Column.TCP, 0, figure("read", 40000, 4));
    table.add(Column.TCP, 0, figure("read", 400000, 40));

    // 1, 10 and 10 GB/s, on an axis from 1 to 100.
    assertThat(Chart.draw(table, List.of(Column.TCP)))
        .contains("points='56.0,310.0 232.0,175.0 408.0,175.0 '");
  }
}
