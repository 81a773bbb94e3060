// Makes every thread of the process fence, so that notifications need not fence for each observer.
#ifdef OC_ENABLED
#include "internal.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool available;

static bool membarrier(int command) {
  return syscall(SYS_membarrier, command, 0, 0) == 0;
}

// Registering takes milliseconds in a process that has threads, so it is done with the first table.
void oc_barrier_start(void) {
  available =
      membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) && membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

bool oc_barrier_is_available(void) {
  return available;
}

void oc_barrier(void) {
  if (!available)
    oc_fence(); // Pairs with the fence that each call makes for itself in oc_enter_other.
  else if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
    oc_stop(
        "membarrier worked at first and is now refused; allow it, or forbid it before the first observer");
}

#endif
