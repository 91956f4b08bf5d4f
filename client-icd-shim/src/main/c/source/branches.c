/* Works out which devices reach each branch of a conditional, and keeps line numbers right around
 * it: a #line in a branch that the compiler skips has no effect, so each later branch needs one. */
#include "source/condition.h"
#include "source/walk.h"

typedef struct pp_conditional {
  struct pp_conditional *outer;
  /* The devices that reach the #if, and those that have taken no branch yet. */
  pp_truth reached;
  pp_truth remaining;
  /* pp_writer.shifts before the #if. */
  size_t shifts;
  /* How many of its #elif became an #else with an #if inside. */
  size_t added_levels;
} conditional;

typedef struct {
  pp_truth taken;
  /* If the expression asks for files: the same with the answers put in, and an expression for
   * whether those answers apply. Else both are empty. */
  pp_span answered;
  pp_span foreseen;
  /* What to tell a compiler to which they do not apply. */
  pp_span problem;
} verdict;

/* Replaces each __has_include(...) by its answer. False if there is none. */
static bool answer_file_questions(pp_visit *visit, pp_reading *reading, pp_span *problem) {
  pp_walk *walk = visit->walk;
  pp_tokens tokens = reading->tokens;
  pp_tokens out = {0};
  bool asked = false;
  for (size_t at = 0; at < tokens.count;) {
    pp_token token = tokens.items[at++];
    bool next = pp_is(token.text, "__has_include_next");
    if (token.unbound && (next || pp_is(token.text, "__has_include"))) {
      asked = true;
      pp_header_name name;
      if (!pp_token_is(tokens, at++, "(") ||
          !pp_take_header_name(walk->scratch, reading, &at, &name) ||
          !pp_token_is(tokens, at++, ")")) {
        reading->failure = "a header's name is malformed";
        return true;
      }
      pp_header found = pp_find_header(walk->headers, &visit->header, name, next, PP_POCL_ORDER);
      if (found.file && found.file->is_closed) {
        reading->failure = found.file->problem;
        *problem =
            pp_format(walk->scratch, "cannot read '%s': %s", found.path.at, reading->failure);
        return true;
      }
      token = (pp_token){.text = pp_span_of(found.file ? "1" : "0"), .kind = PP_NUMBER};
    }
    pp_push(walk->scratch, &out, token);
  }
  reading->tokens = out;
  return asked;
}

static bool is_operand_of_defined(pp_tokens tokens, size_t at) {
  if (at > 0 && pp_token_is(tokens, at - 1, "(")) at--;
  return at > 0 && pp_token_is(tokens, at - 1, "defined");
}

/* Writes expanded tokens so that expanding them again changes nothing. */
static void add_expression(pp_text *text, pp_tokens tokens) {
  for (size_t at = 0; at < tokens.count; at++) {
    const pp_token *token = &tokens.items[at];
    pp_span spelling = token->text;
    if (!is_operand_of_defined(tokens, at)) {
      if (token->painted) spelling = pp_span_of("0");
    } else if (pp_starts_with(spelling, "__has_include")) {
      /* Any macro that is always defined. */
      spelling = pp_span_of("__LINE__");
    }
    pp_add_format(text, " %.*s", PP_PRINT(spelling));
  }
}

static void write_out_answers(pp_walk *walk, pp_readings readings, verdict *result) {
  pp_text answered = {.arena = walk->scratch};
  pp_text foreseen = {.arena = walk->scratch};
  pp_add_char(&answered, '0');
  pp_add_char(&foreseen, '0');
  for (size_t i = 0; i < readings.count; i++) {
    if (readings.items[i].failure) continue;
    pp_span selector = pp_selector(walk->writer, &readings.items[i]);
    pp_add_format(&foreseen, " || (%s)", selector.at);
    pp_add_format(&answered, " || (%s && (", selector.at);
    add_expression(&answered, readings.items[i].tokens);
    pp_add(&answered, pp_span_of("))"));
  }
  result->answered = pp_text_span(&answered);
  result->foreseen = pp_text_span(&foreseen);
}

