#ifdef OC_ENABLED
#include "list.h"
#include "allocate.h"
#include "node.h"

#include <stdlib.h>

static oc_list copy(const oc_bucket *bucket) {
  size_t capacity = (size_t)bucket->linked * 2 + 2;
  if (capacity > UINT32_MAX)
    oc_stop("too many observers under one key");
  oc_array *array = oc_allocate(sizeof *array + capacity * sizeof(oc_node *));
  *array = (oc_array){.capacity = (uint32_t)capacity};
  oc_span old = oc_span_of(&bucket->list);
  for (intptr_t index = 0; index < old.count; index++) {
    oc_node *node = old.nodes[index];
    if (node->bucket != NULL) {
      oc_node_retain(node);
      array->nodes[array->count++] = node;
    }
  }
  return (oc_list)((char *)array + 1);
}

static void publish(oc_pile *pile, oc_bucket *bucket, oc_list list) {
  if (bucket->list != NULL)
    oc_discard(pile, OC_GARBAGE_LIST, bucket->list, bucket->list);
  OC_STORE(bucket->list, list);
}

void oc_list_append(oc_pile *pile, oc_bucket *bucket, oc_node *node) {
  node->bucket = bucket;
  if (bucket->list == NULL) {
    publish(pile, bucket, node);
  } else {
    oc_array *array = oc_array_of(bucket->list);
    if (array == NULL || array->count == array->capacity)
      publish(pile, bucket, copy(bucket));
    array = oc_array_of(bucket->list);
    array->nodes[array->count] = node;
    OC_STORE(array->count, array->count + 1);
  }
  bucket->linked++;
}

void oc_list_tidy(oc_pile *pile, oc_bucket *bucket) {
  if (bucket->linked == 0)
    publish(pile, bucket, NULL);
  else if (oc_span_of(&bucket->list).count - bucket->linked > bucket->linked)
    publish(pile, bucket, copy(bucket));
}

void oc_list_destroy(oc_list list) {
  oc_span span = oc_span_of(&list);
  for (intptr_t index = 0; index < span.count; index++)
    oc_node_release(span.nodes[index]);
  free(oc_array_of(list));
}

#endif
