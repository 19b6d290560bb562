#pragma once
#include <string>
#include <unordered_map>
#include <vector>

#include "planner/arrays/problem.h"

namespace perch::planner {

// A plan's ports and buffers, while their shapes are still formulas.
class Storage {
 public:
  // Starts with a buffer for each port.
  explicit Storage(const Problem& problem);

  [[nodiscard]] const std::vector<Port>& ports() const { return ports_; }
  [[nodiscard]] BufferId count() const { return next_id<BufferId>(entries_); }
  Buffer& operator[](BufferId id) { return entries_[id].buffer; }
  const Buffer& operator[](BufferId id) const { return entries_[id].buffer; }

  BufferId add(Buffer buffer, const Shape& shape);
  // A buffer for the value of `id`, named after the table or node that it is, or else `node.N`.
  BufferId add_for(ExprId id, Buffer::Origin origin, const Shape& shape);
  BufferId parameter_buffer(std::size_t parameter);

  [[nodiscard]] const Shape& shape_of(BufferId id) const { return entries_[id].shape; }
  [[nodiscard]] Shape strides_of(BufferId id) const;
  [[nodiscard]] bool is_dense(BufferId id) const;
  // The element at `address`, as a scalar expression.
  [[nodiscard]] ExprId load(BufferId id, ExprId address) const;

  // A steady buffer does not depend on a run's data: it is on the host, or a setup step fills it.
  [[nodiscard]] bool is_steady(BufferId id) const { return entries_[id].steady; }
  void set_steady(BufferId id) { entries_[id].steady = true; }

 private:
  struct Entry {
    Buffer buffer;
    Shape shape;
    bool steady = false;
  };

  void add_port(const std::string& name, const Span& span, const Expr& value,
                Buffer::Origin origin);

  const Problem* problem_;
  std::vector<Port> ports_;
  std::vector<Entry> entries_;
  std::vector<BufferId> parameter_buffers_;
  std::unordered_map<std::string, int> generated_names_;
};

// The buffer that a `load` reads.
[[nodiscard]] inline BufferId buffer_of(const ExprNode& load) {
  return static_cast<BufferId>(load.immediate);
}

}  // namespace perch::planner
