// What a notification does with a node that it finds cancelled or dead. Hold no lock: both may run a deinit.
#pragma once

#include "oc_layout.h"

// Releases a cancelled node's handler if that is certainly safe, and else sees that someone will.
void oc_settle(oc_node *node);

// Cancels a node whose owner was found dead, and leaves it to the reaper to unlink.
void oc_abandon(oc_node *node);
