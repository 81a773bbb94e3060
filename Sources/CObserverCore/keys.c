#ifdef OC_ENABLED
#include "keys.h"
#include "list.h"
#include "map.h"
#include "oc_runtime.h"
#include "store.h"

oc_bucket *oc_keys_find(oc_table *table, oc_key key, const oc_bucket *previous) {
  if (key.high == OC_KEY_NONE)
    return previous == NULL ? &table->unkeyed : NULL;
  oc_bucket *bucket = previous != NULL ? previous->next : oc_chain_for_key(table, key.low, key.high);
  for (; bucket != NULL; bucket = bucket->next) {
    if (bucket->linked > 0 && bucket->key.low == key.low && bucket->key.high == key.high &&
        (key.high != OC_KEY_BOXED || oc_swift.keys_are_equal(bucket->key.box, key.box)))
      break;
  }
  return bucket;
}

void oc_keys_insert(oc_table *table, oc_pile *pile, oc_key key, oc_node *node) {
  uint64_t hash = oc_hash(key.low, key.high);
  oc_bucket *first = oc_chain(table->map, hash);
  oc_bucket *bucket = oc_allocate(sizeof *bucket);
  *bucket =
      (oc_bucket){.key = {key.low, key.high, swift_retain(key.box)}, .next = first ? first->next : NULL};
  oc_list_append(pile, bucket, node);
  if (first != NULL)
    OC_STORE(first->next, bucket);
  else
    oc_map_insert(table, pile, hash, bucket, node->owner != NULL ? node->owner : node->handler.context);
}

void oc_keys_remove(oc_table *table, oc_pile *pile, oc_bucket *bucket) {
  uint64_t hash = oc_hash(bucket->key.low, bucket->key.high);
  oc_bucket *first = oc_chain(table->map, hash);
  if (bucket->key.box != NULL)
    oc_discard(pile, OC_GARBAGE_OBJECT, bucket->key.box, bucket);
  if (bucket != first) {
    oc_bucket *previous = first;
    while (previous->next != bucket)
      previous = previous->next;
    OC_STORE(previous->next, bucket->next);
    oc_discard(pile, OC_GARBAGE_BUCKET, bucket, bucket);
  }
  if (first->linked == 0 && first->next == NULL) {
    oc_map_remove(table->map, hash, first);
    oc_discard(pile, OC_GARBAGE_BUCKET, first, first);
  }
}

#endif
