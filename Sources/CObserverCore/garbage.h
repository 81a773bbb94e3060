// What a writer has unlinked, or must see to, once it has let go of the lock.
#pragma once

#include "oc_layout.h"

#include <stdlib.h>

typedef enum oc_garbage_kind {
  // These are due at once.
  OC_GARBAGE_HANDLER, // A cancelled node to settle. It comes with a handle, unless the edit's caller has one.
  OC_GARBAGE_NOTICE,  // The retained box of a key that has come or gone, for the table's watcher.
  // These must wait while a walk may reach them.
  OC_GARBAGE_ENDING, // The last list of an ended key, whose nodes are to be removed as the walks pass them.
  OC_GARBAGE_BUCKET,
  OC_GARBAGE_LIST,
  OC_GARBAGE_MAP,
  OC_GARBAGE_MAP_STORAGE,
  OC_GARBAGE_OBJECT, // A Swift object.
} oc_garbage_kind;

typedef struct oc_garbage {
  oc_garbage_kind kind;
  uint32_t done; // How many nodes of an ending have been removed.
  void *item;
  const void *pin; // The bucket or list whose pin protects the item, if any.
} oc_garbage;

// A growing array, whose first few items need no allocation. It must not be moved.
typedef struct oc_pile {
  oc_garbage *items;
  size_t count;
  size_t capacity;
  oc_garbage first_items[8];
} oc_pile;

static inline void oc_pile_begin(oc_pile *pile) {
  pile->items = pile->first_items;
  pile->count = 0;
  pile->capacity = sizeof pile->first_items / sizeof(oc_garbage);
}

static inline void oc_pile_end(oc_pile *pile) {
  if (pile->items != pile->first_items)
    free(pile->items);
}

void oc_pile_grow(oc_pile *pile);

static inline oc_garbage *oc_discard(oc_pile *pile, oc_garbage_kind kind, void *item, const void *pin) {
  if (OC_UNLIKELY(pile->count == pile->capacity))
    oc_pile_grow(pile);
  pile->items[pile->count] = (oc_garbage){kind, 0, item, pin};
  return &pile->items[pile->count++];
}
