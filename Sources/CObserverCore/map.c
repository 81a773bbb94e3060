// Four faults of ck_ht 0.7.1 shape this file:
// - ck_ht_set_spmc can hand a reader another key's value. So an entry is never replaced.
// - ck_ht_put_spmc can insert a duplicate behind a tombstone. So callers always get first.
// - Tombstones never clear, and the table never shrinks. So we build a new one instead.
// - Its allocator gets no context. So a thread-local says where storage that it outgrows by itself goes.
#ifdef OC_ENABLED
#include "map.h"
#include "allocate.h"

#include <stdlib.h>
#include <string.h>

enum { smallest_capacity = 8, shortcuts_per_entry = 4, most_shortcuts = 1 << 17 };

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

void oc_map_destroy(oc_map *map) {
  ck_ht_destroy(&map->table);
  free(map);
}

// A direct entry has no use for its key length, so that carries the address to prefetch. Where Concurrency
// Kit was built with pointer packing, there is no such field.
#ifdef CK_HT_PP
#define HINT(entry) ((uintptr_t){0})
#else
#define HINT(entry) ((entry).key_length)
#endif

oc_bucket *oc_chain(oc_map *map, uint64_t hash) {
  ck_ht_entry_t entry;
  ck_ht_entry_key_set_direct(&entry, hash);
  if (map == NULL || !ck_ht_get_spmc(&map->table, (ck_ht_hash_t){hash}, &entry))
    return NULL;
  // In a huge table, each step from here misses the cache. Starting the last one now hides it.
  __builtin_prefetch((const void *)HINT(entry));
  return (oc_bucket *)ck_ht_entry_value_direct(&entry);
}

static void put(oc_map *map, uint64_t hash, oc_bucket *first, uintptr_t hint) {
  ck_ht_entry_t entry = {0};
  HINT(entry) = hint;
  ck_ht_entry_set_direct(&entry, (ck_ht_hash_t){hash}, hash, (uintptr_t)first);
  if (!ck_ht_put_spmc(&map->table, (ck_ht_hash_t){hash}, &entry))
    oc_stop("cannot add to the key table");
  oc_bucket **shortcut = &map->shortcuts[hash & map->shortcut_mask];
  if (map->shortcut_mask != 0 && *shortcut == NULL)
    OC_STORE(*shortcut, first);
}

static oc_map *create(size_t capacity) {
  size_t shortcuts = capacity * shortcuts_per_entry;
  if (shortcuts > most_shortcuts)
    shortcuts = capacity > most_shortcuts ? 1 : most_shortcuts; // A single slot stays empty.
  oc_map *map = oc_allocate(sizeof *map + shortcuts * sizeof(oc_bucket *));
  *map = (oc_map){.shortcut_mask = shortcuts - 1, .capacity = capacity};
  memset(map->shortcuts, 0, shortcuts * sizeof(oc_bucket *));
  if (!ck_ht_init(&map->table, CK_HT_MODE_DIRECT, hash_identity, &allocator, capacity, 0))
    oc_stop("cannot make a key table");
  return map;
}

// Makes a map that is at most three eighths full, so that the next rebuild is many edits away.
static oc_map *rebuild(oc_table *table, oc_pile *pile) {
  oc_map *old = table->map;
  outgrown = pile;
  size_t count = old == NULL ? 0 : ck_ht_count(&old->table);
  size_t capacity = smallest_capacity;
  while (count * 8 > capacity * 3)
    capacity *= 2;

  oc_map *map = create(capacity);
  if (old != NULL) {
    ck_ht_iterator_t iterator = CK_HT_ITERATOR_INITIALIZER;
    for (ck_ht_entry_t *entry; ck_ht_next(&old->table, &iterator, &entry);)
      put(map, ck_ht_entry_key_direct(entry), (oc_bucket *)ck_ht_entry_value_direct(entry), HINT(*entry));
    oc_discard(pile, OC_GARBAGE_MAP, old, NULL);
  }
  OC_STORE(table->map, map);
  return map;
}

void oc_map_insert(oc_table *table, oc_pile *pile, uint64_t hash, oc_bucket *first, const void *hint) {
  oc_map *map = table->map;
  // Beyond half full, ck_ht would grow by itself.
  if (map == NULL || ck_ht_count(&map->table) >= map->capacity / 2)
    map = rebuild(table, pile);
  outgrown = pile;
  put(map, hash, first, (uintptr_t)hint);
}

void oc_map_remove(oc_map *map, uint64_t hash, const oc_bucket *first) {
  oc_bucket **shortcut = &map->shortcuts[hash & map->shortcut_mask];
  if (*shortcut == first)
    OC_STORE(*shortcut, NULL);
  ck_ht_entry_t entry;
  ck_ht_entry_key_set_direct(&entry, hash);
  ck_ht_remove_spmc(&map->table, (ck_ht_hash_t){hash}, &entry);
  map->removals++;
}

void oc_map_tidy(oc_table *table, oc_pile *pile) {
  oc_map *map = table->map;
  if (map->removals == 0)
    return;
  bool is_sparse = map->capacity > smallest_capacity && ck_ht_count(&map->table) < map->capacity / 16;
  if (is_sparse || map->removals >= map->capacity / 4)
    rebuild(table, pile);
}

#endif
