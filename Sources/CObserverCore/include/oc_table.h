// Changing and counting a table. Any thread may call all of this, from a callback too. Writers of one table
// take turns under its lock, and release Swift objects only after they have let go of it.
#ifndef OC_TABLE_H
#define OC_TABLE_H

#include "oc_layout.h"

// Compares two boxed keys. It runs under the table's lock.
typedef bool (*oc_key_equality)(void *, void *);

// What to add. The table takes over the handler, and takes its own counts on the owner and the courier.
typedef struct oc_entry {
  oc_handler handler; // Optional.
  void *owner;        // Optional.
  void *courier;      // Optional.
  bool once;
  bool unique; // If the owner is under this key already, change only its courier.
} oc_entry;

oc_table *oc_table_create(oc_key_equality equal);

// Gives up the creator's reference. Close the table first.
void oc_table_release(oc_table *table);

// Later walks find nothing and later adds are refused. Each node goes once the walks under way have passed
// it and its waiting deliveries have run.
void oc_table_close(oc_table *table);

// Returns a retained handle, or NULL if the table is closed or the entry is unique.
oc_node *oc_table_add(oc_table *table, oc_key key, oc_entry entry);

// With `leaving_gap`, the nodes are cancelled but keep their positions until oc_table_close_gaps.
void oc_table_remove(oc_table *table, oc_key key, const void *owner, bool leaving_gap);
void oc_table_remove_from_all_keys(oc_table *table, const void *owner);
void oc_table_remove_all(oc_table *table);
void oc_table_close_gaps(oc_table *table);

// Live registrations under one key, live registrations under any, and keys that have one.
intptr_t oc_table_count(oc_table *table, oc_key key);
intptr_t oc_table_total_count(oc_table *table);
intptr_t oc_table_key_count(oc_table *table);

// Runs under the table's lock, so it may do no more than retain and record what it is given.
typedef void (*oc_visitor)(void *item, void *context);

// Visits each position of the unkeyed list: its owner, retained, or NULL for a gap or a dead owner.
void oc_table_visit_positions(oc_table *table, oc_visitor visit, void *context);

// Visits a retained handle to each live node, in no order.
void oc_table_visit_nodes(oc_table *table, oc_visitor visit, void *context);

// A handle keeps the memory of a node and of its table, but not the handler.
void oc_node_retain(oc_node *node);
void oc_node_release(oc_node *node);

void oc_node_cancel(oc_node *node);

// Waits until no thread is calling a cancelled node. Not for use inside a callback.
void oc_node_wait(oc_node *node);

// A lease is the right to one later call, which survives the closing of the table, and is a handle too.
// Fails if the node is cancelled, or is one-time and has been leased before.
bool oc_node_lease(oc_node *node);
void oc_node_return_lease(oc_node *node);

// How many nodes, and how many threads' records, exist in the process.
intptr_t oc_live_nodes(void);
intptr_t oc_thread_records(void);

OC_INLINE const char *oc_concurrency_kit_version(void) {
  return CK_VERSION;
}

#endif
