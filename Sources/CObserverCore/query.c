// The operations of oc_table.h that count and list. A closed table has nothing to count.
#ifdef OC_ENABLED
#include "internal.h"

static bool is_live(oc_node *node) {
  return !oc_is_cancelled(node) && !oc_owner_is_dead(node);
}

static void count_if_live(oc_edit *edit, oc_node *node, void *count) {
  (void)edit;
  *(intptr_t *)count += is_live(node);
}

intptr_t oc_table_count(oc_table *table, oc_key key) {
  intptr_t count = 0;
  oc_edit edit;
  oc_edit_begin(&edit, table);
  oc_bucket *bucket = table->closed ? NULL : oc_keys_find(edit.store, key);
  if (bucket != NULL)
    oc_list_each(&edit, bucket, count_if_live, &count);
  oc_edit_end(&edit);
  return count;
}

static intptr_t read_after_sweep(oc_table *table, const size_t *counter) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  oc_edit_sweep(&edit);
  intptr_t count = table->closed ? 0 : (intptr_t)*counter;
  oc_edit_end(&edit);
  return count;
}

intptr_t oc_table_total_count(oc_table *table) {
  return read_after_sweep(table, &oc_store_of(table)->node_count);
}

intptr_t oc_table_key_count(oc_table *table) {
  return read_after_sweep(table, &oc_store_of(table)->key_count);
}

typedef struct visitor {
  oc_visitor visit;
  void *context;
} visitor;

static void visit_position(oc_edit *edit, oc_node *node, void *context) {
  (void)edit;
  const visitor *client = context;
  uint32_t flags = OC_LOAD(node->flags);
  if (flags & OC_GAP)
    client->visit(NULL, client->context);
  else if (!(flags & OC_CANCELLED))
    client->visit(oc_copy_owner(node), client->context);
}

void oc_table_visit_positions(oc_table *table, oc_visitor visit, void *context) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  oc_list_each(&edit, &table->unkeyed, visit_position, &(visitor){visit, context});
  oc_edit_end(&edit);
}

static void visit_node(oc_edit *edit, oc_node *node, void *context) {
  (void)edit;
  const visitor *client = context;
  if (is_live(node)) {
    oc_node_retain(node);
    client->visit(node, client->context);
  }
}

void oc_table_visit_nodes(oc_table *table, oc_visitor visit, void *context) {
  oc_edit edit;
  oc_edit_begin(&edit, table);
  oc_keys_each(&edit, visit_node, &(visitor){visit, context});
  oc_edit_end(&edit);
}

#endif
