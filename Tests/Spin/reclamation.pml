/* "Epoch to find, pin to deliver": oc_walk.h, oc_frame.h, reclaim.c, reaper.c and threads.c, over ck_epoch 0.7.1.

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
byte backlog;

byte epoch;
mtype = { absent, running, woken };
mtype state = absent;
bool started; /* A reaper thread has been created, and has not begun to run. */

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

inline defer(versions) {
  backlog = backlog | versions;
  atomic { started = started || state == absent; state = woken }
}

active proctype writer() {
  byte old, other;
  bool walked;
  do
  :: old == REPLACEMENTS -> break
  :: else ->
    store(WRITER, LIST, old + 1);
#ifndef FAULT_NO_EDIT_FENCE
    fence(WRITER);
#endif
#ifndef FAULT_FREE_AT_ONCE
    for (other : 0 .. READERS - 1) { walked = walked || memory[FRAME(other)] };
#endif
    if
    :: walked -> defer(ONE(old))
    :: else -> freed = freed | ONE(old)
    fi;
    atomic { old++; other = 0; walked = false }
  od
}

/* ck_epoch_synchronize_wait, for one caller */
inline wait_for_searches() {
  for (round : 1 .. 2) {
    any_active = false;
    for (other : 0 .. READERS - 1) {
      if
      :: memory[ACTIVE(other)] -> any_active = true; !memory[ACTIVE(other)] || memory[SEEN(other)] == epoch
      :: else
      fi
    };
    if :: any_active -> epoch = (epoch + 1) % 4 :: else -> break fi
  };
  atomic { any_active = false; other = 0; round = 0 }
}

active proctype reaper() {
  byte ripe, pinned, other, round;
  bool any_active, was_woken;
end:
  atomic { started -> started = false };
  do
  :: atomic { was_woken = state == woken; state = running };
     if
     :: was_woken ->
        atomic { ripe = backlog; backlog = 0; was_woken = false };
#ifndef FAULT_NO_GRACE_PERIOD
        wait_for_searches();
#endif
#ifndef FAULT_NO_PIN_SCAN
        for (other : 0 .. READERS - 1) {
          if :: memory[FRAME(other)] -> pinned = pinned | memory[PIN(other)] :: else fi
        };
#endif
        atomic { freed = freed | (ripe & ~pinned); ripe = ripe & pinned; pinned = 0; other = 0 };
#ifdef FAULT_HAND_BACK_QUIETLY
        backlog = backlog | ripe;
#else
        if :: ripe -> defer(ripe) :: else fi;
#endif
        ripe = 0
     :: else ->
#ifdef FAULT_EXIT_WITHOUT_LOOKING
        state = absent; goto end
#else
        if :: atomic { state == running -> state = absent }; goto end :: state != running fi
#endif
     fi
  od
}

ltl all_garbage_is_freed { <> (freed == ALL_REPLACED) }
