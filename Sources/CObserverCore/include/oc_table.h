// Changing and counting a table. Any thread may call all of this, from a callback too. Writers of one table
// take turns under its lock, and release Swift objects only after they have let go of it.
#pragma once

#include "oc_node.h"
#include "oc_store.h"

// Once, before anything else.
void oc_start(oc_callbacks callbacks);

// Returns a handle, which keeps the memory of the node but not its handler; or NULL if the table is closed.
oc_node *oc_table_add(oc_table *table, const oc_key *key, const oc_entry *entry);

// If the owner is under the key already, that node only gains the attachment. If it had one, it keeps that,
// which is returned retained.
void *oc_table_add_unique(oc_table *table, const oc_key *key, const oc_entry *entry);

// Gives the node this attachment, unless it has one. Returns the one that it keeps, retained; or NULL if it
// is cancelled.
void *oc_node_attach(oc_node *node, void *attachment);

// Which nodes: those of one key, of every key, or the unkeyed ones too; and of one owner, unless that is
// NULL.
typedef enum oc_scope { OC_ONE_KEY, OC_EVERY_KEY, OC_EVERYTHING } oc_scope;
typedef struct oc_selection {
  oc_scope scope;
  oc_key key;
  const void *owner;
} oc_selection;

// Runs under the table's lock, so it may only record what it is given: a new handle, and the key's box.
typedef void (*oc_visitor)(oc_node *node, void *box, void *context);

// Visits the nodes that are not cancelled; those of one key and any owner in order.
void oc_table_visit(oc_table *table, const oc_selection *selection, oc_visitor visit, void *context);

// Visits those of the removed nodes that have an attachment.
void oc_table_remove(oc_table *table, const oc_selection *selection, oc_visitor visit, void *context);

void oc_node_cancel(oc_node *node);

// Takes over a handler that is not handed the owner. It replaces the node's own, if that is of the same kind
// and not cancelled. Nobody may be notifying the table.
void oc_node_replace_handler(oc_node *node, oc_handler handler);

// Later walks of the key do not find its present nodes. Each goes once the walks under way have passed it.
void oc_table_end(oc_table *table, const oc_key *key);

// Ends every key, and refuses later adds.
void oc_table_close(oc_table *table);

// Tells the watcher of each key that has nodes now, and of each that comes or goes later, with a NULL box for
// the unkeyed list. The table keeps it until it closes. Call it once.
void oc_table_watch(oc_table *table, void *watcher);

// Both remove dead owners first.
oc_counts oc_table_counts(oc_table *table);
intptr_t oc_table_count(oc_table *table, const oc_key *key);

OC_INLINE const char *oc_concurrency_kit_version(void) {
  return CK_VERSION;
}
