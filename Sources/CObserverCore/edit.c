#ifdef OC_ENABLED
#include "edit.h"
#include "keys.h"
#include "list.h"
#include "map.h"
#include "node.h"
#include "oc_runtime.h"

// A sweep reads every owned node, so it is due after a quarter as many edits as it left nodes. Counting
// edits, not growth, means that the dead also leave a table whose size stands still.
enum { nodes_per_edit = 4, fewest_edits_per_sweep = 32 };

void oc_edit_notice(oc_edit *edit, const oc_bucket *bucket) {
  if (edit->store->watcher == NULL)
    return;
  if (edit->watcher == NULL)
    edit->watcher = swift_retain(edit->store->watcher);
  oc_discard(&edit->pile, OC_GARBAGE_NOTICE, swift_retain(oc_box_of(bucket)), NULL);
}

// For a bucket that has gained its list, or lost it.
static void count_key(oc_edit *edit, const oc_bucket *bucket, intptr_t change) {
  if (bucket != &edit->store->table.unkeyed)
    edit->store->counts.keys += change;
  oc_edit_notice(edit, bucket);
}

oc_node *oc_edit_append(oc_edit *edit, oc_bucket *bucket, const oc_key *key, const oc_entry *entry,
                        bool takes_handle) {
  oc_store *store = edit->store;
  oc_node *node = oc_node_create(&store->table, entry, 1 + takes_handle);
  if (bucket != NULL)
    oc_list_append(&edit->pile, bucket, node);
  else
    oc_keys_insert(&store->table, &edit->pile, key, node);
  if (entry->owner != NULL)
    oc_index_insert(&store->index, node);
  store->counts.registrations++;
  if (node->bucket->linked == 1)
    count_key(edit, node->bucket, 1);
  return node;
}

void oc_edit_remove(oc_edit *edit, oc_node *node) {
  oc_store *store = edit->store;
  oc_bucket *bucket = node->bucket;
  if (bucket == NULL)
    return;
  uint32_t flags = OC_LOAD(node->flags); // Reading them just after the atomic change would stall.
  if (oc_set_flag(node, OC_CANCELLED) && !(flags & OC_RELEASED)) {
    if (node != edit->held)
      oc_node_retain(node);
    oc_discard(&edit->pile, OC_GARBAGE_HANDLER, node, NULL);
  }
  if (flags & OC_OWNED)
    oc_index_remove(&store->index, node);
  node->bucket = NULL;
  bucket->linked--;
  if (bucket->list != NULL) {
    store->counts.registrations--;
    oc_list_tidy(&edit->pile, bucket);
    if (bucket->linked == 0)
      count_key(edit, bucket, -1);
  }
  if (bucket->linked == 0 && bucket != &store->table.unkeyed)
    oc_keys_remove(&store->table, &edit->pile, bucket);
}

void oc_edit_end_bucket(oc_edit *edit, oc_bucket *bucket) {
  oc_discard(&edit->pile, OC_GARBAGE_ENDING, bucket->list, bucket);
  OC_STORE(bucket->list, NULL);
  edit->store->counts.registrations -= bucket->linked;
  count_key(edit, bucket, -1);
}

void oc_edit_sweep(oc_edit *edit) {
  const oc_index *index = &edit->store->index;
  for (size_t slot = 0; slot < index->size; slot++) {
    for (oc_node *node = index->chains[slot], *next; node != NULL; node = next) {
      next = oc_ownership_of(node)->next;
      if (oc_owner_is_dead(node))
        oc_edit_remove(edit, node);
    }
  }
  edit->store->edits_until_sweep = fewest_edits_per_sweep + index->count / nodes_per_edit;
}

void oc_edit_count_change(oc_edit *edit) {
  oc_store *store = edit->store;
  // A table that has shrunk need not wait as long as it had planned to.
  size_t longest_wait = fewest_edits_per_sweep + store->index.count;
  if (store->edits_until_sweep > longest_wait)
    store->edits_until_sweep = longest_wait;
  if (--store->edits_until_sweep == 0)
    oc_edit_sweep(edit);
}

void oc_edit_unlock(oc_edit *edit) {
  if (edit->store->index.count < edit->store->index.size / 8)
    oc_index_shrink(&edit->store->index);
  if (edit->store->table.map != NULL)
    oc_map_tidy(&edit->store->table, &edit->pile);
  pthread_mutex_unlock(&edit->store->lock);
}

#endif
