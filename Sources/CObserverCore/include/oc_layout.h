// The memory that notifications read, and that Swift therefore sees.
//
//   table -> map -> bucket (one for each key) -> list (one version) -> node (one registration)
//
// A field marked "shared" is accessed with the atomic macros below, one marked "writer" under the table's
// lock, and any other does not change once it is published. Swift cannot import a struct that has an _Atomic
// member, so the macros use the compiler's builtins.
#pragma once

#include "../../CConcurrencyKit/shim.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Every shared load acquires and every shared store releases. That is free on x86-64, and it shows
// ThreadSanitizer each ordering that we rely on, though it cannot see into Concurrency Kit.
#define OC_LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define OC_STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)
#define OC_ADD(field, amount) __atomic_add_fetch(&(field), (amount), __ATOMIC_ACQ_REL)
#define OC_EXCHANGE(field, value) __atomic_exchange_n(&(field), (value), __ATOMIC_ACQ_REL)
#define OC_REPLACE(field, expected, value)                                                                   \
  __atomic_compare_exchange_n(&(field), &(expected), (value), false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
// Pushes on a lock-free stack. It does not acquire, which would order two senders and so hide their race from
// ThreadSanitizer.
#define OC_PUSH(head, item, link)                                                                            \
  for (__typeof__(head) top = __atomic_load_n(&(head), __ATOMIC_RELAXED);                                    \
       OC_STORE((item)->link, top), !__atomic_compare_exchange_n(&(head), &top, (item), true,                \
                                                                 __ATOMIC_RELEASE, __ATOMIC_RELAXED);) {     \
  }
#define OC_FENCE() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define OC_INLINE static inline __attribute__((always_inline))
#define OC_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum {
  OC_CANCELLED = 1U << 0, // No call may begin. Never cleared.
  OC_RELEASED = 1U << 1,  // The handler is gone, or there never was one.
  OC_SPENT = 1U << 2,     // Handed to the reaper, which takes a node once.
  OC_OWNED = 1U << 3,
  OC_HANDS_OWNER = 1U << 4, // The handler takes the owner as an argument.
  OC_FENCED = 1U << 5,      // The kernel refused membarrier, so every call fences for itself.
  OC_ATTACHED = 1U << 6,
  OC_COUNTED = 1U << 7, // By oc_live_nodes.
};

// A Swift function value. The core owns `context`.
typedef struct oc_handler {
  void *function;
  void *context;
} oc_handler;

// One registration. Its memory holds only the parts that it has: an oc_ownership just before it, if it is
// OC_OWNED, and an oc_handler just after it, if it was added with one.
typedef struct oc_node {
  uint32_t flags;      // shared
  uint32_t references; // shared: keep this memory. One for each version of the list, and for each handle.
  uint64_t serial;     // Even, and rising in the order of adding within a table.
  void *attachment;    // shared: an object that the core only keeps. Set once.
  struct oc_table *table;
  struct oc_bucket *bucket; // writer: NULL once unlinked
} oc_node;

typedef struct oc_ownership {
  oc_node *next;       // writer: these three are the node's places in the index
  oc_node **back;      // writer
  oc_node *next_first; // writer
  void *owner;         // An unowned count is held for as long as the node is.
} oc_ownership;

OC_INLINE oc_ownership *oc_ownership_of(oc_node *node) {
  return (oc_ownership *)node - 1;
}

OC_INLINE bool oc_is_owned(oc_node *node) {
  return OC_LOAD(node->flags) & OC_OWNED;
}

// For a node that is owned. The owner may be dead.
OC_INLINE void *oc_owner(oc_node *node) {
  return oc_ownership_of(node)->owner;
}

OC_INLINE oc_handler *oc_handler_of(oc_node *node) {
  return (oc_handler *)(node + 1);
}

