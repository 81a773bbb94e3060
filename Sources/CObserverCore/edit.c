// One turn at a table's lock: decide under the lock, act after it. Whatever might run a deinit is collected
// as garbage, and dealt with when the lock is free again.
#ifdef OC_ENABLED
#include "internal.h"

#include <stdlib.h>
#include <string.h>

// A sweep reads every owned node, so it is due after a quarter as many edits as it left nodes. Counting
// edits, not growth, means that the dead also leave a table whose size stands still.
enum { nodes_per_edit = 4 };

void oc_edit_begin(oc_edit *edit, oc_table *table) {
  edit->store = oc_store_of(table);
  edit->garbage = edit->first_garbage;
  edit->count = 0;
  edit->capacity = OC_INLINE_GARBAGE;
  pthread_mutex_lock(&edit->store->lock);
}

void oc_edit_discard(oc_edit *edit, oc_garbage_kind kind, void *item, const void *pin) {
  if (edit->count == edit->capacity) {
    bool is_inline = edit->garbage == edit->first_garbage;
    edit->capacity *= 2;
    edit->garbage = oc_reallocate(is_inline ? NULL : edit->garbage, edit->capacity * sizeof(oc_garbage));
    if (is_inline)
      memcpy(edit->garbage, edit->first_garbage, sizeof edit->first_garbage);
  }
  edit->garbage[edit->count++] = (oc_garbage){kind, item, pin};
}

void oc_edit_cancel(oc_edit *edit, oc_node *node) {
  oc_index_remove(&edit->store->index, node);
  if (!(__atomic_fetch_or(&node->flags, OC_CANCELLED, __ATOMIC_SEQ_CST) & OC_RELEASED)) {
    oc_node_retain(node);
    oc_edit_discard(edit, OC_GARBAGE_HANDLER, node, NULL);
  }
}

void oc_edit_unlink(oc_edit *edit, oc_node *node) {
  oc_bucket *bucket = node->bucket;
  if (bucket == NULL)
    return;
  oc_index_remove(&edit->store->index, node);
  node->bucket = NULL;
  edit->store->node_count--;
  oc_list_forget_one(edit, bucket);
  if (bucket->linked == 0 && bucket != &edit->store->table.unkeyed)
    oc_keys_remove(edit, bucket);
}

void oc_edit_remove(oc_edit *edit, oc_node *node) {
  oc_edit_cancel(edit, node);
  oc_edit_unlink(edit, node);
}

void oc_edit_sweep(oc_edit *edit) {
  const oc_index *index = &edit->store->index;
  for (size_t slot = 0; slot < index->size; slot++) {
    for (oc_node *node = index->chains[slot], *next; node != NULL; node = next) {
      next = node->links[OC_BY_OWNER].next;
      if (oc_owner_is_dead(node))
        oc_edit_remove(edit, node);
    }
  }
  edit->store->edits_until_sweep = OC_FEWEST_EDITS_PER_SWEEP + index->count / nodes_per_edit;
}

typedef struct occupancy {
  uintptr_t table;
  bool is_walked;
} occupancy;

static void note_walk(oc_frame frame, bool mine, void *context) {
  (void)mine;
  occupancy *found = context;
  found->is_walked |= frame.table == found->table;
}

static bool is_walked(const oc_table *table) {
  occupancy found = {.table = (uintptr_t)table};
  oc_fence(); // Shows the edit before frames are read. Pairs with the fence in ck_epoch_begin.
  oc_scan_frames(note_walk, &found);
  return found.is_walked;
}

// Moves the handlers to the front, in order, and returns how many there are.
static size_t put_handlers_first(oc_garbage *garbage, size_t count) {
  size_t handlers = 0;
  for (size_t index = 0; index < count; index++) {
    oc_garbage item = garbage[index];
    if (item.kind == OC_GARBAGE_HANDLER) {
      garbage[index] = garbage[handlers];
      garbage[handlers++] = item;
    }
  }
  return handlers;
}

// With no walk in the table, nothing can reach its garbage, so the epoch is not needed.
static void dispose(oc_edit *edit) {
  size_t due_now = edit->count;
  size_t handlers = put_handlers_first(edit->garbage, edit->count);
  bool should_collect = false;
  if (handlers < edit->count && is_walked(&edit->store->table)) {
    should_collect = oc_retire(edit->garbage + handlers, edit->count - handlers);
    due_now = handlers;
  }
  oc_destroy(edit->garbage, due_now);
  if (edit->garbage != edit->first_garbage)
    free(edit->garbage);
  if (should_collect)
    oc_collect(false);
}

void oc_edit_end(oc_edit *edit) {
  oc_index_shrink(&edit->store->index);
  oc_map_tidy(edit);
  pthread_mutex_unlock(&edit->store->lock);
  dispose(edit);
}

void oc_edit_end_change(oc_edit *edit) {
  oc_store *store = edit->store;
  // A table that has shrunk need not wait as long as it had planned to.
  size_t longest_wait = OC_FEWEST_EDITS_PER_SWEEP + store->index.count;
  if (store->edits_until_sweep > longest_wait)
    store->edits_until_sweep = longest_wait;
  if (!store->table.closed && --store->edits_until_sweep == 0)
    oc_edit_sweep(edit);
  oc_edit_end(edit);
}

#endif
