// The one background thread. It unlinks nodes that notifications found dead, releases handlers that were
// cancelled while another thread was notifying, and collects garbage. With nothing to do, it sleeps.
#ifdef OC_ENABLED
#include "internal.h"

#include <semaphore.h>
#include <signal.h>
#include <time.h>

enum {
  backlog_limit = 4096,
  // In nanoseconds. Waiting a moment lets one barrier serve many nodes, and seldom takes a core from a
  // sender.
  shortest_pause = 1000000,
  longest_pause = 50000000,
};

static sem_t doorbell;
static bool rung;      // shared
static oc_node *spent; // shared
static size_t backlog; // shared: nodes handed over and not yet tried

void oc_reaper_wake(void) {
  if (!__atomic_exchange_n(&rung, true, __ATOMIC_ACQ_REL))
    sem_post(&doorbell);
}

void oc_reaper_take(oc_node *node) {
  if (!oc_set_flag(node, OC_SPENT))
    return;
  oc_node_retain(node);
  __atomic_fetch_add(&backlog, 1, __ATOMIC_RELAXED);
  OC_PUSH(spent, node, next_spent);
  oc_reaper_wake();
}

bool oc_reaper_is_behind(void) {
  return __atomic_load_n(&backlog, __ATOMIC_RELAXED) >= backlog_limit;
}

static void release_or_keep(oc_node *node, oc_node **busy) {
  if (oc_node_release_if_idle(node)) {
    oc_node_release(node);
  } else {
    node->next_spent = *busy;
    *busy = node;
  }
}

static void unlink_node(oc_node *node) {
  oc_edit edit;
  oc_edit_begin(&edit, node->table);
  if (!(OC_LOAD(node->flags) & OC_GAP))
    oc_edit_unlink(&edit, node);
  if (__atomic_exchange_n(&edit.store->wants_sweep, false, __ATOMIC_ACQ_REL))
    oc_edit_sweep(&edit);
  oc_edit_end(&edit);
}

// Returns the nodes whose handlers are still being called.
static oc_node *reap(oc_node *earlier) {
  oc_node *busy = NULL;
  for (oc_node *next; earlier != NULL; earlier = next) {
    next = earlier->next_spent;
    release_or_keep(earlier, &busy);
  }
  oc_node *fresh = __atomic_exchange_n(&spent, NULL, __ATOMIC_ACQ_REL);
  if (fresh != NULL)
    oc_barrier();
  for (oc_node *next; fresh != NULL; fresh = next) {
    next = fresh->next_spent;
    if (fresh->owner != NULL) // Only such a node can have been cancelled without being unlinked.
      unlink_node(fresh);
    release_or_keep(fresh, &busy);
    __atomic_fetch_sub(&backlog, 1, __ATOMIC_RELAXED);
  }
  return busy;
}

// Returns true if the doorbell rang, and false if the time ran out.
static bool wait_for_doorbell(long nanoseconds) {
  enum { second = 1000000000 };
  struct timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_nsec += nanoseconds;
  deadline.tv_sec += deadline.tv_nsec / second;
  deadline.tv_nsec %= second;
  return sem_clockwait(&doorbell, CLOCK_MONOTONIC, &deadline) == 0;
}

static void *run(void *unused) {
  (void)unused;
  oc_node *busy = NULL;
  bool has_garbage = false;
  long pause = shortest_pause;
  for (;;) {
    bool is_idle = busy == NULL && !has_garbage;
    if (is_idle ? sem_wait(&doorbell) == 0 : wait_for_doorbell(pause)) {
      pause = shortest_pause;
      nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
      // An exchange, so that we see the work of everyone who found the bell rung already.
      (void)__atomic_exchange_n(&rung, false, __ATOMIC_ACQ_REL);
    } else if (pause < longest_pause) {
      pause *= 2;
    }
    busy = reap(busy);
    has_garbage = oc_collect(true);
  }
  return NULL;
}

void oc_reaper_start(void) {
  sem_init(&doorbell, 0, 0);
  // The thread inherits this mask, and so never takes a signal that the client meant for its own threads.
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
  for (size_t index = 0; index < sizeof faults / sizeof *faults; index++)
    sigdelset(&blocked, faults[index]);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_t thread;
  if (pthread_create(&thread, NULL, run, NULL) != 0)
    oc_stop("cannot start the thread that reclaims memory");
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_setname_np(thread, "observable-reap");
  pthread_detach(thread);
}

#endif
