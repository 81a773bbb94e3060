#ifdef OC_ENABLED
#include "list.h"
#include "allocate.h"
#include "node.h"

#include <stdlib.h>

static void rebuild(oc_pile *pile, oc_bucket *bucket, size_t capacity) {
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
        oc_node_retain(node);
        list->nodes[list->count++] = node;
      }
    }
  }
  OC_STORE(bucket->list, list);
  if (old != NULL)
    oc_discard(pile, OC_GARBAGE_LIST, old, old);
}

static size_t room_for(const oc_bucket *bucket) {
  return (size_t)bucket->linked * 2 + 2;
}

void oc_list_append(oc_pile *pile, oc_bucket *bucket, oc_node *node) {
  if (bucket->list == NULL || bucket->list->count == bucket->list->capacity)
    rebuild(pile, bucket, room_for(bucket));
  oc_list *list = bucket->list;
  node->bucket = bucket;
  bucket->linked++;
  list->nodes[list->count] = node;
  OC_STORE(list->count, list->count + 1);
}

void oc_list_tidy(oc_pile *pile, oc_bucket *bucket) {
  if (bucket->linked == 0)
    rebuild(pile, bucket, 0);
  else if (bucket->list->count - bucket->linked > bucket->linked)
    rebuild(pile, bucket, room_for(bucket));
}

void oc_list_destroy(oc_list *list) {
  for (uint32_t index = 0; index < list->count; index++)
    oc_node_release(list->nodes[index]);
  free(list);
}

#endif
