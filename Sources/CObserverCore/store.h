// The writers' part of a table, and its lifetime.
#pragma once

#include "allocate.h"
#include "index.h"
#include "oc_store.h"
#include <pthread.h>

extern oc_callbacks oc_swift;

typedef struct oc_store {
  oc_table table;
  // Keeps writers off the cache lines of the table's first four fields, which notifications read.
  char gap[16];
  pthread_mutex_t lock;
  // shared: the nodes' references, which each gives up as it goes. They are added only when the creator lets
  // go, since no more are made then. Until that it is never above 0.
  intptr_t references;
  void *watcher;
  uint64_t last_serial;
  oc_counts counts;
  size_t edits_until_sweep;
  oc_index index;
} oc_store;

// For a node that goes.
void oc_store_release(oc_store *store);

static inline oc_store *oc_store_of(oc_table *table) {
  return (oc_store *)table;
}
