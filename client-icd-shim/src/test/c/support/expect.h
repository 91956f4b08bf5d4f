/* Checks and scaffolding for unit tests. A failed check ends the test's process. */
#ifndef CLPOOL_TEST_SUPPORT_EXPECT_H
#define CLPOOL_TEST_SUPPORT_EXPECT_H

#include <stdbool.h>
#include <stddef.h>

#define EXPECT(condition) \
  ((condition) ? (void)0 : expect_failed(__FILE__, __LINE__, #condition, "false"))
#define EXPECT_CONTAINS(text, part) expect_contains(__FILE__, __LINE__, text, part)

/* Runs a case in a process of its own, with no CLPOOL_ variable, in a new directory that is HOME.
 */
#define RUN_ISOLATED(test) run_isolated(#test, test)

_Noreturn void expect_failed(const char *file, int line, const char *wanted, const char *got);
void expect_contains(const char *file, int line, const char *text, const char *part);
void run_isolated(const char *name, void (*test)(void));

/* Collects standard error between the two calls. The text lasts until the next capture. */
void capture_stderr(void);
const char *captured_stderr(void);

void write_file(const char *path, const void *bytes, size_t size);
int count_open_descriptors(void);

#endif
