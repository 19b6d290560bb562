#pragma once
#include <string>
#include <unordered_map>
#include <vector>

#include "planner/planner.h"

namespace perch::planner {

// A last axis this short holds channels, which a kernel computes side by side.
inline constexpr std::int64_t most_channels = 4;

// What the passes share while they build one plan: the expressions, and the plan so far.
class Planning {
 public:
  Planning(TypedGraph source, const Target& target, const PlanRequest& asked);

  const PlanRequest& request;
  TypedGraph typed;
  ExprPool& pool;
  Plan plan;
  std::int64_t longest_input = 0;  // in elements, for the shapes being planned

  // The register of the plan's size program that computes a size formula.
  SizeId size_register(ExprId formula);
  SizeId size_register(const Size& size) { return size_register(size.id(pool)); }
  // Makes `step` the instruction that gives a size formula of any type to a kernel or a host task.
  void read_size(ExprId formula, Instruction& step, Program& program);

  BufferId add_buffer(Buffer buffer, const Shape& shape);
  // A buffer for the value of `id`, named after the table or node that it is, or else `node.N`.
  BufferId add_buffer_for(ExprId id, Buffer::Origin origin, const Shape& shape);
  BufferId parameter_buffer(std::size_t parameter);
  [[nodiscard]] const Shape& shape_of(BufferId buffer) const { return shapes_[buffer]; }
  [[nodiscard]] bool is_dense(BufferId buffer) const;
  Shape strides_of(BufferId buffer);
  // The element at `address`, as a scalar expression.
  ExprId load(BufferId buffer, ExprId address);

  [[nodiscard]] std::optional<Placement> pin_of(std::size_t parameter) const;
  // Whether the parameter's value is built into the code.
  [[nodiscard]] bool is_literal(std::size_t parameter) const;
  // The table whose formula `id` is, if there is one.
  [[nodiscard]] std::optional<std::size_t> table_defined_by(ExprId id) const;
  [[nodiscard]] bool is_named_node(ExprId id) const { return named_nodes_.contains(id); }
  [[nodiscard]] std::string owner_name(std::int32_t owner) const;
  [[nodiscard]] Span owner_span(std::int32_t owner) const;

  std::unordered_map<ExprId, BufferId> host_copies;   // of expressions that host tasks compute
  std::unordered_map<Word, BufferId> length_buffers;  // by the immediate of a `length`
  std::vector<bool> steady;  // for each buffer: whether it is on the host or filled by a setup step

 private:
  std::vector<Shape> shapes_;
  std::vector<BufferId> parameter_buffers_;
  std::unordered_map<ExprId, SizeId> size_registers_;
  std::unordered_map<ExprId, std::size_t> named_nodes_;
  std::unordered_map<ExprId, std::size_t> formula_tables_;
  std::unordered_map<std::string, int> generated_names_;
};

// Whether a size is known only once a compress step has run.
[[nodiscard]] bool is_late(const Size& size);
[[nodiscard]] bool is_fixed(const Shape& shape);
// As `same`, for choices that only affect speed: it never bets on a size that is late.
[[nodiscard]] bool known_same(const Size& a, const Size& b);
// Whether a run of `extent` neighbours is too short to occupy a warp.
[[nodiscard]] bool is_shorter_than_warp(const Size& extent);

}  // namespace perch::planner
