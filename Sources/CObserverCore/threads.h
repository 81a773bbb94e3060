// The record of each thread that notifies: its epoch record and its frames. Any thread may call all of this.
#pragma once

#include "oc_frame.h"

// `popped` is called for each frame that a thread still has when it exits.
void oc_threads_start(void (*popped)(void *thread, oc_frame *frame));
// The records of the living threads in these groups, one at a time: first for `after` of NULL. A pass may see
// one twice, but misses none.
oc_thread *oc_next_thread(uint64_t groups, const oc_thread *after);
// Calls `visit` with a copy of every frame of those threads, and whether it is this thread's.
void oc_scan_frames(uint64_t groups, void (*visit)(oc_frame frame, bool mine, void *context), void *context);
// Returns when every search that was under way has ended, with its pins on show. Not inside a section.
void oc_wait_for_searches(void);
