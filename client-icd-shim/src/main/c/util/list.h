/* An intrusive, circular, doubly linked list. A head and a node are the same type. */
#ifndef CLPOOL_UTIL_LIST_H
#define CLPOOL_UTIL_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct list {
  struct list *previous;
  struct list *next;
} list;

#define LIST_OF(head) \
  { &(head), &(head) }

/* The struct whose `member` is this node. */
#define LIST_ITEM(node, type, member) ((type *)(void *)((char *)(node)-offsetof(type, member)))

/* The body may remove the current node, and no other. */
#define LIST_EACH(node, head)                                                       \
  for (list * (node) = (head)->next, *node##_next = (node)->next; (node) != (head); \
       (node) = node##_next, node##_next = (node)->next)

static inline void list_init(list *head) { head->previous = head->next = head; }

/* For a node, whether it is in no list. */
static inline bool list_is_empty(const list *head) { return head->next == head; }

static inline void list_append(list *head, list *node) {
  node->previous = head->previous;
  node->next = head;
  head->previous->next = node;
  head->previous = node;
}

/* Harmless on a node that is in no list. */
static inline void list_remove(list *node) {
  node->previous->next = node->next;
  node->next->previous = node->previous;
  list_init(node);
}

/* Removes and returns the first node, or NULL. */
static inline list *list_pop(list *head) {
  list *first = head->next;
  if (first == head) return NULL;
  head->next = first->next;
  first->next->previous = head;
  list_init(first);
  return first;
}

#endif
