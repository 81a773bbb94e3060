// The notification path. Any thread may call all of this at any time. Finding a list and stepping through it
// take no lock and wait for no writer. Three rare steps may take a lock:
//
// - A thread's first frame registers the thread, which may map pages and allocate. Its exit then takes a lock
//   that exiting threads share.
// - Leaving a cancelled node, or abandoning a dead one, may start the reaper's thread or release the handler.
//   That uses the allocator and runs the client's deinits, which may do anything, such as edit this table.
// - A walk that someone is waiting for takes the lock of the holds at each step, to wake them.
//
// Why it is safe:
//
// 1. A walk publishes its frame and then fences (in ck_epoch_begin). A writer changes the table, fences and
//    then scans the frames. So either the writer sees the frame, or the walk sees the change. The writer
//    scans only the groups of threads that the table's `visitors` names. The walk has set or seen its bit
//    there before its fence, and no bit is ever cleared, so the same holds for the bit.
// 2. The epoch protects the search. Before its section ends, the walk pins what it found in its frame.
//    Storage is freed only after a grace period and then a scan that finds no pin on it. No client code runs
//    inside a section, so a callback that blocks stops no reclamation but that of its own pins.
// 3. The cursor protects the handler. A walk stores the cursor and then reads the node's flags, with no
//    fence. A canceller sets the flag and, if another thread is walking that table, makes every thread fence
//    (membarrier) before it believes a cursor. So either it sees the cursor, or the walk sees the flag.
#pragma once

#include "oc_frame.h"
#include "oc_hold.h"
#include "oc_lookup.h"
#include "oc_node.h"
#include "oc_reclaim.h"

// Pins the first live bucket, from this one on, whose key has these words.
OC_INLINE oc_walk oc_pin_match(oc_walk walk, oc_bucket *bucket, uint64_t low, uint64_t high) {
  for (; bucket != NULL; bucket = OC_LOAD(bucket->next)) {
    oc_list list = OC_LOAD(bucket->list);
    if (list != NULL && bucket->low == low && bucket->high == high)
      return oc_pin(walk, bucket, list);
  }
  return oc_pin(walk, NULL, NULL);
}

OC_INLINE oc_walk oc_walk_unkeyed(oc_table *table) {
  oc_walk walk = oc_push_frame(table, false);
  oc_section_begin(walk.thread);
  if (OC_UNLIKELY(OC_LOAD(table->closed)))
    return oc_pin(walk, NULL, NULL);
  return oc_pin(walk, &table->unkeyed, OC_LOAD(table->unkeyed.list));
}

// For a boxed key, the caller then compares oc_walk_box, and calls oc_walk_next_key until it is equal.
OC_INLINE oc_walk oc_walk_keyed(oc_table *table, uint64_t low, uint64_t high) {
  oc_walk walk = oc_push_frame(table, false);
  oc_section_begin(walk.thread);
  if (OC_UNLIKELY(OC_LOAD(table->closed)))
    return oc_pin(walk, NULL, NULL);
  return oc_pin_match(walk, oc_chain_for_key(table, low, high), low, high);
}

OC_INLINE void oc_walk_end(oc_walk walk) {
  oc_thread *thread = walk.thread;
  OC_STORE(thread->top, walk.frame);
  oc_did_move(walk.frame, thread->is_fenced);
}

// The load is atomic only since it may be of the frame's pin, which is shared.
OC_INLINE oc_node *oc_walk_node(oc_walk walk, intptr_t index) {
  return __atomic_load_n(&walk.nodes[index], __ATOMIC_RELAXED);
}

// Among many keys, a key's nodes and their closures are seldom in the cache. This fetches the first ones side
// by side. The nodes must have handlers.
OC_INLINE void oc_prefetch_handlers(oc_walk walk) {
  for (intptr_t index = 0; index < walk.count && index < 16; index++)
    __builtin_prefetch(oc_handler_of(oc_walk_node(walk, index))->context);
}

oc_walk oc_walk_next_key(oc_table *table, oc_walk walk);

OC_INLINE void *oc_walk_box(oc_walk walk) {
  return oc_box_of(OC_LOAD(walk.frame->bucket));
}

// Begins a call to one node outside any list. Returns a count of 1 if the handler may run, and then
// oc_leave must follow. Either way, oc_walk_end ends it.
oc_walk oc_single_call(oc_node *node);

// Moves the cursor to the node, and returns true if it has no owner and may be called at once. Then
// oc_leave_plain must follow; otherwise oc_enter_other.
OC_INLINE bool oc_enter_plain(oc_frame *frame, oc_node *node) {
  OC_STORE(frame->cursor, node->serial);
  // Holds the compiler to this order. The canceller's membarrier does the same for the processor.
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return !((OC_LOAD(node->flags) & (OC_CANCELLED | OC_OWNED | OC_FENCED)) | (uintptr_t)OC_LOAD(frame->holds));
}

// Returns true if the node's handler may be used until oc_leave.
OC_INLINE bool oc_enter_other(oc_frame *frame, oc_node *node) {
  oc_did_move(frame, OC_LOAD(node->flags) & OC_FENCED);
  return !oc_is_cancelled(node);
}

// May release the handler, if it was cancelled during the call.
OC_INLINE void oc_leave(oc_frame *frame, oc_node *node) {
  OC_STORE(frame->cursor, node->serial + 1);
  oc_did_move(frame, OC_LOAD(node->flags) & OC_FENCED);
  if (OC_UNLIKELY(oc_is_cancelled(node)))
    oc_settle(node);
}

// May leave the cursor where it is, so the walk's next step must be to enter another node or to end.
OC_INLINE void oc_leave_plain(oc_frame *frame, oc_node *node) {
  if (OC_UNLIKELY(oc_is_cancelled(node)))
    oc_leave(frame, node);
}
