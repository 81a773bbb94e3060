#ifdef OC_ENABLED
#include "node.h"
#include "barrier.h"
#include "oc_runtime.h"
#include "store.h"
#include "threads.h"

#include <stdlib.h>

static intptr_t live_nodes; // shared

intptr_t oc_live_nodes(void) {
  return OC_LOAD(live_nodes);
}

oc_node *oc_node_create(oc_table *table, oc_entry entry) {
  uint32_t flags = (entry.handler.function == NULL ? OC_RELEASED : 0) | (entry.owner != NULL ? OC_OWNED : 0) |
                   (entry.attachment != NULL ? OC_ATTACHED : 0) | (entry.hands_owner ? OC_HANDS_OWNER : 0) |
                   (oc_barrier_is_available() ? 0 : OC_FENCED);
  oc_node *node = oc_allocate(sizeof *node);
  *node = (oc_node){.flags = flags,
                    .references = 1,
                    .serial = oc_store_of(table)->last_serial += 2,
                    .handler = entry.handler,
                    .owner = entry.owner ? swift_unownedRetain(entry.owner) : NULL,
                    .attachment = entry.attachment ? swift_retain(entry.attachment) : NULL,
                    .table = table};
  __atomic_fetch_add(&oc_store_of(table)->references, 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(&live_nodes, 1, __ATOMIC_RELAXED);
  return node;
}

void oc_node_release(oc_node *node) {
  if (OC_ADD(node->references, -1) != 0)
    return;
  if (node->owner != NULL)
    swift_unownedRelease(node->owner);
  if (node->attachment != NULL)
    swift_release(node->attachment);
  oc_table_release(node->table);
  free(node);
  __atomic_fetch_sub(&live_nodes, 1, __ATOMIC_RELAXED);
}

static void note_usage(oc_frame frame, bool mine, void *context) {
  oc_usage *found = context;
  if (frame.table != found->table && frame.table != found->table + OC_SINGLE_CALL)
    return;
  found->entered = true;
  found->walked_elsewhere |= !mine && frame.table == found->table;
  if (frame.cursor == found->serial)
    *(mine ? &found->called_here : &found->called_elsewhere) = true;
}

oc_usage oc_usage_of(const oc_table *table, uint64_t serial) {
  oc_usage found = {.table = (uintptr_t)table, .serial = serial};
  OC_FENCE(); // Shows the caller's change before frames are read. Pairs with the fence that begins a frame.
  oc_scan_frames(note_usage, &found);
  return found;
}

void oc_node_release_handler(oc_node *node) {
  if (oc_set_flag(node, OC_RELEASED))
    oc_swift.release(node->handler.context);
}

bool oc_node_release_if_idle(oc_node *node, bool cursors_show) {
  if (OC_LOAD(node->flags) & OC_RELEASED)
    return true;
  oc_usage found = oc_usage_of(node->table, node->serial);
  if (found.called_here || found.called_elsewhere)
    return false;
  if (found.walked_elsewhere && !cursors_show) {
    oc_barrier();
    return oc_node_release_if_idle(node, true);
  }
  oc_node_release_handler(node);
  return true;
}

#endif
