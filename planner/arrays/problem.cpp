#include "planner/arrays/problem.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/ir/generated.h"
#include "planner/plan/costs.h"
#include "planner/plan/size_class.h"

namespace perch::planner {
namespace {

std::int64_t longest_input_of(const TypedGraph& typed) {
  std::int64_t longest = longest_generated(*typed.pool);
  for (const TypedInput& input : typed.inputs) {
    if (input.live) longest = std::max(longest, element_count(input.expr.shape()).sample());
  }
  return longest;
}

}  // namespace

Problem::Problem(const TypedGraph& graph, const Target& machine, const PlanRequest& asked,
                 bool may_chain_windows)
    : typed(graph),
      target(machine),
      request(asked),
      pool(*graph.pool),
      longest_input(longest_input_of(graph)),
      size_class(size_class_of(longest_input)),
      chains_windows(may_chain_windows && asked.passes.fuse) {
  for (std::size_t node = 0; node < typed.nodes.size(); ++node) {
    if (typed.nodes[node].live) named_nodes_.emplace(typed.nodes[node].expr.id(), node);
  }
  for (std::size_t table = 0; table < typed.parameters.size(); ++table) {
    if (!typed.parameters[table].value && typed.parameters[table].expr) {
      // Tables with one formula are one table, which goes by the name that has a pin.
      std::size_t& named =
          formula_tables_.emplace(typed.parameters[table].expr.id(), table).first->second;
      if (!pin_of(named) && pin_of(table)) named = table;
      if (pin_of(table) && pin_of(table) != pin_of(named)) {
        fail(typed.parameters[table].span,
             fmt::format("{} has the same entries as {}, so they cannot be placed apart",
                         quote(typed.parameters[table].name), quote(typed.parameters[named].name)));
      }
    }
  }
}

bool Problem::is_device_step(const ExprNode& node) const {
  return is_algorithm(node.prim) && node.prim != Prim::recurrence &&
         !(node.prim == Prim::scan && target.is_gpu);
}

bool Problem::may_specialize(const Size& size) const {
  return target.is_gpu && perch::may_specialize(size);
}

bool Problem::has_tiles(const Shape& domain, double typical_count) const {
  return target.is_gpu && target.buildable && request.passes.share && request.passes.vectorize &&
         !domain.empty() && std::ranges::none_of(domain, is_late) &&
         typical_count >= target.costs->window_elements;
}

bool Problem::suits_window(const Shape& domain, double typical_count) const {
  constexpr std::int64_t least_columns = 48;
  return has_tiles(domain, typical_count) && domain.back().sample() >= least_columns;
}

bool Problem::is_dense_port(std::size_t port) const {
  return port >= request.strides.size() || request.strides[port].empty();
}

std::optional<Placement> Problem::pin_of(std::size_t parameter) const {
  const auto asked = request.pins.find(typed.parameters[parameter].name);
  return asked != request.pins.end() ? asked->second : typed.parameters[parameter].pin;
}

bool Problem::is_literal(std::size_t parameter) const {
  const std::optional<Placement> pin = pin_of(parameter);
  return pin ? *pin == Placement::literal : typed.parameters[parameter].changes == Changes::never;
}

std::optional<std::size_t> Problem::table_defined_by(ExprId id) const {
  const auto found = formula_tables_.find(id);
  return found != formula_tables_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<std::size_t> Problem::node_defined_by(ExprId id) const {
  const auto found = named_nodes_.find(id);
  return found != named_nodes_.end() ? std::optional(found->second) : std::nullopt;
}

std::string Problem::owner_name(std::int32_t owner) const {
  return owner >= 0 ? typed.nodes[owner].name : "";
}

Span Problem::owner_span(std::int32_t owner) const {
  return owner >= 0 ? typed.nodes[owner].span : Span{};
}

bool has_channels(const Shape& shape) {
  return shape.size() > 1 && shape.back().is_fixed() && shape.back().sample() >= 1 &&
         shape.back().sample() <= most_channels;
}

bool is_late(const Size& size) {
  return !size.is_fixed() && (*size.pool())[size.id(*size.pool())].late;
}

bool is_fixed(const Shape& shape) {
  return std::all_of(shape.begin(), shape.end(), [](const Size& size) { return size.is_fixed(); });
}

bool known_same(const Size& a, const Size& b) {
  return is_late(a) || is_late(b) ? a == b : same(a, b);
}

bool is_shorter_than_warp(const Size& extent) {
  constexpr std::int64_t warp = 32;
  return may_specialize(extent) ? less(extent, warp) : !is_late(extent) && extent.sample() < warp;
}

}  // namespace perch::planner
