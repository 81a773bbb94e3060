/* Handlers that wait for each other all end, and none is left out unless it waits for the caller: Latch+Waiting.swift.

   Each mailbox has one call running, which waits for the latches of any choice of the mailboxes, one after another. A
   latch opens when its call ends, and its waiters take their edges back later. Each FAULT_ macro removes one safeguard,
   and must make that fail. */

#define NONE 255

byte edge[MAILBOXES] = NONE, ended_count;
bool ended[MAILBOXES];
hidden byte link_, steps_, path_;

/* Follows the edges from the target for at most so many steps, and sets link_ to the caller if they lead there. */
inline follow(limit) {
  link_ = target; steps_ = 0; path_ = 0;
  do
  :: link_ != NONE && (held_up >> link_) & 1 -> link_ = _pid
  :: else ->
     if
     :: link_ == _pid || link_ == NONE || steps_ == limit -> break
     :: else ->
        path_ = path_ | (1 << link_); steps_++;
        link_ = (edge[link_] != NONE && ended[edge[link_]] -> NONE : edge[link_])
     fi
  od;
  if :: link_ == _pid -> held_up = held_up | path_ :: else fi
}

active [MAILBOXES] proctype call() {
  byte target, held_up;
  bool closes_cycle;
  for (target : 0 .. MAILBOXES - 1) {
    if
    :: true
    :: d_step {
#ifdef FAULT_SEE_ONLY_PAIRS
         follow(1);
#else
         follow(MAILBOXES);
#endif
         closes_cycle = link_ == _pid;
#ifndef FAULT_ADD_THE_EDGE_AFTER_THE_LOCK
         if :: !closes_cycle -> edge[_pid] = target :: else fi;
#endif
         /* One that is left out does wait for this call. */
         link_ = target; steps_ = 0;
         do :: link_ != _pid && link_ != NONE && steps_ < MAILBOXES -> link_ = edge[link_]; steps_++ :: else -> break od;
         assert(!closes_cycle || link_ == _pid)
       };
       if
       :: closes_cycle -> closes_cycle = false
       :: else -> edge[_pid] = target; ended[target]; edge[_pid] = NONE
       fi
    fi
  };
  atomic { ended[_pid] = true; ended_count++ }
}

ltl every_call_ends { <> (ended_count == MAILBOXES) }
