#ifdef OC_ENABLED
#include "node.h"
#include "barrier.h"
#include "oc_runtime.h"
#include "store.h"
#include "threads.h"

#include <stdlib.h>

static bool is_counting;    // shared
static intptr_t live_nodes; // shared

void oc_count_nodes(void) {
  OC_STORE(is_counting, true);
}

intptr_t oc_live_nodes(void) {
  if (!OC_LOAD(is_counting))
    oc_stop("nodes are not being counted");
  return OC_LOAD(live_nodes);
}

oc_node *oc_node_create(oc_table *table, const oc_entry *entry, uint32_t references) {
  size_t before = entry->owner != NULL ? sizeof(oc_ownership) : 0;
  size_t after = entry->handler.function != NULL ? sizeof(oc_handler) : 0;
  uint32_t flags = (after == 0 ? OC_RELEASED : 0) | (before != 0 ? OC_OWNED : 0) |
                   (entry->attachment != NULL ? OC_ATTACHED : 0) | (entry->hands_owner ? OC_HANDS_OWNER : 0) |
                   (oc_has_barrier ? 0 : OC_FENCED) | (OC_LOAD(is_counting) ? OC_COUNTED : 0);
  oc_node *node = (oc_node *)((char *)oc_allocate(before + sizeof *node + after) + before);
  *node = (oc_node){.flags = flags,
                    .references = references,
                    .serial = oc_store_of(table)->last_serial += 2,
                    .attachment = entry->attachment ? swift_retain(entry->attachment) : NULL,
                    .table = table};
  if (before != 0)
    oc_ownership_of(node)->owner = swift_unownedRetain(entry->owner);
  if (after != 0)
    *oc_handler_of(node) = entry->handler;
  if (flags & OC_COUNTED)
    __atomic_fetch_add(&live_nodes, 1, __ATOMIC_RELAXED);
  return node;
}

void oc_node_release(oc_node *node) {
  uint32_t flags = OC_LOAD(node->flags);
  if (OC_ADD(node->references, -1) != 0)
    return;
  if (flags & OC_OWNED)
    swift_unownedRelease(oc_owner(node));
  if (node->attachment != NULL)
    swift_release(node->attachment);
  oc_store_release(oc_store_of(node->table));
  free(flags & OC_OWNED ? (void *)oc_ownership_of(node) : node);
  if (flags & OC_COUNTED)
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
  oc_scan_frames(OC_LOAD(table->visitors), note_usage, &found);
  return found;
}

void oc_node_release_handler(oc_node *node) {
  if (oc_set_flag(node, OC_RELEASED))
    oc_swift.release(oc_handler_of(node)->context);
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
