#include "source/condition.h"

#include <stdlib.h>

enum { MAX_NESTING = 200 };

/* Compilers do this arithmetic in 64 or in 128 bits, so a result that would differ is open. */
typedef struct {
  bool known;
  bool is_unsigned;
  int64_t number;
  /* Of an open value: equal for the same operations on the same macros. */
  uint64_t key;
  /* Of an open value that is 0 or 1: where it is 1. Else PP_NEVER. */
  pp_truth truth;
} value;

typedef enum {
  OP_OR,
  OP_AND,
  OP_BIT_OR,
  OP_BIT_XOR,
  OP_BIT_AND,
  OP_EQUAL,
  OP_UNEQUAL,
  OP_LESS,
  OP_GREATER,
  OP_AT_MOST,
  OP_AT_LEAST,
  OP_SHIFT_LEFT,
  OP_SHIFT_RIGHT,
  OP_ADD,
  OP_SUBTRACT,
  OP_MULTIPLY,
  OP_DIVIDE,
  OP_REMAINDER,
  OP_NONE,
  /* These only tell keys apart. */
  OP_CONSTANT,
  OP_TRUTH,
  OP_COMPLEMENT,
  OP_CHOICE,
  OP_CALL,
} operation;

static const struct {
  const char *text;
  int precedence;
} BINARY[OP_NONE] = {
    {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4},  {"&", 5},  {"==", 6},
    {"!=", 6}, {"<", 7},  {">", 7}, {"<=", 7}, {">=", 7}, {"<<", 8},
    {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10},
};

typedef struct {
  pp_macros *macros;
  pp_logic *logic;
  pp_truth where;
  pp_tokens tokens;
  size_t next;
  int nesting;
  bool undecidable;
} parser;

static value parse_choice(parser *p);

static value known(int64_t number) { return (value){.known = true, .number = number}; }

static uint64_t mix(operation op, uint64_t a, uint64_t b) {
  const uint64_t parts[] = {op, a, b};
  return pp_hash((pp_span){(const char *)parts, sizeof(parts)});
}

static uint64_t key_of(value v) {
  return v.known ? mix(OP_CONSTANT, (uint64_t)v.number, v.is_unsigned) : v.key;
}

static value open_value(operation op, value a, value b) {
  return (value){.key = mix(op, key_of(a), key_of(b))};
}

static pp_truth truth_of(parser *p, value v) {
  if (v.known) return v.number ? PP_ALWAYS : PP_NEVER;
  return v.truth != PP_NEVER ? v.truth : pp_question(p->logic, v.key);
}

static value from_truth(parser *p, pp_truth truth) {
  pp_truth here = pp_and(p->logic, p->where, truth);
  if (here == PP_NEVER || here == p->where) return known(here != PP_NEVER);
  truth = pp_simplify(p->logic, truth, PP_ALWAYS);
  return (value){.key = mix(OP_TRUTH, truth, 0), .truth = truth};
}

static value negation(parser *p, value v) {
  return from_truth(p, pp_and_not(p->logic, PP_ALWAYS, truth_of(p, v)));
}

static value give_up(parser *p) {
  p->undecidable = true;
  p->next = p->tokens.count;
  return known(0);
}

static bool accept_token(parser *p, const char *text) {
  if (!pp_token_is(p->tokens, p->next, text)) return false;
  p->next++;
  return true;
}

/* False if the result overflows or is not defined. */
static bool calculate(operation op, int64_t a, int64_t b, int64_t *result) {
  switch (op) {
    case OP_ADD:
      return !__builtin_add_overflow(a, b, result);
    case OP_SUBTRACT:
      return !__builtin_sub_overflow(a, b, result);
    case OP_MULTIPLY:
      return !__builtin_mul_overflow(a, b, result);
    case OP_SHIFT_LEFT:
      return b >= 0 && b < 63 && !__builtin_mul_overflow(a, INT64_C(1) << b, result);
    case OP_SHIFT_RIGHT:
      if (b < 0 || b > 63) return false;
      *result = a >> b;
      return true;
    case OP_DIVIDE:
    case OP_REMAINDER:
      if (b == 0 || a == INT64_MIN) return false;
      *result = op == OP_DIVIDE ? a / b : a % b;
      return true;
    case OP_BIT_OR:
      *result = a | b;
      return true;
    case OP_BIT_XOR:
      *result = a ^ b;
      return true;
    case OP_BIT_AND:
      *result = a & b;
      return true;
    case OP_EQUAL:
      *result = a == b;
      return true;
    case OP_LESS:
      *result = a < b;
      return true;
    default:
      return false;
  }
}

static value apply(parser *p, operation op, value a, value b) {
  if (op == OP_OR || op == OP_AND) {
    pp_truth left = truth_of(p, a);
    pp_truth right = truth_of(p, b);
    return from_truth(p, (op == OP_OR ? pp_or : pp_and)(p->logic, left, right));
  }
  /* With two comparisons alone, "V >= 200" is known as the opposite of "V < 200". */
  if (op == OP_UNEQUAL) return negation(p, apply(p, OP_EQUAL, a, b));
  if (op == OP_AT_LEAST) return negation(p, apply(p, OP_LESS, a, b));
  if (op == OP_AT_MOST) return negation(p, apply(p, OP_LESS, b, a));
  if (op == OP_GREATER) return apply(p, OP_LESS, b, a);

  bool shifts = op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT;
  value result = {.known = true, .is_unsigned = a.is_unsigned || (b.is_unsigned && !shifts)};
  if (!a.known || !b.known || !calculate(op, a.number, b.number, &result.number) ||
      (result.is_unsigned && (a.number < 0 || b.number < 0 || result.number < 0))) {
    return open_value(op, a, b);
  }
  if (op == OP_EQUAL || op == OP_LESS) result.is_unsigned = false;
  return result;
}

