// Four faults of ck_ht 0.7.1 shape this file:
// - ck_ht_set_spmc can hand a reader another key's value. So an entry is never replaced.
// - ck_ht_put_spmc can insert a duplicate behind a tombstone. So callers always get first.
// - Tombstones never clear, and the table never shrinks. So we build a new one instead.
// - Its allocator gets no context. So a thread-local says where storage that it outgrows by itself goes.
#ifdef OC_ENABLED
#include "map.h"
#include "allocate.h"

// A map is at most half full. With as many slots as its capacity, a fifth of its buckets then overflow. While
// that costs little memory, it has four times as many, and one bucket in sixteen does.
enum { smallest_capacity = 8, most_spare_slots = 1 << 17 };

// Precedes ck_ht's storage, since a deferred free does not get its size.
typedef union storage_header {
  size_t size;
  max_align_t alignment;
} storage_header;

static _Thread_local oc_pile *outgrown;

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
    oc_discard(outgrown, OC_GARBAGE_MAP_STORAGE, storage, NULL);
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

static size_t bytes_for(size_t slots) {
  return sizeof(oc_map) + slots * sizeof(oc_bucket *);
}

static size_t overflow_capacity(size_t capacity) {
  return capacity / 4 > smallest_capacity ? capacity / 4 : smallest_capacity;
}

static oc_map *create(size_t capacity) {
  size_t slots = capacity;
  while (slots < capacity * 4 && slots < most_spare_slots)
    slots *= 2;
  oc_map *map = oc_allocate_array(bytes_for(slots));
  *map = (oc_map){.slot_mask = slots - 1, .capacity = capacity};
  if (!ck_ht_init(&map->overflow, CK_HT_MODE_DIRECT, hash_identity, &allocator, overflow_capacity(capacity),
                  0))
    oc_stop("cannot make a key table");
  return map;
}

void oc_map_destroy(oc_map *map) {
  ck_ht_destroy(&map->overflow);
  oc_free_array(map, bytes_for(map->slot_mask + 1));
}

oc_bucket *oc_chain(oc_map *map, uint64_t hash) {
  if (map == NULL)
    return NULL;
  oc_bucket *first = OC_LOAD(map->slots[hash & map->slot_mask]);
  if (first != NULL && oc_hash(first->low, first->high) == hash)
    return first;
  ck_ht_entry_t entry;
  ck_ht_entry_key_set_direct(&entry, hash);
  if (!ck_ht_get_spmc(&map->overflow, (ck_ht_hash_t){hash}, &entry))
    return NULL;
  return (oc_bucket *)ck_ht_entry_value_direct(&entry);
}

oc_bucket *oc_map_next(oc_map *map, oc_map_iterator *iterator) {
  while (iterator->slot <= map->slot_mask) {
    oc_bucket *first = map->slots[iterator->slot++];
    if (first != NULL)
      return first;
  }
  ck_ht_entry_t *entry;
  return ck_ht_next(&map->overflow, &iterator->overflow, &entry)
             ? (oc_bucket *)ck_ht_entry_value_direct(entry)
             : NULL;
}

static void put(oc_map *map, uint64_t hash, oc_bucket *first) {
  map->count++;
  oc_bucket **slot = &map->slots[hash & map->slot_mask];
  if (*slot == NULL) {
    OC_STORE(*slot, first);
    return;
  }
  ck_ht_entry_t entry = {0};
  ck_ht_entry_set_direct(&entry, (ck_ht_hash_t){hash}, hash, (uintptr_t)first);
  if (!ck_ht_put_spmc(&map->overflow, (ck_ht_hash_t){hash}, &entry))
    oc_stop("cannot add to the key table");
}

// Makes a map that is at most three eighths full, so that the next rebuild is many edits away.
static oc_map *rebuild(oc_table *table, oc_pile *pile) {
  oc_map *old = table->map;
  outgrown = pile;
  size_t count = old == NULL ? 0 : old->count;
  size_t capacity = smallest_capacity;
  while (count * 8 > capacity * 3)
    capacity *= 2;

  oc_map *map = create(capacity);
  if (old != NULL) {
    oc_map_iterator iterator = {0};
    for (oc_bucket *first; (first = oc_map_next(old, &iterator)) != NULL;)
      put(map, oc_hash(first->low, first->high), first);
    oc_discard(pile, OC_GARBAGE_MAP, old, NULL);
  }
  OC_STORE(table->map, map);
  return map;
}

void oc_map_insert(oc_table *table, oc_pile *pile, uint64_t hash, oc_bucket *first) {
  oc_map *map = table->map;
  if (map == NULL || map->count >= map->capacity / 2)
    map = rebuild(table, pile);
  outgrown = pile;
  put(map, hash, first);
}

void oc_map_remove(oc_map *map, uint64_t hash, const oc_bucket *first) {
  map->count--;
  oc_bucket **slot = &map->slots[hash & map->slot_mask];
  if (*slot == first) {
    OC_STORE(*slot, NULL);
    return;
  }
  ck_ht_entry_t entry;
  ck_ht_entry_key_set_direct(&entry, hash);
  ck_ht_remove_spmc(&map->overflow, (ck_ht_hash_t){hash}, &entry);
  map->tombstones++;
}

void oc_map_tidy(oc_table *table, oc_pile *pile) {
  oc_map *map = table->map;
  bool is_sparse = map->capacity > smallest_capacity && map->count < map->capacity / 16;
  if (is_sparse || map->tombstones >= overflow_capacity(map->capacity) / 4)
    rebuild(table, pile);
}

#endif
