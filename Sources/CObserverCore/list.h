// The ordered nodes of one key. Adding appends in place, beyond the count that earlier walks have read.
// Removing leaves the node where it is, flagged. A list that is full, or mostly unlinked, is copied into a
// new version; the flags are in the nodes, so walks of an old version still see every cancellation.
#pragma once

#include "garbage.h"

// These two are called under the table's lock.
void oc_list_append(oc_pile *pile, oc_bucket *bucket, oc_node *node);
// Follows each fall of `linked`.
void oc_list_tidy(oc_pile *pile, oc_bucket *bucket);
// For garbage that nothing can reach.
void oc_list_destroy(oc_list list);
