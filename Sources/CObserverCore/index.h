// Two chained hash tables through the owned nodes, so that a writer finds an owner's registrations, under
// one key or under all, in constant time. Use it under the table's lock. Notifications never look here.
//
// The first table has every node, by its owner, and an owner's nodes of one bucket are neighbours there. The
// second has only the first of each such run, by bucket and owner. So its chains are short, and need no links
// back.
#pragma once

#include "oc_layout.h"

typedef struct oc_index {
  oc_node **chains; // `size` chains for each table
  size_t size;
  size_t count;
  oc_node *first_chains[2]; // Those of size 1, so that a lone observer needs no array.
} oc_index;

void oc_index_insert(oc_index *index, oc_node *node);
void oc_index_remove(oc_index *index, oc_node *node);
// The owner's first node in this bucket, or in any if `bucket` is NULL; and then its next after `node`.
oc_node *oc_index_first(const oc_index *index, const oc_bucket *bucket, const void *owner);
oc_node *oc_index_next(oc_node *node, const oc_bucket *bucket);
// For an index that has fewer nodes than an eighth of its size.
void oc_index_shrink(oc_index *index);
void oc_index_destroy(oc_index *index);
