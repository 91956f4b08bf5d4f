#include "source/headers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* What logs call the program's own text. A local driver shows a temporary file's name there. */
static const char SOURCE_NAME[] = "<source>";
static const char NOT_REGULAR[] = "it is not a regular file";

enum { PLACE_EMBEDDED, PLACE_FIRST_DIRECTORY };
enum { STEPS_PER_SYSTEM_CALL = 64 };

static bool is_absolute(pp_span path) { return pp_starts_with(path, "/"); }

/* Drops ".", "x/.." and doubled slashes, as embedded headers have no directories to walk. */
static pp_span normalize(pp_arena *arena, pp_span path) {
  pp_span *parts = NULL;
  size_t count = 0;
  const char *end = path.at + path.size;
  for (const char *at = path.at; at < end;) {
    const char *slash = memchr(at, '/', (size_t)(end - at));
    pp_span part = pp_between(at, slash ? slash : end);
    at = slash ? slash + 1 : end;
    if (pp_is(part, "..") && count > 0 && !pp_is(parts[count - 1], "..")) {
      count--;
    } else if (part.size > 0 && !pp_is(part, ".")) {
      PP_APPEND(arena, parts, count, part);
    }
  }
  pp_text text = {.arena = arena};
  for (size_t i = 0; i < count; i++) {
    if (i > 0 || is_absolute(path)) pp_add_char(&text, '/');
    pp_add(&text, parts[i]);
  }
  return pp_text_span(&text);
}

static pp_span join(pp_arena *arena, pp_span directory, pp_span name) {
  bool lacks_slash = directory.size > 0 && directory.at[directory.size - 1] != '/';
  return pp_format(arena, "%.*s%s%.*s", PP_PRINT(directory), lacks_slash ? "/" : "",
                   PP_PRINT(name));
}

static pp_span directory_of(pp_span path) {
  while (path.size > 0 && path.at[path.size - 1] != '/') path.size--;
  return path;
}

static pp_file *new_file(pp_headers *headers, pp_span content) {
  pp_file *file = pp_allocate(headers->arena, sizeof(*file));
  *file = (pp_file){.number = ++headers->file_count, .content = content};
  return file;
}

/* As clang does, this drops a directory that cannot be reached, such as "." when it is closed. */
static void add_directory(pp_headers *headers, pp_span path) {
  pp_spend(headers->arena->budget, STEPS_PER_SYSTEM_CALL);
  struct stat status;
  if (stat(path.at, &status) != 0) path.size = 0;
  PP_APPEND(headers->arena, headers->directories, headers->directory_count, path);
}

pp_headers pp_headers_of(pp_arena *arena, pp_span source, const pp_options *options,
                         const embedded_header *embedded, size_t embedded_count) {
  pp_map empty = {.arena = arena};
  pp_headers headers = {.arena = arena, .embedded = empty, .by_path = empty, .by_inode = empty};
  add_directory(&headers, pp_span_of("."));
  for (size_t i = 0; i < options->directory_count; i++)
    add_directory(&headers, options->directories[i]);
  add_directory(&headers, pp_span_of("."));
  headers.source = (pp_header){new_file(&headers, source), PP_SOURCE, pp_span_of(SOURCE_NAME), 0};
  for (size_t i = 0; i < embedded_count; i++) {
    pp_span path = normalize(arena, pp_span_of(embedded[i].name));
    pp_header *header = pp_intern(&headers.embedded, path, sizeof(*header));
    /* Of several with one name, the specification takes the first. */
    if (header->file) continue;
    pp_span content = {embedded[i].size ? embedded[i].text : "", embedded[i].size};
    *header = (pp_header){new_file(&headers, content), PP_EMBEDDED, path, PLACE_EMBEDDED + 1};
  }
  return headers;
}

static pp_header find_embedded(pp_headers *headers, pp_span path) {
  if (headers->embedded.count == 0) return (pp_header){0};
  const pp_header *header = pp_find(&headers->embedded, normalize(headers->arena, path));
  return header ? *header : (pp_header){0};
}

static const char *describe(pp_arena *arena, int error) {
  return pp_format(arena, "%s", strerror(error)).at;
}

