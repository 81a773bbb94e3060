// What the core's files share with each other and not with Swift.
#ifndef OC_INTERNAL_H
#define OC_INTERNAL_H

#include "oc_layout.h"
#include "oc_runtime.h"
#include "oc_table.h"
#include "oc_walk.h"

#include <pthread.h>

#pragma GCC visibility push(hidden)

#define OC_ADD(field, amount) __atomic_add_fetch(&(field), (amount), __ATOMIC_ACQ_REL)
#define OC_SUBTRACT(field, amount) __atomic_sub_fetch(&(field), (amount), __ATOMIC_ACQ_REL)
// Pushes on a lock-free stack that is only ever emptied whole.
#define OC_PUSH(head, item, link)                                                                            \
  do {                                                                                                       \
    (item)->link = OC_LOAD(head);                                                                            \
  } while (!__atomic_compare_exchange_n(&(head), &(item)->link, (item), true, __ATOMIC_ACQ_REL,              \
                                        __ATOMIC_ACQUIRE))

static inline void oc_fence(void) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

// Returns true if this call was the one that set the flag.
static inline bool oc_set_flag(oc_node *node, uint32_t flag) {
  return !(__atomic_fetch_or(&node->flags, flag, __ATOMIC_SEQ_CST) & flag);
}

enum { OC_CACHE_LINE = 64 };

// memory.c. Allocation stops the program rather than fail, so no caller is left with half a change.

__attribute__((cold, noreturn)) void oc_stop(const char *message);
void *oc_allocate(size_t size);
// Whole cache lines.
void *oc_allocate_lines(size_t size);
void *oc_reallocate(void *memory, size_t size);
// Zeroed pages that cost nothing until they are touched.
void *oc_map_pages(size_t size);
// For arrays that may be large. Zeroed, and freed with the same size.
void *oc_allocate_array(size_t size);
void oc_free_array(void *memory, size_t size);

// threads.c

extern ck_epoch_t oc_epoch;
void oc_threads_start(void);
oc_thread *oc_current_thread(void);
// Calls `visit` with a copy of every frame of every thread, and whether it is this thread's.
void oc_scan_frames(void (*visit)(oc_frame frame, bool mine, void *context), void *context);

// barrier.c

void oc_barrier_start(void);
bool oc_barrier_is_available(void);
// Afterwards, a walk that has not seen an earlier OC_CANCELLED has its cursor on show.
void oc_barrier(void);

// reclaim.c

typedef enum oc_garbage_kind {
  OC_GARBAGE_BUCKET,
  OC_GARBAGE_LIST,
  OC_GARBAGE_MAP,
  OC_GARBAGE_MAP_STORAGE,
  OC_GARBAGE_OBJECT,  // A Swift object.
  OC_GARBAGE_ENDING,  // A handle to a node of a closed table, to end once no walk can reach it.
  OC_GARBAGE_HANDLER, // A handle to a cancelled node, to settle. Needs no grace period, so is never retired.
} oc_garbage_kind;

typedef struct oc_garbage {
  oc_garbage_kind kind;
  void *item;
  const void *pin; // The bucket or list whose pin protects the item, if any.
} oc_garbage;

void oc_reclaim_start(void);
// Destroys garbage that nothing can reach. Hold no lock.
void oc_destroy(oc_garbage *items, size_t count);
// Leaves unlinked garbage to be destroyed when that is safe. Returns true if the reaper has fallen behind,
// and the caller should collect once it holds no lock.
bool oc_retire(const oc_garbage *items, size_t count);
// Destroys what has become safe, and returns true if some is left. Hold no lock.
bool oc_collect(bool as_reaper);

// reaper.c

void oc_reaper_start(void);
void oc_reaper_wake(void);
// Hands over a cancelled node to be unlinked and have its handler released. Takes no lock.
void oc_reaper_take(oc_node *node);
bool oc_reaper_is_behind(void);

// node.c

oc_node *oc_node_create(oc_table *table, oc_entry entry);
void oc_node_drop_reference(oc_node *node);
// Settles, but may pay for a barrier to keep the reaper's backlog bounded. Not for notifications.
// Returns the handler's context, if the caller is to release it.
void *oc_node_settle_as_writer(oc_node *node);
// After a barrier: releases a cancelled node's handler and returns true, unless it is being called.
bool oc_node_release_if_idle(oc_node *node);
// Gives up the table's own lease. Returns the handler's context, if the caller is to release it.
void *oc_node_end(oc_node *node);
// Under the table's lock.
void oc_node_replace_courier(oc_node *node, void *courier);

