// The map from a hash to the first bucket of its chain. Readers have oc_lookup.h; these are for writers.
#pragma once

#include "garbage.h"
#include "oc_lookup.h"

void oc_map_insert(oc_table *table, oc_pile *pile, uint64_t hash, oc_bucket *first);
void oc_map_remove(oc_map *map, uint64_t hash, const oc_bucket *first);

// Starts as zeros.
typedef struct oc_map_iterator {
  size_t slot;
  ck_ht_iterator_t overflow;
} oc_map_iterator;

// Each chain's first bucket, and then NULL. Buckets may be removed meanwhile.
oc_bucket *oc_map_next(oc_map *map, oc_map_iterator *iterator);
// Rebuilds a map that has become sparse or full of tombstones. Not while it is being iterated.
void oc_map_tidy(oc_table *table, oc_pile *pile);
// For garbage that nothing can reach.
void oc_map_destroy(oc_map *map);
void oc_map_storage_destroy(void *storage);
