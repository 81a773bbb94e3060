// Every entry point of the Swift runtime that we use, and every fact about its layout. They hold for native
// Swift objects, which all objects are where there is no Objective-C runtime. RuntimeTests checks each.
#ifndef OC_RUNTIME_H
#define OC_RUNTIME_H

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

// The node's owner, retained, or NULL if it has died.
OC_INLINE void *oc_copy_owner(oc_node *node) {
  return swift_tryRetain(node->owner);
}

OC_INLINE bool oc_owner_is_dead(oc_node *node) {
  return node->owner != NULL && swift_isDeallocating(node->owner);
}

OC_INLINE const void *oc_class_of(const void *object) {
  return *(const void *const *)object;
}

// Whether the type is a class or an existential, whose values hold an object in their first word.
OC_INLINE bool oc_type_holds_reference(const void *type) {
  enum { kind_class = 0, kind_existential = 0x303, kind_extended_existential = 0x307 };
  uintptr_t kind = *(const uintptr_t *)type;
  return kind == kind_class || kind == kind_existential || kind == kind_extended_existential;
}

// Casts as `as?` does, but refuses conformances that are isolated to an actor, so that the answer is the
// same on every executor.
OC_INLINE bool oc_cast_without_isolation(void *result, void *object, const void *type) {
  enum { prohibit_isolated_conformances = 8 };
  return swift_dynamicCast(result, (void *)&object, oc_class_of(object), type,
                           prohibit_isolated_conformances);
}

#endif
