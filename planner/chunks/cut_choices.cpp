#include "planner/chunks/cut_choices.h"

#include <algorithm>
#include <functional>

#include "core/ir/generated.h"
#include "core/ir/walk.h"

namespace perch {
namespace {

std::vector<std::size_t> largest_inputs(const TypedGraph& typed) {
  const auto bytes_of = [](const TypedInput& input) -> std::int64_t {
    if (!input.live || input.expr.rank() == 0) return 0;
    const View array{.type = input.expr.type(), .shape = sample_of(input.expr.shape())};
    return array.size() * static_cast<std::int64_t>(size_of(array.type));
  };
  const auto largest = std::ranges::max_element(typed.inputs, {}, bytes_of);
  std::vector<std::size_t> inputs;
  for (std::size_t at = 0; at < typed.inputs.size(); ++at) {
    const TypedInput& input = typed.inputs[at];
    if (bytes_of(input) > 0 && sample_of(input.expr.shape()) == sample_of(largest->expr.shape())) {
      inputs.push_back(at);
    }
  }
  return inputs;
}

// Each generated extent that the outputs depend on, with its axis in the largest array that has it.
std::vector<CutRequest> generated_axes(const TypedGraph& typed) {
  ExprPool& pool = *typed.pool;
  std::vector<ExprId> arrays;
  for (const TypedOutput& output : typed.outputs) arrays.push_back(output.expr.id());
  arrays = reachable(pool, arrays);
  std::ranges::stable_sort(arrays, std::greater(), [&](ExprId id) {
    return View{.shape = sample_of(pool[id].shape)}.size();
  });
  std::vector<CutRequest> axes;
  std::vector<bool> is_listed(pool.count());
  for (const ExprId id : arrays) {
    const Shape& shape = pool[id].shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!is_generated(shape[axis]) || is_listed[shape[axis].id(pool)]) continue;
      is_listed[shape[axis].id(pool)] = true;
      axes.push_back({.axis = axis, .generated = {shape[axis].id(pool)}});
    }
  }
  return axes;
}

// Axes of one length are cut together if they can be, though nothing may tie them to each other.
std::vector<CutRequest> generated_cuts(const TypedGraph& typed, const ChunkRequest& request) {
  constexpr std::size_t most_tries = 8;
  const ExprPool& pool = *typed.pool;
  const std::vector<CutRequest> axes = generated_axes(typed);
  std::vector<CutRequest> cuts;
  const auto add = [&](const CutRequest& cut) {
    if (std::ranges::count(cuts, cut.generated, &CutRequest::generated) == 0) cuts.push_back(cut);
  };
  for (const CutRequest& alone : axes) {
    if (request.axis.value_or(alone.axis) != alone.axis || cuts.size() >= most_tries) continue;
    CutRequest as_long{.axis = alone.axis};
    CutRequest as_placed{.axis = alone.axis};
    for (const CutRequest& other : axes) {
      if (pool[other.generated[0]].sample != pool[alone.generated[0]].sample) continue;
      as_long.generated.push_back(other.generated[0]);
      if (other.axis == alone.axis) as_placed.generated.push_back(other.generated[0]);
    }
    add(as_long);
    add(as_placed);
    add(alone);
  }
  return cuts;
}

}  // namespace

std::vector<CutRequest> cuts_to_try(const TypedGraph& typed, const ChunkRequest& request) {
  const std::vector<std::size_t> inputs =
      request.inputs.empty() ? largest_inputs(typed) : request.inputs;
  const Dims shape = inputs.empty() ? Dims() : sample_of(typed.inputs[inputs[0]].expr.shape());
  std::vector<CutRequest> cuts;
  if (request.inputs.empty() && longest_generated(*typed.pool) > View{.shape = shape}.size()) {
    cuts = generated_cuts(typed, request);
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (request.axis ? axis == request.axis : shape[axis] != 1) {
      cuts.push_back({inputs, axis, request.open_ended});
    }
  }
  return cuts;
}

}  // namespace perch
