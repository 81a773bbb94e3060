// What Swift sees of a table's lifetime, and of what its writers keep.
#pragma once

#include "oc_layout.h"

// The core's calls up to Swift.
typedef struct oc_callbacks {
  bool (*keys_are_equal)(void *box, void *other); // The only one that runs under a table's lock.
  void (*key_did_change)(void *watcher, void *box);
  void (*release)(void *object); // For whatever may run a client's deinit. The object may be NULL.
} oc_callbacks;

// Nodes of ended keys count as neither.
typedef struct oc_counts {
  intptr_t registrations;
  intptr_t keys;
} oc_counts;

oc_table *oc_table_create(void);

// Gives up the creator's reference. Close the table first.
void oc_table_release(oc_table *table);
