/* Every mailbox that is woken gets its turn: Crew.swift, Door.swift and ActorMailbox.swift.

   The first two mailboxes share an actor, which may die, and any other has its own. The first one's handler may never
   return. A worker's pace may be over after any errand, and it then rests or ends. Each FAULT_ macro removes one
   safeguard, and must make that fail. */

#define NONE 255
#define HAS_DOOR (errand < 2)

chan line = [MAILBOXES] of { byte };
bool has_spare, is_dead, has_second_turn = true;
byte starts, resumes, resting, served;
/* The shared door. */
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

inline take_errand() {
  if :: line ? errand :: empty(line) -> errand = NONE fi;
#ifndef FAULT_NO_SPARE_BEHIND_A_WORKER
  send_for_spare()
#endif
}

inline advance_door() { next = other; first = other; other = NONE }

inline take_turn() {
  atomic {
    if
    :: errand == 0 -> served++; goto end_stuck
    :: errand == 1 && has_second_turn -> has_second_turn = false; next = errand
    :: served++
    fi;
    turns = turns - HAS_DOOR
  }
}

active proctype sender() {
  byte mailbox, next;
  for (mailbox : 0 .. MAILBOXES - 1) { atomic { next = mailbox; add(next) } };
  if :: atomic { turns == 0 && on_their_way == 0 -> is_dead = true } :: true fi
}

/* Stands for one task after another. One may rest and one be stuck, so it takes three. */
active [WORKERS] proctype worker() {
  byte errand = NONE, next = NONE;
  bool is_behind, is_resting;
end:
  do
  :: atomic {
       if :: !is_resting && starts > 0 -> starts-- :: is_resting && resumes > 0 -> resumes--; is_resting = false fi;
#ifndef FAULT_SPARE_STAYS_SPARE
       has_spare = false;
#endif
       take_errand()
     };
     do
     :: errand == NONE -> break
     :: errand != NONE ->
        if
        :: !HAS_DOOR -> take_turn()
        :: atomic {
             HAS_DOOR && first != NONE &&
#ifndef FAULT_DOOR_FORGETS_WHO_IS_NEXT
             first != errand &&
#endif
             true -> other = errand
           }
        :: atomic { HAS_DOOR && (first == NONE || first == errand) -> first = errand; is_behind = turns > 0 };
           if
           :: atomic {
                is_dead -> served++; is_behind = false;
#ifndef FAULT_DEAD_ACTOR_KEEPS_DOOR_SHUT
                advance_door()
#endif
              }
           :: atomic { !is_dead -> on_their_way++; assert(on_their_way == 1) };
              if
              :: atomic { is_behind && turns == 0 -> on_their_way--; is_behind = false; next = errand }
              :: atomic { !is_behind || turns > 0 -> on_their_way--; is_behind = false; turns++; advance_door() };
#ifndef FAULT_DOOR_CALLS_NEXT_AFTER_TURN
                 add(next);
#endif
                 take_turn()
              fi
           fi
        fi;
        add(next);
        atomic { if :: take_errand() :: errand = NONE fi }
     od;
     atomic { if :: resting == 0 -> resting++; is_resting = true :: true fi }
  od;
end_stuck:
  false
}

ltl every_mailbox_is_served { <> (served == MAILBOXES) }
