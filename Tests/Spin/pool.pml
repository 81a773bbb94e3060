/* Every mailbox that is woken gets its turn: ActorPool.swift, ActorProxy.swift and ActorMailbox.swift.

   The first two mailboxes share an actor, which may die, and any other has its own. The first one's handler may never
   return. A worker's time slice may be over after any mailbox, and it then rests or ends. Each FAULT_ macro removes one
   safeguard, and must make that fail. */

#define NONE 255
#define HAS_PROXY (taken < 2)

chan line = [MAILBOXES] of { byte };
bool has_spare, is_dead, has_second_turn = true;
byte starts, resumes, resting, served;
/* The shared proxy. */
byte first = NONE, other = NONE, turns, on_their_way;

inline send_for_spare() {
  if
  :: !has_spare && len(line) > 0 ->
     has_spare = true;
     if :: resting > 0 -> resting--; resumes++ :: else -> starts++ fi
  :: else
  fi
}

inline add(mailbox) { atomic { if :: mailbox != NONE -> line ! mailbox; send_for_spare(); mailbox = NONE :: else fi } }

inline take_mailbox() {
  if :: line ? taken :: empty(line) -> taken = NONE fi;
#ifndef FAULT_NO_SPARE_BEHIND_A_WORKER
  send_for_spare()
#endif
}

inline advance_proxy() { next = other; first = other; other = NONE }

inline take_turn() {
  atomic {
    if
    :: taken == 0 -> served++; goto end_stuck
    :: taken == 1 && has_second_turn -> has_second_turn = false; next = taken
    :: served++
    fi;
    turns = turns - HAS_PROXY
  }
}

active proctype sender() {
  byte mailbox, next;
  for (mailbox : 0 .. MAILBOXES - 1) { atomic { next = mailbox; add(next) } };
  if :: atomic { turns == 0 && on_their_way == 0 -> is_dead = true } :: true fi
}

/* Stands for one task after another. One may rest and one be stuck, so it takes three. */
active [WORKERS] proctype worker() {
  byte taken = NONE, next = NONE;
  bool is_behind, is_resting;
end:
  do
  :: atomic {
       if :: !is_resting && starts > 0 -> starts-- :: is_resting && resumes > 0 -> resumes--; is_resting = false fi;
#ifndef FAULT_SPARE_STAYS_SPARE
       has_spare = false;
#endif
       take_mailbox()
     };
     do
     :: taken == NONE -> break
     :: taken != NONE ->
        if
        :: !HAS_PROXY -> take_turn()
        :: atomic {
             HAS_PROXY && first != NONE &&
#ifndef FAULT_PROXY_FORGETS_WHO_IS_NEXT
             first != taken &&
#endif
             true -> other = taken
           }
        :: atomic { HAS_PROXY && (first == NONE || first == taken) -> first = taken; is_behind = turns > 0 };
           if
           :: atomic {
                is_dead -> served++; is_behind = false;
#ifndef FAULT_DEAD_ACTOR_KEEPS_PROXY_SHUT
                advance_proxy()
#endif
              }
           :: atomic { !is_dead -> on_their_way++; assert(on_their_way == 1) };
              if
              :: atomic { is_behind && turns == 0 -> on_their_way--; is_behind = false; next = taken }
              :: atomic { !is_behind || turns > 0 -> on_their_way--; is_behind = false; turns++; advance_proxy() };
#ifndef FAULT_PROXY_CALLS_NEXT_AFTER_TURN
                 add(next);
#endif
                 take_turn()
              fi
           fi
        fi;
        add(next);
        atomic { if :: take_mailbox() :: taken = NONE fi }
     od;
     atomic { if :: resting == 0 -> resting++; is_resting = true :: true fi }
  od;
end_stuck:
  false
}

ltl every_mailbox_is_served { <> (served == MAILBOXES) }
