#include "allocation_counter.h"

#include <errno.h>
#include <stdlib.h>

static _Thread_local intptr_t count;
static _Thread_local size_t bytes;

intptr_t allocation_counter_read(void) {
  return count;
}

intptr_t allocation_counter_bytes_requested(void) {
  return (intptr_t)bytes;
}

#if defined(__GLIBC__) && !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)
#include <malloc.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): glibc's own names for its allocator.
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t items, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

bool allocation_counter_is_available(void) {
  return true;
}

intptr_t allocation_counter_bytes_in_use(void) {
  struct mallinfo2 usage = mallinfo2();
  return (intptr_t)(usage.uordblks + usage.hblkhd);
}

void allocation_counter_trim(void) {
  malloc_trim(0);
}

void *malloc(size_t size) {
  count++;
  bytes += size;
  return __libc_malloc(size);
}

void *calloc(size_t items, size_t size) {
  count++;
  return __libc_calloc(items, size);
}

void *realloc(void *memory, size_t size) {
  count++;
  return __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
  count++;
  return __libc_memalign(alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size) {
  *memory = aligned_alloc(alignment, size);
  return *memory == NULL ? ENOMEM : 0;
}

#else

bool allocation_counter_is_available(void) {
  return false;
}

intptr_t allocation_counter_bytes_in_use(void) {
  return 0;
}

void allocation_counter_trim(void) {
}

#endif
