// The writers' part of a table, and its lifetime.
#pragma once

#include "allocate.h"
#include "index.h"
#include "oc_store.h"
#include <pthread.h>

extern oc_callbacks oc_swift;

typedef struct oc_store {
  oc_table table;
  // Apart from what notifications read, so that writers do not take that cache line from them.
  _Alignas(OC_CACHE_LINE) pthread_mutex_t lock;
  intptr_t references; // shared: the creator's, and one for each node
  void *watcher;
  uint64_t last_serial;
  oc_counts counts;
  size_t edits_until_sweep;
  oc_index index;
} oc_store;

static inline oc_store *oc_store_of(oc_table *table) {
  return (oc_store *)table;
}
