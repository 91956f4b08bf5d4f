package org.clpool.worker.engine.program;

import java.util.List;

/** Tells the programs that cannot print, after whose kernels no output need be looked for. */
final class Printing {
  // Pasting, a trigraph or assembly could spell the name.
  private static final List<String> SIGNS = List.of("printf", "##", "%:", "??", "asm");

  private Printing() {}

  /** For a source or its build options. When in doubt, true. */
  static boolean isPossibleIn(String text) {
    String joined = Includes.spliced(text);
    return SIGNS.stream().anyMatch(joined::contains);
  }
}
