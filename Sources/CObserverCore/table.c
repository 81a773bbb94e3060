// The operations of oc_table.h that change a table, each as one edit.
#ifdef OC_ENABLED
#include "internal.h"

#include <stdlib.h>
#include <sys/random.h>

uint64_t oc_seeds[3];

static void seed_hashes(void) {
  if (getentropy(oc_seeds, sizeof oc_seeds) != 0)
    oc_stop("cannot get random bytes to seed the key table");
  // Both are multiplied by, so neither may be zero or small.
  oc_seeds[1] |= UINT64_C(1) << 62;
  oc_seeds[2] |= UINT64_C(1) << 63 | 1;
}

static void start(void) {
  seed_hashes();
  oc_barrier_start();
  oc_threads_start();
  oc_reclaim_start();
  oc_reaper_start();
}

oc_table *oc_table_create(oc_key_equality equal) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  oc_store *store = oc_allocate_lines(sizeof *store);
  *store = (oc_store){.references = 1, .equal = equal, .edits_until_sweep = OC_FEWEST_EDITS_PER_SWEEP};
  pthread_mutex_init(&store->lock, NULL);
  return &store->table;
}

// By the last release the table is empty: it was closed, and whatever delayed a node's end held a handle.
void oc_table_release(oc_table *table) {
  oc_store *store = oc_store_of(table);
  if (OC_SUBTRACT(store->references, 1) != 0)
    return;
  if (table->map != NULL)
    oc_map_destroy(table->map);
  oc_index_destroy(&store->index);
  pthread_mutex_destroy(&store->lock);
  free(store);
}

static void end_later(oc_edit *edit, oc_node *node, void *unused) {
  (void)unused;
  oc_node_retain(node);
  oc_edit_discard(edit, OC_GARBAGE_ENDING, node, node->bucket);
}

void oc_table_close(oc_table *table) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  if (!table->closed) {
    OC_STORE(table->closed, true);
    oc_keys_each(&edit, end_later, NULL);
  }
  oc_edit_end(&edit);
}

static oc_node *append(oc_edit *edit, oc_bucket *bucket, oc_key key, oc_entry entry) {
  oc_store *store = edit->store;
  oc_node *node = oc_node_create(&store->table, entry);
  if (bucket != NULL)
    oc_list_append(edit, bucket, node);
  else
    oc_keys_insert(edit, key, node);
  if (entry.owner != NULL)
    oc_index_insert(&store->index, node);
  store->node_count++;
  return node;
}

oc_node *oc_table_add(oc_table *table, oc_key key, oc_entry entry) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  oc_node *added = NULL;
  if (!table->closed) {
    oc_bucket *bucket = oc_keys_find(edit.store, key);
    oc_node *twin = entry.unique && bucket ? oc_index_first(&edit.store->index, bucket, entry.owner) : NULL;
    if (twin != NULL)
      oc_node_replace_courier(twin, entry.courier);
    else
      added = append(&edit, bucket, key, entry);
  }
  oc_node *handle = entry.unique ? NULL : added;
  if (handle != NULL)
    oc_node_retain(handle);
  oc_edit_end_change(&edit);
  if (added == NULL)
    swift_release(entry.handler.context);
  return handle;
}

// A NULL bucket means every keyed one.
static void remove_owner(oc_edit *edit, const oc_bucket *bucket, const void *owner, bool leaving_gap) {
  for (oc_node *node = oc_index_first(&edit->store->index, bucket, owner), *next; node != NULL; node = next) {
    next = oc_index_next(node, bucket);
    if (bucket == NULL && node->bucket == &edit->store->table.unkeyed)
      continue;
    if (leaving_gap) {
      oc_set_flag(node, OC_GAP);
      oc_edit_cancel(edit, node);
    } else {
      oc_edit_remove(edit, node);
    }
  }
}

void oc_table_remove(oc_table *table, oc_key key, const void *owner, bool leaving_gap) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  const oc_bucket *bucket = oc_keys_find(edit.store, key);
  if (bucket != NULL)
    remove_owner(&edit, bucket, owner, leaving_gap);
  oc_edit_end_change(&edit);
}

void oc_table_remove_from_all_keys(oc_table *table, const void *owner) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  remove_owner(&edit, NULL, owner, false);
  oc_edit_end_change(&edit);
}

static void remove_node(oc_edit *edit, oc_node *node, void *unused) {
  (void)unused;
  oc_edit_remove(edit, node);
}

void oc_table_remove_all(oc_table *table) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  oc_keys_each(&edit, remove_node, NULL);
  oc_edit_end(&edit);
}

static void unlink_if_gap(oc_edit *edit, oc_node *node, void *unused) {
  (void)unused;
  if (OC_LOAD(node->flags) & OC_GAP)
    oc_edit_unlink(edit, node);
}

void oc_table_close_gaps(oc_table *table) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  oc_list_each(&edit, &table->unkeyed, unlink_if_gap, NULL);
  oc_edit_end(&edit);
}

#endif
