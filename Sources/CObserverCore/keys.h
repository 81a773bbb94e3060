// The chains of buckets whose keys have the same hash, under the table's lock. The map cannot safely replace
// an entry, so a chain keeps its first bucket, even once that is empty, for as long as it has any other.
#pragma once

#include "garbage.h"

// The key's next bucket that has nodes, after `previous` if that is not NULL. At most one of a key's buckets
// has a list; the others are ending.
oc_bucket *oc_keys_find(oc_table *table, const oc_key *key, const oc_bucket *previous);
// Publishes a new key together with its first node.
void oc_keys_insert(oc_table *table, oc_pile *pile, const oc_key *key, oc_node *node);
// For a keyed bucket that has lost its last node.
void oc_keys_remove(oc_table *table, oc_pile *pile, oc_bucket *bucket);
