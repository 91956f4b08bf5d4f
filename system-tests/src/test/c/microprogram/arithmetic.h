// Registers as C computes them.
#pragma once

#include <math.h>

#include "microprogram/fixture.h"

typedef union {
  cl_ulong ul;
  cl_long l;
  cl_uint ui;
  cl_int i;
  cl_float f;
  cl_double d;
} value;

// NOLINTBEGIN(bugprone-macro-parentheses): these macros take names and make statements.
// Runs MACRO(member, its C type) for a register's type.
#define BY_TYPE(type, INTEGER, REAL)               \
  if (type == MICRO(INT)) INTEGER(i, cl_int);      \
  if (type == MICRO(UINT)) INTEGER(ui, cl_uint);   \
  if (type == MICRO(LONG)) INTEGER(l, cl_long);    \
  if (type == MICRO(ULONG)) INTEGER(ul, cl_ulong); \
  if (type == MICRO(FLOAT)) REAL(f, cl_float);     \
  if (type == MICRO(DOUBLE)) REAL(d, cl_double)

static inline value converted(cl_uint to, cl_uint from, value a) {
  value r = {0};
#define CAST(member, T)                           \
  (to == MICRO(INT)     ? (void)(r.i = a.member)  \
   : to == MICRO(UINT)  ? (void)(r.ui = a.member) \
   : to == MICRO(LONG)  ? (void)(r.l = a.member)  \
   : to == MICRO(ULONG) ? (void)(r.ul = a.member) \
   : to == MICRO(FLOAT) ? (void)(r.f = a.member)  \
                        : (void)(r.d = a.member))
  BY_TYPE(from, CAST, CAST);
  return r;
}

// Integers are computed in 128 bits, and wrap when they are cut down.
static inline __int128 on_integers(cl_uint op, __int128 a, __int128 b, int bits) {
  if (op == MICRO(NEG)) return -a;
  if (op == MICRO(ABS)) return a < 0 ? -a : a;
  if (op == MICRO(ADD)) return a + b;
  if (op == MICRO(SUB)) return a - b;
  if (op == MICRO(MUL)) return (cl_ulong)a * (cl_ulong)b;
  if (op == MICRO(DIV)) return a / b;
  if (op == MICRO(REM)) return a % b;
  if (op == MICRO(MIN)) return b < a ? b : a;
  if (op == MICRO(MAX)) return a < b ? b : a;
  if (op == MICRO(AND)) return a & b;
  if (op == MICRO(OR)) return a | b;
  if (op == MICRO(XOR)) return a ^ b;
  if (op == MICRO(SHL)) return (cl_ulong)a << (b & (bits - 1));
  return a >> (b & (bits - 1));
}

static inline value computed(cl_uint op, cl_uint type, value a, value b) {
  value r = {0};
#define ON_INTEGERS(x, T) r.x = (T)on_integers(op, a.x, b.x, sizeof(T) * 8)
#define ON_REALS(x, T)                                  \
  r.x = op == MICRO(NEG)    ? -a.x                      \
        : op == MICRO(ABS)  ? _Generic(a.x, float       \
                                      : fabsf, default \
                                      : fabs)(a.x)     \
        : op == MICRO(SQRT) ? _Generic(a.x, float       \
                                       : sqrtf, default \
                                       : sqrt)(a.x)     \
        : op == MICRO(ADD)  ? a.x + b.x                 \
        : op == MICRO(SUB)  ? a.x - b.x                 \
        : op == MICRO(MUL)  ? a.x * b.x                 \
        : op == MICRO(DIV)  ? a.x / b.x                 \
        : op == MICRO(MIN)  ? (b.x < a.x ? b.x : a.x)   \
                            : (a.x < b.x ? b.x : a.x)
  BY_TYPE(type, ON_INTEGERS, ON_REALS);
  return r;
}

static inline bool compared(cl_uint op, cl_uint type, value a, value b) {
  bool holds = false;
#define COMPARE(x, T)                    \
  holds = op == MICRO(EQ)   ? a.x == b.x \
          : op == MICRO(NE) ? a.x != b.x \
          : op == MICRO(LT) ? a.x < b.x  \
          : op == MICRO(LE) ? a.x <= b.x \
          : op == MICRO(GT) ? a.x > b.x  \
                            : a.x >= b.x
  BY_TYPE(type, COMPARE, COMPARE);
  return holds;
}
// NOLINTEND(bugprone-macro-parentheses)
