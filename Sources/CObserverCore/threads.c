// Records are recycled, so there are no more than there were threads at once. None holds garbage: ck_epoch
// 0.7.1 strands or drops a record's own, and frees it early if a call and a poll overlap.
#ifdef OC_ENABLED
#include "threads.h"
#include "allocate.h"
#include "barrier.h"

#include <pthread.h>
#include <time.h>

_Thread_local oc_thread *oc_this_thread;

static ck_epoch_t epoch;
static pthread_key_t exit_key;
static void (*did_pop)(void *thread, oc_frame *frame);
static intptr_t record_count; // shared
static size_t dealt_count;    // shared: the same, but counted before a record is set up

// Records are dealt into groups in turn, and stay in theirs. They join its list at the head, and keep their
// link when they leave. So a scan that stands on one that leaves, or joins again, may see others twice but
// misses none. Threads that exit take turns.
enum { group_count = 64 };
static oc_thread *living[group_count]; // shared
static pthread_mutex_t exit_lock = PTHREAD_MUTEX_INITIALIZER;

// Released by each thread that exits and acquired by each scan. Concurrency Kit already orders a record's
// old thread before its new one, but ThreadSanitizer cannot see that. Telling it directly would hide a
// client's race between those two threads, so we tell it only what scans need.
static size_t departures;

static void unregister_thread(void *value) {
  oc_thread *thread = value;
  // A later destructor of this thread may notify, and must then register afresh.
  oc_this_thread = NULL;
  // A callback may have ended the thread.
  for (oc_frame *frame = OC_EXCHANGE(thread->top, &thread->frames[0]); frame > thread->frames;)
    did_pop(thread, --frame);
  __atomic_fetch_add(&departures, 1, __ATOMIC_RELEASE);
  pthread_mutex_lock(&exit_lock);
  oc_thread *before = thread;
  if (!OC_REPLACE(living[__builtin_ctzll(thread->group)], before, OC_LOAD(thread->next))) {
    while (OC_LOAD(before->next) != thread)
      before = OC_LOAD(before->next);
    OC_STORE(before->next, OC_LOAD(thread->next));
  }
  pthread_mutex_unlock(&exit_lock);
  ck_epoch_unregister(&thread->record);
}

void oc_threads_start(void (*popped)(void *thread, oc_frame *frame)) {
  did_pop = popped;
  ck_epoch_init(&epoch);
  if (pthread_key_create(&exit_key, unregister_thread) != 0)
    oc_stop("no thread-local key is left");
}

void *oc_thread_register(void) {
  oc_thread *thread = (oc_thread *)ck_epoch_recycle(&epoch, NULL);
  if (thread == NULL) {
    thread = oc_map_pages(sizeof *thread);
    thread->top = thread->frames;
    thread->group = UINT64_C(1) << (__atomic_fetch_add(&dealt_count, 1, __ATOMIC_RELAXED) % group_count);
    thread->is_fenced = !oc_has_barrier;
    pthread_mutex_init(&thread->holds_lock, NULL);
    ck_epoch_register(&epoch, &thread->record, NULL);
    OC_ADD(record_count, 1);
  } else {
    (void)OC_LOAD(record_count); // Shows ThreadSanitizer that the record was set up before we use it.
  }
  OC_PUSH(living[__builtin_ctzll(thread->group)], thread, next);
  if (pthread_setspecific(exit_key, thread) != 0)
    oc_stop("out of memory for a thread's record");
  oc_this_thread = thread;
  return thread;
}

intptr_t oc_depth(void) {
  oc_thread *thread = oc_this_thread;
  return thread == NULL ? 0 : __atomic_load_n(&thread->top, __ATOMIC_RELAXED) - thread->frames;
}

oc_thread *oc_next_thread(uint64_t groups, const oc_thread *after) {
  oc_thread *next = after != NULL ? OC_LOAD(after->next) : NULL;
  if (after != NULL)
    groups &= ~(after->group | (after->group - 1));
  for (; next == NULL && groups != 0; groups &= groups - 1)
    next = OC_LOAD(living[__builtin_ctzll(groups)]);
  return next;
}

intptr_t oc_thread_records(void) {
  return OC_LOAD(record_count);
}

intptr_t oc_scanned_threads(const oc_table *table) {
  uint64_t groups = table != NULL ? OC_LOAD(table->visitors) : UINT64_MAX;
  intptr_t count = 0;
  for (oc_thread *thread = NULL; (thread = oc_next_thread(groups, thread)) != NULL;)
    count++;
  return count;
}

// A copy may mix two uses of one frame. The first of them is then over, and the second began after the
// caller's fence, so a mixed copy can only make the caller wait needlessly.
void oc_scan_frames(uint64_t groups, void (*visit)(oc_frame frame, bool mine, void *context), void *context) {
  for (oc_thread *thread = NULL; (thread = oc_next_thread(groups, thread)) != NULL;) {
    oc_frame *top = OC_LOAD(thread->top);
    for (oc_frame *frame = thread->frames; frame < top; frame++) {
      oc_frame copy = {0};
      copy.table = OC_LOAD(frame->table);
      copy.bucket = OC_LOAD(frame->bucket);
      copy.list = OC_LOAD(frame->list);
      copy.cursor = OC_LOAD(frame->cursor);
      visit(copy, thread == oc_this_thread, context);
    }
  }
  (void)OC_LOAD(departures);
}

// A search runs no client code, so one that is still in the way after many looks has lost its processor.
static void give_way(ck_epoch_t *global, ck_epoch_record_t *record, void *looks) {
  (void)global;
  (void)record;
  if (++*(unsigned *)looks % 64 == 0)
    nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
}

void oc_wait_for_searches(void) {
  unsigned looks = 0;
  OC_FENCE(); // What was unlinked must show before the epoch is read, whatever the version of ck.
  ck_epoch_synchronize_wait(&epoch, give_way, &looks);
  // Where loads may pass loads, the pins must not be read before the sections were seen to end.
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

#endif