static value parse_number(parser *p, pp_span text) {
  char digits[80];
  if (text.size >= sizeof(digits)) return give_up(p);
  *(char *)mempcpy(digits, text.at, text.size) = '\0';
  bool is_binary = strncasecmp(digits, "0b", 2) == 0;
  char *suffix;
  unsigned long long number = strtoull(digits + (is_binary ? 2 : 0), &suffix, is_binary ? 2 : 0);
  if (number > INT64_MAX) return (value){.key = pp_hash(text)};
  if (suffix[strspn(suffix, "uUlL")] != '\0') return give_up(p);
  return (value){.known = true, .is_unsigned = strpbrk(suffix, "uU"), .number = (int64_t)number};
}

static value parse_defined(parser *p) {
  bool bracketed = accept_token(p, "(");
  if (!pp_kind_is(p->tokens, p->next, PP_NAME)) return give_up(p);
  const pp_macro *macro = pp_macro_named(p->macros, p->tokens.items[p->next++].text);
  if (bracketed && !accept_token(p, ")")) return give_up(p);
  return from_truth(p, pp_where_defined(p->macros, macro));
}

static bool may_be_device_macro(pp_macros *macros, const pp_token *name) {
  return name->unbound && pp_macro_named(macros, name->text)->may_be_predefined;
}

/* A name that is left after expansion is 0, unless the device defines it. It may take arguments,
 * as __has_builtin does. */
static value parse_name(parser *p, const pp_token *name) {
  if (pp_is(name->text, "__LINE__") || pp_is(name->text, "__COUNTER__")) return give_up(p);
  if (!may_be_device_macro(p->macros, name)) return known(0);
  if (pp_token_is(p->tokens, p->next, "(")) {
    /* The compiler may take the arguments as they were written, which is no longer known. */
    for (size_t depth = 0; p->next < p->tokens.count;) {
      pp_span text = p->tokens.items[p->next++].text;
      if (pp_is(text, "(")) depth++;
      if (pp_is(text, ")") && --depth == 0) break;
    }
    return (value){.key = mix(OP_CALL, pp_new_question(p->logic), 0)};
  }
  return (value){.key = pp_hash(name->text)};
}

static value parse_primary(parser *p) {
  if (accept_token(p, "defined")) return parse_defined(p);
  if (accept_token(p, "(")) {
    value inner = parse_choice(p);
    return accept_token(p, ")") ? inner : give_up(p);
  }
  if (p->next == p->tokens.count) return give_up(p);
  const pp_token *token = &p->tokens.items[p->next++];
  if (token->kind == PP_NAME) return parse_name(p, token);
  if (token->kind == PP_NUMBER) return parse_number(p, token->text);
  if (token->kind != PP_CHARACTER) return give_up(p);
  unsigned char c = (unsigned char)token->text.at[1];
  return token->text.size == 3 && c < 0x80 ? known(c) : (value){.key = pp_hash(token->text)};
}

static value parse_unary(parser *p) {
  if (++p->nesting > MAX_NESTING) return give_up(p);
  value v;
  if (accept_token(p, "!")) {
    v = negation(p, parse_unary(p));
  } else if (accept_token(p, "-")) {
    v = apply(p, OP_SUBTRACT, known(0), parse_unary(p));
  } else if (accept_token(p, "+")) {
    v = parse_unary(p);
  } else if (accept_token(p, "~")) {
    v = parse_unary(p);
    v = v.known && !v.is_unsigned ? known(~v.number) : open_value(OP_COMPLEMENT, v, v);
  } else {
    v = parse_primary(p);
  }
  p->nesting--;
  return v;
}

static value parse_binary(parser *p, int precedence) {
  value left = parse_unary(p);
  for (;;) {
    operation op = OP_OR;
    while (op < OP_NONE && !pp_token_is(p->tokens, p->next, BINARY[op].text)) op++;
    if (op == OP_NONE || BINARY[op].precedence < precedence) return left;
    p->next++;
    left = apply(p, op, left, parse_binary(p, BINARY[op].precedence + 1));
  }
}

static value parse_choice(parser *p) {
  value test = parse_binary(p, 1);
  if (!accept_token(p, "?")) return test;
  if (++p->nesting > MAX_NESTING) return give_up(p);
  value yes = parse_choice(p);
  if (!accept_token(p, ":")) return give_up(p);
  value no = parse_choice(p);
  p->nesting--;
  /* The arm that is not taken still decides whether the result is unsigned. */
  if (test.known && yes.known && no.known) {
    value result = test.number ? yes : no;
    result.is_unsigned = yes.is_unsigned || no.is_unsigned;
    if (!result.is_unsigned || result.number >= 0) return result;
  }
  return open_value(OP_CHOICE, test, open_value(OP_CHOICE, yes, no));
}

pp_truth pp_evaluate(pp_macros *macros, const pp_reading *reading) {
  parser p = {.macros = macros,
              .logic = &macros->logic,
              .where = reading->where,
              .tokens = reading->tokens,
              .undecidable = reading->failure != NULL};
  for (size_t i = 0; i < reading->absorbed.count; i++) {
    p.undecidable |= may_be_device_macro(macros, &reading->absorbed.items[i]);
  }
  value result = parse_choice(&p);
  bool decided = !p.undecidable && p.next == p.tokens.count;
  return pp_and(p.logic, p.where, decided ? truth_of(&p, result) : pp_new_question(p.logic));
}
