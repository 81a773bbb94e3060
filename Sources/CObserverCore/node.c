// The life of one registration. Three things end separately:
//
// - The registration ends with OC_CANCELLED: on request, when its owner dies, or with its last lease.
// - The handler is released once the node is cancelled and no cursor rests on it. Whoever sets OC_RELEASED
//   does it. Waiting deliveries and handles do not delay that.
// - The memory, the courier and the owner's address go with the last reference.
#ifdef OC_ENABLED
#include "internal.h"

#include <stdlib.h>
#include <time.h>

static intptr_t live_nodes; // shared

intptr_t oc_live_nodes(void) {
  return OC_LOAD(live_nodes);
}

oc_node *oc_node_create(oc_table *table, oc_entry entry) {
  uint32_t flags = (entry.handler.function == NULL ? OC_RELEASED : 0) | (entry.once ? OC_ONCE : 0) |
                   (entry.courier != NULL ? OC_ROUTED : 0) | (entry.owner != NULL ? OC_OWNED : 0) |
                   (oc_barrier_is_available() ? 0 : OC_FENCED);
  oc_node *node = oc_allocate(sizeof *node);
  *node = (oc_node){.flags = flags,
                    .references = 1, // The list's.
                    .serial = oc_store_of(table)->last_serial += 2,
                    .handler = entry.handler,
                    .owner = swift_unownedRetain(entry.owner),
                    .courier = swift_retain(entry.courier),
                    .table = table,
                    .leases = 1};
  __atomic_fetch_add(&live_nodes, 1, __ATOMIC_RELAXED);
  return node;
}

void oc_node_drop_reference(oc_node *node) {
  if (OC_SUBTRACT(node->references, 1) != 0)
    return;
  swift_unownedRelease(node->owner);
  swift_release(node->courier);
  free(node);
  __atomic_fetch_sub(&live_nodes, 1, __ATOMIC_RELAXED);
}

void oc_node_retain(oc_node *node) {
  __atomic_fetch_add(&node->references, 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(&oc_store_of(node->table)->references, 1, __ATOMIC_RELAXED);
}

void oc_node_release(oc_node *node) {
  oc_table *table = node->table;
  oc_node_drop_reference(node);
  oc_table_release(table);
}

void oc_node_replace_courier(oc_node *node, void *courier) {
  void *old = OC_LOAD(node->courier);
  if (old == courier)
    return;
  OC_STORE(node->courier, swift_retain(courier));
  if (courier != NULL)
    oc_set_flag(node, OC_ROUTED);
  else
    __atomic_fetch_and(&node->flags, ~(uint32_t)OC_ROUTED, __ATOMIC_SEQ_CST);
  if (old != NULL)
    oc_retire(&(oc_garbage){OC_GARBAGE_OBJECT, old, NULL}, 1);
}

typedef struct usage {
  const oc_node *node;
  bool called_here;
  bool called_elsewhere;
  bool walked_elsewhere; // Then a cursor may be on the node without showing yet.
} usage;

static void note_usage(oc_frame frame, bool mine, void *context) {
  usage *found = context;
  uintptr_t table = (uintptr_t)found->node->table;
  if (frame.table != table && frame.table != table + OC_SINGLE_CALL)
    return;
  if (frame.cursor == found->node->serial)
    *(mine ? &found->called_here : &found->called_elsewhere) = true;
  if (!mine && frame.table == table)
    found->walked_elsewhere = true;
}

static usage usage_of(const oc_node *node) {
  usage found = {.node = node};
  oc_fence(); // Shows OC_CANCELLED before frames are read. Pairs with the fence that each frame begins with.
  oc_scan_frames(note_usage, &found);
  return found;
}

static bool is_released(oc_node *node) {
  return OC_LOAD(node->flags) & OC_RELEASED;
}

// Returns the handler's context for the caller to release, unless someone else has taken it.
static void *take_handler(oc_node *node) {
  return oc_set_flag(node, OC_RELEASED) ? node->handler.context : NULL;
}

// Takes a cancelled node's handler if that is certainly safe, and else sees that someone will.
static void *settle(oc_node *node, bool cursors_show) {
  if (is_released(node))
    return NULL;
  usage found = usage_of(node);
  if (found.called_elsewhere || (found.walked_elsewhere && !cursors_show))
    oc_reaper_take(node);
  else if (!found.called_here) // Otherwise this thread's oc_leave comes back here.
    return take_handler(node);
  return NULL;
}

void oc_node_settle(oc_node *node) {
  swift_release(settle(node, false));
}

bool oc_node_release_if_idle(oc_node *node) {
  if (is_released(node))
    return true;
  usage found = usage_of(node);
  if (found.called_here || found.called_elsewhere)
    return false;
  swift_release(take_handler(node));
  return true;
}

static void make_cursors_show(const oc_node *node) {
  if (usage_of(node).walked_elsewhere)
    oc_barrier();
}

void *oc_node_settle_as_writer(oc_node *node) {
  bool helps = oc_reaper_is_behind();
  if (helps)
    make_cursors_show(node);
  return settle(node, helps);
}

void oc_node_abandon(oc_node *node) {
  if (!oc_set_flag(node, OC_CANCELLED))
    return;
  oc_node_settle(node);
  // A reaper that is behind is not given more. Any sweep finds the node: the reaper's, or else a writer's.
  if (oc_reaper_is_behind())
    OC_STORE(oc_store_of(node->table)->wants_sweep, true);
  else
    oc_reaper_take(node);
}

void oc_node_cancel(oc_node *node) {
  oc_edit edit;
  oc_edit_begin(&edit, node->table);
  oc_edit_remove(&edit, node);
  oc_edit_end_change(&edit);
}

// Callbacks announce nothing when they end, which keeps them cheap, so this polls.
void oc_node_wait(oc_node *node) {
  enum { first_pause = 1000, longest_pause = 1000000 };
  make_cursors_show(node);
  long pause = first_pause;
  while (!oc_node_release_if_idle(node)) {
    nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    if (pause < longest_pause)
      pause *= 2;
  }
}

bool oc_node_lease(oc_node *node) {
  uint32_t flags = OC_LOAD(node->flags);
  if (flags & OC_CANCELLED)
    return false;
  if (!(flags & OC_ONCE)) {
    // A handle may ask while the last lease is being returned, and must not bring the node back.
    uint32_t leases = OC_LOAD(node->leases);
    do {
      if (leases == 0)
        return false;
    } while (!__atomic_compare_exchange_n(&node->leases, &leases, leases + 1, true, __ATOMIC_ACQ_REL,
                                          __ATOMIC_ACQUIRE));
    oc_node_retain(node);
    return true;
  }
  // The one sender that wins takes over the table's own lease.
  if (!oc_set_flag(node, OC_ENDED))
    return false;
  oc_node_retain(node);
  oc_edit edit;
  oc_edit_begin(&edit, node->table);
  oc_edit_unlink(&edit, node);
  oc_edit_end(&edit);
  return true;
}

// With the last lease gone, no walk can reach the node and no call is left, so the handler is free to take.
static void *drop_lease(oc_node *node) {
  if (OC_SUBTRACT(node->leases, 1) != 0)
    return NULL;
  oc_set_flag(node, OC_CANCELLED);
  void *context = take_handler(node);
  oc_node_cancel(node);
  return context;
}

void oc_node_return_lease(oc_node *node) {
  swift_release(drop_lease(node));
  oc_node_release(node);
}

void *oc_node_end(oc_node *node) {
  return oc_set_flag(node, OC_ENDED) ? drop_lease(node) : NULL;
}

#endif
