/* No wake-up is lost, and a mailbox retires once: Mailbox.swift and StreamMailbox.swift.

   Senders put values, which a handler takes in turns or, with READERS, a stream's iterators take. The mailbox is
   closed at any time, with or without dropping, or else only when every value has arrived without that help. Each
   stretch under the locks is one step. latch.pml has the waits, and pool.pml what follows a wake-up. Each FAULT_ macro
   removes one safeguard, and must make that fail. */

byte inbox, outbox, room = (READERS == 0 -> 0 : BOUND), handed, lost, wakes, retirements, ended;
bool idle = (READERS == 0), closed, calling, flooded, retired;
chan readers = [READERS + 1] of { byte };
bool resumed[READERS + 1], given[READERS + 1];

#define WAITING (inbox + outbox)
#define SPACE (outbox > BOUND -> 0 : BOUND - outbox)
#ifdef FAULT_READER_IS_OVERLOOKED
#define IS_AWAITED (inbox >= room && !closed && len(readers) > 0)
#else
#define IS_AWAITED (!closed && len(readers) > 0)
#endif
#define ALL_ARRIVED (handed + lost == SENDERS * SENDS)

inline swap() { outbox = inbox; inbox = 0 }

/* unlockAndReport */
inline report() {
#if defined(FAULT_ROOM_IGNORES_OUTBOX)
  room = (closed || idle -> 0 : BOUND);
#elif defined(FAULT_IDLE_LEAVES_ROOM)
  room = (closed -> 0 : SPACE);
#else
  room = (closed || idle -> 0 : SPACE);
#endif
  if
  :: closed && WAITING == 0 &&
#ifndef FAULT_RETIRE_AGAIN
     !retired &&
#endif
#ifndef FAULT_RETIRE_DURING_CALL
     !calling &&
#endif
     true -> retired = true; retirements++; assert(retirements == 1 && !calling)
  :: else
  fi
}

inline take_if(takes) {
  got = takes && outbox > 0;
  outbox = outbox - got; handed = handed + got;
  calling = got && READERS == 0
}

inline advance_under_both_locks(takes, has_lingered) {
  if :: takes && outbox == 0 && inbox > 0 -> swap(); flooded = flooded || outbox > 1 :: else fi;
  take_if(takes);
  lingers = takes && !got && flooded && !has_lingered && !closed;
  if
  :: !got && !lingers &&
#ifndef FAULT_IDLE_WITHOUT_LOOKING
     WAITING == 0 &&
#endif
     true -> has_more = false; flooded = false; idle = (READERS == 0)
  :: else
  fi;
  report()
}

inline advance(takes) {
  atomic { has_more = true; is_quick = outbox > 1; if :: is_quick -> take_if(takes) :: else fi };
  if
  :: is_quick -> is_quick = false
  :: else ->
     atomic { advance_under_both_locks(takes, false) };
     atomic { if :: lingers -> advance_under_both_locks(takes, true) :: else fi }
  fi
}

active [SENDERS] proctype sender() {
  byte sends, reader;
  bool was_idle;
  do
  :: sends == SENDS -> break
  :: atomic {
       sends < SENDS -> sends++;
       if
       :: IS_AWAITED -> readers ? reader; given[reader] = true; resumed[reader] = true; reader = 0
       :: !IS_AWAITED && inbox < room -> inbox++; assert(WAITING <= BOUND && !closed)
       :: inbox >= room && closed -> lost++
       :: else ->
          was_idle = idle; idle = false;
          if
          :: inbox++ /* Within the bound, or with backpressure. */
          :: !was_idle && WAITING >= BOUND ->
             lost++;
             if
             :: WAITING > 0 -> if :: outbox == 0 -> swap() :: else fi; outbox--; inbox++
             :: true /* It keeps the oldest. */
             fi
          fi;
          report()
       fi
     };
     atomic { wakes = wakes + was_idle; was_idle = false; assert(wakes <= 1) }
  od
}

#if READERS == 0
active proctype handler() {
  bool got, has_more, lingers, is_quick, has_time;
end:
  do
  :: atomic { wakes > 0 -> wakes--; assert(!idle); has_time = true };
     do
     :: advance(has_time);
        if
        :: got -> assert(!retired); if :: has_time = true :: has_time = false fi
        :: else -> break
        fi
     od;
     atomic { wakes = wakes + has_more; assert(wakes <= 1) }
  od
}
#else
/* The first may time out once. */
active [READERS] proctype iterator() {
  byte me = _pid - SENDERS;
  bool got, has_more, lingers, is_quick, is_over, may_be_late = (me == 0);
  do
  :: advance(true);
     if
     :: got
     :: !got && is_over -> break
     :: else ->
        atomic {
          if
          :: !closed &&
#ifndef FAULT_READER_WAITS_WITHOUT_LOOKING
             WAITING == 0 &&
#endif
             true -> readers ! me
          :: else -> resumed[me] = true
          fi
        };
        if
        :: atomic { resumed[me] -> resumed[me] = false; handed = handed + given[me]; given[me] = false; is_over = closed }
        :: atomic {
             may_be_late && !resumed[me] ->
#ifndef FAULT_READER_STAYS_WHEN_LATE
             readers ?? eval(me);
#endif
             break
           }
        fi
     fi
  od;
  ended++
}
#endif

active proctype closer() {
  byte reader;
  bool drops;
  if
  :: true -> ALL_ARRIVED
  :: true
  :: drops = true
  fi;
  do /* Again when the sources let go. */
  :: atomic {
       closed = true;
       if :: drops -> lost = lost + WAITING; inbox = 0; outbox = 0 :: else fi;
       report()
     };
     atomic {
#ifndef FAULT_READER_SLEEPS_THROUGH_CLOSE
       do :: readers ? reader -> resumed[reader] = true :: empty(readers) -> break od;
#endif
       reader = 0;
       if :: drops -> drops = false :: else -> break fi
     }
  od
}

ltl everything_arrives_and_the_mailbox_retires { <> (ALL_ARRIVED && retired && ended == READERS) }
