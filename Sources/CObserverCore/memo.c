// Adding to the memos that oc_memo.h reads.
#ifdef OC_ENABLED
#include "allocate.h"
#include "oc_memo.h"

#include <string.h>

oc_memo *oc_memos[1 << OC_MEMO_BITS];

void oc_memo_add(const void *first, const void *second, uint8_t fact, const void *bytes, intptr_t size) {
  oc_memo *memo = oc_allocate(sizeof *memo + (size_t)size);
  *memo = (oc_memo){.first = first, .second = second, .fact = fact};
  if (size > 0)
    memcpy(memo->words, bytes, (size_t)size);
  OC_PUSH(*oc_memo_chain(first, second), memo, next);
}

#endif
