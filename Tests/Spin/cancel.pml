/* Cursors protect handlers: oc_walk.h, node.c, hold.c and reclaim.c.

   Senders walk over one node, or call it alone, while it is cancelled with or without
   waiting. The handler must not be released during a call, no call may run once cancelAndWait has returned, and
   the handler must be released in the end. The senders are of one group, whose bit the table's visitors must have before
   anyone scans their frames. With FENCED, the kernel has refused membarrier. Each FAULT_ macro
   removes one safeguard, and must make that fail. */

#define THREADS (SENDERS + 1)
#define CANCELLER SENDERS
#define WORDS (2 + 2 * SENDERS)
#define CANCELLED 0
#define FRAME(sender) (1 + 2 * sender)
#define CURSOR(sender) (2 + 2 * sender)
#define VISITORS (1 + 2 * SENDERS)
#define WALK 1
#define SINGLE_CALL 2
#include "tso.pml"

bool released, spent, wait_returned, canceller_done;

inline barrier() {
#if !defined(FENCED) && !defined(FAULT_NO_MEMBARRIER)
  membarrier();
#endif
  skip
}

/* oc_usage_of, for all frames but the caller's own. */
inline scan(self) {
  atomic { called = false; walked = false; visited = memory[VISITORS] };
  for (other : 0 .. SENDERS - 1) {
    frame = (visited -> memory[FRAME(other)] : 0);
    if
    :: frame != 0 && other != self -> called = called || memory[CURSOR(other)]; walked = walked || frame == WALK
    :: else
    fi
  };
  atomic { other = 0; frame = 0; visited = false }
}

inline settle(self) {
  scan(self);
#ifdef FAULT_TRUST_CURSORS
  walked = false;
#endif
  if
  :: called || walked -> spent = true
  :: else -> released = true
  fi
}

inline release_when_idle(self) {
  do
  :: scan(self);
     if :: !called -> released = true; break :: else fi
  od
}

active [SENDERS] proctype sender() {
  byte me = _pid - THREADS, sends, other, frame;
  bool called, walked, visited;
  do
  :: sends == SENDS -> break
  :: else ->
#ifndef FAULT_LATE_VISIT
    memory[VISITORS] = 1; /* A locked instruction, or else it was seen to be set. */
#endif
    store(me, CURSOR(me), 0);
    if
    :: store(me, FRAME(me), WALK);
#ifndef FAULT_NO_WALK_FENCE
       fence(me);
#endif
       store(me, CURSOR(me), 1);
#if defined(FENCED) && !defined(FAULT_NO_CALL_FENCE)
       fence(me);
#endif
    :: store(me, FRAME(me), SINGLE_CALL);
       store(me, CURSOR(me), 1);
#ifndef FAULT_NO_SINGLE_CALL_FENCE
       fence(me);
#endif
    fi;
    if
#ifndef FAULT_NO_FLAG_CHECK
    :: memory[CANCELLED] -> store(me, CURSOR(me), 0)
#endif
    :: else ->
#ifdef FAULT_LATE_VISIT
      memory[VISITORS] = 1;
#endif
      assert(!released && !wait_returned); /* The call, for as long as it likes. */
      if
      :: memory[CANCELLED] -> store(me, CURSOR(me), 0); fence(me); settle(me)
      :: else
      fi
    fi;
    atomic { store(me, FRAME(me), 0); sends++; called = false; walked = false }
  od
}

active proctype canceller() {
  byte other, frame;
  bool called, walked, visited;
  store(CANCELLER, CANCELLED, 1);
#ifndef FAULT_NO_CANCEL_FENCE
  fence(CANCELLER);
#endif
  settle(CANCELLER);
  if
  :: true
  :: scan(CANCELLER); /* oc_hold_during_calls. hold.pml shows that a hold goes when its cursor has moved. */
     if :: walked -> barrier() :: else fi;
     for (other : 0 .. SENDERS - 1) { !memory[VISITORS] || !memory[FRAME(other)] || !memory[CURSOR(other)] };
     wait_returned = true;
     scan(CANCELLER); /* oc_node_release_if_idle, once */
     if :: !called && walked -> barrier(); scan(CANCELLER) :: else fi;
     if :: !called -> released = true :: else fi
  fi;
  canceller_done = true
}

active proctype reaper() {
  byte other, frame;
  bool called, walked, visited;
end:
  spent;
  barrier();
  release_when_idle(THREADS)
}

ltl handler_is_released_and_wait_ends { <> (released && canceller_done) }
