#ifdef OC_ENABLED
#include "index.h"
#include "allocate.h"
#include "oc_hash.h"

// The worst chain of a small index is short, so it needs no seeded hash.
enum { smallest_size = 4, largest_unhashed_size = 32 };

static size_t bytes_for(size_t size) {
  return 2 * size * sizeof(oc_node *);
}

static oc_node **chain_for(const oc_index *index, const oc_bucket *bucket, const void *owner) {
  // Owners on one page get neighbouring slots, so that sweeps and bulk changes run through memory in order.
  enum { page = 4096, smallest_object = 16 };
  uintptr_t address = (uintptr_t)owner;
  size_t start = index->size <= largest_unhashed_size ? (uintptr_t)bucket / smallest_object
                                                      : oc_hash(address / page, (uintptr_t)bucket);
  size_t slot = (start + address % page / smallest_object) & (index->size - 1);
  return &index->chains[(bucket == NULL ? 0 : index->size) + slot];
}

static bool is_of_run(oc_node *node, const oc_bucket *bucket, const void *owner) {
  return oc_owner(node) == owner && node->bucket == bucket;
}

// Where the second table has the run's first node, or would have.
static oc_node **place_of_first(const oc_index *index, const oc_bucket *bucket, const void *owner) {
  oc_node **place = chain_for(index, bucket, owner);
  while (*place != NULL && !is_of_run(*place, bucket, owner))
    place = &oc_ownership_of(*place)->next_first;
  return place;
}

static void link_node(oc_index *index, oc_node *node) {
  void *owner = oc_owner(node);
  oc_node **first = place_of_first(index, node->bucket, owner);
  oc_node **back = *first != NULL ? &oc_ownership_of(*first)->next : chain_for(index, NULL, owner);
  oc_ownership *links = oc_ownership_of(node);
  links->next = *back;
  links->back = back;
  links->next_first = NULL;
  if (*back != NULL)
    oc_ownership_of(*back)->back = &links->next;
  *back = node;
  if (*first == NULL)
    *first = node;
}

static void resize(oc_index *index, size_t size) {
  oc_index old = *index;
  index->chains = oc_allocate_array(bytes_for(size));
  index->size = size;
  for (size_t slot = 0; slot < old.size; slot++) {
    for (oc_node *node = old.chains[slot], *next; node != NULL; node = next) {
      next = oc_ownership_of(node)->next;
      link_node(index, node);
    }
  }
  oc_index_destroy(&old);
}

void oc_index_insert(oc_index *index, oc_node *node) {
  if (index->size == 0)
    *index = (oc_index){.chains = index->first_chains, .size = 1};
  else if (index->count == index->size)
    resize(index, index->size == 1 ? smallest_size : index->size * 2);
  link_node(index, node);
  index->count++;
}

void oc_index_remove(oc_index *index, oc_node *node) {
  oc_ownership *links = oc_ownership_of(node);
  oc_node **first = place_of_first(index, node->bucket, links->owner);
  if (*first == node) {
    oc_node *heir = oc_index_next(node, node->bucket);
    if (heir != NULL)
      oc_ownership_of(heir)->next_first = links->next_first;
    *first = heir != NULL ? heir : links->next_first;
  }
  *links->back = links->next;
  if (links->next != NULL)
    oc_ownership_of(links->next)->back = links->back;
  index->count--;
}

static oc_node *first_of_owner(oc_node *node, const void *owner) {
  while (node != NULL && oc_owner(node) != owner)
    node = oc_ownership_of(node)->next;
  return node;
}

oc_node *oc_index_first(const oc_index *index, const oc_bucket *bucket, const void *owner) {
  if (index->count == 0)
    return NULL;
  return bucket != NULL ? *place_of_first(index, bucket, owner)
                        : first_of_owner(*chain_for(index, NULL, owner), owner);
}

oc_node *oc_index_next(oc_node *node, const oc_bucket *bucket) {
  oc_node *next = oc_ownership_of(node)->next;
  if (bucket == NULL)
    return first_of_owner(next, oc_owner(node));
  return next != NULL && is_of_run(next, bucket, oc_owner(node)) ? next : NULL;
}

void oc_index_shrink(oc_index *index) {
  size_t size = smallest_size;
  while (size < index->count * 2)
    size *= 2;
  resize(index, size);
}

void oc_index_destroy(oc_index *index) {
  if (index->size > 1)
    oc_free_array(index->chains, bytes_for(index->size));
}

#endif
