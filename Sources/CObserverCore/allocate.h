// Allocation stops the program with a message rather than fail, so no caller is left with half a change.
#pragma once

#include "oc_layout.h"

__attribute__((cold, noreturn)) void oc_stop(const char *message);
void *oc_allocate(size_t size);
void *oc_reallocate(void *memory, size_t size);
// Zeroed pages that cost nothing until they are touched.
void *oc_map_pages(size_t size);
// For arrays that may be large. Zeroed, and freed with the same size.
void *oc_allocate_array(size_t size);
void oc_free_array(void *memory, size_t size);
