/* "Epoch to find, pin to deliver": oc_walk.h, edit.c, reclaim.c and reaper.c, over ck_epoch 0.7.1.

   Readers walk a list while a writer replaces it. No version may be freed under a reader, and every replaced
   version must be freed in the end. Each FAULT_ macro removes one safeguard, and must make that fail. */

#define THREADS (READERS + 1)
#define WRITER READERS
#define WORDS (1 + 4 * READERS)
#define LIST 0
#define FRAME(reader) (1 + 4 * reader)
#define ACTIVE(reader) (2 + 4 * reader)
#define SEEN(reader) (3 + 4 * reader)
#define PIN(reader) (4 + 4 * reader)
#include "tso.pml"

/* Sets of versions, one bit each. The list begins as version 0. */
#define ONE(version) (1 << (version))
#define ALL_REPLACED (ONE(REPLACEMENTS) - 1)
byte freed;
byte pending[4];

byte epoch;
bool locked;
bool rung;
byte doorbell;

active [READERS] proctype reader() {
  byte me = _pid - THREADS, walks, seen, list;
  do
  :: walks == WALKS -> break
  :: else ->
    store(me, FRAME(me), 1);
    store(me, ACTIVE(me), 1);
#ifndef FAULT_NO_READER_FENCE
    fence(me);
#endif
    seen = epoch;
    store(me, SEEN(me), seen);
    list = memory[LIST];
#ifdef FAULT_PIN_AFTER_SECTION
    store(me, ACTIVE(me), 0);
    store(me, PIN(me), ONE(list));
#else
    store(me, PIN(me), ONE(list));
    store(me, ACTIVE(me), 0);
#endif
    assert(!(freed & ONE(list))); /* The callbacks, for as long as they like. */
    atomic { store(me, FRAME(me), 0); walks++; seen = 0; list = 0 }
  od
}

inline retire(version) {
  atomic { !locked -> locked = true };
#ifndef FAULT_NO_RETIRE_FENCE
  fence(WRITER);
#endif
  pending[epoch] = pending[epoch] | ONE(version);
  locked = false;
  atomic { if :: !rung -> rung = true; doorbell++ :: else fi }
}

active proctype writer() {
  byte old, other;
  bool walked;
  do
  :: old == REPLACEMENTS -> break
  :: else ->
    store(WRITER, LIST, old + 1);
    if
    :: true -> retire(old) /* As a replaced courier is, without a look at the frames. */
    :: true ->
#ifndef FAULT_NO_EDIT_FENCE
      fence(WRITER);
#endif
#ifndef FAULT_FREE_AT_ONCE
      for (other : 0 .. READERS - 1) { walked = walked || memory[FRAME(other)] };
#endif
      if
      :: walked -> retire(old)
      :: else -> freed = freed | ONE(old)
      fi
    fi;
    atomic { old++; other = 0; walked = false }
  od
}

#define dispatch(bucket) atomic { ripe = ripe | pending[(bucket) % 4]; pending[(bucket) % 4] = 0 }
#define IN_GRACE (pending[0] | pending[1] | pending[2] | pending[3])

/* ck_epoch_poll_deferred */
inline poll() {
  dispatch(epoch + 2);
  for (other : 0 .. READERS - 1) {
    if
    :: memory[ACTIVE(other)] -> any_active = true; any_behind = any_behind || memory[SEEN(other)] != epoch
    :: else
    fi
  };
#ifdef FAULT_NO_GRACE_PERIOD
  atomic { any_active = false; any_behind = false };
#endif
  if
  :: any_behind
  :: !any_behind && !any_active -> dispatch(0); dispatch(1); dispatch(2); dispatch(3)
  :: else -> dispatch(epoch + 3); epoch = (epoch + 1) % 4
  fi;
  atomic { any_active = false; any_behind = false; other = 0 }
}

active proctype reaper() {
  byte ripe, pinned, other;
  bool any_active, any_behind, more;
end:
  do
  :: if
     :: atomic { doorbell > 0 -> doorbell-- }; rung = false
#ifndef FAULT_NO_TIMER
     :: more
#endif
     fi;
     atomic { !locked -> locked = true };
     if :: IN_GRACE -> poll() :: else fi;
     locked = false;
#ifndef FAULT_NO_PIN_SCAN
     for (other : 0 .. READERS - 1) {
       if :: memory[FRAME(other)] -> pinned = pinned | memory[PIN(other)] :: else fi
     };
#endif
     atomic { freed = freed | (ripe & ~pinned); ripe = ripe & pinned; pinned = 0; other = 0; more = ripe || IN_GRACE }
  od
}

ltl all_garbage_is_freed { <> (freed == ALL_REPLACED) }
