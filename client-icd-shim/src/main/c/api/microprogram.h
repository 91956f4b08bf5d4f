/* The functions of cl_clpool_microprogram, which programs find by name. */
#ifndef CLPOOL_API_MICROPROGRAM_H
#define CLPOOL_API_MICROPROGRAM_H

#include "microprogram/microprogram.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DECLARE_FUNCTION(result, member, name, parameters) result name parameters;
CL_MICROPROGRAM_FUNCTIONS_CLPOOL(DECLARE_FUNCTION)

/* For a table of names and functions. */
#define MICROPROGRAM_ENTRY(result, member, name, parameters) {#name, (void (*)(void))(name)},

#endif
