// Remembers a fact about a pair of Swift types. Types live as long as the process, and so do memos: the
// chains only grow, which lets any thread read and add without a lock.
#pragma once

#include "oc_layout.h"

typedef struct oc_memo {
  const void *first;
  const void *second;
  struct oc_memo *next;
  uint8_t fact;
  uintptr_t words[];
} oc_memo;

enum { OC_MEMO_BITS = 12 };

extern oc_memo *oc_memos[1 << OC_MEMO_BITS];

OC_INLINE oc_memo **oc_memo_chain(const void *first, const void *second) {
  uint64_t mixed = ((uintptr_t)first ^ ((uintptr_t)second >> 3)) * UINT64_C(0x9E3779B97F4A7C15);
  return &oc_memos[mixed >> (64 - OC_MEMO_BITS)];
}

OC_INLINE oc_memo *oc_memo_find(const void *first, const void *second) {
  oc_memo *memo = OC_LOAD(*oc_memo_chain(first, second));
  while (memo != NULL && OC_UNLIKELY(memo->first != first || memo->second != second))
    memo = memo->next;
  return memo;
}

OC_INLINE const void *oc_memo_words(const oc_memo *memo) {
  return memo->words;
}

// Copies `size` bytes into a new memo. Racing threads may add the same fact twice, which is harmless.
void oc_memo_add(const void *first, const void *second, uint8_t fact, const void *bytes, intptr_t size);
