// The chains of buckets whose keys have the same hash. The map cannot safely replace an entry, so a chain
// keeps its first bucket, even once that is dead, for as long as it has any other.
#ifdef OC_ENABLED
#include "internal.h"

oc_bucket *oc_keys_find(oc_store *store, oc_key key) {
  if (key.high == OC_KEY_NONE)
    return &store->table.unkeyed;
  oc_bucket *bucket = oc_chain_for_key(&store->table, key.low, key.high);
  for (; bucket != NULL; bucket = bucket->next) {
    if (bucket->list != NULL && bucket->key.low == key.low && bucket->key.high == key.high &&
        (key.high != OC_KEY_BOXED || store->equal(bucket->key.box, key.box)))
      break;
  }
  return bucket;
}

void oc_keys_insert(oc_edit *edit, oc_key key, oc_node *node) {
  oc_store *store = edit->store;
  uint64_t hash = oc_hash(key.low, key.high);
  oc_bucket *first = oc_chain(&store->table, hash);
  oc_bucket *bucket = oc_allocate(sizeof *bucket);
  *bucket =
      (oc_bucket){.key = {key.low, key.high, swift_retain(key.box)}, .next = first ? first->next : NULL};
  oc_list_append(edit, bucket, node);
  store->key_count++;
  if (first != NULL)
    OC_STORE(first->next, bucket);
  else
    oc_map_insert(edit, hash, bucket, node->owner != NULL ? node->owner : node->handler.context);
}

void oc_keys_remove(oc_edit *edit, oc_bucket *bucket) {
  oc_store *store = edit->store;
  uint64_t hash = oc_hash(bucket->key.low, bucket->key.high);
  oc_bucket *first = oc_chain(&store->table, hash);
  store->key_count--;
  if (bucket->key.box != NULL)
    oc_edit_discard(edit, OC_GARBAGE_OBJECT, bucket->key.box, bucket);
  if (bucket != first) {
    oc_bucket *previous = first;
    while (previous->next != bucket)
      previous = previous->next;
    OC_STORE(previous->next, bucket->next);
    oc_edit_discard(edit, OC_GARBAGE_BUCKET, bucket, bucket);
  }
  if (first->list == NULL && first->next == NULL) {
    oc_map_remove(edit, hash, first);
    oc_edit_discard(edit, OC_GARBAGE_BUCKET, first, first);
  }
}

void oc_keys_each(oc_edit *edit, oc_node_action action, void *context) {
  oc_table *table = &edit->store->table;
  oc_list_each(edit, &table->unkeyed, action, context);
  ck_ht_iterator_t iterator = CK_HT_ITERATOR_INITIALIZER;
  for (ck_ht_entry_t *entry; table->map != NULL && ck_ht_next(&table->map->table, &iterator, &entry);) {
    for (oc_bucket *bucket = (oc_bucket *)ck_ht_entry_value_direct(entry); bucket; bucket = bucket->next)
      oc_list_each(edit, bucket, action, context);
  }
}

#endif
