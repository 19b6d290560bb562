#include "core/elaborate/elaborate_shapes.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace perch {
namespace {

constexpr std::int64_t assumed_elements = std::int64_t{1} << 26;
constexpr std::int64_t assumed_short_axis = 1024;
constexpr std::int64_t assumed_axis_step = 16;
constexpr std::int64_t most_fixed_channels = 4;

std::string declared_shape_text(const std::vector<DeclaredAxis>& shape) {
  std::vector<std::string> axes;
  axes.reserve(shape.size());
  for (const DeclaredAxis& axis : shape) {
    axes.push_back(axis.name.empty() ? fmt::to_string(axis.extent) : axis.name);
  }
  return fmt::format("({}{}", join(axes, ", "), shape.size() == 1 ? ",)" : ")");
}

}  // namespace

std::vector<Dims> shapes_to_guess(const Graph& graph) {
  constexpr std::size_t most_guesses = 8;
  std::vector<Dims> guesses{{assumed_elements}, {4096, 16384}, {4096, 5120, 3}};
  // A uniform or table that broadcasts along the last axis fixes its extent.
  for (const Parameter& parameter : graph.parameters) {
    const bool has_axes = parameter.value && !parameter.value.shape().empty();
    const std::int64_t last = has_axes ? parameter.value.shape()[parameter.value.shape().size() - 1]
                                       : parameter.formula_size;
    if (last < 2 || guesses.size() == most_guesses) continue;
    const Dims rows{std::max<std::int64_t>(assumed_elements / last, 2), last};
    if (std::find(guesses.begin(), guesses.end(), rows) == guesses.end()) guesses.push_back(rows);
  }
  return guesses;
}

InputShapes::InputShapes(const Graph& graph, std::span<const std::optional<Dims>> given,
                         const Dims& guess)
    : graph_(graph), dims_(graph.inputs.size()), assumed_(graph.inputs.size()) {
  std::vector<std::size_t> declared;
  std::vector<std::size_t> undeclared;
  std::optional<std::size_t> model;  // whose shape the undeclared inputs take
  for (std::size_t input = 0; input < graph.inputs.size(); ++input) {
    const std::optional<Dims> dims = input < given.size() ? given[input] : std::nullopt;
    if (!dims) {
      (graph.inputs[input].shape ? declared : undeclared).push_back(input);
      continue;
    }
    take_given(input, *dims);
    if (!dims->empty() && (!model || element_count(fixed_shape(*dims)).sample() >
                                         element_count(fixed_shape(dims_[*model])).sample())) {
      model = input;
    }
  }
  // The input with the most open axes is the long one, and those that remain open are short.
  std::stable_sort(declared.begin(), declared.end(),
                   [&](std::size_t a, std::size_t b) { return open_axes(a) > open_axes(b); });
  for (const std::size_t input : declared) {
    assume_declared(input, input == declared[0]);
    if (!model && assumed_[input]) model = input;
  }
  for (const std::size_t input : undeclared) {
    dims_[input] = model ? dims_[*model] : guess;
    uses_guess_ = !model;
    assumed_[input] = true;
  }
}

void InputShapes::take_given(std::size_t input, const Dims& dims) {
  const Input& declared = graph_.inputs[input];
  dims_[input] = dims;
  std::int64_t bytes = sizeof(double);
  for (const std::int64_t extent : dims) {
    if (extent < 0 || __builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes)) {
      fail(declared.span,
           fmt::format("input {} cannot have the shape {}", quote(declared.name), dims));
    }
  }
  if (!declared.shape) return;
  const auto refuse = [&](const std::string& reason) {
    fail(declared.span,
         fmt::format("input {} has the shape {}, but is declared as {}{}", quote(declared.name),
                     dims, declared_shape_text(*declared.shape), reason));
  };
  if (dims.size() != declared.shape->size()) refuse("");
  for (std::size_t at = 0; at < dims.size(); ++at) {
    const DeclaredAxis& axis = (*declared.shape)[at];
    if (axis.extent >= 0 && axis.extent != dims[at]) refuse("");
    if (axis.name.empty()) continue;
    const NamedAxis& named = axes_.emplace(axis.name, NamedAxis{dims[at], input}).first->second;
    if (named.extent != dims[at]) {
      refuse(fmt::format(", and {} is {} in {}", axis.name, named.extent,
                         quote(graph_.inputs[named.input].name)));
    }
  }
}

std::size_t InputShapes::open_axes(std::size_t input) const {
  const auto& shape = graph_.inputs[input].shape;
  if (!shape) return 0;
  return std::count_if(shape->begin(), shape->end(), [&](const DeclaredAxis& axis) {
    return axis.extent < 0 && !axes_.contains(axis.name);
  });
}

void InputShapes::assume_declared(std::size_t input, bool is_long) {
  const auto& shape = graph_.inputs[input].shape;
  if (!shape) return;
  const auto known_extent = [&](const DeclaredAxis& axis) {
    const auto named = axes_.find(axis.name);
    return named == axes_.end() ? axis.extent : named->second.extent;
  };
  double room = assumed_elements;
  for (const DeclaredAxis& axis : *shape) {
    room /= static_cast<double>(std::max<std::int64_t>(known_extent(axis), 1));
  }
  const double share =
      std::pow(room, 1.0 / static_cast<double>(std::max<std::size_t>(open_axes(input), 1)));
  std::int64_t extent =
      std::max<std::int64_t>(std::llround(share / assumed_axis_step), 1) * assumed_axis_step;
  if (!is_long) extent = std::min(extent, assumed_short_axis);

  for (const DeclaredAxis& axis : *shape) {
    assumed_[input] = assumed_[input] || axis.extent < 0;
    if (known_extent(axis) >= 0) {
      dims_[input].push_back(known_extent(axis));
      continue;
    }
    // Axes with different names get different extents, so that mixing them up is an error.
    if (!axis.name.empty()) {
      while (!taken_extents_.insert(extent).second) extent += assumed_axis_step;
      axes_.emplace(axis.name, NamedAxis{extent, input});
    }
    dims_[input].push_back(extent);
  }
}

Shape InputShapes::symbolic(ExprPool& pool, std::size_t input) {
  const auto& declared = graph_.inputs[input].shape;
  const Dims& dims = dims_[input];
  Shape shape;
  for (std::size_t at = 0; at < dims.size(); ++at) {
    const DeclaredAxis axis = declared ? (*declared)[at] : DeclaredAxis{};
    const bool is_channels = at > 0 && at + 1 == dims.size() && dims[at] <= most_fixed_channels;
    Size size = pool.symbol(Prim::extent, port_axis(input, at), dims[at]);
    if (axis.extent >= 0 || is_channels) size = fix(size);
    if (!axis.name.empty()) {
      std::optional<Size>& named = axes_.at(axis.name).size;
      // `same` leaves the guard that ties the two.
      if (named && same(*named, size) && !size.is_fixed()) size = *named;
      named = size;
    }
    shape.push_back(size);
  }
  return shape;
}

}  // namespace perch
