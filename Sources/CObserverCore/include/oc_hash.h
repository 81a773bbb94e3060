// Hashing, seeded for each process as the standard library's is.
#pragma once

#include "oc_layout.h"

#include <string.h>

extern uint64_t oc_seeds[3];

// Swift keeps its memos' chains here. A global of its own would cost each notification a call.
enum { OC_MEMO_BITS = 12 };
extern void *oc_memo_chains[1 << OC_MEMO_BITS];

OC_INLINE void *oc_memo_storage(void) {
  return (void *)oc_memo_chains;
}

OC_INLINE uint64_t oc_fold(uint64_t left, uint64_t right) {
  __uint128_t product = (__uint128_t)left * right;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// Never 0 or UINTPTR_MAX, which ck_ht would lose.
OC_INLINE uint64_t oc_hash(uint64_t low, uint64_t high) {
  uint64_t hash = oc_fold(oc_fold(low ^ oc_seeds[0], high ^ oc_seeds[1]), oc_seeds[2]);
  return (hash >> 2) | (UINT64_C(1) << 62);
}

// Hashes 16 bytes or more, and returns whether all were ASCII. The last 16 may overlap those before.
OC_INLINE bool oc_hash_ascii(const uint8_t *bytes, intptr_t count, uint64_t *hash) {
  uint64_t words[2];
  uint64_t all = 0;
  *hash = (uint64_t)count * oc_seeds[2];
  for (const uint8_t *last = bytes + count - sizeof words;; bytes += sizeof words) {
    memcpy(words, bytes < last ? bytes : last, sizeof words);
    all |= words[0] | words[1];
    *hash = oc_fold(words[0] ^ oc_seeds[0], words[1] ^ oc_seeds[1] ^ *hash);
    if (bytes >= last)
      return (all & UINT64_C(0x8080808080808080)) == 0;
  }
}
