#ifdef OC_ENABLED
#include "reaper.h"
#include "allocate.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>

enum {
  // In nanoseconds. Waiting a moment lets one barrier serve many nodes, and seldom takes a core from a
  // sender.
  shortest_pause = 1000000,
  longest_pause = 16000000,
};

static enum { absent, running, woken } state; // shared
static oc_backlog backlog;                    // shared
static void (*collect_backlog)(void);
size_t oc_new_items;

void oc_reaper_start(void (*collect)(void)) {
  collect_backlog = collect;
}

// It has its starter's signal mask while it runs deinits, since a child of theirs would inherit another.
// Asleep, it takes no signal that the client meant for its own threads.
static void sleep_for(long nanoseconds) {
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
  pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

// The thread ends when it has had nothing to do for a while, so it never keeps a process alive.
static void *run(void *unused) {
  (void)unused;
  pthread_setname_np(pthread_self(), "observable-reap");
  for (long pause = shortest_pause;;) {
    sleep_for(pause);
    // An exchange, so that we see the work of everyone who found us woken already.
    bool was_woken = OC_EXCHANGE(state, running) == woken;
    bool has_news = OC_LOAD(oc_new_items) > 0;
    __typeof__(state) undisturbed = running;
    if (was_woken)
      collect_backlog();
    else if (pause == longest_pause && OC_REPLACE(state, undisturbed, absent))
      return NULL;
    pause = has_news ? shortest_pause : pause < longest_pause ? pause * 2 : pause;
  }
}

static void wake(size_t news) {
  OC_ADD(oc_new_items, news);
  if (OC_EXCHANGE(state, woken) != absent)
    return;
  pthread_t thread;
  if (pthread_create(&thread, NULL, run, NULL) == 0)
    pthread_detach(thread);
  else
    OC_STORE(state, absent); // The next caller tries again, and writers keep the backlog bounded.
}

void oc_defer_node(oc_node *node, bool is_new) {
  oc_spent *spent = oc_allocate(sizeof *spent);
  spent->node = node;
  OC_PUSH(backlog.spent, spent, next);
  wake(is_new);
}

void oc_defer_garbage(const oc_pile *pile, bool is_new) {
  if (pile->count == 0)
    return;
  oc_batch *batch = oc_allocate(sizeof *batch + pile->count * sizeof(oc_garbage));
  batch->count = pile->count;
  memcpy(batch->items, pile->items, pile->count * sizeof(oc_garbage));
  size_t weight = pile->count;
  for (size_t index = 0; is_new && index < pile->count; index++) {
    oc_garbage garbage = pile->items[index];
    if (garbage.kind == OC_GARBAGE_ENDING || garbage.kind == OC_GARBAGE_LIST)
      weight += (size_t)oc_span_of(&(oc_list){garbage.item}).count;
  }
  OC_PUSH(backlog.batches, batch, next);
  wake(is_new ? weight : 0);
}

oc_backlog oc_take_backlog(void) {
  OC_STORE(oc_new_items, 0);
  return (oc_backlog){OC_EXCHANGE(backlog.spent, NULL), OC_EXCHANGE(backlog.batches, NULL)};
}

#endif
