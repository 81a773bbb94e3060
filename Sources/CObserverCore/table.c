// The operations of oc_table.h, each as one edit.
#ifdef OC_ENABLED
#include "barrier.h"
#include "keys.h"
#include "map.h"
#include "node.h"
#include "oc_hold.h"
#include "oc_runtime.h"
#include "oc_table.h"
#include "reaper.h"
#include "reclaim.h"
#include "threads.h"

void oc_start(oc_callbacks callbacks) {
  oc_swift = callbacks;
  oc_barrier_start();
  oc_threads_start(oc_review_holds_of);
  oc_reaper_start(oc_collect);
}

// Whoever makes garbage also helps with it, so that there is a bound however busy or blocked the reaper is.
static void commit_change(oc_edit *edit) {
  if (edit->store->index.count > 0)
    oc_edit_count_change(edit);
  oc_commit(edit);
  if (oc_reaper_is_behind())
    oc_collect();
}

// The key's bucket that is not ending, or NULL.
static oc_bucket *current_bucket(oc_table *table, const oc_key *key) {
  if (key->high == OC_KEY_NONE)
    return &table->unkeyed;
  oc_bucket *bucket = oc_keys_find(table, key, NULL);
  while (bucket != NULL && bucket->list == NULL)
    bucket = oc_keys_find(table, key, bucket);
  return bucket;
}

oc_node *oc_table_add(oc_table *table, const oc_key *key, const oc_entry *entry) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  oc_node *node = table->closed ? NULL : oc_edit_append(&edit, current_bucket(table, key), key, entry, true);
  if (node == NULL)
    oc_discard(&edit.pile, OC_GARBAGE_OBJECT, entry->handler.context, NULL);
  commit_change(&edit);
  return node;
}

// Returns the attachment that the node had before, retained.
static void *attach(oc_node *node, void *attachment) {
  void *earlier = swift_retain(node->attachment);
  if (earlier == NULL && attachment != NULL) {
    OC_STORE(node->attachment, swift_retain(attachment));
    oc_set_flag(node, OC_ATTACHED);
  }
  return earlier;
}

void *oc_node_attach(oc_node *node, void *attachment) {
  oc_edit edit;
  oc_edit_begin(&edit, node->table);
  void *kept = NULL;
  if (!oc_is_cancelled(node) && (kept = attach(node, attachment)) == NULL)
    kept = swift_retain(attachment);
  oc_commit(&edit);
  return kept;
}

void *oc_table_add_unique(oc_table *table, const oc_key *key, const oc_entry *entry) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  oc_bucket *bucket = current_bucket(table, key);
  oc_node *twin = bucket != NULL ? oc_index_first(&edit.store->index, bucket, entry->owner) : NULL;
  void *earlier = twin != NULL ? attach(twin, entry->attachment) : NULL;
  if (twin == NULL && !table->closed)
    oc_edit_append(&edit, bucket, key, entry, false);
  else if (entry->handler.context != NULL)
    oc_discard(&edit.pile, OC_GARBAGE_OBJECT, entry->handler.context, NULL);
  commit_change(&edit);
  return earlier;
}

typedef void bucket_action(oc_edit *edit, oc_bucket *bucket, const void *context);

// Acts on the buckets that have a list.
static void each_bucket(oc_edit *edit, const oc_selection *selection, bucket_action *action,
                        const void *context) {
  oc_table *table = &edit->store->table;
  if (selection->scope == OC_ONE_KEY) {
    oc_bucket *bucket = current_bucket(table, &selection->key);
    if (bucket != NULL && bucket->list != NULL)
      action(edit, bucket, context);
    return;
  }
  if (selection->scope == OC_EVERYTHING && table->unkeyed.list != NULL)
    action(edit, &table->unkeyed, context);
  if (table->map == NULL)
    return;
  oc_map_iterator iterator = {0};
  for (oc_bucket *first; (first = oc_map_next(table->map, &iterator)) != NULL;) {
    for (oc_bucket *bucket = first; bucket != NULL; bucket = bucket->next) {
      if (bucket->list != NULL)
        action(edit, bucket, context);
    }
  }
}

// What to do with each selected node.
typedef struct task {
  enum { just_visit, remove_any, remove_if_dead } kind;
  oc_visitor visit;
  void *context;
} task;

