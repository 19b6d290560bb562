#pragma once
#include <vector>

#include "planner/arrays/problem.h"

namespace perch::planner {

// In additions for each element: what is worth a trip through the cache.
inline constexpr double worth_storing_for_broadcast = 16;

// What an array expression inherits from everything behind it.
struct Traits {
  bool live = false;            // an output depends on it
  bool needs_device = false;    // on input data, a whole-array step or a device function
  bool grown = false;           // it is larger than every array that it is made from
  bool mixes_channels = false;  // its elements come from other positions than their own
  bool is_viewed = false;       // a live view or lookup reads it
  double cost = 0;              // of its longest chain of work, in additions; 0 for a mere view
  double cost_since_view = 0;   // the same, but for the arrays that are viewed
  double shrinkage = 1;         // how many times smaller views have made the data behind it
  double samples = 1;           // how many elements of that data each of its own stands for
  // The axis of the channels, if that is not the last: a view has moved them there, or they share
  // costly work.
  std::optional<std::size_t> planes_axis;
  Changes changes = Changes::never;
  std::optional<Placement> pin;  // of a table that it is derived from
  std::int32_t first_user = -1;  // the node that first reads it
};

// One entry for each expression of the typed graph. Dead nodes are those left not `live`.
[[nodiscard]] std::vector<Traits> find_traits(const Problem& problem);

// Whether the host should compute the array `id`, if it is to be computed ahead at all.
[[nodiscard]] bool suits_host(const Problem& problem, const Traits& traits, ExprId id);

// The compress step whose result a `length` measures: the first with that mask.
[[nodiscard]] ExprId compress_behind(const ExprPool& pool, ExprId length);

}  // namespace perch::planner
