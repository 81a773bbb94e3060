/* No wake-up is lost: Mailbox.swift, Mailbox+Receiving.swift and Backpressure.swift.

   Senders put values, each with or without backpressure, while a receiver takes them and sleeps when it finds none.
   Everything must be handed over or dropped without any help from the finish, which comes last and must end the
   receiver. Every access is under a lock, so no store buffers are modelled. Each FAULT_ macro removes one safeguard,
   and must make that fail. */

byte inbox, outbox, room, handed, dropped, done;
bool in_lock, out_lock, asleep, finished, ended, has_senders;
bool waits[SENDERS];

#define WAITING (inbox + outbox)
#define lock(which) atomic { !which -> which = true }
#define lock_both() lock(in_lock); lock(out_lock)
#define unlock_both() atomic { out_lock = false; in_lock = false }

inline remove_oldest() {
  if
  :: outbox == 0 ->
#ifndef FAULT_ROOM_IGNORES_OUTBOX
     room = (inbox > BOUND -> 0 : (room < BOUND - inbox -> room : BOUND - inbox));
#endif
     outbox = inbox; inbox = 0
  :: else
  fi;
  if :: outbox > 0 -> outbox--; got = true :: else -> got = false fi
}

active [SENDERS] proctype sender() {
  byte sends;
  bool pressed, got;
  do
  :: sends == SENDS -> break
  :: else ->
    lock(in_lock);
    if
    :: inbox < room -> inbox++; assert(WAITING <= BOUND); in_lock = false
    :: else ->
      lock(out_lock);
      atomic {
        if
        :: asleep || WAITING < BOUND -> inbox++
        :: !asleep && WAITING >= BOUND -> inbox++; pressed = true
        :: !asleep && WAITING >= BOUND -> dropped++; remove_oldest(); inbox = inbox + got
        fi;
        asleep = false;
        room = (outbox > BOUND -> 0 : BOUND - outbox)
      };
      unlock_both()
    fi;
    if
    :: pressed ->
      lock_both();
#ifdef FAULT_WAIT_WITHOUT_LOOKING
      atomic { waits[_pid] = true; has_senders = true };
#else
      atomic { if :: WAITING > BOUND -> waits[_pid] = true; has_senders = true :: else fi };
#endif
      unlock_both();
      !waits[_pid]
    :: else
    fi;
    atomic { sends++; pressed = false; got = false }
  od;
  done++
}

active proctype receiver() {
  byte other;
  bool got;
  do
  :: lock(out_lock);
     if
#ifdef FAULT_TAKE_IGNORES_SENDERS
     :: outbox > 0 -> outbox--; got = true; out_lock = false
     :: else ->
        out_lock = false; lock_both(); atomic { remove_oldest() }; unlock_both()
#else
     :: outbox > 0 && !has_senders -> outbox--; got = true; out_lock = false
     :: else ->
        out_lock = false;
        lock_both();
        atomic {
          remove_oldest();
          if
          :: has_senders && WAITING <= BOUND ->
             for (other : 0 .. SENDERS - 1) { waits[other] = false };
             has_senders = false; other = 0
          :: else
          fi
        };
        unlock_both()
#endif
     fi;
     if
     :: got -> handed++; got = false
     :: else ->
        lock_both();
        if
#ifndef FAULT_SLEEP_WITHOUT_LOOKING
        :: WAITING > 0
#endif
        :: WAITING == 0 && finished -> unlock_both(); break
        :: else ->
#ifndef FAULT_SLEEP_LEAVES_ROOM
           room = 0;
#endif
           asleep = true
        fi;
        unlock_both();
        !asleep
     fi
  od;
  ended = true
}

active proctype finisher() {
  done == SENDERS && handed + dropped == SENDERS * SENDS;
  lock_both();
  finished = true;
#ifndef FAULT_FINISH_WAKES_NOBODY
  asleep = false;
#endif
  unlock_both()
}

ltl everything_arrives_and_the_receiver_ends { <> ended }
