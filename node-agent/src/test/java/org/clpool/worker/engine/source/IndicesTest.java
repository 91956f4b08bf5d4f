package org.clpool.worker.engine.source;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Where the kernels of {@link ReadingTest#program} use `b`. Their `g` is the global id. */
class IndicesTest {
  private static String formula(String parts) {
    return ReadingTest.read(ReadingTest.program(parts), true).indices("k", 1).stream()
        .map(step -> step.getOp().name().substring("OP_".length()) + step.getOperand())
        .collect(joining(" "));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a[b[g]] = n & b[7];                       | GLOBAL_ID0 NUMBER7 EITHER0
          a[0] = b[g - 1 - n * 2u];                 | GLOBAL_ID0 NUMBER1 SUBTRACT0 ARGUMENT2 NUMBER2 MULTIPLY0 SUBTRACT0
          const uint x = 1, y = (long)x; *a = b[y]; | NUMBER1
          *a = b[g > 0 ? (g - 1) * 3 : 0];          | GLOBAL_ID0 NUMBER1 SUBTRACT0 NUMBER3 MULTIPLY0 NUMBER0 EITHER0
          *a = b[_cl_clamp(get_group_id(1), 0, n)]; | GROUP_ID1 NUMBER0 MAX0 ARGUMENT2 MIN0
          """)
  void isKnown(String parts, String formula) {
    assertThat(formula(parts)).isEqualTo(formula);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "*a = b[g] + *b;",
        "*a = b[g] + (&b[g])[n];",
        "*a = b[g] + vload4(0, &(b[g])).w;",
        "b += n; *a = b[g];",
        "int get(const global int *p) { return p[9]; } @ *a = b[g] + get(b);",
        "*a = b[a[g]];",
        "*a = b[g / 2];",
        "*a = b[g << 1];",
        "*a = b[010];",
        "*a = b[(uchar)g];",
        "*a = b[(int)(g * 0.5f)];",
        "*a = b[g, n];",
        "*a = b[g ? 1 : 2, n];",
        "*a = b[g ?: 1];",
        "char c; *a = b[c = g ? 300 : 301];",
        "short s = g; *a = b[s];",
        "*a = b[g++];",
        "for (int i = 0; i < n; i++) *a += b[i];",
        "for (int i = 0; i < n; i++) { *a += b[g]; g += 64; }",
        "n *= 2; *a = b[n];",
        "int *p = &g; *p = 0; *a = b[g];",
        "frexp(1.0f, &(n)); *a = b[n];",
        "int i; if (n) i = g; *a = b[i];",
        "{ int g = 0; *a = b[g]; }",
        "{ typeof(n) g = 0; *a = b[g]; }",
        "{ enum { g }; *a = b[g]; }",
        "enum { i = 9 }; @ { int i = 0; } *a = b[i];",
        "constant int i = 9; @ *a = b[i]; int i = 0;",
        "local int i; i = g; *a = b[i];",
        "int min(int x, int y) { return 9; } @ *a = b[min(g, 1)];",
        "*a = b[get_global_id(n)];",
      })
  void mayBeAnywhere(String parts) {
    assertThat(formula(parts)).isEmpty();
  }
}
