#pragma once
#include <string>
#include <vector>

#include "planner/plan/plan.h"

namespace perch::cuda {

// A wide array as generated code knows it. The launcher moves these, and the body sees only one
// element's values.
struct NamedArray {
  std::string member;   // in the body's `in` or `out`
  std::string base;     // under the flat schedule: the address of its first element
  std::string pointer;  // under the others: its buffer, and the element for the position `at`
  std::string address;
  Type type = Type::f32;
  std::int32_t channels = 1;
  WideArray::Route route = WideArray::Route::ahead;
};

// What generated code calls the parts of one kernel, where `args` is its argument struct.
class KernelNames {
 public:
  KernelNames(const Plan& of_plan, const Kernel& of_kernel);

  const Plan& plan;
  const Kernel& kernel;
  const Program& body;  // as a GPU runs it

  [[nodiscard]] const Buffer& buffer(std::int32_t operand) const {
    return plan.buffers[kernel.operands[operand].buffer];
  }
  // The name within the argument or constant struct.
  [[nodiscard]] const std::string& member(std::int32_t operand) const { return members_[operand]; }
  [[nodiscard]] std::string member(const Field& field) const;

  // These are expressions.
  [[nodiscard]] std::string pointer(std::int32_t operand) const;
  [[nodiscard]] std::string size(SizeId id) const;
  [[nodiscard]] std::string scratch() const;
  // As an unsigned number of the index type's size, which is the cheaper to divide by.
  [[nodiscard]] std::string extent(std::size_t axis) const;
  [[nodiscard]] std::string element(std::int32_t operand, const std::string& address) const;
  [[nodiscard]] std::string first_entry(std::int32_t operand) const;  // its address
  [[nodiscard]] std::string lookup(std::int32_t operand, Register address) const;
  // For the element whose position is `at`.
  [[nodiscard]] std::string address(const Access& access) const;
  // The same, with the i64 expression `offset` for that of the access, or none if it is empty.
  [[nodiscard]] std::string address(const Access& access, const std::string& offset) const;
  // "x_s0[2]": the member of `in` or `out` for an access that a wide array serves.
  [[nodiscard]] std::string channel(const Access& access) const;
  // The member of `in` for a result of the kernel's own accumulators.
  [[nodiscard]] std::string total(std::int32_t operand) const {
    return members_[operand] + "total";
  }

  [[nodiscard]] Type counter_type() const { return unsigned_of_size(size_of(kernel.index_type)); }
  [[nodiscard]] const std::vector<NamedArray>& wide_reads() const { return wide_reads_; }
  [[nodiscard]] const std::vector<NamedArray>& wide_writes() const { return wide_writes_; }

 private:
  [[nodiscard]] std::string in_block(Placement space, const std::string& member) const;
  [[nodiscard]] std::string field_text(Field::Kind kind, std::int32_t index) const;
  [[nodiscard]] std::string array(std::int32_t operand) const;
  [[nodiscard]] std::string wide_member(std::size_t index) const;

  std::vector<std::string> members_;
  std::vector<NamedArray> wide_reads_;
  std::vector<NamedArray> wide_writes_;
};

}  // namespace perch::cuda
