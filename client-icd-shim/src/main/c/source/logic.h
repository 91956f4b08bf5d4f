/* Says on which devices something holds: on all, on none, or as a function of questions that only
 * the device's compiler can answer. Functions are reduced binary decision diagrams, so equal ones
 * have equal numbers, and a second "#ifdef cl_khr_fp64" is known to go the way of the first. */
#ifndef CLPOOL_SOURCE_LOGIC_H
#define CLPOOL_SOURCE_LOGIC_H

#include "source/text.h"

typedef uint32_t pp_truth;

enum { PP_NEVER = 0, PP_ALWAYS = 1 };

typedef struct {
  pp_arena *arena;
  struct pp_decision *nodes;
  size_t node_count;
  uint32_t question_count;
  pp_map nodes_by_content;
  pp_map results;
  pp_map questions;
} pp_logic;

pp_logic pp_logic_of(pp_arena *arena);

/* An open question that has nothing to do with any other. */
pp_truth pp_new_question(pp_logic *logic);

/* The same open question for the same key. */
pp_truth pp_question(pp_logic *logic, uint64_t key);

pp_truth pp_and(pp_logic *logic, pp_truth a, pp_truth b);
pp_truth pp_or(pp_logic *logic, pp_truth a, pp_truth b);
pp_truth pp_and_not(pp_logic *logic, pp_truth a, pp_truth b);

/* Whether the function is too large to carry on with. Putting a new question in its place forgets
 * how it relates to others, which can add candidates to a bundle but never takes one away. */
bool pp_is_unwieldy(const pp_logic *logic, pp_truth truth);

/* The truth, which implies the bound, or if it is unwieldy some unknown part of the bound. */
pp_truth pp_simplify(pp_logic *logic, pp_truth truth, pp_truth bound);

#endif
