#pragma once
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "planner/arrays/schedule.h"
#include "planner/kernels/draft.h"

namespace perch::planner {

// A position in an array: one scalar integer expression for each axis.
using Index = std::vector<ExprId>;

// Turns "array at index" into a scalar expression of loads. Views become index arithmetic, and
// uniform arrays that are read at a varying index become tables that the host fills.
class Lowering {
 public:
  static constexpr std::int32_t on_host = -1;

  // For a kernel of `level` whose element is at `own_position`, or for a task `on_host`.
  Lowering(const Problem& problem, const ArraySchedule& schedule, Drafts& drafts,
           std::int32_t level, Index own_position = {});

  [[nodiscard]] ExprId element(ExprId array, const Index& index);
  [[nodiscard]] ExprId address(BufferId buffer, const Index& index);
  // The position of element `flat`, counted in C order.
  [[nodiscard]] Index unravel(ExprId flat, const Shape& shape);

  std::set<std::int32_t> owners;      // the nodes whose per-element work was lowered
  std::set<std::size_t> literals;     // the parameters whose values were built in
  std::set<BufferId> read_elsewhere;  // inputs read at another position than the element's own
  std::set<ExprId> host_arrays;       // those that it reads; `add_host_tasks` fills them

 private:
  using Key = std::pair<ExprId, Index>;

  // These give `no_expr` while an operand is still to be lowered, and queue that operand.
  ExprId lowered(ExprId array, const Index& index);
  ExprId operand(const ExprNode& user, std::size_t position, const Index& index);
  ExprId attempt(ExprId array, const Index& index);
  ExprId through_view(const ExprNode& view, const Index& index);
  ExprId all_of_table(const ExprNode& gather);
  ExprId through_reshape(ExprId array, const Index& index);
  Index regrouped(const Index& index, const Shape& from, const Shape& to);
  ExprId through_window(const ExprNode& node, const Index& index);
  ExprId through_loop(const ExprNode& node, const Index& index);
  ExprId elementwise(const ExprNode& node, const Index& index);
  // All of them, or none while one is still to be lowered.
  Index operands(const ExprNode& user, const Index& index);

  [[nodiscard]] Index operand_index(const ExprNode& user, std::size_t position, const Index& index);
  [[nodiscard]] BufferId buffer_holding(ExprId array, const Index& index);
  [[nodiscard]] BufferId buffer_on_host(ExprId array);
  [[nodiscard]] bool is_constant(const Index& index) const;
  [[nodiscard]] Type address_type(const Index& index, const Shape& shape) const;
  ExprId parameter_element(std::size_t parameter, const Index& index);
  ExprId read(BufferId buffer, const Index& index);
  ExprId offset(const Index& index, const Shape& strides, Type type);

  const Problem& problem_;
  ExprPool& pool_;
  const ArraySchedule& schedule_;
  Drafts& drafts_;
  Storage& storage_;
  std::int32_t level_;
  Index own_position_;
  std::map<Key, ExprId> done_;
  std::map<Key, Index> reshaped_;  // the source's index for an element of a reshape
  std::vector<Key> pending_;
  std::map<Index, std::pair<ExprId, Shape>> unravelled_;
};

}  // namespace perch::planner
