/* Finds and reads headers. Each path is looked at once, so that a bundle shows one state of it. */
#ifndef CLPOOL_SOURCE_HEADERS_H
#define CLPOOL_SOURCE_HEADERS_H

#include "source/options.h"
#include "source/outline.h"

/* The most that a bundle may hold, and that may be read for it. */
#define PP_MAX_BYTES ((size_t)64 << 20)
#define PP_TOO_MANY_BYTES "the source with its headers is larger than 64 MiB"

/* One file, by however many paths it is reached. */
typedef struct {
  /* Counts from 1 in the order of discovery. */
  size_t number;
  /* Why it cannot be read, if it cannot. */
  const char *problem;
  /* Not even its presence is known, so __has_include fails too. */
  bool is_closed;
  bool is_loaded;
  pp_outline outline;
  /* Of an embedded header, or the source. Else only the size is set until it is loaded. */
  pp_span content;
} pp_file;

typedef enum { PP_SOURCE, PP_EMBEDDED, PP_ON_DISK } pp_origin;

typedef struct {
  /* NULL if nothing was found. */
  pp_file *file;
  pp_origin origin;
  /* As logs show it. Ends in a NUL. */
  pp_span path;
  /* The place in the search order at which #include_next goes on. */
  size_t next_place;
} pp_header;

typedef struct {
  pp_span text;
  bool angled;
} pp_header_name;

typedef struct {
  pp_arena *arena;
  /* The working directory, the -I directories, and the working directory again. One that cannot
   * be reached is empty, and is passed over. */
  pp_span *directories;
  size_t directory_count;
  pp_header source;
  pp_map embedded;
  pp_map by_path;
  pp_map by_inode;
  size_t file_count;
  size_t bytes_read;
} pp_headers;

pp_headers pp_headers_of(pp_arena *arena, pp_span source, const pp_options *options,
                         const embedded_header *embedded, size_t embedded_count);

/* PoCL looks in the working directory before the -I directories. Other drivers look there last,
 * but for a name in quotes in the source itself. */
typedef enum { PP_POCL_ORDER, PP_USUAL_ORDER } pp_order;

/* Looks beside the includer (for a quoted name), among the embedded headers, and then in the
 * directories. With next, as #include_next does. */
pp_header pp_find_header(pp_headers *headers, const pp_header *includer, pp_header_name name,
                         bool next, pp_order order);

/* Sets the file's outline or its problem. */
void pp_load_header(pp_headers *headers, const pp_header *header);

#endif
