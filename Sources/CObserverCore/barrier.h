// Makes every thread of the process fence, so that notifications need not fence for each observer.
#pragma once

#include "oc_layout.h"

// Whether the kernel allows it. Only oc_barrier_start writes this.
extern bool oc_has_barrier;

void oc_barrier_start(void);
// Afterwards, oc_usage_of finds the cursor of any walk that has not seen an earlier OC_CANCELLED. Where the
// kernel refuses, this does nothing, since each call fences for itself in oc_enter_other.
void oc_barrier(void);
