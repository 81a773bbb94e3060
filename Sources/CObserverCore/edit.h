// One turn at a table's lock: decide under the lock, act after it. Whatever might run a deinit goes on the
// pile. It stays readable until the edit has ended, so a loop over the table may unlink as it goes.
#pragma once

#include "garbage.h"
#include "oc_node.h"
#include "store.h"

typedef struct oc_edit {
  oc_store *store;
  void *watcher; // Retained, if the pile holds notices.
  oc_node *held; // A node to which the caller has a handle, if any.
  oc_pile pile;
} oc_edit;

static inline void oc_edit_begin(oc_edit *edit, oc_table *table) {
  edit->store = oc_store_of(table);
  edit->watcher = NULL;
  edit->held = NULL;
  oc_pile_begin(&edit->pile);
  pthread_mutex_lock(&edit->store->lock);
}

// `bucket` is the key's, or NULL if it has none.
oc_node *oc_edit_append(oc_edit *edit, oc_bucket *bucket, const oc_key *key, const oc_entry *entry,
                        bool takes_handle);
// Cancels and unlinks.
void oc_edit_remove(oc_edit *edit, oc_node *node);
// Hides a bucket from later walks. Its nodes stay until those under way have passed them.
void oc_edit_end_bucket(oc_edit *edit, oc_bucket *bucket);
// Tells the watcher, if there is one, that the bucket's key has come or gone.
void oc_edit_notice(oc_edit *edit, const oc_bucket *bucket);
// Removes every node whose owner has died.
void oc_edit_sweep(oc_edit *edit);
// Counts an add or a remove towards the next sweep.
void oc_edit_count_change(oc_edit *edit);
// Leaves the pile to the caller.
void oc_edit_unlock(oc_edit *edit);
