/* Tokens and the files that hold them. No problem shows a token. */
#ifndef CLPOOL_SETTINGS_TOKEN_H
#define CLPOOL_SETTINGS_TOKEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/problem.h"

enum { TOKEN_MAX_PART = 128, TOKEN_FINGERPRINT_SIZE = 32 };

typedef struct {
  char text[sizeof "clpool1..." + 2 * (size_t)(TOKEN_MAX_PART + TOKEN_FINGERPRINT_SIZE)];
  /* The SHA-256 of the certificate of the pool's authority. */
  uint8_t fingerprint[TOKEN_FINGERPRINT_SIZE];
} token;

bool token_parse(const char *text, token *result, problem *why);

/* The one token of a file, alone or as a CLPOOL_TOKEN line, among comments. Cuts up the text. */
bool token_parse_file(const char *path, char *text, token *result, problem *why);
bool token_read_file(const char *path, token *result, problem *why);

#endif
