package org.clpool.cli.run;

import java.util.List;
import java.util.Locale;

/** One of the figures that clpool-bench prints. The key is also the JSON field. */
public record Figure(String key, String heading, String format, double unit) {
  /** In the program's order. */
  public static final List<Figure> ALL =
      List.of(
          new Figure("launch_us", "LAUNCH", "%.0f us", 1),
          new Figure("stream_us", "STREAM", "%.1f us", 1),
          new Figure("write_bytes_per_s", "WRITE", "%.2f GB/s", 1e9),
          new Figure("read_bytes_per_s", "READ", "%.2f GB/s", 1e9));

  public String show(double value) {
    return String.format(Locale.ROOT, format, value / unit);
  }
}
