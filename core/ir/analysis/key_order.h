#pragma once
#include <map>
#include <string>

#include "core/ir/typed_graph.h"

namespace perch {

// What the rows of a result have to do with the keys of an input.
enum class KeyOrder {
  by_key,      // row k is that of key k
  rearranged,  // made of such rows, by a sort, a lookup or the like
};

// For each output whose rows are either.
[[nodiscard]] std::map<std::string, KeyOrder> find_key_orders(const TypedGraph& typed,
                                                              const std::string& input);

}  // namespace perch
