#ifdef OC_ENABLED
#include "store.h"
#include "map.h"

#include <stdlib.h>

oc_callbacks oc_swift;

oc_table *oc_table_create(void) {
  oc_store *store = oc_allocate(sizeof *store);
  *store = (oc_store){.lock = PTHREAD_MUTEX_INITIALIZER, .edits_until_sweep = SIZE_MAX};
  return &store->table;
}

static void add_references(oc_store *store, intptr_t count) {
  if (OC_ADD(store->references, count) != 0)
    return;
  if (store->table.map != NULL)
    oc_map_destroy(store->table.map);
  oc_index_destroy(&store->index);
  pthread_mutex_destroy(&store->lock);
  free(store);
}

void oc_table_release(oc_table *table) {
  oc_store *store = oc_store_of(table);
  add_references(store, (intptr_t)(store->last_serial / 2));
}

void oc_store_release(oc_store *store) {
  add_references(store, -1);
}

#endif
