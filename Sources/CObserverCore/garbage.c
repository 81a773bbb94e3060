#ifdef OC_ENABLED
#include "garbage.h"
#include "allocate.h"

#include <string.h>

void oc_pile_grow(oc_pile *pile) {
  bool is_inline = pile->items == pile->first_items;
  pile->capacity *= 2;
  pile->items = oc_reallocate(is_inline ? NULL : pile->items, pile->capacity * sizeof(oc_garbage));
  if (is_inline)
    memcpy(pile->items, pile->first_items, sizeof pile->first_items);
}

#endif
