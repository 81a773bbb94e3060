/* Handlers that wait for each other all end: Wait.swift.

   Each mailbox has one call running, which waits for any choice of the mailboxes, one after another. Wait.advance is
   one step, since one lock guards all waits. Each FAULT_ macro removes one safeguard, and must make that fail. */

#define NONE 255

byte awaited[MAILBOXES] = NONE, ended_count;
bool ended[MAILBOXES];
hidden byte link_, steps_;

/* Follows the waits from the target for at most so many steps, and sets link_ to the caller if they lead there. */
inline follow(limit) {
  link_ = target; steps_ = 0;
  do
  :: link_ != _pid && link_ != NONE && steps_ < limit -> link_ = awaited[link_]; steps_++
  :: else -> break
  od
}

active [MAILBOXES] proctype call() {
  byte target;
  for (target : 0 .. MAILBOXES - 1) {
    if
    :: true
    :: d_step {
#ifdef FAULT_SEE_ONLY_PAIRS
         follow(1);
#else
         follow(MAILBOXES);
#endif
         if :: link_ != _pid && !ended[target] -> awaited[_pid] = target :: else fi
       };
       awaited[_pid] == NONE || ended[target];
       awaited[_pid] = NONE
    fi
  };
  atomic { ended[_pid] = true; ended_count++ }
}

ltl every_call_ends { <> (ended_count == MAILBOXES) }
