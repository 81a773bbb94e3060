#ifdef OC_ENABLED
#include "barrier.h"
#include "node.h"
#include "oc_hold.h"
#include "oc_runtime.h"
#include "store.h"
#include "threads.h"

#include <stdlib.h>

// Lasts while a frame is in the table and, unless `serial` is 0, has its cursor there.
typedef struct oc_hold {
  oc_thread *thread;
  uintptr_t table;
  uint64_t serial;
  void *object;
  struct oc_hold *next;
} oc_hold;

static bool lasts(const oc_hold *hold, const oc_frame *frame) {
  return frame < OC_LOAD(hold->thread->top) &&
         (OC_LOAD(frame->table) & ~(uintptr_t)OC_SINGLE_CALL) == hold->table &&
         (hold->serial == 0 || OC_LOAD(frame->cursor) == hold->serial);
}

void oc_review_holds_of(void *owner, oc_frame *frame) {
  oc_thread *thread = owner;
  oc_hold *lists[2] = {NULL, NULL}; // Those that are over, and those that last.
  pthread_mutex_lock(&thread->holds_lock);
  for (oc_hold *hold = OC_LOAD(frame->holds), *next; hold != NULL; hold = next) {
    next = hold->next;
    oc_hold **list = &lists[lasts(hold, frame)];
    hold->next = *list;
    *list = hold;
  }
  OC_STORE(frame->holds, lists[true]);
  pthread_mutex_unlock(&thread->holds_lock);
  for (oc_hold *hold = lists[false], *next; hold != NULL; hold = next) {
    next = hold->next;
    oc_swift.release(hold->object);
    free(hold);
  }
}

void oc_review_holds(oc_frame *frame) {
  oc_review_holds_of(oc_this_thread, frame);
}

static void oc_hang_hold(oc_hold model, oc_frame *frame) {
  oc_hold *hold = oc_allocate(sizeof *hold);
  *hold = model;
  swift_retain(hold->object);
  pthread_mutex_lock(&model.thread->holds_lock);
  hold->next = OC_LOAD(frame->holds);
  OC_STORE(frame->holds, hold);
  pthread_mutex_unlock(&model.thread->holds_lock);
  OC_FENCE(); // Shows the hold before the frame is read again. Pairs with oc_did_move.
  oc_barrier();
  if (!lasts(&model, frame))
    oc_review_holds_of(model.thread, frame);
}

static void hold_during(const oc_table *table, uint64_t serial, void *object) {
  oc_usage found = oc_usage_of(table, serial);
  if (!found.entered)
    return;
  if (serial != 0 && found.walked_elsewhere)
    oc_barrier(); // Only now do the cursors show.
  uint64_t groups = OC_LOAD(table->visitors);
  for (oc_thread *thread = NULL; (thread = oc_next_thread(groups, thread)) != NULL;) {
    oc_hold model = {.thread = thread, .table = (uintptr_t)table, .serial = serial, .object = object};
    oc_frame *top = OC_LOAD(thread->top);
    for (oc_frame *frame = thread->frames; frame < top; frame++) {
      if (lasts(&model, frame))
        oc_hang_hold(model, frame);
    }
  }
}

void oc_hold_during_walks(oc_table *table, void *object) {
  hold_during(table, 0, object);
}

void oc_hold_during_calls(oc_node *node, void *object) {
  hold_during(node->table, node->serial, object);
}

#endif
