/* A wait ends when its goal is reached, and not before: Wait.swift, and a mailbox's alarm.

   Each waiter sends a value, and then waits until all so far have been handled, or until its own is within the bound.
   The first may be cancelled. The mailbox may be closed, and any call may last for ever, so no later step makes up for
   a lost wake-up. Each FAULT_ macro removes one safeguard, and must make that fail. */

#define NEVER 255
#define TAKEN 0
#define HANDLED 1

byte accepted, position, call, alarm = NEVER;
bool closed, locked, cancelled, inspected;
byte count[WAITERS];
bool stage[WAITERS], queued[WAITERS], woken[WAITERS];

#define REACHED(w) (stage[w] == TAKEN -> closed || position >= count[w] : (call > 0 -> call - 1 : position) >= count[w])
#define lock() atomic { !locked -> locked = true }

inline has_reached(w) {
  atomic { is_reached = REACHED(w); if :: !is_reached && count[w] < alarm -> alarm = count[w] :: else fi }
}

/* The first half of unlockAndReport, which ends a step under the mailbox's locks. */
inline look_at_alarm() {
  is_awaited = position >= alarm;
  if :: is_awaited -> alarm = NEVER :: else fi
}

inline review() {
  if
  :: is_awaited ->
#ifndef FAULT_REVIEW_WITHOUT_LOCK
     lock();
#endif
     do
     :: d_step {
          first = NEVER;
          for (other : 0 .. WAITERS - 1) {
            if
            :: queued[other] && stage[other] == place && (first == NEVER ||
#ifdef FAULT_QUEUE_OUT_OF_ORDER
               false
#else
               count[other] < count[first]
#endif
               ) -> first = other
            :: else
            fi
          };
          other = 0
        };
        if
        :: first == NEVER -> is_reached = false
#ifdef FAULT_REVIEW_LEAVES_ALARM_OFF
        :: else -> is_reached = REACHED(first)
#else
        :: else -> has_reached(first)
#endif
        fi;
        atomic {
          if
          :: is_reached -> queued[first] = false; woken[first] = true; is_reached = false; first = 0
          :: !is_reached && place == TAKEN -> place = HANDLED; first = 0
          :: else -> place = TAKEN; first = 0; is_awaited = false; break
          fi
        }
     od;
#ifndef FAULT_REVIEW_WITHOUT_LOCK
     locked = false
#endif
  :: else
  fi
}

#define REVIEWER byte first, other; bool place, is_reached, is_awaited

active [WAITERS] proctype waiter() {
  REVIEWER;
  atomic {
    accepted = accepted + !closed;
    if
    :: stage[_pid] = HANDLED; count[_pid] = accepted
    :: accepted > BOUND -> stage[_pid] = TAKEN; count[_pid] = accepted - BOUND
    fi;
    if :: look_at_alarm() :: true /* The sender's fast path. */ fi
  };
  review();
  lock();
  has_reached(_pid);
  atomic {
    if
    :: is_reached -> woken[_pid] = true
#ifndef FAULT_FORGET_EARLY_CANCEL
    :: _pid == 0 && cancelled -> woken[_pid] = true
#endif
    :: else -> queued[_pid] = true
    fi;
    is_reached = false; locked = false
  };
end:
  atomic { woken[_pid] -> assert(REACHED(_pid) || (_pid == 0 && cancelled)) }
}

active proctype handler() {
  REVIEWER;
end:
  do
  :: atomic {
       call > 0 || position < accepted ->
       if
       :: call > 0 -> break /* The call never returns. */
       :: accepted - position > 1 &&
#ifndef FAULT_FAST_PATH_IGNORES_ALARM
          position + 1 < alarm &&
#endif
          true -> position++; call = position
       :: position < accepted -> position++; call = position; look_at_alarm()
       :: call > 0 -> call = 0; look_at_alarm()
       fi
     };
     review()
  od
}

/* Closes the mailbox, cancels the first waiter's task, or does neither. */
active proctype meddler() {
  REVIEWER;
  if
  :: atomic {
       closed = true;
       if :: position = accepted :: true fi;
#ifndef FAULT_CLOSE_RINGS_NO_ALARM
       if :: alarm != NEVER -> alarm = 0 :: else fi;
#endif
       look_at_alarm()
     };
     review()
  :: atomic { !locked -> cancelled = true; woken[0] = woken[0] || queued[0]; queued[0] = false }
  :: true
  fi
}

/* When nothing else can move. */
active proctype inspector() {
  byte other;
  atomic {
    timeout;
    for (other : 0 .. WAITERS - 1) { assert(woken[other] || !(REACHED(other) || (other == 0 && cancelled))) };
    inspected = true
  }
}

ltl all_comes_to_rest { <> inspected }
