package org.clpool.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.clpool.cli.terminal.Terminal;

/** Standard output, for a view that is drawn again and again. It changes no mode of a terminal. */
final class Screen {
  private static final String HOME = "\033[H";
  private static final String CLEAR_LINE = "\033[K";
  private static final String CLEAR_REST = "\033[J";
  private static final int[] USUAL_SIZE = {24, 80};

  private final boolean isTerminal = Terminal.showsOutput();
  private boolean shown;

  boolean isTerminal() {
    return isTerminal;
  }

  /** Shows parts of some lines each. Returns false once nobody reads. */
  boolean show(List<List<String>> parts) throws InterruptedException {
    StringBuilder text = new StringBuilder();
    if (isTerminal()) {
      int[] size = size();
      text.append(HOME);
      for (String line : fit(parts, size[0] - 1)) {
        // A line that fills the last column would lose its last letter to CLEAR_LINE.
        line.codePoints().limit(size[1] - 1).forEach(text::appendCodePoint);
        text.append(CLEAR_LINE).append('\n');
      }
      text.append(CLEAR_REST);
    } else {
      text.append(shown ? "\n" : "");
      fit(parts, Integer.MAX_VALUE).forEach(line -> text.append(line).append('\n'));
    }
    shown = true;
    System.out.print(text);
    return !System.out.checkError();
  }

  /** The parts with an empty line between them, the longest cut short until all fit. */
  static List<String> fit(List<List<String>> parts, int rows) {
    int most = parts.stream().mapToInt(List::size).max().orElse(0);
    while (most > 2 && height(parts, most) > rows) {
      most--;
    }
    List<String> lines = new ArrayList<>();
    for (List<String> part : parts) {
      if (!lines.isEmpty()) {
        lines.add("");
      }
      if (part.size() <= most) {
        lines.addAll(part);
      } else {
        lines.addAll(part.subList(0, most - 1));
        lines.add("and " + (part.size() - most + 1) + " more");
      }
    }
    return lines.subList(0, Math.min(rows, lines.size()));
  }

  private static int height(List<List<String>> parts, int most) {
    return parts.stream().mapToInt(part -> Math.min(part.size(), most) + 1).sum() - 1;
  }

  /** Rows and columns, asked for each time, as the window may change. Java has no call for it. */
  private int[] size() throws InterruptedException {
    try {
      Process stty =
          new ProcessBuilder("stty", "size").redirectInput(new File("/proc/self/fd/1")).start();
      String answer = new String(stty.getInputStream().readAllBytes(), UTF_8).strip();
      stty.waitFor();
      return answer.matches("[1-9]\\d{0,4} [1-9]\\d{0,4}")
          ? Arrays.stream(answer.split(" ")).mapToInt(Integer::parseInt).toArray()
          : USUAL_SIZE;
    } catch (IOException notOurs) {
      return USUAL_SIZE;
    }
  }
}
