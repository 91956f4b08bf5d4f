/* The formula is worked out on intervals of whole numbers, while the kernel's arithmetic may wrap.
 * The two agree in the low 32 bits. So they are equal if the formula's value has 31 bits and a
 * sign, and the kernel's is an index into a buffer of fewer than 2^31 elements. */
#include "fuse/reach.h"

#include <string.h>

#include "util/sizes.h"

enum { DEEPEST = 64 };

typedef struct {
  int64_t least;
  int64_t most;
  /* A negative number went into it, so the kernel may have a huge unsigned one in its place. */
  bool may_wrap;
} interval;

static const interval unknown = {0, INT64_MAX, true};

static interval between(size_t least, size_t most) {
  return least > most || most > INT32_MAX ? unknown
                                          : (interval){(int64_t)least, (int64_t)most, false};
}

static interval of_argument(const argument *given) {
  int32_t narrow = 0;
  int64_t value = 0;
  if (!given->value) return unknown;
  if (given->size == sizeof narrow) {
    memcpy(&narrow, given->value, sizeof narrow);
    value = narrow;
  } else if (given->size == sizeof value) {
    memcpy(&value, given->value, sizeof value);
  } else {
    return unknown;
  }
  return (interval){value, value, false};
}

static interval of_work_items(index_op op, size_t dimension, const work_range *of) {
  if (dimension > 2) return unknown;
  bool is_cut = dimension == of->part.dimension;
  size_t first = is_cut ? of->part.first : 0;
  size_t last = first + (is_cut ? of->part.size : of->global_size[dimension]) - 1;
  size_t offset = of->global_offset[dimension];
  size_t local = of->local_size[dimension];
  if (op == INDEX_GLOBAL_ID) return between(size_add(offset, first), size_add(offset, last));
  if (op == INDEX_GLOBAL_SIZE) {
    return between(of->global_size[dimension], of->global_size[dimension]);
  }
  if (local == 0 || of->global_size[dimension] % local != 0) return unknown;
  if (op == INDEX_GROUP_ID) return between(first / local, last / local);
  return op == INDEX_LOCAL_ID ? between(0, local - 1) : between(local, local);
}

static interval joined(index_op op, interval a, interval b) {
  bool may_wrap = a.may_wrap || b.may_wrap;
  if (op == INDEX_ADD) return (interval){a.least + b.least, a.most + b.most, may_wrap};
  if (op == INDEX_SUBTRACT) return (interval){a.least - b.most, a.most - b.least, may_wrap};
  if (op == INDEX_MULTIPLY) {
    int64_t ends[] = {a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most};
    return (interval){int_min(int_min(ends[0], ends[1]), int_min(ends[2], ends[3])),
                      int_max(int_max(ends[0], ends[1]), int_max(ends[2], ends[3])), may_wrap};
  }
  /* Of numbers that may have wrapped, either may be the lesser. */
  bool is_min = op == INDEX_MIN && !may_wrap;
  bool is_max = op == INDEX_MAX && !may_wrap;
  return (interval){(is_max ? int_max : int_min)(a.least, b.least),
                    (is_min ? int_min : int_max)(a.most, b.most), may_wrap};
}

static interval indices_of(const kernel_parameter *parameter, const work_range *part,
                           const argument *arguments, size_t argument_count) {
  interval stack[DEEPEST];
  size_t depth = 0;
  for (size_t i = 0; i < parameter->index_length; i++) {
    index_step step = parameter->index[i];
    interval next = unknown;
    if (step.op == INDEX_NUMBER) {
      next = between(step.operand, step.operand);
    } else if (step.op == INDEX_ARGUMENT) {
      if (step.operand < argument_count) next = of_argument(&arguments[step.operand]);
    } else if (step.op <= INDEX_LOCAL_SIZE) {
      next = of_work_items(step.op, step.operand, part);
    } else if (depth >= 2) {
      depth -= 2;
      next = joined(step.op, stack[depth], stack[depth + 1]);
    }
    if (depth == DEEPEST || next.least < -INT32_MAX || next.most > INT32_MAX) return unknown;
    next.may_wrap |= next.least < 0;
    stack[depth++] = next;
  }
  return depth == 1 ? stack[0] : unknown;
}

range reach_of(const kernel_parameter *parameter, size_t size, const work_range *part,
               const argument *arguments, size_t argument_count) {
  size_t stride = parameter->stride;
  if (stride == 0 || size < stride || size / stride >= INT32_MAX) return (range){0, size};
  interval used = indices_of(parameter, part, arguments, argument_count);
  int64_t last = (int64_t)(size / stride) - 1;
  size_t begin = (size_t)int_min(int_max(used.least, 0), last) * stride;
  return (range){begin, used.most >= last ? size : (size_t)(int_max(used.most, 0) + 1) * stride};
}
