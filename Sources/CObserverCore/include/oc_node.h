// What Swift and the notification path see of one registration. Any thread may call all of this.
#pragma once

#include "oc_layout.h"

// What to add; every part is optional. The table takes over the handler, and takes its own counts on the
// owner and the attachment. Like a key, it is passed by its address: copying what has just been written
// stalls the processor.
typedef struct oc_entry {
  oc_handler handler;
  void *owner;
  void *attachment;
  bool hands_owner;
} oc_entry;

void oc_node_release(oc_node *node);

OC_INLINE void oc_node_retain(oc_node *node) {
  __atomic_fetch_add(&node->references, 1, __ATOMIC_RELAXED);
}

OC_INLINE bool oc_is_cancelled(oc_node *node) {
  return OC_LOAD(node->flags) & OC_CANCELLED;
}

OC_INLINE bool oc_is_cancelled_or_attached(oc_node *node) {
  return OC_LOAD(node->flags) & (OC_CANCELLED | OC_ATTACHED);
}

OC_INLINE bool oc_hands_owner(oc_node *node) {
  return OC_LOAD(node->flags) & OC_HANDS_OWNER;
}

OC_INLINE void *oc_attachment(oc_node *node) {
  return OC_LOAD(node->attachment);
}

// Releases a cancelled node's handler and returns true, unless it is being called. `cursors_show` says that
// there has been a barrier since it was cancelled.
bool oc_node_release_if_idle(oc_node *node, bool cursors_show);

// For tests, since all writers then share one counter.
void oc_count_nodes(void);

// How many of the nodes that were made since then still exist.
intptr_t oc_live_nodes(void);
