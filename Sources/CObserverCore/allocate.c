#ifdef OC_ENABLED
#include "allocate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { huge_page = 2 << 20 };

void oc_stop(const char *message) {
  (void)fprintf(stderr, "Fatal error: Observable: %s\n", message);
  abort();
}

static void *checked(void *memory) {
  if (memory == NULL || memory == MAP_FAILED)
    oc_stop("out of memory for an observer table");
  return memory;
}

void *oc_allocate(size_t size) {
  return checked(malloc(size));
}

void *oc_reallocate(void *memory, size_t size) {
  return checked(realloc(memory, size));
}

void *oc_map_pages(size_t size) {
  return checked(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

// A large array is mapped, so that freeing it returns it to the system. It is read at random, so it asks for
// huge pages; a refusal only costs speed.
void *oc_allocate_array(size_t size) {
  if (size < huge_page)
    return memset(oc_allocate(size), 0, size); // calloc would pass the allocator's quick cache by.
  void *memory = oc_map_pages(size);
  (void)madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

void oc_free_array(void *memory, size_t size) {
  if (size < huge_page)
    free(memory);
  else
    (void)munmap(memory, size);
}

#endif
