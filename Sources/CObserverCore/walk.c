// The rarer steps of a notification. The safety argument heads oc_walk.h.
#ifdef OC_ENABLED
#include "oc_walk.h"

oc_walk oc_walk_next_key(oc_table *table, oc_walk walk) {
  oc_bucket *bucket = OC_LOAD(walk.frame->bucket);
  uint64_t low = bucket->low;
  uint64_t high = bucket->high;
  oc_section_begin(walk.thread);
  if (OC_LOAD(table->closed))
    return oc_pin(walk, NULL, NULL);
  // The pin keeps this bucket but not its successor, which may be trusted only while this one is linked.
  bool linked = OC_LOAD(bucket->list) != NULL;
  oc_bucket *next = linked ? OC_LOAD(bucket->next) : oc_chain_for_key(table, low, high);
  return oc_pin_match(walk, next, low, high);
}

// This frame fences for itself, so a canceller may believe its cursor without a barrier.
oc_walk oc_single_call(oc_node *node) {
  oc_walk walk = oc_push_frame(node->table, true);
  OC_STORE(walk.frame->bucket, NULL);
  OC_STORE(walk.frame->list, NULL);
  if (!oc_is_cancelled(node)) {
    OC_STORE(walk.frame->cursor, node->serial);
    OC_FENCE(); // Shows the cursor before the flag is read. Pairs with the fence before a canceller's scan.
    walk.count = !oc_is_cancelled(node);
  }
  return walk;
}

#endif
