/* A derived value never shows a write without its cause, and every change arrives, while graphs merge and split:
   Graph.swift and its extensions.

   Each thread raises an order (store 0), and then writes that number as an invoice (store 1). Both stores are followed.
   One value stands on store HOME. From that store's first change it reads the other store too, which merges their graphs,
   and from DROP on it does not, which splits them. Each stretch under a lock is one step. The model leaves out batches, a
   store's own subscribers, and waiting at a full backlog. Each FAULT_ macro removes one safeguard, and must make that
   fail. */

#define NONE 255
#define RETRY 2
#define JOBS (4 * THREADS * ROUNDS + 2)

byte counter = 1, stored[2], leaf[2], home[2], latest[3], running[THREADS] = NONE;
/* Jobs are numbered by their stamps. */
byte queue[JOBS] = NONE, subject[JOBS], carries[JOBS];
#ifdef FAULT_MERGE_WITHOUT_SORTING
bool goes_last[JOBS];
#endif
byte barrier, ended;
bool is_stale, is_linked, has_split;
hidden byte each_, first_, runners_, other_;

/* Finds a graph's first job, and counts its runners. */
inline look_at(graph) {
  first_ = NONE; runners_ = 0;
  for (each_ : 0 .. JOBS - 1) {
    if
    :: queue[each_] == graph && first_ == NONE -> first_ = each_
#ifdef FAULT_MERGE_WITHOUT_SORTING
    :: queue[each_] == graph && first_ != NONE && goes_last[first_] && !goes_last[each_] -> first_ = each_
#endif
    :: else
    fi
  };
  for (each_ : 0 .. THREADS - 1) { if :: running[each_] == graph -> runners_++ :: else fi };
  skip
}

inline post(about, number) {
  counter++; queue[counter] = home[(about == RETRY -> HOME : about)]; subject[counter] = about; carries[counter] = number
}

inline apply(store, number, stamp) {
  assert(store == 1 || number == leaf[0] + 1);
  leaf[store] = number;
  if :: stamp > latest[home[store]] -> latest[home[store]] = stamp :: else fi;
  if :: !is_stale && (store == HOME || is_linked) -> is_stale = true; is_due = true :: else fi
}

inline check_barrier() {
  look_at(home[HOME]);
  if :: runners_ == 1 && first_ > barrier -> barrier = 0 :: else fi
}

inline merge() {
  other_ = home[1 - HOME];
  for (each_ : 0 .. JOBS - 1) {
    if
    :: queue[each_] == other_ -> queue[each_] = home[HOME]
#ifdef FAULT_MERGE_WITHOUT_SORTING
       ; goes_last[each_] = true
#endif
    :: else
    fi
  };
  for (each_ : 0 .. THREADS - 1) { if :: running[each_] == other_ -> running[each_] = home[HOME] :: else fi };
#ifndef FAULT_FORGET_THE_OTHERS_LATEST
  if :: latest[other_] > latest[home[HOME]] -> latest[home[HOME]] = latest[other_] :: else fi;
#endif
  home[1 - HOME] = home[HOME]
}

inline split() {
  home[1 - HOME] = 2; latest[2] = latest[home[HOME]]; has_split = true;
#ifndef FAULT_SPLIT_WITHOUT_JOBS
  for (each_ : 0 .. JOBS - 1) { if :: queue[each_] != NONE && subject[each_] == 1 - HOME -> queue[each_] = 2 :: else fi };
#endif
#ifndef FAULT_LEAVE_THE_PART_UNSETTLED
  unsettled = unsettled | 1 << (1 - HOME);
#endif
  skip
}

/* The value's turn in a step. */
inline attend() {
  d_step { is_due = false; check_barrier() };
  d_step {
    if
    :: barrier == 0 && !is_linked && !has_split && leaf[HOME] < DROP ->
       merge(); is_linked = true;
#ifndef FAULT_NO_BARRIER
       barrier = latest[home[HOME]]; check_barrier()
#endif
    :: barrier == 0 && is_linked && leaf[HOME] >= DROP -> is_linked = false; split()
    :: else
    fi
  };
  if
  :: barrier > 0 ->
#ifndef FAULT_NEVER_TRY_AGAIN
     d_step { post(RETRY, 0) };
#endif
     skip
  :: else ->
     seen = leaf[0];
     d_step { assert(!is_linked || (seen == leaf[0] && leaf[1] <= seen)); seen = 0; is_stale = false }
  fi
}

/* Runs the jobs of a store's graph if nobody does. The last of several runners to leave goes on. */
inline settle(store) {
  d_step { look_at(home[store]); if :: runners_ == 0 -> running[me] = home[store] :: else fi };
  do
  :: running[me] == NONE -> break
  :: d_step {
       running[me] != NONE;
       look_at(running[me]);
       if
       :: first_ != NONE && runners_ == 1 ->
          assert(queue[first_] == home[(subject[first_] == RETRY -> HOME : subject[first_])]);
          if :: subject[first_] == RETRY -> is_due = true :: else -> apply(subject[first_], carries[first_], first_) fi;
          queue[first_] = NONE; subject[first_] = 0; carries[first_] = 0
       :: else -> running[me] = NONE
       fi
     };
     if :: is_due -> attend() :: else fi
  od
}

inline write(store) {
#ifdef FAULT_POST_AFTER_THE_STORES_LOCK
  d_step { if :: store == 0 -> number = stored[0] + 1 :: else fi; stored[store] = number };
  d_step {
#else
  d_step {
    if :: store == 0 -> number = stored[0] + 1 :: else fi; stored[store] = number;
#endif
    look_at(home[store]);
    if
    :: runners_ == 0 && first_ == NONE -> running[me] = home[store]; apply(store, number, counter)
    :: else -> post(store, number)
    fi;
    unsettled = 1 << store
  };
  if :: is_due -> attend() :: else fi;
  d_step {
    /* A writer that ran one step settles the graph that it ran, wherever its store has gone. */
    if :: running[me] != NONE && running[me] == home[HOME] -> unsettled = unsettled | 1 << HOME :: else fi;
    running[me] = NONE
  };
  do
  :: unsettled == 0 -> break
  :: d_step { unsettled != 0; next = (unsettled & 1 -> 0 : 1); unsettled = unsettled & ~(1 << next) }; settle(next)
  od
}

proctype writer(byte me) {
  byte round, number, seen, unsettled, next;
  bool is_due;
  for (round : 1 .. ROUNDS) { write(0); write(1) };
  ended++
}

init {
  atomic { home[1] = 1; for (each_ : 0 .. THREADS - 1) { run writer(each_) }; skip };
  ended == THREADS;
  assert(!is_stale && leaf[0] == stored[0] && leaf[1] == stored[1])
}
