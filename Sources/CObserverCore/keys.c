#ifdef OC_ENABLED
#include "keys.h"
#include "list.h"
#include "map.h"
#include "oc_runtime.h"
#include "store.h"

oc_bucket *oc_keys_find(oc_table *table, const oc_key *key, const oc_bucket *previous) {
  if (key->high == OC_KEY_NONE)
    return previous == NULL ? &table->unkeyed : NULL;
  oc_bucket *bucket = previous != NULL ? previous->next : oc_chain_for_key(table, key->low, key->high);
  for (; bucket != NULL; bucket = bucket->next) {
    if (bucket->linked > 0 && bucket->low == key->low && bucket->high == key->high &&
        (key->high != OC_KEY_BOXED || oc_swift.keys_are_equal(oc_box_of(bucket), key->box)))
      break;
  }
  return bucket;
}

void oc_keys_insert(oc_table *table, oc_pile *pile, const oc_key *key, oc_node *node) {
  uint64_t hash = oc_hash(key->low, key->high);
  oc_bucket *first = oc_chain(table->map, hash);
  oc_bucket *bucket = oc_allocate(sizeof *bucket + (key->box != NULL ? sizeof key->box : 0));
  *bucket = (oc_bucket){
      .low = key->low, .high = key->high, .next = first ? first->next : NULL, .has_box = key->box != NULL};
  if (bucket->has_box)
    *(void **)(bucket + 1) = swift_retain(key->box);
  oc_list_append(pile, bucket, node);
  if (first != NULL)
    OC_STORE(first->next, bucket);
  else
    oc_map_insert(table, pile, hash, bucket);
}

void oc_keys_remove(oc_table *table, oc_pile *pile, oc_bucket *bucket) {
  uint64_t hash = oc_hash(bucket->low, bucket->high);
  oc_bucket *first = oc_chain(table->map, hash);
  if (bucket->has_box)
    oc_discard(pile, OC_GARBAGE_OBJECT, oc_box_of(bucket), bucket);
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