static pp_file *look_at(pp_headers *headers, const char *path) {
  pp_spend(headers->arena->budget, STEPS_PER_SYSTEM_CALL);
  struct stat status;
  if (stat(path, &status) != 0 ||
      (!S_ISDIR(status.st_mode) && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0)) {
    int error = errno;
    if (error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG) return NULL;
    pp_file *file = new_file(headers, (pp_span){0});
    file->problem = describe(headers->arena, error);
    file->is_closed = true;
    return file;
  }
  if (S_ISDIR(status.st_mode)) return NULL;
  const uint64_t identity[] = {status.st_dev, status.st_ino};
  pp_span key = {(const char *)identity, sizeof(identity)};
  pp_file **file = pp_intern(&headers->by_inode, key, sizeof(pp_file *));
  if (!*file) {
    *file = new_file(headers, (pp_span){NULL, (size_t)status.st_size});
    /* Merely opening a device or a pipe can have effects. /dev/null stands for an empty header. */
    if (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3)) {
      (*file)->content.at = "";
    } else if (!S_ISREG(status.st_mode)) {
      (*file)->problem = NOT_REGULAR;
    }
  }
  return *file;
}

static pp_header find_on_disk(pp_headers *headers, pp_span directory, pp_span name,
                              size_t next_place) {
  pp_span path = join(headers->arena, directory, name);
  pp_header *header = pp_intern(&headers->by_path, path, sizeof(*header));
  if (!header->path.at) *header = (pp_header){look_at(headers, path.at), PP_ON_DISK, path, 0};
  return (pp_header){header->file, PP_ON_DISK, header->path, next_place};
}

static pp_header find_beside(pp_headers *headers, const pp_header *includer, pp_span name) {
  pp_span directory = directory_of(includer->path);
  if (includer->origin == PP_ON_DISK) return find_on_disk(headers, directory, name, 0);
  if (includer->origin == PP_EMBEDDED) {
    return find_embedded(headers, join(headers->arena, directory, name));
  }
  return (pp_header){0};
}

static pp_header find_at(pp_headers *headers, size_t place, pp_span name) {
  if (place == PLACE_EMBEDDED) return find_embedded(headers, name);
  pp_span directory = headers->directories[place - PLACE_FIRST_DIRECTORY];
  return directory.size > 0 ? find_on_disk(headers, directory, name, place + 1) : (pp_header){0};
}

pp_header pp_find_header(pp_headers *headers, const pp_header *includer, pp_header_name name,
                         bool next, pp_order order) {
  pp_header found = {0};
  if (name.text.size == 0 || memchr(name.text.at, '\0', name.text.size)) return found;
  if (pp_is(name.text, SOURCE_NAME)) return headers->source;
  size_t place = next ? includer->next_place : PLACE_EMBEDDED;
  if (is_absolute(name.text)) {
    found = find_embedded(headers, name.text);
    return found.file ? found : find_on_disk(headers, pp_span_of(""), name.text, 0);
  }
  if (!name.angled && place == PLACE_EMBEDDED) found = find_beside(headers, includer, name.text);
  size_t end = PLACE_FIRST_DIRECTORY + headers->directory_count;
  bool starts_here = order == PP_POCL_ORDER || (!name.angled && includer->origin == PP_SOURCE);
  for (; !found.file && place < end; place++) {
    if (place == (starts_here ? end - 1 : PLACE_FIRST_DIRECTORY)) continue;
    found = find_at(headers, place, name.text);
    /* A directory that is named twice is searched once. */
    if (next && includer->next_place > 0 && found.file == includer->file) found.file = NULL;
  }
  return found;
}

/* Gives 0 or an errno. Allocates nothing, as giving up would leave the descriptor open. */
static int read_regular(const char *path, char *bytes, size_t *size) {
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  if (fd < 0) return errno;
  struct stat status;
  int error = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? 0 : EINVAL;
  size_t done = 0;
  while (!error && done < *size) {
    ssize_t count = read(fd, bytes + done, *size - done);
    if (count == 0) break;
    if (count > 0) {
      done += (size_t)count;
    } else if (errno != EINTR) {
      error = errno;
    }
  }
  close(fd);
  *size = done;
  return error;
}

void pp_load_header(pp_headers *headers, const pp_header *header) {
  pp_file *file = header->file;
  if (file->is_loaded || file->problem) return;
  if (file->content.size > PP_MAX_BYTES - headers->bytes_read) {
    pp_give_up(headers->arena->budget, BUNDLE_TOO_LARGE, PP_TOO_MANY_BYTES);
  }
  headers->bytes_read += file->content.size;
  if (!file->content.at) {
    char *bytes = pp_allocate(headers->arena, file->content.size);
    int error = read_regular(header->path.at, bytes, &file->content.size);
    if (error) {
      file->problem = describe(headers->arena, error);
      return;
    }
    file->content.at = bytes;
  }
  file->outline = pp_outline_of(headers->arena, file->content);
  file->is_loaded = true;
}
