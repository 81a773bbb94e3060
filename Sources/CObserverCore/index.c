#ifdef OC_ENABLED
#include "index.h"
#include "allocate.h"
#include "oc_hash.h"

enum { smallest_size = 4 };

static size_t bytes_for(size_t size) {
  return 2 * size * sizeof(oc_node *);
}

static oc_index_kind kind_for(const oc_bucket *bucket) {
  return bucket == NULL ? OC_BY_OWNER : OC_BY_KEY_AND_OWNER;
}

static oc_node **chain_for(const oc_index *index, const oc_bucket *bucket, const void *owner) {
  // Owners on one page get neighbouring slots, so that sweeps and bulk changes run through memory in order.
  enum { page = 4096, smallest_object = 16 };
  uintptr_t address = (uintptr_t)owner;
  size_t slot =
      (oc_hash(address / page, (uintptr_t)bucket) + address % page / smallest_object) & (index->size - 1);
  return &index->chains[kind_for(bucket) * index->size + slot];
}

static void link_node(oc_index *index, oc_node *node, const oc_bucket *bucket) {
  oc_index_kind kind = kind_for(bucket);
  oc_node **head = chain_for(index, bucket, node->owner);
  node->links[kind] = (oc_link){*head, head};
  if (*head != NULL)
    (*head)->links[kind].back = &node->links[kind].next;
  *head = node;
}

static void unlink_node(oc_node *node, oc_index_kind kind) {
  oc_link link = node->links[kind];
  *link.back = link.next;
  if (link.next != NULL)
    link.next->links[kind].back = link.back;
}

static void resize(oc_index *index, size_t size) {
  oc_index old = *index;
  index->chains = oc_allocate_array(bytes_for(size));
  index->size = size;
  for (size_t slot = 0; slot < old.size; slot++) {
    for (oc_node *node = old.chains[slot], *next; node != NULL; node = next) {
      next = node->links[OC_BY_OWNER].next;
      link_node(index, node, NULL);
      link_node(index, node, node->bucket);
    }
  }
  oc_index_destroy(&old);
}

void oc_index_insert(oc_index *index, oc_node *node) {
  if (index->count == index->size)
    resize(index, index->size == 0 ? smallest_size : index->size * 2);
  link_node(index, node, NULL);
  link_node(index, node, node->bucket);
  index->count++;
}

void oc_index_remove(oc_index *index, oc_node *node) {
  unlink_node(node, OC_BY_OWNER);
  unlink_node(node, OC_BY_KEY_AND_OWNER);
  index->count--;
}

static oc_node *match(oc_node *node, const oc_bucket *bucket, const void *owner) {
  while (node != NULL && (node->owner != owner || (bucket != NULL && node->bucket != bucket)))
    node = node->links[kind_for(bucket)].next;
  return node;
}

oc_node *oc_index_first(const oc_index *index, const oc_bucket *bucket, const void *owner) {
  return index->count == 0 ? NULL : match(*chain_for(index, bucket, owner), bucket, owner);
}

oc_node *oc_index_next(const oc_node *node, const oc_bucket *bucket) {
  return match(node->links[kind_for(bucket)].next, bucket, node->owner);
}

void oc_index_shrink(oc_index *index) {
  if (index->size <= smallest_size || index->count >= index->size / 8)
    return;
  size_t size = smallest_size;
  while (size < index->count * 2)
    size *= 2;
  resize(index, size);
}

void oc_index_destroy(oc_index *index) {
  oc_free_array(index->chains, bytes_for(index->size));
}

#endif
