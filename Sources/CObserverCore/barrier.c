#ifdef OC_ENABLED
#include "barrier.h"
#include "allocate.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

// From linux/membarrier.h, which not every C library brings.
enum { private_expedited = 1 << 3, register_private_expedited = 1 << 4 };

bool oc_has_barrier;

// The kernel allocates for it, and may lack the memory for a moment. Any other failure lasts.
static bool membarrier(int command) {
  while (syscall(SYS_membarrier, command, 0, 0) != 0) {
    if (errno != ENOMEM)
      return false;
  }
  return true;
}

// Registering takes milliseconds in a process that has threads, so it is done with the first table.
void oc_barrier_start(void) {
  oc_has_barrier = membarrier(register_private_expedited) && membarrier(private_expedited);
}

void oc_barrier(void) {
  if (oc_has_barrier && !membarrier(private_expedited))
    oc_stop(
        "membarrier worked at first and is now refused; allow it, or forbid it before the first observer");
}

#endif
