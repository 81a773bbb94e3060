// Destroys what edits leave behind. Any thread that holds no lock may call these; they run deinits.
//
// With no frame in the table, nothing can reach its garbage, which goes at once. Otherwise it first passes a
// grace period of ck_epoch, after which no search can find it and every walk that did find it has its pin on
// show. A scan of the frames then tells what is still pinned.
#pragma once

#include "edit.h"
#include "oc_reclaim.h"

// Ends an edit.
void oc_commit(oc_edit *edit);
// Works through the reaper's backlog.
void oc_collect(void);
