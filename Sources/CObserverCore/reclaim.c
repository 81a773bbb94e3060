#ifdef OC_ENABLED
#include "reclaim.h"
#include "barrier.h"
#include "list.h"
#include "map.h"
#include "node.h"
#include "oc_runtime.h"
#include "reaper.h"
#include "threads.h"

#include <stdlib.h>

static void leave_to_reaper(oc_node *node) {
  if (!oc_set_flag(node, OC_SPENT))
    return;
  oc_node_retain(node);
  oc_defer_node(node, true);
}

void oc_settle(oc_node *node) {
  if (OC_LOAD(node->flags) & OC_RELEASED)
    return;
  oc_usage found = oc_usage_of(node->table, node->serial);
  if (found.called_elsewhere || found.walked_elsewhere)
    leave_to_reaper(node);
  else if (!found.called_here) // Otherwise this thread's oc_leave comes back here.
    oc_node_release_handler(node);
}

void oc_abandon(oc_node *node) {
  if (!oc_set_flag(node, OC_CANCELLED))
    return;
  oc_settle(node);
  leave_to_reaper(node);
}

// Removes those nodes of an ending whose serials are below `cursor`.
static void advance(oc_garbage *ending, uint64_t cursor) {
  oc_list list = ending->item;
  oc_span span = oc_span_of(&list);
  oc_edit edit;
  oc_edit_begin(&edit, span.nodes[0]->table);
  while (ending->done < span.count && span.nodes[ending->done]->serial < cursor)
    oc_edit_remove(&edit, span.nodes[ending->done++]);
  oc_commit(&edit);
}

static void destroy(oc_garbage garbage) {
  if (garbage.kind == OC_GARBAGE_ENDING)
    advance(&garbage, UINT64_MAX);
  if (garbage.kind == OC_GARBAGE_ENDING || garbage.kind == OC_GARBAGE_LIST)
    oc_list_destroy(garbage.item);
  else if (garbage.kind == OC_GARBAGE_BUCKET)
    free(garbage.item);
  else if (garbage.kind == OC_GARBAGE_MAP)
    oc_map_destroy(garbage.item);
  else if (garbage.kind == OC_GARBAGE_MAP_STORAGE)
    oc_map_storage_destroy(garbage.item);
  else
    oc_swift.release(garbage.item);
}

void oc_commit(oc_edit *edit) {
  oc_pile *pile = &edit->pile;
  oc_edit_unlock(edit);
  if (pile->count == 0)
    return;
  bool is_entered = oc_usage_of(&edit->store->table, 1).entered;
  size_t count = pile->count;
  pile->count = 0; // What must wait is gathered at the front.
  for (oc_garbage *garbage = pile->items; garbage < pile->items + count; garbage++) {
    if (garbage->kind == OC_GARBAGE_HANDLER) {
      (is_entered ? oc_settle : oc_node_release_handler)(garbage->item);
      if (garbage->item != edit->held)
        oc_node_release(garbage->item);
    } else if (garbage->kind == OC_GARBAGE_NOTICE) {
      oc_swift.key_did_change(edit->watcher, garbage->item);
      oc_swift.release(garbage->item);
    } else if (is_entered) {
      pile->items[pile->count++] = *garbage;
    } else {
      destroy(*garbage);
    }
  }
  if (is_entered)
    oc_defer_garbage(pile, true);
  oc_pile_end(pile);
  if (edit->watcher != NULL)
    oc_swift.release(edit->watcher);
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

// The least cursor of the frames that hold this pin, or UINT64_MAX if none does.
static uint64_t least_cursor(const pins *found, const void *pin) {
  uint64_t least = UINT64_MAX;
  for (size_t index = 0; pin != NULL && index < found->count; index++) {
    oc_frame frame = found->frames[index];
    if ((frame.bucket == pin || frame.list == pin) && frame.cursor < least)
      least = frame.cursor;
  }
  return least;
}

static void collect_garbage(oc_batch *batch) {
  pins found = {0};
  oc_wait_for_searches();
  oc_scan_frames(UINT64_MAX, note_pin, &found);
  oc_pile pinned;
  oc_pile_begin(&pinned);
  for (oc_batch *next; batch != NULL; batch = next) {
    for (oc_garbage *garbage = batch->items; garbage < batch->items + batch->count; garbage++) {
      uint64_t cursor = least_cursor(&found, garbage->pin);
      if (cursor == UINT64_MAX) {
        destroy(*garbage);
        continue;
      }
      if (garbage->kind == OC_GARBAGE_ENDING)
        advance(garbage, cursor);
      oc_discard(&pinned, garbage->kind, garbage->item, garbage->pin)->done = garbage->done;
    }
    next = batch->next;
    free(batch);
  }
  oc_defer_garbage(&pinned, false);
  oc_pile_end(&pinned);
  free(found.frames);
}

static void collect_nodes(oc_spent *spent) {
  oc_barrier();
  for (oc_spent *next; spent != NULL; spent = next) {
    oc_node *node = spent->node;
    next = spent->next;
    free(spent);
    if (oc_is_owned(node)) { // Only such a node can have been cancelled without being unlinked.
      oc_edit edit;
      oc_edit_begin(&edit, node->table);
      oc_edit_remove(&edit, node);
      oc_commit(&edit);
    }
    if (oc_node_release_if_idle(node, true))
      oc_node_release(node);
    else
      oc_defer_node(node, false);
  }
}

void oc_collect(void) {
  oc_backlog backlog = oc_take_backlog();
  if (backlog.spent != NULL)
    collect_nodes(backlog.spent);
  if (backlog.batches != NULL)
    collect_garbage(backlog.batches);
}

#endif
