#include "source/oracle.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/outline.h"

static const char *const DEVICES[] = {
    "-D__OPENCL_VERSION__=120",
    "-D__OPENCL_VERSION__=300 -Dcl_khr_fp64=1 -D__NV_CL_C_VERSION=120",
    "-D__OPENCL_VERSION__=200 -Dcl_khr_fp64=1 -Dcl_khr_fp16=1 -D__AMD__=1",
    "-D__OPENCL_VERSION__=110 -Dcl_khr_fp16=1 -D__NV_CL_C_VERSION=110",
};

static char root[64];
static char test_name[128];

void oracle_expect(bool holds, const char *what, const char *file, int line) {
  if (holds) return;
  (void)fprintf(stderr, "%s:%d: %s: expected %s; the files are in %s\n", file, line, test_name,
                what, root);
  _exit(1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status;
  (void)type;
  (void)walk;
  return remove(path);
}

void oracle_end(void) {
  if (root[0]) EXPECT(chdir("/") == 0 && nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
  root[0] = '\0';
}

void oracle_begin(const char *name) {
  oracle_end();
  (void)snprintf(test_name, sizeof(test_name), "%s", name);
  (void)snprintf(root, sizeof(root), "/tmp/clpool_source_XXXXXX");
  EXPECT(mkdtemp(root) && chdir(root) == 0 && mkdir("node", 0700) == 0);
  EXPECT(mkdir("client", 0700) == 0 && chdir("client") == 0);
}

static void write_bytes(const char *path, pp_span bytes) {
  FILE *file = fopen(path, "wb");
  EXPECT(file && fwrite(bytes.at, 1, bytes.size, file) == bytes.size && fclose(file) == 0);
}

void oracle_write(const char *path, const char *text) {
  for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
    char *directory = strndup(path, (size_t)(slash - path));
    mkdir(directory, 0700);
    free(directory);
  }
  write_bytes(path, pp_span_of(text));
}

static char *read_all(const char *path) {
  struct stat status = {0};
  FILE *file = fopen(path, "rb");
  EXPECT(file && stat(path, &status) == 0);
  size_t size = (size_t)status.st_size;
  char *bytes = calloc(size + 1, 1);
  EXPECT(bytes && fread(bytes, 1, size, file) == size && fclose(file) == 0);
  return bytes;
}

bundle oracle_bundle(const char *source, const char *options) {
  bundle made;
  EXPECT(bundle_source(source, strlen(source), options, NULL, 0, &made) == BUNDLE_OK);
  EXPECT(!pp_names_files((pp_span){made.source, made.source_size}));
  return made;
}

/* Leaves SIDE.out and SIDE.log in the root. */
static bool preprocess(const char *side, pp_span source, const char *options, const char *device) {
  char *text;
  EXPECT(asprintf(&text, "%s/%s/<source>", root, side) > 0);
  write_bytes(text, source);
  free(text);
  /* With -I. first, clang searches as PoCL does. */
  EXPECT(asprintf(&text,
                  "cd ../%s && clang -cc1 -triple x86_64-linux-gnu -x cl -cl-ext=-all -E -P "
                  "-DPOCL_DEVICE_ADDRESS_BITS=64 "
                  "-Werror=macro-redefined -I. %s %s '<source>' >../%s.out 2>../%s.log",
                  side, options, device, side, side) > 0);
  int status = system(text); /* NOLINT(cert-env33-c): the tests' own options need a shell. */
  free(text);
  return status == 0;
}

static pp_token next_visible(pp_lexer *lexer) {
  pp_token token = pp_lex(lexer);
  while (token.kind == PP_NEWLINE) token = pp_lex(lexer);
  return token;
}

void oracle_compare(const char *source, const char *clang_options, const bundle *made,
                    const char *device) {
  EXPECT(preprocess("client", pp_span_of(source), clang_options, device));
  EXPECT(preprocess("node", (pp_span){made->source, made->source_size}, made->options, device));
  char *direct = read_all("../client.out");
  char *bundled = read_all("../node.out");
  pp_lexer left = pp_lexer_of(pp_span_of(direct));
  pp_lexer right = pp_lexer_of(pp_span_of(bundled));
  for (pp_token wanted = {.kind = PP_NEWLINE}; wanted.kind != PP_END;) {
    wanted = next_visible(&left);
    pp_token got = next_visible(&right);
    if (pp_equal(wanted.text, got.text)) continue;
    (void)fprintf(stderr, "with %s: '%.*s' became '%.*s'\n", device, PP_PRINT(wanted.text),
                  PP_PRINT(got.text));
    EXPECT(!"the same tokens");
  }
  free(direct);
  free(bundled);
}

size_t oracle_agree(const char *source, const char *options) {
  bundle made = oracle_bundle(source, options);
  bundle again = oracle_bundle(source, options);
  EXPECT(strcmp(made.source, again.source) == 0);
  for (size_t i = 0; i < sizeof(DEVICES) / sizeof(DEVICES[0]); i++) {
    oracle_compare(source, options, &made, DEVICES[i]);
  }
  bundle_free(&made);
  bundle_free(&again);
  return made.source_size;
}

void oracle_refuses(const bundle *made, const char *device, const char *message) {
  EXPECT(!preprocess("node", (pp_span){made->source, made->source_size}, made->options, device));
  char *log = read_all("../node.log");
  oracle_expect(strstr(log, message) != NULL, message, __FILE__, __LINE__);
  free(log);
}
