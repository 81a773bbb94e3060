// A thread's own stack of frames, by which it shows other threads what it is using. Only that thread pushes,
// pins and pops.
#pragma once

#include "oc_layout.h"

// A frame, and the nodes that were in the list when the walk began.
typedef struct oc_walk {
  void *thread; // An oc_thread, which Swift cannot import.
  oc_frame *frame;
  oc_node *const *nodes;
  intptr_t count;
} oc_walk;

extern _Thread_local oc_thread *oc_this_thread;

__attribute__((cold)) void *oc_thread_register(void);

// How many walks and single calls this thread is inside.
intptr_t oc_depth(void);

// How many threads' records exist in the process.
intptr_t oc_thread_records(void);

// How many threads a writer of this table looks at, or the reaper for NULL.
intptr_t oc_scanned_threads(const oc_table *table);

OC_INLINE oc_walk oc_push_frame(oc_table *table, bool is_single_call) {
  oc_thread *thread = oc_this_thread;
  if (OC_UNLIKELY(thread == NULL))
    thread = oc_thread_register();
  // Nothing is ordered here. The fence that follows shows this bit too, whichever thread has set it.
  if (OC_UNLIKELY(!(__atomic_load_n(&table->visitors, __ATOMIC_RELAXED) & thread->group)))
    __atomic_fetch_or(&table->visitors, thread->group, __ATOMIC_RELAXED);
  oc_frame *frame = __atomic_load_n(&thread->top, __ATOMIC_RELAXED);
  OC_STORE(frame->cursor, 0);
  OC_STORE(frame->table, (uintptr_t)table + (is_single_call ? OC_SINGLE_CALL : 0));
  OC_STORE(thread->top, frame + 1);
  return (oc_walk){thread, frame, NULL, 0};
}

OC_INLINE bool oc_walk_is_at_least(oc_walk walk, intptr_t depth) {
  return walk.frame >= ((oc_thread *)walk.thread)->frames + depth - 1;
}

OC_INLINE void oc_section_begin(oc_thread *thread) {
  ck_epoch_begin(&thread->record, NULL);
  // Where loads may pass loads, the search must not begin before the epoch has been read.
  ck_pr_fence_load();
}

// Pins what the search found and ends the section.
OC_INLINE oc_walk oc_pin(oc_walk walk, oc_bucket *bucket, oc_list list) {
  OC_STORE(walk.frame->bucket, bucket);
  OC_STORE(walk.frame->list, list);
  ck_epoch_end(&((oc_thread *)walk.thread)->record, NULL);
  oc_span span = oc_span_of(&list);
  // A lone node is read from the pin, which outlasts this call.
  return (oc_walk){walk.thread, walk.frame, oc_array_of(list) ? span.nodes : &walk.frame->list, span.count};
}
