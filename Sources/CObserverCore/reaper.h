// The work that could not be done at once, and the one background thread that sees to it. Any thread may call
// all of this, and none of it waits for a writer.
#pragma once

#include "garbage.h"

typedef struct oc_batch {
  struct oc_batch *next;
  size_t count;
  oc_garbage items[];
} oc_batch;

// A handle to a cancelled node, to be unlinked and have its handler released.
typedef struct oc_spent {
  struct oc_spent *next;
  oc_node *node;
} oc_spent;

typedef struct oc_backlog {
  oc_spent *spent;
  oc_batch *batches;
} oc_backlog;

// The reaper's one call upwards. It is to take the backlog, and to hand back what must wait longer.
void oc_reaper_start(void (*collect)(void));
// Work that `is_new` counts towards being behind; what is handed back does not. The first takes a handle.
void oc_defer_node(oc_node *node, bool is_new);
void oc_defer_garbage(const oc_pile *pile, bool is_new);
oc_backlog oc_take_backlog(void);

extern size_t oc_new_items; // shared

// Whether writers should collect as well.
static inline bool oc_reaper_is_behind(void) {
  enum { backlog_limit = 4096 };
  return __atomic_load_n(&oc_new_items, __ATOMIC_RELAXED) >= backlog_limit;
}
