#include "source/logic.h"

/* Bounds the stack, which belongs to a thread of the program's. */
enum { MAX_DEPTH = 1000 };

enum { MAX_WEIGHT = 256 };

/* Later questions have higher numbers and lie nearer the root, so adding one is cheap. */
typedef struct pp_decision {
  uint32_t question;
  pp_truth yes;
  pp_truth no;
  /* The decisions at and below it, counted as in a tree, up to just over MAX_WEIGHT. */
  uint32_t weight;
} decision;

pp_logic pp_logic_of(pp_arena *arena) {
  pp_map empty = {.arena = arena};
  pp_logic logic = {
      .arena = arena, .nodes_by_content = empty, .results = empty, .questions = empty};
  for (pp_truth constant = PP_NEVER; constant <= PP_ALWAYS; constant++) {
    PP_APPEND(arena, logic.nodes, logic.node_count, ((decision){0, constant, constant, 0}));
  }
  return logic;
}

static pp_truth node_for(pp_logic *logic, decision content) {
  if (content.yes == content.no) return content.yes;
  pp_span key = {(const char *)&content, sizeof(content)};
  pp_truth *node = pp_intern(&logic->nodes_by_content, key, sizeof(*node));
  if (*node == PP_NEVER) {
    *node = (pp_truth)logic->node_count;
    content.weight = 1 + logic->nodes[content.yes].weight + logic->nodes[content.no].weight;
    if (content.weight > MAX_WEIGHT) content.weight = MAX_WEIGHT + 1;
    PP_APPEND(logic->arena, logic->nodes, logic->node_count, content);
  }
  return *node;
}

pp_truth pp_new_question(pp_logic *logic) {
  return node_for(logic, (decision){++logic->question_count, PP_ALWAYS, PP_NEVER, 0});
}

pp_truth pp_question(pp_logic *logic, uint64_t key) {
  pp_truth *node =
      pp_intern(&logic->questions, (pp_span){(const char *)&key, sizeof(key)}, sizeof(*node));
  if (*node == PP_NEVER) *node = pp_new_question(logic);
  return *node;
}

static decision split(const pp_logic *logic, pp_truth truth, uint32_t question) {
  decision node = logic->nodes[truth];
  return node.question == question ? node : (decision){question, truth, truth, 0};
}

/* test ? yes : no */
static pp_truth choose(pp_logic *logic, pp_truth test, pp_truth yes, pp_truth no, int depth) {
  if (test == PP_ALWAYS || yes == no) return yes;
  if (test == PP_NEVER) return no;
  if (yes == PP_ALWAYS && no == PP_NEVER) return test;
  const pp_truth operands[] = {test, yes, no};
  pp_span key = {(const char *)operands, sizeof(operands)};
  const pp_truth *known = pp_find(&logic->results, key);
  if (known) return *known;
  if (depth > MAX_DEPTH) {
    pp_give_up(logic->arena->budget, BUNDLE_TOO_LARGE,
               "too many conditions on the device's macros depend on each other");
  }

  uint32_t question = 0;
  for (size_t i = 0; i < 3; i++) {
    if (logic->nodes[operands[i]].question > question) {
      question = logic->nodes[operands[i]].question;
    }
  }
  decision t = split(logic, test, question);
  decision y = split(logic, yes, question);
  decision n = split(logic, no, question);
  decision content = {.question = question};
  content.yes = choose(logic, t.yes, y.yes, n.yes, depth + 1);
  content.no = choose(logic, t.no, y.no, n.no, depth + 1);
  pp_truth result = node_for(logic, content);
  *(pp_truth *)pp_intern(&logic->results, key, sizeof(result)) = result;
  return result;
}

pp_truth pp_and(pp_logic *logic, pp_truth a, pp_truth b) {
  return choose(logic, a, b, PP_NEVER, 0);
}

pp_truth pp_or(pp_logic *logic, pp_truth a, pp_truth b) {
  return choose(logic, a, PP_ALWAYS, b, 0);
}

pp_truth pp_and_not(pp_logic *logic, pp_truth a, pp_truth b) {
  return choose(logic, b, PP_NEVER, a, 0);
}

bool pp_is_unwieldy(const pp_logic *logic, pp_truth truth) {
  return logic->nodes[truth].weight > MAX_WEIGHT;
}

pp_truth pp_simplify(pp_logic *logic, pp_truth truth, pp_truth bound) {
  if (truth == bound || !pp_is_unwieldy(logic, truth)) return truth;
  return pp_and(logic, bound, pp_new_question(logic));
}