// index.c. Finds owned nodes for writers, under the table's lock.

typedef enum oc_index_kind { OC_BY_OWNER, OC_BY_KEY_AND_OWNER } oc_index_kind;

typedef struct oc_index {
  oc_node **chains; // `size` chains for each kind
  size_t size;
  size_t count;
} oc_index;

void oc_index_insert(oc_index *index, oc_node *node);
void oc_index_remove(oc_index *index, oc_node *node);
// The owner's first node in this bucket, or in any if `bucket` is NULL; and then its next after `node`.
oc_node *oc_index_first(const oc_index *index, const oc_bucket *bucket, const void *owner);
oc_node *oc_index_next(const oc_node *node, const oc_bucket *bucket);
void oc_index_shrink(oc_index *index);
void oc_index_destroy(oc_index *index);

// edit.c

typedef struct oc_store {
  oc_table table;
  // Apart from what notifications read, so that writers do not take that cache line from them.
  _Alignas(OC_CACHE_LINE) pthread_mutex_t lock;
  size_t references; // shared
  bool wants_sweep;  // shared
  oc_key_equality equal;
  uint64_t last_serial;
  size_t node_count;
  size_t key_count;
  size_t map_capacity;
  size_t map_removals;
  size_t edits_until_sweep;
  oc_index index;
} oc_store;

static inline oc_store *oc_store_of(oc_table *table) {
  return (oc_store *)table;
}

enum { OC_INLINE_GARBAGE = 8, OC_FEWEST_EDITS_PER_SWEEP = 32 };

// One turn at a table's lock. What it discards stays readable until it ends, so a loop over the table may
// unlink as it goes.
typedef struct oc_edit {
  oc_store *store;
  oc_garbage *garbage;
  size_t count;
  size_t capacity;
  oc_garbage first_garbage[OC_INLINE_GARBAGE];
} oc_edit;

void oc_edit_begin(oc_edit *edit, oc_table *table);
void oc_edit_discard(oc_edit *edit, oc_garbage_kind kind, void *item, const void *pin);
// Cancels a node, which keeps its position until it is unlinked.
void oc_edit_cancel(oc_edit *edit, oc_node *node);
void oc_edit_unlink(oc_edit *edit, oc_node *node);
// Cancels and unlinks.
void oc_edit_remove(oc_edit *edit, oc_node *node);
// Removes every node whose owner has died.
void oc_edit_sweep(oc_edit *edit);
void oc_edit_end(oc_edit *edit);
// Ends an add or a remove, which counts towards the next sweep.
void oc_edit_end_change(oc_edit *edit);

// list.c, inside an edit.

typedef void (*oc_node_action)(oc_edit *edit, oc_node *node, void *context);

void oc_list_append(oc_edit *edit, oc_bucket *bucket, oc_node *node);
// Accounts for one node that has just been unlinked.
void oc_list_forget_one(oc_edit *edit, oc_bucket *bucket);
void oc_list_each(oc_edit *edit, oc_bucket *bucket, oc_node_action action, void *context);
// Outside the edit.
void oc_list_destroy(oc_list *list);

// map.c

void oc_map_insert(oc_edit *edit, uint64_t hash, oc_bucket *first, const void *hint);
void oc_map_remove(oc_edit *edit, uint64_t hash, const oc_bucket *first);
// Rebuilds a map that has become sparse or full of tombstones. Not while it is being iterated.
void oc_map_tidy(oc_edit *edit);
// These two are called outside any edit.
void oc_map_destroy(oc_map *map);
void oc_map_storage_destroy(void *storage);

// keys.c, inside an edit.

oc_bucket *oc_keys_find(oc_store *store, oc_key key);
// Publishes a new key together with its first node.
void oc_keys_insert(oc_edit *edit, oc_key key, oc_node *node);
void oc_keys_remove(oc_edit *edit, oc_bucket *bucket);
// Acts on every linked node of the table.
void oc_keys_each(oc_edit *edit, oc_node_action action, void *context);

#pragma GCC visibility pop

#endif
