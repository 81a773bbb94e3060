// The writers' side of the key table: a ck_ht from a hash to a chain of buckets.
//
// Four faults of ck_ht 0.7.1 shape this file:
// - ck_ht_set_spmc can hand a reader another key's value. So a hash keeps its first bucket for as long as its
//   chain has any, even once that bucket is dead.
// - ck_ht_put_spmc can insert a duplicate behind a tombstone. So we always get first.
// - Tombstones never clear, and the table never shrinks. So we build a new one instead.
// - Its allocator gets no context. So storage that it outgrows by itself always goes through the epoch.
#ifdef OC_ENABLED
#include "internal.h"

#include <stdlib.h>

enum { smallest_capacity = 8 };

// Precedes ck_ht's storage, since a deferred free does not get its size.
typedef union storage_header {
  size_t size;
  max_align_t alignment;
} storage_header;

static void *allocate_storage(size_t size) {
  storage_header *header = oc_allocate_array(sizeof *header + size);
  header->size = sizeof *header + size;
  return header + 1;
}

void oc_map_storage_destroy(void *storage) {
  storage_header *header = (storage_header *)storage - 1;
  oc_free_array(header, header->size);
}

static void free_storage(void *storage, size_t size, bool may_have_readers) {
  (void)size;
  if (may_have_readers)
    oc_retire(&(oc_garbage){OC_GARBAGE_MAP_STORAGE, storage, NULL}, 1);
  else
    oc_map_storage_destroy(storage);
}

static struct ck_malloc allocator = {.malloc = allocate_storage, .free = free_storage};

// The map's keys are hashes already.
static void hash_identity(ck_ht_hash_t *hash, const void *key, size_t length, uint64_t seed) {
  (void)length;
  (void)seed;
  hash->value = *(const uintptr_t *)key;
}

void oc_map_destroy(ck_ht_t *map) {
  ck_ht_destroy(map);
  free(map);
}

static void put(ck_ht_t *map, uint64_t hash, uintptr_t bucket, uint64_t hint) {
  ck_ht_entry_t entry = {.key_length = hint};
  ck_ht_entry_set_direct(&entry, (ck_ht_hash_t){hash}, hash, bucket);
  if (!ck_ht_put_spmc(map, (ck_ht_hash_t){hash}, &entry))
    oc_stop("cannot add to the key table");
}

// Makes a map that is at most three eighths full, so that the next rebuild is many edits away.
static void rebuild(oc_edit *edit) {
  oc_store *store = edit->store;
  ck_ht_t *old = store->table.map;
  size_t count = old == NULL ? 0 : ck_ht_count(old);
  size_t capacity = smallest_capacity;
  while (count * 8 > capacity * 3)
    capacity *= 2;

  ck_ht_t *map = oc_allocate(sizeof *map);
  if (!ck_ht_init(map, CK_HT_MODE_DIRECT, hash_identity, &allocator, capacity, 0))
    oc_stop("cannot make a key table");
  if (old != NULL) {
    ck_ht_iterator_t iterator = CK_HT_ITERATOR_INITIALIZER;
    for (ck_ht_entry_t *entry; ck_ht_next(old, &iterator, &entry);)
      put(map, ck_ht_entry_key_direct(entry), ck_ht_entry_value_direct(entry), entry->key_length);
    oc_edit_discard(edit, OC_GARBAGE_MAP, old, NULL);
  }
  store->map_capacity = capacity;
  store->map_removals = 0;
  OC_STORE(store->table.map, map);
}

void oc_keys_tidy(oc_edit *edit) {
  oc_store *store = edit->store;
  if (store->map_removals == 0)
    return;
  bool is_sparse = store->map_capacity > smallest_capacity && store->key_count < store->map_capacity / 16;
  if (is_sparse || store->map_removals >= store->map_capacity / 4)
    rebuild(edit);
}

oc_bucket *oc_keys_find(oc_store *store, oc_key key) {
  if (key.high == OC_KEY_NONE)
    return &store->table.unkeyed;
  oc_bucket *bucket = oc_chain(&store->table, oc_hash(key.low, key.high));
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
  if (first != NULL) {
    OC_STORE(first->next, bucket);
    return;
  }
  // Beyond half full, ck_ht would grow by itself.
  if (store->table.map == NULL || ck_ht_count(store->table.map) >= store->map_capacity / 2)
    rebuild(edit);
  put(store->table.map, hash, (uintptr_t)bucket, (uintptr_t)(node->owner ? node->owner : node->handler.context));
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
    ck_ht_entry_t entry;
    ck_ht_entry_key_set_direct(&entry, hash);
    ck_ht_remove_spmc(store->table.map, (ck_ht_hash_t){hash}, &entry);
    store->map_removals++;
    oc_edit_discard(edit, OC_GARBAGE_BUCKET, first, first);
  }
}

void oc_keys_each(oc_edit *edit, oc_node_action action, void *context) {
  oc_table *table = &edit->store->table;
  oc_list_each(edit, &table->unkeyed, action, context);
  ck_ht_iterator_t iterator = CK_HT_ITERATOR_INITIALIZER;
  for (ck_ht_entry_t *entry; table->map != NULL && ck_ht_next(table->map, &iterator, &entry);) {
    for (oc_bucket *bucket = (oc_bucket *)ck_ht_entry_value_direct(entry); bucket; bucket = bucket->next)
      oc_list_each(edit, bucket, action, context);
  }
}

#endif
