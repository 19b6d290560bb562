#pragma once
#include "core/ir/typed_graph.h"

namespace perch {

// A run waits for the length of `first_entries`, unless only lookups and reductions ever see that
// array. It is then computed at its greatest length, and its true length is a value on the device.
void keep_lengths_on_device(TypedGraph& typed);

}  // namespace perch
