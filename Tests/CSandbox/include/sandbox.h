// Takes things away from the calling process, for good, so that tests can see how the library copes.
#ifndef SANDBOX_H
#define SANDBOX_H

#include <stdbool.h>

// Makes membarrier fail for this thread and those that it starts. Returns false if that is not possible.
// Setting OBSERVABLE_WITHOUT_MEMBARRIER does it for a whole program.
bool sandbox_refuse_membarrier(void);

// Linux on x86-64 only. Makes this thread's next three calls of membarrier fail for lack of memory, and later
// ones do nothing. Returns where they are counted, or NULL if that is not possible.
const volatile int *sandbox_starve_membarrier(void);

// Linux only. Becomes another program, for which getrandom fails. Returns if that is not possible.
void sandbox_exec_without_getrandom(const char *program, const char *argument);

// Lets the process map about this many more bytes. Returns false if that is not possible.
bool sandbox_limit_memory(long bytes);

// Runs a function on a thread that Foundation knows nothing of, with a stack of this size, and waits for it.
void sandbox_run_on_plain_thread(long bytes, void *argument, void *(*function)(void *));

void sandbox_unblock_signals(void);

// Whether the program was built with a sanitizer.
bool sandbox_is_sanitized(void);

#endif
