// One registration. Three things end separately:
//
// - The registration ends with OC_CANCELLED: on request, when its owner dies, or when its key ends.
// - The handler is released once the node is cancelled and no cursor rests on it. Whoever sets OC_RELEASED
//   does it. Handles do not delay that.
// - The memory, the attachment and the owner's address go with the last reference.
#pragma once

#include "oc_node.h"

// Under the table's lock. One of the references is the list's.
oc_node *oc_node_create(oc_table *table, const oc_entry *entry, uint32_t references);

// Returns true if this call was the one that set the flag.
static inline bool oc_set_flag(oc_node *node, uint32_t flag) {
  return !(__atomic_fetch_or(&node->flags, flag, __ATOMIC_SEQ_CST) & flag);
}

// What the frames say of a table, and of one of its nodes.
typedef struct oc_usage {
  uintptr_t table;
  uint64_t serial;
  bool entered;          // Some frame is in the table.
  bool walked_elsewhere; // Then a cursor may be on the node without showing yet.
  bool called_here;
  bool called_elsewhere;
} oc_usage;

// Fences, so that a frame which it does not find will see all that the caller has changed.
oc_usage oc_usage_of(const oc_table *table, uint64_t serial);
// For a cancelled node that no cursor rests on. Hold no lock.
void oc_node_release_handler(oc_node *node);