static void perform(oc_edit *edit, oc_node *node, const task *what) {
  if (what->kind == just_visit ? !oc_is_cancelled(node)
                               : what->kind == remove_any && node->attachment != NULL) {
    oc_node_retain(node);
    what->visit(node, oc_box_of(node->bucket), what->context);
  }
  if (what->kind == remove_any || (what->kind == remove_if_dead && oc_owner_is_dead(node)))
    oc_edit_remove(edit, node);
}

static void perform_in_bucket(oc_edit *edit, oc_bucket *bucket, const void *what) {
  oc_list version = bucket->list;
  oc_span span = oc_span_of(&version);
  for (intptr_t index = 0; index < span.count; index++) {
    if (span.nodes[index]->bucket != NULL)
      perform(edit, span.nodes[index], what);
  }
}

// An owner's nodes are found even while they are ending, so that a walk under way skips them once removed.
static void each_node(oc_edit *edit, const oc_selection *selection, const task *what) {
  oc_table *table = &edit->store->table;
  if (selection->owner == NULL) {
    each_bucket(edit, selection, perform_in_bucket, what);
    return;
  }
  bool is_keyed = selection->scope == OC_ONE_KEY;
  oc_bucket *bucket = is_keyed ? oc_keys_find(table, &selection->key, NULL) : NULL;
  while (bucket != NULL || !is_keyed) {
    oc_node *node = oc_index_first(&edit->store->index, bucket, selection->owner);
    for (oc_node *next; node != NULL; node = next) {
      next = oc_index_next(node, bucket);
      if (selection->scope != OC_EVERY_KEY || node->bucket != &table->unkeyed)
        perform(edit, node, what);
    }
    if (!is_keyed)
      return;
    bucket = oc_keys_find(table, &selection->key, bucket);
  }
}

void oc_table_visit(oc_table *table, const oc_selection *selection, oc_visitor visit, void *context) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  each_node(&edit, selection, &(task){just_visit, visit, context});
  oc_commit(&edit);
}

void oc_table_remove(oc_table *table, const oc_selection *selection, oc_visitor visit, void *context) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  each_node(&edit, selection, &(task){remove_any, visit, context});
  commit_change(&edit);
}

void oc_node_cancel(oc_node *node) {
  oc_edit edit;
  oc_edit_begin(&edit, node->table);
  edit.held = node;
  oc_edit_remove(&edit, node);
  commit_change(&edit);
}

void oc_node_replace_handler(oc_node *node, oc_handler handler) {
  oc_edit edit;
  oc_edit_begin(&edit, node->table);
  oc_handler spare = handler;
  if (!oc_is_cancelled(node) && !oc_hands_owner(node)) {
    spare = *oc_handler_of(node);
    *oc_handler_of(node) = handler;
  }
  oc_commit(&edit);
  oc_swift.release(spare.context);
}

static void end_bucket(oc_edit *edit, oc_bucket *bucket, const void *unused) {
  (void)unused;
  oc_edit_end_bucket(edit, bucket);
}

void oc_table_end(oc_table *table, const oc_key *key) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  each_bucket(&edit, &(oc_selection){.scope = OC_ONE_KEY, .key = *key}, end_bucket, NULL);
  commit_change(&edit);
}

void oc_table_close(oc_table *table) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  OC_STORE(table->closed, true);
  each_bucket(&edit, &(oc_selection){.scope = OC_EVERYTHING}, end_bucket, NULL);
  void *watcher = edit.store->watcher;
  edit.store->watcher = NULL;
  commit_change(&edit);
  oc_swift.release(watcher);
}

static void notice(oc_edit *edit, oc_bucket *bucket, const void *unused) {
  (void)unused;
  oc_edit_notice(edit, bucket);
}

void oc_table_watch(oc_table *table, void *watcher) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  if (!table->closed)
    edit.store->watcher = swift_retain(watcher);
  each_bucket(&edit, &(oc_selection){.scope = OC_EVERYTHING}, notice, NULL);
  oc_commit(&edit);
}

oc_counts oc_table_counts(oc_table *table) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  oc_edit_sweep(&edit);
  oc_counts counts = edit.store->counts;
  oc_commit(&edit);
  return counts;
}

intptr_t oc_table_count(oc_table *table, const oc_key *key) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  oc_bucket *bucket = current_bucket(table, key);
  bool is_listed = bucket != NULL && bucket->list != NULL;
  if (is_listed)
    perform_in_bucket(&edit, bucket, &(task){.kind = remove_if_dead});
  intptr_t count = is_listed ? bucket->linked : 0;
  oc_commit(&edit);
  return count;
}

#endif
