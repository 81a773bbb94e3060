// Takes things away from the calling process, for good, so that tests can see how the library copes.
#ifndef SANDBOX_H
#define SANDBOX_H

#include <stdbool.h>

// Makes membarrier fail for this thread and those that it starts. Returns false if that is not possible.
bool sandbox_refuse_membarrier(void);

// Lets the process map about this many more bytes. Returns false if that is not possible.
bool sandbox_limit_memory(long bytes);

// Whether the program was built with a sanitizer.
bool sandbox_is_sanitized(void);

#endif
