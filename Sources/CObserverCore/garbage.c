#ifdef OC_ENABLED
#include "garbage.h"
#include "allocate.h"

#include <stdlib.h>
#include <string.h>

oc_garbage *oc_discard(oc_pile *pile, oc_garbage_kind kind, void *item, const void *pin) {
  if (pile->count == pile->capacity) {
    bool is_inline = pile->items == pile->first_items;
    pile->capacity *= 2;
    pile->items = oc_reallocate(is_inline ? NULL : pile->items, pile->capacity * sizeof(oc_garbage));
    if (is_inline)
      memcpy(pile->items, pile->first_items, sizeof pile->first_items);
  }
  pile->items[pile->count] = (oc_garbage){kind, 0, item, pin};
  return &pile->items[pile->count++];
}

void oc_pile_end(oc_pile *pile) {
  if (pile->items != pile->first_items)
    free(pile->items);
}

#endif