static verdict judge_expression(pp_visit *visit, pp_tokens operands) {
  pp_walk *walk = visit->walk;
  pp_readings readings = pp_expand(&walk->macros, walk->scratch, operands, &visit->place, true);
  verdict result = {
      .taken = PP_NEVER,
      .problem = pp_span_of("this condition asks for a header whose name is malformed, or "
                            "is made from a macro of the device's compiler")};
  bool asks_for_files = false;
  for (size_t i = 0; i < readings.count; i++) {
    asks_for_files |= answer_file_questions(visit, &readings.items[i], &result.problem);
    pp_truth taken = pp_evaluate(&walk->macros, &readings.items[i]);
    result.taken = pp_or(&walk->macros.logic, result.taken, taken);
  }
  if (asks_for_files) write_out_answers(walk, readings, &result);
  return result;
}

static verdict judge(pp_visit *visit, const pp_directive *directive) {
  pp_macros *macros = &visit->walk->macros;
  pp_truth where = visit->place.where;
  if (where == PP_NEVER) return (verdict){.taken = PP_NEVER};
  if (directive->test == PP_TEST_VALUE) return judge_expression(visit, directive->operands);
  if (!pp_kind_is(directive->operands, 0, PP_NAME)) return (verdict){.taken = PP_NEVER};
  pp_truth defined =
      pp_where_defined(macros, pp_macro_named(macros, directive->operands.items[0].text));
  bool wanted = directive->test == PP_TEST_DEFINED;
  return (verdict){.taken = (wanted ? pp_and : pp_and_not)(&macros->logic, where, defined)};
}

static void write_answered(pp_visit *visit, const pp_directive *directive, const verdict *result) {
  pp_writer *writer = visit->walk->writer;
  pp_write_lines(writer, "#if !(%s)\n", result->foreseen.at);
  pp_resume_at(visit, directive->line);
  pp_write_error(writer, result->problem);
  pp_write_lines(writer, "#endif\n");
  pp_resume_at(visit, directive->line);
  pp_write_lines(writer, "#if %s\n", result->answered.at);
}

static void write_elif_as_if(pp_visit *visit, const pp_directive *directive) {
  static const char *const names[] = {"#if", "#ifdef", "#ifndef"};
  pp_resume_at(visit, directive->name_line);
  pp_write(visit->walk->writer, pp_span_of(names[directive->test]));
  pp_directive rest = *directive;
  rest.begin = directive->name_end;
  pp_keep(visit, &rest);
}

/* An #if or an #elif. */
static void test_branch(pp_visit *visit, const pp_directive *directive) {
  pp_walk *walk = visit->walk;
  conditional *open = visit->conditional;
  visit->place.where = open->remaining;
  verdict result = judge(visit, directive);
  bool is_answered = result.answered.size > 0;
  /* No #line can come between a skipped branch and an #elif, whose own line may matter. */
  bool nests = directive->kind == PP_ELIF && (is_answered || walk->writer->shifts != open->shifts);
  if (nests) {
    pp_write_lines(walk->writer, "#else\n");
    open->added_levels++;
  }
  if (is_answered) {
    write_answered(visit, directive, &result);
  } else if (nests) {
    write_elif_as_if(visit, directive);
  } else {
    pp_keep(visit, directive);
  }
  pp_logic *logic = &walk->macros.logic;
  visit->place.where = pp_simplify(logic, result.taken, open->remaining);
  open->remaining =
      pp_simplify(logic, pp_and_not(logic, open->remaining, visit->place.where), open->reached);
  if (is_answered) pp_resume_at(visit, directive->next_line);
}

void pp_branch(pp_visit *visit, const pp_directive *directive) {
  pp_walk *walk = visit->walk;
  conditional *open = visit->conditional;
  if (directive->kind == PP_IF) {
    pp_truth where = visit->place.where;
    visit->conditional = pp_allocate(walk->arena, sizeof(conditional));
    *visit->conditional = (conditional){open, where, where, walk->writer->shifts, 0};
    test_branch(visit, directive);
    return;
  }
  if (open && directive->kind == PP_ELIF) {
    test_branch(visit, directive);
    return;
  }
  pp_keep(visit, directive);
  /* Only the source itself can be unbalanced, and the compiler will say so. */
  if (!open) return;
  if (directive->kind == PP_ELSE) {
    visit->place.where = open->remaining;
    open->remaining = PP_NEVER;
  } else {
    for (size_t i = 0; i < open->added_levels; i++) pp_write_lines(walk->writer, "#endif\n");
    visit->place.where = open->reached;
    visit->conditional = open->outer;
  }
  if (walk->writer->shifts != open->shifts) pp_resume_at(visit, directive->next_line);
}
