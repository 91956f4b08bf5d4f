package org.clpool.worker.engine.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Verdicts on text that needs no preprocessing. `@` parts what precedes the kernel from its body.
 */
class ReadingTest {
  static Reading read(String source, boolean optimized) {
    List<String> tokens = new ArrayList<>();
    for (Lexer lexer = new Lexer(source); lexer.next(); ) {
      tokens.add(lexer.token());
    }
    return new Reading(List.of(new Text(tokens)), optimized);
  }

  static String program(String parts) {
    int at = parts.indexOf('@');
    return parts.substring(0, Math.max(0, at))
        + " kernel void k(global int *a, const global int *b, int n) {"
        + " int g = get_global_id(0); "
        + parts.substring(at + 1)
        + " }";
  }

  private static Traits traits(String parts) {
    return read(program(parts), true).traits("k");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a[g] = n * .5;",
        "a[g] = n * 2.f;",
        "a[g] = n * 1e3f;",
        "a[g] = n * 0x1p-2f;",
        "a[g] = convert_double2((int2)n).x * g + n;",
        "a[g] = as_float(n) * as_float(g);",
        "typedef struct { half2 x; } pair; @ a[g] = ((global pair *)b)->x.s0;",
        "int f(int x) { float y = x; return y * y + y; } @ a[g] = f(n);"
      })
  void findsFloats(String parts) {
    assertThat(traits(parts).usesFloats()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a[g] = 0x1e3 + 0xFE;",
        "a[g] = ((int2)n).x;",
        "float unused(float x) { return x; } @ a[g] = n;"
      })
  void findsNoFloats(String parts) {
    assertThat(traits(parts).usesFloats()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "atomic_inc(a); while (atomic_add(a, 0) < n);",
        "while (_cl_atomic_cmpxchg(a, 1, 1) != 1) {}",
        "volatile global int *f = a; while (*f != n) {}",
        "volatile global int *f = a; while ((int)*f != n) {}",
        "typedef int T; volatile global int *f = a; int i = 0; while ((T)*f != n) i++;",
        "int seen; do { seen = atomic_or(a, 0); } while (seen < n);",
        "int x = 0, y = 0; while (!y) { y = x; x = atomic_or(a, 0); }",
        "int done = 0; while (!done) { if (atomic_or(a, 0)) done = 1; }",
        "int done = 0; while (!done) { if (!atomic_or(a, 0)) continue; done = 1; }",
        "int done = 0, *p = &done; while (!done) *p = atomic_or(a, 0);",
        "int2 v = 0; while (!v.x) v[0] = atomic_or(a, 0);",
        "for (;;) { switch (atomic_or(a, 0)) { case 0: break; default: return; } }",
        "for (ulong i = 0; i < ~0ul; i++) if (atomic_or(a, 0)) break;",
        "for (int i = 0; i < n; i++) if (!atomic_or(a + i, 0)) i--;",
        "for (int i = 0; i < n; i += atomic_or(a + i, 0)) {}",
        "for (int i = 0; i < n || !a[0]; i++) mem_fence(2);",
        "volatile global int *f = a; for (ulong i = 0; i < ~0ul && !*f; i++);",
        "volatile global ulong *f = a; for (ulong i = 1; i > *f; i++);",
        "int go = 0; for (ulong i = 0; i < ~0ul && !go; i++) go = atomic_or(a, 0);",
        "ulong end = 1; for (ulong i = 0; i < end; i++) if (!atomic_or(a, 0)) end++;",
        "for (int i = 0; i < n; i++) while (!a[i]) barrier(2);",
        "int i = 0; while (i < n) { if (a[i]) i++; mem_fence(2); }",
        "local int go; do { if (g == 0) go = atomic_or(a, 0); barrier(1); } while (!go);",
        "again: if (!atomic_or(a, 0)) goto again;",
        "int x = ({ while (!atomic_or(a, 0)); 1; });",
        "while (!a[0]) a[g + 1]++;",
        "int v; do { v = a[0]; a[g + 1] = 1; } while (!v);",
        "int peek(volatile global int *f) { return *f; } @ for (int i = 0; !peek(a); i++);",
        "void wait(global int *f) { while (!atomic_load(f)); } void two(global int *f) { wait(f); }"
            + " @ two(a);",
        "void wait(global int *f) { if (!atomic_or(f, 0)) wait(f); } @ wait(a);",
        "typedef volatile int V; typedef struct { V f; } S; @ global S *s = a;"
            + " for (int i = 0; !s->f; i++);",
        "global volatile int flag; @ for (int i = 0; !flag; i++);",
        "static volatile global int flag = 0; for (int i = 0; !flag; i++);",
        "int e; do { e = n; } while (atomic_cmpxchg(a, e, e) != e);",
        "int e; do { e = *b; } while (atomic_cmpxchg(a, e, e) != e);",
        "int e = 0; while (!atomic_compare_exchange_weak(a, &e, 1)) e = 0;",
      })
  void aGroupMayWait(String parts) {
    assertThat(traits(parts).mayWait()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "uint x = g; for (uint t = 0; t < n; t++) x = x * x + t; atomic_add(a + g, x);",
        "for (int i = g; i < n; i += get_global_size(0)) atomic_inc(&a[b[i]]);",
        "int i = g; while (i < n) { a[atomic_inc(a)] = b[i]; i += 64; }",
        "for (int j = b[g]; j < b[g + 1]; j++) { if (!b[j]) continue; atomic_inc(a); }",
        "volatile local int s[64]; for (int w = 32; w > 0; w >>= 1) { s[g] += s[g + w]; barrier(1); }",
        "volatile int x = 0; for (int i = 0; i < n; i++) x += b[i];",
        "for (int i = 0; i < b[g] && i < n; i++) atomic_inc(a);",
        "for (int i = 0; i < n; i++) { for (int j = 0; j < 4; j++) a[j] += b[i]; barrier(1); }",
        "int node = g; while (node >= 0) node = b[node]; atomic_inc(a);",
        "for (int i = 0; i < n; i++) if (b[i] == g) break; atomic_inc(a);",
        "if (atomic_inc(a) == n) goto end; a[1] = 2; end: ;",
        "void wait(global int *f) { while (!atomic_or(f, 0)); } @ a[g] = 1;",
        "union { int i; float f; } o, w; do { o.i = *a; w.f = o.f + 1; }"
            + " while (atomic_cmpxchg((volatile global int *)a, o.i, w.i) != o.i);",
        "int e, s = a[g]; do { e = s; s = atomic_cmpxchg(&a[g], e, e * 3); } while (s != e);",
        "int e = *a, s; while ((s = atomic_cmpxchg(a, e, e * 3)) != e) e = s;",
        "int e = 0; while (!atomic_compare_exchange_weak(a, &e, e * 3));",
      })
  void noGroupCanWait(String parts) {
    assertThat(traits(parts).mayWait()).isFalse();
  }

  @Test
  void withoutTheOptimizerPlainMemoryServesToWait() {
    String source = program("for (int spins = 0; a[0] != n + (spins & 0); spins++);");
    assertThat(read(source, true).traits("k").mayWait()).isFalse();
    assertThat(read(source, false).traits("k").mayWait()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "asm(\"mov.u32 %0, %%ctaid.x;\" : \"=r\"(g));",
        "__asm__ volatile(\"ld.global.u32 %0, [%1];\" : \"=r\"(g) : \"l\"(a));",
        "__asm__(\"v_bfe_u32 %0, s6, 0, 16\" : \"=v\"(g));",
        "a[0] = __builtin_amdgcn_workgroup_id_x();",
        "a[0] = __spirv_BuiltInWorkgroupId.x;",
        "size_t _Z12get_group_idj(uint); a[0] = _Z12get_group_idj(0);",
        "size_t mine(uint) __asm__(\"_Z12get_group_idj\"); @ a[0] = mine(0);",
        "size_t elsewhere(void); @ a[0] = elsewhere();",
        "extern constant size_t _group_id_x; @ a[0] = _group_id_x;",
        "a[0] = (get_group_id)(0);",
        "while (!(atomic_or)(a, 0));",
        "int (^block)(void) = ^{ return 1; };",
        "size_t get_group_id(uint d) { return 7; } @",
      })
  void whatCouldReadIdsUnseenIsRefused(String parts) {
    assertThatThrownBy(() -> traits(parts)).isInstanceOf(Unprovable.class);
  }

  @Test
  void assemblyThatOnlyComputesIsNoObstacle() {
    String ptx =
        "asm volatile(\"prmt.b32 %0, %1, 0, 0x0123;\\n\" \"add.cc.u32 %0, %0, 1;\" : \"=r\"(g));";
    assertThat(traits(ptx).asksRange()).isFalse();
    assertThat(traits("__asm__(\"V_PERM_B32 %0, 0, %1, %2;\" : \"=v\"(g));").mayWait()).isFalse();
  }

  @Test
  void onlyWhatAKernelReachesCounts() {
    String others =
        "global int count; constant int table[2] = {1, 2}; struct S { int x; };"
            + " int id(void) { return get_group_id(0); } void tick(void) { count++; barrier(1); } @";
    assertThat(traits(others + " struct S s; a[g] = table[g];"))
        .isEqualTo(new Traits(false, false, false, true, false, false, false, false, false));
    assertThat(traits(others + " a[g] = id();").asksRange()).isTrue();
    assertThat(traits(others + " tick();"))
        .isEqualTo(new Traits(false, false, false, false, true, false, false, false, false));
    assertThat(traits("constant int *p; @ a[0] = *p;").usesVariables()).isTrue();
    assertThat(traits("static global int x; x++;").usesVariables()).isTrue();
    assertThat(traits("static constant int x = 1;").usesVariables()).isFalse();
  }
}
