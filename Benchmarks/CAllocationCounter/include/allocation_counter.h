// Counts calls to the allocator, for the benchmark and the tests. It replaces malloc and its relatives in the
// program that links it, so the library never does.
#ifndef ALLOCATION_COUNTER_H
#define ALLOCATION_COUNTER_H

#include <stdbool.h>
#include <stdint.h>

// False without glibc, and under a sanitizer, which has an allocator of its own.
bool allocation_counter_is_available(void);

// How many allocations the calling thread has made.
intptr_t allocation_counter_read(void);

// How many bytes the calling thread has asked malloc for.
intptr_t allocation_counter_bytes_requested(void);

// How many bytes the whole process has from the allocator.
intptr_t allocation_counter_bytes_in_use(void);

// Returns freed memory to the system, so that the resident size shows what is in use.
void allocation_counter_trim(void);

#endif
