// Changes an object's strong count in place. Once anything has held a `weak` reference to an object, its
// counts lie in a side table, which the runtime reads and then changes with a 16-byte locked instruction each
// time. One of 8 bytes is enough for the strong count. All but the plain case is left to the runtime.
//
// This knows the layout in the toolchain's shims/RefCount.h, so CKNode uses it only where RuntimeTests has
// passed: on x86-64, with the versions of Swift that it names. The caller holds an unowned count, which keeps
// the side table.
#pragma once

#include "oc_runtime.h"

#define OC_IS_DEINITING (UINT64_C(1) << 32)
#define OC_STRONG_UNIT (INT64_C(1) << 33)
// The count has overflowed or lies in a side table, or the object is immortal. A count of less than one sets
// it too.
#define OC_COUNT_IS_SLOW (UINT64_C(1) << 63)

// The word that holds the strong count. It follows the class, or is a side table's third.
OC_INLINE uint64_t *oc_count_word(void *object) {
  uint64_t *word = (uint64_t *)object + 1;
  uint64_t bits = OC_LOAD(*word);
  bool has_side_table = (bits & OC_COUNT_IS_SLOW) && (uint32_t)bits != UINT32_MAX;
  return has_side_table ? (uint64_t *)(bits << 3) + 2 : word; // NOLINT(performance-no-int-to-ptr)
}

OC_INLINE bool oc_try_to_count(void *object, int64_t step) {
  uint64_t *word = oc_count_word(object);
  uint64_t bits = __atomic_load_n(word, __ATOMIC_RELAXED);
  return !((bits | (bits + step)) & (OC_COUNT_IS_SLOW | OC_IS_DEINITING)) &&
         __atomic_compare_exchange_n(word, &bits, bits + step, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

OC_INLINE void *oc_try_retain(void *object) {
  return oc_try_to_count(object, OC_STRONG_UNIT) ? object : swift_tryRetain(object);
}

OC_INLINE void oc_release(void *object) {
  if (OC_UNLIKELY(!oc_try_to_count(object, -OC_STRONG_UNIT)))
    swift_release(object);
}

OC_INLINE bool oc_is_deallocating(void *object) {
  uint64_t bits = __atomic_load_n(oc_count_word(object), __ATOMIC_RELAXED);
  return (bits & (OC_COUNT_IS_SLOW | OC_IS_DEINITING)) && swift_isDeallocating(object);
}
