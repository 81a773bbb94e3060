// Destroys what writers have unlinked while a notification was in their table.
//
// Garbage first passes a grace period of ck_epoch, after which no search can find it and every walk that did
// find it has its pin on show. A scan of the frames then tells what is still pinned.
//
// One record of its own holds all garbage, and is called and polled under one lock: ck_epoch frees early if
// those overlap. Nothing is destroyed under that lock, since a deinit may retire more.
#ifdef OC_ENABLED
#include "internal.h"

#include <stdlib.h>
#include <string.h>

// Writers help once this many items have been retired since anyone last collected.
enum { backlog_limit = 4096 };

// The garbage of one edit.
typedef struct batch {
  ck_epoch_entry_t entry;
  struct batch *next;
  size_t count;
  oc_garbage items[];
} batch;

CK_STACK_CONTAINER(batch, entry.stack_entry, batch_of)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ck_epoch_record_t record;
static size_t batches_in_grace;
static size_t backlog;
static batch *held; // Past its grace period, and left for the reaper to try again.

void oc_reclaim_start(void) {
  ck_epoch_register(&oc_epoch, &record, NULL);
}

static void destroy_one(oc_garbage garbage) {
  switch (garbage.kind) {
  case OC_GARBAGE_BUCKET:
    free(garbage.item);
    break;
  case OC_GARBAGE_LIST:
    oc_list_destroy(garbage.item);
    break;
  case OC_GARBAGE_MAP:
    oc_map_destroy(garbage.item);
    break;
  case OC_GARBAGE_MAP_STORAGE:
    oc_map_storage_destroy(garbage.item);
    break;
  default:
    swift_release(garbage.item);
  }
}

// Takes every handler before it releases any. A deinit that cancels the next then finds nothing to release,
// so a chain of them does not recurse.
void oc_destroy(oc_garbage *items, size_t count) {
  for (oc_garbage *garbage = items; garbage < items + count; garbage++) {
    if (garbage->kind != OC_GARBAGE_ENDING && garbage->kind != OC_GARBAGE_HANDLER)
      continue;
    oc_node *node = garbage->item;
    void *context = garbage->kind == OC_GARBAGE_ENDING ? oc_node_end(node) : oc_node_settle_as_writer(node);
    *garbage = (oc_garbage){OC_GARBAGE_OBJECT, context, NULL};
    oc_node_release(node);
  }
  for (size_t index = 0; index < count; index++)
    destroy_one(items[index]);
}

bool oc_retire(const oc_garbage *items, size_t count) {
  batch *new_batch = oc_allocate(sizeof *new_batch + count * sizeof *items);
  new_batch->count = count;
  memcpy(new_batch->items, items, count * sizeof *items);

  pthread_mutex_lock(&lock);
  oc_fence(); // The unlinking must show before ck_epoch_call reads the epoch. It has no fence of its own.
  ck_epoch_call(&record, &new_batch->entry, NULL); // A deferred poll calls no function.
  batches_in_grace++;
  backlog += count;
  bool behind = backlog >= backlog_limit;
  pthread_mutex_unlock(&lock);

  oc_reaper_wake();
  return behind;
}

typedef struct pins {
  oc_frame *frames;
  size_t count;
  size_t capacity;
} pins;

static void note_pin(oc_frame frame, bool mine, void *context) {
  (void)mine;
  pins *found = context;
  if (found->count == found->capacity) {
    found->capacity = found->capacity * 2 + 8;
    found->frames = oc_reallocate(found->frames, found->capacity * sizeof frame);
  }
  found->frames[found->count++] = frame;
}

static bool is_pinned(oc_garbage garbage, const pins *found) {
  if (garbage.pin == NULL)
    return false;
  for (size_t index = 0; index < found->count; index++) {
    oc_frame frame = found->frames[index];
    if (frame.bucket != garbage.pin && frame.list != garbage.pin)
      continue;
    if (garbage.kind != OC_GARBAGE_ENDING || frame.cursor <= ((oc_node *)garbage.item)->serial)
      return true;
  }
  return false;
}

// Takes the batches whose grace period is over.
static batch *take_ripe(bool with_held) {
  ck_stack_t ripe = CK_STACK_INITIALIZER;
  pthread_mutex_lock(&lock);
  batch *taken = NULL;
  if (with_held) {
    taken = held;
    held = NULL;
  }
  if (batches_in_grace > 0)
    ck_epoch_poll_deferred(&record, &ripe);
  for (ck_stack_entry_t *entry = ripe.head; entry != NULL; entry = entry->next) {
    batch_of(entry)->next = taken;
    taken = batch_of(entry);
    batches_in_grace--;
  }
  backlog = 0;
  pthread_mutex_unlock(&lock);
  return taken;
}

// Frees the batch, or holds what remains of it. A writer that helps leaves endings alone: they run the
// deinit of handlers that are not its own.
static void destroy_unpinned(batch *ripe, const pins *found, bool as_reaper) {
  size_t kept = 0;
  for (size_t index = 0; index < ripe->count; index++) {
    oc_garbage garbage = ripe->items[index];
    if (is_pinned(garbage, found) || (garbage.kind == OC_GARBAGE_ENDING && !as_reaper)) {
      ripe->items[index] = ripe->items[kept];
      ripe->items[kept++] = garbage;
    }
  }
  oc_destroy(ripe->items + kept, ripe->count - kept);
  if (kept == 0) {
    free(ripe);
    return;
  }
  ripe = oc_reallocate(ripe, sizeof *ripe + kept * sizeof(oc_garbage));
  ripe->count = kept;
  pthread_mutex_lock(&lock);
  ripe->next = held;
  held = ripe;
  pthread_mutex_unlock(&lock);
  if (!as_reaper)
    oc_reaper_wake();
}

bool oc_collect(bool as_reaper) {
  batch *ripe = take_ripe(as_reaper);
  if (ripe != NULL) {
    pins found = {0};
    // Where loads may pass loads, the pins must not be read before the poll has seen the sections end.
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    oc_scan_frames(note_pin, &found);
    while (ripe != NULL) {
      batch *next = ripe->next;
      destroy_unpinned(ripe, &found, as_reaper);
      ripe = next;
    }
    free(found.frames);
  }
  pthread_mutex_lock(&lock);
  bool more = batches_in_grace > 0 || held != NULL;
  pthread_mutex_unlock(&lock);
  return more;
}

#endif
