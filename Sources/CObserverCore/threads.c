// The record of each thread that notifies. A record only reads: it never holds garbage, so a thread that
// idles or exits strands none. Records are recycled, so there are no more than there were threads at once.
#ifdef OC_ENABLED
#include "internal.h"

_Thread_local oc_thread *oc_this_thread;
ck_epoch_t oc_epoch;

static oc_thread *all_threads; // shared; only grows
static pthread_key_t exit_key;

// Released by each thread that exits and acquired by each scan. Concurrency Kit already orders a record's
// old thread before its new one, but ThreadSanitizer cannot see that. Telling it directly would hide a
// client's race between those two threads, so we tell it only what scans need.
static size_t departures;

static void unregister_thread(void *value) {
  oc_thread *thread = value;
  // A later destructor of this thread may notify, and must then register afresh.
  oc_this_thread = NULL;
  OC_STORE(thread->top, &thread->frames[0]); // A callback may have ended the thread.
  __atomic_fetch_add(&departures, 1, __ATOMIC_RELEASE);
  ck_epoch_unregister(&thread->record);
}

void oc_threads_start(void) {
  ck_epoch_init(&oc_epoch);
  if (pthread_key_create(&exit_key, unregister_thread) != 0)
    oc_stop("no thread-local key is left");
}

void *oc_thread_register(void) {
  oc_thread *thread = (oc_thread *)ck_epoch_recycle(&oc_epoch, NULL);
  if (thread == NULL) {
    thread = oc_map_pages(sizeof *thread);
    thread->top = thread->frames;
    ck_epoch_register(&oc_epoch, &thread->record, NULL);
    OC_PUSH(all_threads, thread, next);
  } else {
    (void)OC_LOAD(all_threads); // Shows ThreadSanitizer that the record was set up before we use it.
  }
  if (pthread_setspecific(exit_key, thread) != 0)
    oc_stop("out of memory for a thread's record");
  oc_this_thread = thread;
  return thread;
}

oc_thread *oc_current_thread(void) {
  return oc_this_thread != NULL ? oc_this_thread : oc_thread_register();
}

intptr_t oc_depth(void) {
  oc_thread *thread = oc_this_thread;
  return thread == NULL ? 0 : __atomic_load_n(&thread->top, __ATOMIC_RELAXED) - thread->frames;
}

static bool is_stack_nearly_full(void) {
  enum { margin = 64 << 10 };
  static _Thread_local void *stack_end;
  pthread_attr_t attributes;
  if (stack_end == NULL && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    size_t size = 0;
    pthread_attr_getstack(&attributes, &stack_end, &size);
    pthread_attr_destroy(&attributes);
  }
  return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack_end < margin;
}

// With large frames, as in a debug build, a cycle would overflow the stack before it reached the limit.
void oc_check_depth(void) {
  if (oc_depth() == OC_MAX_DEPTH || is_stack_nearly_full())
    oc_stop("notification cycle: more nested notifications than 4096, or than the thread's stack can hold");
}

intptr_t oc_thread_records(void) {
  intptr_t count = 0;
  for (oc_thread *thread = OC_LOAD(all_threads); thread != NULL; thread = thread->next)
    count++;
  return count;
}

// A copy may mix two uses of one frame. The first of them is then over, and the second began after the
// caller's fence, so a mixed copy can only make the caller wait needlessly.
void oc_scan_frames(void (*visit)(oc_frame frame, bool mine, void *context), void *context) {
  for (oc_thread *thread = OC_LOAD(all_threads); thread != NULL; thread = thread->next) {
    oc_frame *top = OC_LOAD(thread->top);
    for (oc_frame *frame = thread->frames; frame < top; frame++) {
      oc_frame copy;
      copy.table = OC_LOAD(frame->table);
      copy.bucket = OC_LOAD(frame->bucket);
      copy.list = OC_LOAD(frame->list);
      copy.cursor = OC_LOAD(frame->cursor);
      visit(copy, thread == oc_this_thread, context);
    }
  }
  (void)OC_LOAD(departures);
}

#endif
