/* A hold goes when its walk or call has ended, and not before: hold.c, oc_hold.h and oc_walk.h.

   A thread walks over two nodes, while another hangs a hold for the walk, or for the call of the first node. In that
   case the second node's call may last for ever. With FENCED, the kernel has refused membarrier. Taking the lock of
   the holds is a fence here, so the holder's own fence is left to Tests/Litmus/hold.litmus. Each FAULT_ macro removes
   one safeguard, and must make that fail. */

#define THREADS 1
#define WALKER 0
#define WORDS 2
#define TOP 0
#define CURSOR 1
#include "tso.pml"

byte serial, walk, awaited;
bool locked, hung, released;
/* The number of the walk whose calls, or whose first call, the holder would have to wait for now; or 0. */
byte running[2];

inline barrier() {
#ifndef FENCED
  membarrier();
#endif
  skip
}

inline look() {
  lasts = memory[TOP];
  lasts = lasts && (serial == 0 || memory[CURSOR] == serial)
}

inline release() { atomic { assert(awaited == 0 || running[serial] != awaited); released = true } }

inline review() {
  atomic { !locked -> locked = true };
  look();
  atomic { if :: hung && !lasts -> hung = false; release() :: else fi; lasts = false; locked = false }
}

inline did_move() {
#if defined(FENCED) && !defined(FAULT_NO_MOVE_FENCE)
  fence(WALKER);
#endif
  if :: hung -> fence(WALKER); review() :: else fi
}

active proctype walker() {
  bool lasts;
  if :: serial = 0 :: serial = 1 fi;
  for (walk : 1 .. WALKS) {
    store(WALKER, CURSOR, 0);
    store(WALKER, TOP, 1);
    fence(WALKER);
    running[0] = walk;
    store(WALKER, CURSOR, 1);
    did_move();
    running[1] = walk;
    running[1] = 0;
    store(WALKER, CURSOR, 2);
#ifndef FAULT_NO_LOOK_AFTER_MOVE
    did_move();
#endif
    if :: serial == 1 -> break :: running[0] = 0 fi;
    store(WALKER, TOP, 0);
#ifndef FAULT_NO_LOOK_AT_END
    did_move()
#endif
  }
}

active proctype holder() {
  bool lasts;
  atomic { walk > 0 -> awaited = running[serial] };
#ifndef FAULT_TRUST_CURSORS
  if :: serial != 0 && memory[TOP] -> barrier() :: else fi;
#endif
  look();
  if
  :: lasts ->
     atomic { !locked -> hung = true };
#ifndef FAULT_NO_MEMBARRIER
     barrier();
#endif
#ifndef FAULT_NO_SECOND_LOOK
     review()
#endif
  :: else -> release()
  fi
}

ltl hold_is_released { <> released }
