/* Sizes, durations, counts and switches. */
#ifndef CLPOOL_SETTINGS_VALUES_H
#define CLPOOL_SETTINGS_VALUES_H

#include <stdbool.h>
#include <stdint.h>

#include "util/problem.h"

/* Bytes from "4096", "4G", "4GB", "4 GiB" or "1.5g". Every unit is a power of 1024. */
bool value_parse_size(const char *text, int64_t *bytes, problem *why);

/* Nanoseconds from "30s", "1.5 min" or "1h30m". Only zero may go without a unit. */
bool value_parse_duration(const char *text, int64_t *ns, problem *why);

/* How many devices; zero stands for "all". A written 0 could mean none, or the first. */
bool value_parse_count(const char *text, int64_t *count, problem *why);

bool value_parse_switch(const char *text, int64_t *on, problem *why);

/* The number that a text of 1 to 9 digits spells, or -1. */
int64_t value_of_digits(const char *text);

#endif
