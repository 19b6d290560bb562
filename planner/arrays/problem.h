#pragma once
#include <optional>
#include <string>
#include <unordered_map>

#include "core/ir/typed_graph.h"
#include "planner/plan/plan.h"
#include "planner/plan/request.h"

namespace perch::planner {

// A last axis this short holds channels, which a kernel computes side by side.
inline constexpr std::int64_t most_channels = 4;

// What is to be planned, and for what. No stage changes it, though they add expressions to its
// pool.
class Problem {
 public:
  Problem(const TypedGraph& graph, const Target& machine, const PlanRequest& asked,
          bool may_chain_windows = true);

  const TypedGraph& typed;
  const Target& target;
  const PlanRequest& request;
  ExprPool& pool;
  const std::int64_t longest_input;  // in elements, for the shapes being planned
  const SizeClass size_class;
  // Whether an array may go unstored because the window schedule will share the work on it.
  const bool chains_windows;

  // Whether a library computes the node, from one dense buffer to another.
  [[nodiscard]] bool is_device_step(const ExprNode& node) const;
  // Whether the plan may be narrowed, for speed alone, to the shapes in which `size` is alike.
  [[nodiscard]] bool may_specialize(const Size& size) const;
  // Whether elementwise work over `domain` is long enough to be done in tiles.
  [[nodiscard]] bool has_tiles(const Shape& domain, double typical_count) const;
  // Whether it is also wide enough for the window schedule.
  [[nodiscard]] bool suits_window(const Shape& domain, double typical_count) const;

  [[nodiscard]] bool is_dense_port(std::size_t port) const;
  [[nodiscard]] std::optional<Placement> pin_of(std::size_t parameter) const;
  // Whether the parameter's value is built into the code.
  [[nodiscard]] bool is_literal(std::size_t parameter) const;
  // The table whose formula `id` is, if there is one.
  [[nodiscard]] std::optional<std::size_t> table_defined_by(ExprId id) const;
  // The live node whose value `id` is, if there is one.
  [[nodiscard]] std::optional<std::size_t> node_defined_by(ExprId id) const;
  [[nodiscard]] std::string owner_name(std::int32_t owner) const;
  [[nodiscard]] Span owner_span(std::int32_t owner) const;

 private:
  std::unordered_map<ExprId, std::size_t> named_nodes_;
  std::unordered_map<ExprId, std::size_t> formula_tables_;
};

[[nodiscard]] bool has_channels(const Shape& shape);
// Whether a size is known only once a compress step has run.
[[nodiscard]] bool is_late(const Size& size);
[[nodiscard]] bool is_fixed(const Shape& shape);
// As `same`, for choices that only affect speed: it never bets on a size that is late.
[[nodiscard]] bool known_same(const Size& a, const Size& b);
// Whether a run of `extent` neighbours is too short to occupy a warp.
[[nodiscard]] bool is_shorter_than_warp(const Size& extent);

}  // namespace perch::planner
