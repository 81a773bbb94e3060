// What we use of the Swift runtime's objects and types: its entry points, and facts about its layout. They
// hold for native Swift objects, which all are where there is no Objective-C runtime. RuntimeTests checks
// each.
#pragma once

#include "oc_layout.h"

extern void *swift_retain(void *object);
extern void swift_release(void *object);
// An unowned count keeps the object's memory, and so its address, without giving it a side table.
extern void *swift_unownedRetain(void *object);
extern void swift_unownedRelease(void *object);
// Returns NULL once deinit has begun.
extern void *swift_tryRetain(void *object);
extern bool swift_isDeallocating(void *object);
extern bool swift_dynamicCast(void *result, void *source, const void *source_type, const void *target_type,
                              size_t flags);
// Finds isolated conformances too, from any thread. It forgets a failure when a library is loaded.
extern const void *swift_conformsToProtocol(const void *type, const void *protocol);

// An owned node's owner, retained, or NULL if it has died.
OC_INLINE void *oc_copy_owner(oc_node *node) {
  return swift_tryRetain(oc_owner(node));
}

OC_INLINE bool oc_owner_is_dead(oc_node *node) {
  return oc_is_owned(node) && swift_isDeallocating(oc_owner(node));
}

OC_INLINE const void *oc_class_of(const void *object) {
  return *(const void *const *)object;
}

// A protocol that an existential type names and the object's class does not conform to, or NULL.
OC_INLINE const void *oc_missing_protocol(const void *object, const void *type) {
  enum { existential_kind = 0x303, has_superclass = 1 << 30 };
  const struct {
    uintptr_t kind;
    uint32_t flags;
    uint32_t count;
    const void *words[];
  } *existential = type;
  for (uint32_t index = 0; existential->kind == existential_kind && index < existential->count; index++) {
    const void *protocol = existential->words[index + !!(existential->flags & has_superclass)];
    if (swift_conformsToProtocol(oc_class_of(object), protocol) == NULL)
      return protocol;
  }
  return NULL;
}

// Casts as `as?` does, but refuses conformances that are isolated to an actor, so that the answer is the
// same on every executor.
OC_INLINE bool oc_cast_without_isolation(void *result, void *object, const void *type) {
  enum { prohibit_isolated_conformances = 8 };
  return swift_dynamicCast(result, (void *)&object, oc_class_of(object), type,
                           prohibit_isolated_conformances);
}
