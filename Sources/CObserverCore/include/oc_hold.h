// How a wait learns that walks or calls have ended. Any thread may call all of this.
//
// A hold is a reference to an object, hung on a frame. The frame's thread looks for holds after each move of
// its cursor and at the end of its walk, and releases those that it has passed. It does not fence for that.
// So whoever hangs a hold makes every thread fence, and then looks at the frame again: either the walk sees
// the hold, or that second look sees the move. `Tests/Spin/hold.pml` models this.
#pragma once

#include "oc_layout.h"

// Keeps the object until the walks and calls that are under way in the table have ended.
void oc_hold_during_walks(oc_table *table, void *object);

// Keeps the object until the calls of the node's handler that are under way have ended.
void oc_hold_during_calls(oc_node *node, void *object);

// Releases the frame's holds whose time is over. It takes the lock of the frame's thread, an oc_thread.
void oc_review_holds_of(void *owner, oc_frame *frame);

// The same, for that thread itself.
__attribute__((cold)) void oc_review_holds(oc_frame *frame);

// For a frame's own thread, after it has moved the cursor or popped the frame.
OC_INLINE void oc_did_move(oc_frame *frame, bool is_fenced) {
  if (OC_UNLIKELY(is_fenced))
    OC_FENCE(); // Shows the move before flags or holds are read. Pairs with a canceller's or a holder's
                // fence.
  // Holds the compiler to this order. The other side's membarrier does the same for the processor.
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (OC_UNLIKELY(OC_LOAD(frame->holds) != NULL))
    oc_review_holds(frame);
}
