// The storage that oc_hash.h declares.
#ifdef OC_ENABLED
#include "oc_hash.h"

uint64_t oc_seeds[3];
void *oc_memo_chains[1 << OC_MEMO_BITS];

// Seeds the standard library's own hashes too, and reads /dev/urandom where getrandom is refused. It must not
// be declared in a header that Swift sees: a second declaration crashes the compiler of an optimised client.
extern void swift_stdlib_random(void *bytes, size_t count);

// At load time, since a key is hashed before its table is made.
__attribute__((constructor)) static void seed_hashes(void) {
  swift_stdlib_random(oc_seeds, sizeof oc_seeds);
  // Both are multiplied by, so neither may be zero or small.
  oc_seeds[1] |= UINT64_C(1) << 62;
  oc_seeds[2] |= UINT64_C(1) << 63 | 1;
}

#endif
