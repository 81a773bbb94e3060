#ifdef OC_ENABLED
#include "store.h"
#include "map.h"

#include <stdlib.h>

oc_callbacks oc_swift;

oc_table *oc_table_create(void) {
  oc_store *store = oc_allocate_lines(sizeof *store);
  *store = (oc_store){.references = 1, .edits_until_sweep = SIZE_MAX};
  pthread_mutex_init(&store->lock, NULL);
  return &store->table;
}

void oc_table_release(oc_table *table) {
  oc_store *store = oc_store_of(table);
  if (OC_ADD(store->references, -1) != 0)
    return;
  if (table->map != NULL)
    oc_map_destroy(table->map);
  oc_index_destroy(&store->index);
  pthread_mutex_destroy(&store->lock);
  free(store);
}

#endif
