// From a key to its chain of buckets: the readers' side of the map.
#pragma once

#include "oc_hash.h"

// The first bucket with this hash. Call it in an epoch section or under the table's lock.
oc_bucket *oc_chain(oc_map *map, uint64_t hash);

// The same, for a key's words.
OC_INLINE oc_bucket *oc_chain_for_key(oc_table *table, uint64_t low, uint64_t high) {
  uint64_t hash = oc_hash(low, high);
  oc_map *map = OC_LOAD(table->map);
  if (map == NULL)
    return NULL;
  oc_bucket *first = OC_LOAD(map->slots[hash & map->slot_mask]);
  if (OC_UNLIKELY(first == NULL || first->low != low || first->high != high))
    return oc_chain(map, hash);
  return first;
}
