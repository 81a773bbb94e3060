// Makes every thread of the process fence, so that notifications need not fence for each observer.
#pragma once

#include "oc_layout.h"

void oc_barrier_start(void);
bool oc_barrier_is_available(void);
// Afterwards, a walk that has not seen an earlier OC_CANCELLED has its cursor on show.
void oc_barrier(void);