// Slots below `count` never change. A writer appends in place, or publishes a new version.
typedef struct oc_array {
  uint32_t count; // shared
  uint32_t capacity;
  oc_node *nodes[];
} oc_array;

// One version of a key's nodes. Most keys have one node, so a list begins as the address of that node itself.
// Any later version is the address of an oc_array, plus one.
typedef oc_node *oc_list;

// NULL for a list that is one node.
OC_INLINE oc_array *oc_array_of(oc_list list) {
  return (uintptr_t)list & 1 ? (oc_array *)((char *)list - 1) : NULL;
}

typedef struct oc_span {
  oc_node *const *nodes;
  intptr_t count;
} oc_span;

// The nodes that a version has now. `*list` must not change while they are in use.
OC_INLINE oc_span oc_span_of(const oc_list *list) {
  oc_array *array = oc_array_of(*list);
  return array != NULL ? (oc_span){array->nodes, OC_LOAD(array->count)} : (oc_span){list, *list != NULL};
}

// Values of `oc_key.high`. Any other is the second half of a short string.
enum { OC_KEY_INTEGER = 0, OC_KEY_BOXED = 1, OC_KEY_NONE = 2 };

// Two keys are equal if their words are, and, for OC_KEY_BOXED, Swift finds their boxes equal too. There,
// `low` is the key's hash value. Any other key may have a box as well, to be named by.
typedef struct oc_key {
  uint64_t low;
  uint64_t high;
  void *box;
} oc_key;

// One key. If it has a box, the box's address lies just after it.
typedef struct oc_bucket {
  oc_list list; // shared: once it is NULL, a keyed bucket is dead for good, though its nodes may be ending
  uint64_t low;
  uint64_t high;
  struct oc_bucket *next; // shared: the next bucket with the same hash
  uint32_t linked;        // writer: how many nodes point here
  bool has_box;
} oc_bucket;

OC_INLINE void *oc_box_of(const oc_bucket *bucket) {
  return bucket->has_box ? *(void *const *)(bucket + 1) : NULL;
}

// Hash -> first bucket. A get from ck_ht takes half of a keyed notification, and an entry there 64 bytes or
// more. So a bucket goes into its hash's slot if that is free, and into `overflow` only if not.
typedef struct oc_map {
  ck_ht_t overflow;
  size_t slot_mask;
  size_t capacity;
  size_t count;       // writer
  size_t tombstones;  // writer
  oc_bucket *slots[]; // shared
} oc_map;

// The readers' part of a table. The writers' part follows it in memory.
typedef struct oc_table {
  uint64_t visitors; // shared: a bit for each group of threads that has ever had a frame here
  oc_map *map;       // shared
  bool closed;       // shared
  oc_bucket unkeyed;
} oc_table;

// What one thread is doing in one table. All of it is shared, and other threads write only `holds`.
typedef struct oc_frame {
  uintptr_t table;       // The table's address, plus OC_SINGLE_CALL if this is not a walk.
  oc_bucket *bucket;     // Pins the bucket and its key.
  oc_list list;          // Pins this version of the list, and so its nodes.
  uint64_t cursor;       // A node's serial while its handler may be running; an odd number between nodes.
  struct oc_hold *holds; // What waits for the cursor to move, or for the frame to go.
} oc_frame;

// Swift stops the program when the last frame is pushed.
enum { OC_SINGLE_CALL = 1, OC_FRAME_COUNT = 4097 };

// Other threads scan this, so it is never moved or freed, only recycled. Deep frames are untouched pages.
typedef struct oc_thread {
  ck_epoch_record_t record;
  struct oc_thread *next;     // shared: in its group
  uint64_t group;             // One bit.
  oc_frame *top;              // shared: one past the innermost frame
  bool is_fenced;             // As OC_FENCED.
  pthread_mutex_t holds_lock; // Guards the frames' lists of holds. Only a list's head is read without it.
  oc_frame frames[OC_FRAME_COUNT];
} oc_thread;
