#include "settings/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "settings/text.h"
#include "settings/values.h"

static const char NAME_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" TEXT_DIGITS "._-";

static bool malformed(const char *text, problem *why) {
  return text_reject(text, "is not an address; write HOST, HOST:PORT, [IPV6]:PORT or unix:PATH",
                     why);
}

static bool consists_of(const char *text, const char *characters) {
  return !text[strspn(text, characters)];
}

static bool is_unix(const char *text) { return text_starts_with(text, "unix:") || *text == '/'; }

static bool is_plain_ipv6(const char *text, size_t size) {
  char copy[INET6_ADDRSTRLEN] = "";
  struct in6_addr parsed;
  if (size >= sizeof copy) return false;
  memcpy(copy, text, size);
  return inet_pton(AF_INET6, copy, &parsed) == 1;
}

static bool is_ipv6(const char *host) {
  const char *zone = strchrnul(host, '%');
  bool zone_fits =
      !*zone || (zone[1] && strlen(zone) <= 16 && consists_of(zone + 1, NAME_CHARACTERS));
  return zone_fits && is_plain_ipv6(host, (size_t)(zone - host));
}

/* Whether "fd00::1:7470" could also be "fd00::1" and a port. */
static bool ends_like_port(const char *host) {
  const char *colon = strrchr(host, ':');
  return colon && strlen(colon + 1) == 4 && consists_of(colon + 1, TEXT_DIGITS) &&
         is_plain_ipv6(host, (size_t)(colon - host));
}

/* Digits alone must be a plain IPv4 address: resolvers disagree on "7470" and "010.1". */
static bool is_host(const char *host) {
  struct in_addr parsed;
  if (consists_of(host, TEXT_DIGITS ".")) return inet_pton(AF_INET, host, &parsed) == 1;
  return consists_of(host, NAME_CHARACTERS);
}

bool address_of_socket(const char *path, address *result, problem *why) {
  if (strlen(path) > MAX_SOCKET_PATH) {
    return problem_set(why, "a socket's path may have 107 bytes at most; use a shorter one");
  }
  *result = (address){.is_unix = true};
  (void)snprintf(result->name, sizeof result->name, "%s", path);
  (void)snprintf(result->text, sizeof result->text, "unix:%s", path);
  return true;
}

static bool parse_socket(const char *text, address *result, problem *why) {
  const char *path = *text == '/' ? text : text + strlen("unix:");
  while (text_starts_with(path, "//")) path++;
  return *path ? address_of_socket(path, result, why) : malformed(text, why);
}

bool address_parse(const char *text, uint16_t default_port, address *result, problem *why) {
  if (text_resembles_token(text)) return malformed(text, why);
  if (is_unix(text)) return parse_socket(text, result, why);

  const char *host = text_starts_with(text, "tcp://") ? text + strlen("tcp://") : text;
  bool bracketed = *host == '[' && strchr(host, ']');
  bool ipv6 = bracketed || strchr(host, ':') != strrchr(host, ':');
  host += bracketed;
  size_t host_size = ipv6 && !bracketed ? strlen(host) : strcspn(host, bracketed ? "]" : ":");
  const char *after = host + host_size + bracketed;
  int64_t port = *after == ':' && strlen(after + 1) <= 5 ? value_of_digits(after + 1) : -1;
  if (!*after) port = default_port;
  if (port < 1 || port > UINT16_MAX || host_size > MAX_HOST) return malformed(text, why);

  address parsed = {0};
  memcpy(parsed.name, host, host_size);
  if (!(ipv6 ? is_ipv6(parsed.name) : is_host(parsed.name))) return malformed(text, why);
  if (ipv6 && !bracketed && ends_like_port(parsed.name)) {
    return text_reject(text, "is ambiguous; write an IPv6 address as [ADDRESS] or [ADDRESS]:PORT",
                       why);
  }
  if (!ipv6) text_lower(parsed.name);
  *result = address_with_port(&parsed, (uint16_t)port);
  return true;
}

address address_with_port(const address *host, uint16_t port) {
  address result = *host;
  result.port = port;
  (void)snprintf(result.text, sizeof result.text, strchr(host->name, ':') ? "[%s]:%u" : "%s:%u",
                 host->name, port);
  return result;
}

/* Appends the addresses that stand between two commas. */
static bool parse_piece(char *piece, uint16_t default_port, address_list *list, problem *why) {
  for (char *word = text_trim(piece); *word;) {
    /* A socket's path may hold spaces, so only a comma ends it. */
    char *end = is_unix(word) ? word + strlen(word) : word;
    while (*end && !text_blank_size(end)) end++;
    char *next = text_trim(end);
    *end = '\0';
    address *grown = reallocarray(list->items, list->count + 1, sizeof *grown);
    if (!grown) return problem_out_of_memory(why);
    list->items = grown;
    if (!address_parse(word, default_port, &list->items[list->count++], why)) return false;
    word = next;
  }
  return true;
}

bool address_parse_list(const char *text, uint16_t default_port, address_list *result,
                        problem *why) {
  *result = (address_list){0};
  char *copy = strdup(text);
  bool parsed = copy || problem_out_of_memory(why);
  for (char *rest = copy; parsed && rest;) {
    parsed = parse_piece(strsep(&rest, ","), default_port, result, why);
  }
  free(copy);
  if (parsed && result->count > 0) return true;
  free(result->items);
  *result = (address_list){0};
  return parsed && malformed(text, why);
}

bool address_is_local(const address *self) {
  bool loopback_v4 =
      text_starts_with(self->name, "127.") && consists_of(self->name, TEXT_DIGITS ".");
  return self->is_unix || loopback_v4 || text_choice(self->name, "localhost|::1") >= 0;
}
