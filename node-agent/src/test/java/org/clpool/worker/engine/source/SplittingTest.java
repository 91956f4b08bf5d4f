package org.clpool.worker.engine.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The kernels are those of {@link ReadingTest#program}, whose `b` is a pointer to const. */
class SplittingTest {
  private static Reading read(String parts) {
    return ReadingTest.read(ReadingTest.program(parts), true);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "atomic_inc(a);",
        "void add(global int *p) { _cl_atom_add(p + 1, 2); } @ add(a);",
        "void add(int *p) { atomic_add(p, 2); } @ local int s[4]; add(s);",
        "local int s[4]; { global int *s = a; atomic_inc(s); }",
        "local int s[4]; { global int *t = a, *s = a; atomic_inc(&s[0]); }",
        "local int s; atomic_inc(s + a);",
        "local int s[4]; atomic_inc(s + 1 ? a : a);",
        "global int *local s[4]; atomic_inc(s[0]);",
        "typedef global int *P; @ local P s; atomic_inc(s);",
        "volatile global int *p = a;",
        "typedef struct { volatile int x; } S; @ global S *s;",
        "typedef volatile int V; @ global V *p = a;",
        "printf(\"%d\", g);",
        "struct s { int x; }; @ ((global struct s *)a)->x = 1;",
        "typedef struct { int x; } S; typedef global S *P; @ ((P)a)->x = 1;",
      })
  void runsOnOneDevice(String parts) {
    assertThatThrownBy(() -> read(parts).splitting("k")).isInstanceOf(Unprovable.class);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "local int s[4], t; atomic_inc(s); atomic_add(&s[b[g]], 2); atomic_inc(&t); atomic_or(s + g, 1);",
        "void add(volatile local uint *p) { _cl_atomic_inc(&p[1]); } @ local uint s[4]; add(s);",
        "local float s[4]; atomic_xchg((volatile __local int *)&s[g], 1);",
        "volatile local int s[4]; volatile int x = 0;",
        "kernel void other(volatile global int *p) { atomic_inc(p); printf(\"x\"); } @ a[g] = 1;",
        "struct s { int x; }; typedef float real; @ a[0] = ((global const struct s *)b)->x;"
            + " *(global real *)a = 1;",
      })
  void maySplit(String parts) {
    assertThat(read(parts).splitting("k").elementSize("int*")).isGreaterThanOrEqualTo(4);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "typedef struct N { global struct N *next; } T;",
        "struct n { int v; const global float *to[2]; }; typedef struct { struct n first; } T;",
        "typedef global int *P; typedef union { P p; long bits; } T;",
      })
  void pointersInABufferAreValidOnOneDevice(String type) {
    assertThatThrownBy(() -> splitOver(type)).hasMessage("its buffers may hold pointers");
  }

  @Test
  void aProductInAStructIsNoPointer() {
    String type = "enum { N = 2 * 2 }; typedef struct { float m[N * 4], n[sizeof(int) * 2]; } T;";
    assertThat(splitOver(type).mayPointToStruct("T*")).isTrue();
  }

  private static Splitting splitOver(String type) {
    return ReadingTest.read(type + " kernel void k(const global T *t) {}", true).splitting("k");
  }

  @Test
  void anElementHoldsTheWidestWrite() {
    assertThat(read("float8 x; a[g] = 1;").splitting("k").elementSize("short3*")).isEqualTo(8);
    assertThat(read("*(global float8 *)a = 1;").splitting("k").elementSize("int*")).isEqualTo(32);
    assertThat(read("global long *p = a;").splitting("k").elementSize("uchar*")).isEqualTo(8);
    assertThat(read("if (a == ((void *)0)) return;").splitting("k").elementSize("uchar*")).isOne();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "((global int *)b)[g] = 1;",
        "*(global int *)(b + g) += 1;",
        "if (n) *(global int *)&b[g] = 1;",
        "(*(g + (global int *)b))++;",
        "--((global int2 *)b)->x;",
        "g[(global int *)b] = 1;",
        "global int *p = b; p[0] = 1;",
        "global int *p, *q; q = p = b; *q = 1;",
        "global int *p = a; p = n ? b : a; *p = 1;",
        "global int *p = (b += 1); *p = 1;",
        "global int *p = b++; *p++ = 1;",
        "global int *p; p = b; n = 1, *p = 2;",
        "global int **p = &b; **p = 1;",
        "global int *p[] = {b}; *p[0] = 1;",
        "ulong x = (ulong)b; *(global int *)x = 1;",
        "union { const global int *c; global int *w; } u; u.c = b; *u.w = 1;",
        "vstore4(0, g, (global int *)b);",
        "atomic_inc(b);",
        "async_work_group_copy(b, s, 1, 0);",
        "void put(int v, global int *p) { *p = v; } @ put(1, b + 1);",
        "struct put { int x; }; void put(global int *p) { *p = 1; } @ put(b);",
        "global int *same(const global int *p) { return p; } @ *same(b) = 1;",
        "struct s { int x[4]; }; @ global int *p = ((global struct s *)b)[0].x; *p = 1;",
        "typedef int row[4]; @ global int *p = ((global row *)b)[0]; *p = 1;",
        "global int *p = ((global int (*)[4])b)[0]; *p = 1;",
        "*({ b; }) = 1;",
        "global int *p = (int){0} + (global int *)b; *p = 1;",
        "global int *kept; @ kept = b;",
      })
  void mayWriteThroughConst(String parts) {
    assertThat(read(parts).neverWrites("k", 1)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a[g] = 1;",
        "if (b && b != a) a[b[g]] = *b * b[1] + *(b + g) + (*b & 1);",
        "a[g] = ((const global int4 *)(b + 4))[g].x + vload4(0, &b[g]).y;",
        "b += n; const global int *p = b + g, *q; for (q = p; q < p + 4; q++) a[g] += *q;",
        "int get(const global int *restrict p, int i) { return p[i]; } @ a[g] = get(b + 1, g);",
        "struct s { int x[4], y; }; @ const global struct s *p = (const global struct s *)b;"
            + " a[g] = p->x[1] + p[g].y;",
        "local int s[4]; async_work_group_copy(s, b, 4, 0);",
        "if (n) { a[g] = 1; } b++; a[g] = *((int){1} + b);",
      })
  void neverWritesThroughConst(String parts) {
    assertThat(read(parts).neverWrites("k", 1)).isTrue();
  }
}
