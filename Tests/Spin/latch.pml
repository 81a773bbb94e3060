/* A wait ends when its work does, and not before: Latch.swift, and the milestones of Mailbox.swift.

   Each waiter sends a value, and takes a latch: for all so far to be handled, or for its own to come within the bound.
   The first may be cancelled. The mailbox may be closed, and any call may last for ever, so no later step makes up for
   a lost wake-up. Each stretch under a lock is one step. Each FAULT_ macro removes one safeguard, and must make that
   fail. */

#define NEVER 255
/* A latch's number is twice its count, plus one if that counts handled values. Sets of latches are bits. */
#define COUNT(latch) (latch / 2)
#define HAS(set, latch) ((set >> latch) & 1)
#define LAST (2 * WAITERS + 1)

byte accepted, position, call, next_milestone = NEVER, milestones, opened;
bool closed, cancelled, inspected;
byte awaited[WAITERS];
bool listed[WAITERS], woken[WAITERS];
hidden byte each_, other_;

#define HANDLED (call > 0 -> call - 1 : position)
#define IS_DONE(latch) (latch % 2 == 1 -> HANDLED >= COUNT(latch) : closed || position >= COUNT(latch))

inline note(latch) { if :: COUNT(latch) < next_milestone -> next_milestone = COUNT(latch) :: else fi }

/* The first half of unlockAndReport, which ends a step under the mailbox's locks. */
inline remove_reached() {
  d_step {
    if
    :: position >= next_milestone ->
       next_milestone = NEVER;
       for (each_ : 0 .. LAST) {
         if
#ifdef FAULT_OPEN_WHEN_TAKEN
         :: HAS(milestones, each_) && position >= COUNT(each_) ->
#else
         :: HAS(milestones, each_) && IS_DONE(each_) ->
#endif
            milestones = milestones & ~(1 << each_); reached = reached | (1 << each_)
         :: else ->
#ifndef FAULT_FORGET_LATER_MILESTONES
            if :: HAS(milestones, each_) -> note(each_) :: else fi;
#endif
            skip
         fi
       };
       skip
    :: else
    fi
  }
}

/* Its second half, with the locks free. */
inline open_reached() {
  d_step {
    opened = opened | reached;
    for (other_ : 0 .. WAITERS - 1) {
      if :: listed[other_] && HAS(reached, awaited[other_]) -> listed[other_] = false; woken[other_] = true :: else fi
    };
    reached = 0
  }
}

active [WAITERS] proctype waiter() {
  bool gives_up;
  atomic {
    accepted = accepted + !closed;
    if
    :: awaited[_pid] = 2 * accepted + 1
    :: accepted > BOUND -> awaited[_pid] = 2 * (accepted - BOUND)
    fi;
    if
    :: IS_DONE(awaited[_pid]) -> woken[_pid] = true; goto end
    :: else -> milestones = milestones | (1 << awaited[_pid]); note(awaited[_pid])
    fi
  };
#ifdef FAULT_ASK_BEFORE_THE_LOCK
  gives_up = _pid == 0 && cancelled;
#endif
  /* addWaiter */
  atomic {
#ifndef FAULT_ASK_BEFORE_THE_LOCK
    gives_up = _pid == 0 && cancelled;
#endif
    if
#ifndef FAULT_WAIT_FOR_AN_OPEN_LATCH
    :: HAS(opened, awaited[_pid]) -> woken[_pid] = true
#endif
    :: gives_up -> woken[_pid] = true
    :: else -> listed[_pid] = true
    fi
  };
end:
  atomic { woken[_pid] -> assert(IS_DONE(awaited[_pid]) || (_pid == 0 && cancelled)) }
}

active proctype handler() {
  byte reached;
end:
  do
  :: atomic {
       call > 0 || position < accepted ->
       if
       :: call > 0 -> break /* The call never returns. */
       :: accepted - position > 1 &&
#ifndef FAULT_FAST_PATH_IGNORES_MILESTONES
          position + 1 < next_milestone &&
#endif
          true -> position++; call = position
       :: position < accepted -> position++; call = position; remove_reached()
       :: call > 0 -> call = 0; remove_reached()
       fi
     };
     open_reached()
  od
}

/* Closes the mailbox, cancels the first waiter's task, or does neither. */
active proctype meddler() {
  byte reached;
  if
  :: atomic {
       closed = true;
       if :: position = accepted :: true fi;
#ifndef FAULT_CLOSE_LOOKS_AT_NO_MILESTONE
       next_milestone = 0;
#endif
       remove_reached()
     };
     open_reached()
  :: cancelled = true;
     atomic { woken[0] = woken[0] || listed[0]; listed[0] = false }
  :: true
  fi
}

/* When nothing else can move. */
active proctype inspector() {
  byte other;
  atomic {
    timeout;
    for (other : 0 .. WAITERS - 1) { assert(woken[other] || !(IS_DONE(awaited[other]) || (other == 0 && cancelled))) };
    inspected = true
  }
}

ltl all_comes_to_rest { <> inspected }
