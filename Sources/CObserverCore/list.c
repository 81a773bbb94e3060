// The ordered nodes of one key. Adding appends in place, beyond the count that earlier walks have read.
// Removing leaves the node where it is, flagged. A list that is full, or mostly unlinked, is copied into a
// new version; the flags are in the nodes, so walks of an old version still see every cancellation.
#ifdef OC_ENABLED
#include "internal.h"

#include <stdlib.h>

static void rebuild(oc_edit *edit, oc_bucket *bucket, size_t capacity) {
  if (capacity > UINT32_MAX)
    oc_stop("too many observers under one key");
  oc_list *old = bucket->list;
  oc_list *list = NULL;
  if (capacity > 0) {
    list = oc_allocate(sizeof *list + capacity * sizeof(oc_node *));
    *list = (oc_list){.capacity = (uint32_t)capacity};
    for (uint32_t index = 0; old != NULL && index < old->count; index++) {
      oc_node *node = old->nodes[index];
      if (node->bucket != NULL) {
        __atomic_fetch_add(&node->references, 1, __ATOMIC_RELAXED);
        list->nodes[list->count++] = node;
      }
    }
  }
  OC_STORE(bucket->list, list);
  if (old != NULL)
    oc_edit_discard(edit, OC_GARBAGE_LIST, old, old);
}

static size_t room_for(const oc_bucket *bucket) {
  return (size_t)bucket->linked * 2 + 2;
}

void oc_list_append(oc_edit *edit, oc_bucket *bucket, oc_node *node) {
  if (bucket->list == NULL || bucket->list->count == bucket->list->capacity)
    rebuild(edit, bucket, room_for(bucket));
  oc_list *list = bucket->list;
  node->bucket = bucket;
  bucket->linked++;
  list->nodes[list->count] = node;
  OC_STORE(list->count, list->count + 1);
}

void oc_list_forget_one(oc_edit *edit, oc_bucket *bucket) {
  bucket->linked--;
  if (bucket->linked == 0)
    rebuild(edit, bucket, 0);
  else if (bucket->list->count - bucket->linked > bucket->linked)
    rebuild(edit, bucket, room_for(bucket));
}

void oc_list_each(oc_edit *edit, oc_bucket *bucket, oc_node_action action, void *context) {
  oc_list *list = bucket->list;
  for (uint32_t index = 0; list != NULL && index < list->count; index++) {
    if (list->nodes[index]->bucket != NULL)
      action(edit, list->nodes[index], context);
  }
}

void oc_list_destroy(oc_list *list) {
  for (uint32_t index = 0; index < list->count; index++)
    oc_node_drop_reference(list->nodes[index]);
  free(list);
}

#endif
