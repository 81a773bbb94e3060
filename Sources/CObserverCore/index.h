// Two chained hash tables through the owned nodes, so that a writer finds an owner's registrations, under
// one key or under all, in constant time. Use it under the table's lock. Notifications never look here.
#pragma once

#include "oc_layout.h"

typedef enum oc_index_kind { OC_BY_OWNER, OC_BY_KEY_AND_OWNER } oc_index_kind;

typedef struct oc_index {
  oc_node **chains; // `size` chains for each kind
  size_t size;
  size_t count;
} oc_index;

void oc_index_insert(oc_index *index, oc_node *node);
void oc_index_remove(oc_index *index, oc_node *node);
// The owner's first node in this bucket, or in any if `bucket` is NULL; and then its next after `node`.
oc_node *oc_index_first(const oc_index *index, const oc_bucket *bucket, const void *owner);
oc_node *oc_index_next(const oc_node *node, const oc_bucket *bucket);
void oc_index_shrink(oc_index *index);
void oc_index_destroy(oc_index *index);
