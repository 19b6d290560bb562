#pragma once
#include <string>
#include <vector>

#include "planner/plan/plan.h"

namespace perch::cuda {

// An array that a flat kernel walks through in step with its elements. The launcher moves these,
// and the body sees only one element's values.
struct Stream {
  std::string member;  // in the body's `in` or `out`
  std::string base;    // the address of its first element
  Type type = Type::f32;
  std::int32_t width = 1;
  bool written = false;
};

// What generated code calls the parts of one kernel, where `args` is its argument struct.
class KernelNames {
 public:
  KernelNames(const Plan& of_plan, const Kernel& of_kernel);

  const Plan& plan;
  const Kernel& kernel;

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
  [[nodiscard]] std::string element(std::int32_t operand, const std::string& address) const;
  [[nodiscard]] std::string lookup(std::int32_t operand, Register address) const;
  // For the element whose position is `at`.
  [[nodiscard]] std::string address(const Access& access) const;
  // The same, with the i64 expression `offset` for that of the access, or none if it is empty.
  [[nodiscard]] std::string address(const Access& access, const std::string& offset) const;

  [[nodiscard]] const std::vector<Stream>& streams() const { return streams_; }
  // The stream that serves an access, if one does.
  [[nodiscard]] const Stream* stream_of(std::size_t access) const;
  // Of an operand in shared memory, in each block.
  [[nodiscard]] std::int64_t staged_entries(std::int32_t operand) const;

 private:
  [[nodiscard]] std::string in_block(Placement space, const std::string& member) const;
  [[nodiscard]] std::string field_text(Field::Kind kind, std::int32_t index) const;
  [[nodiscard]] std::string array(std::int32_t operand) const;
  void find_streams();

  std::vector<std::string> members_;
  std::vector<Stream> streams_;
  std::vector<std::ptrdiff_t> access_streams_;
};

}  // namespace perch::cuda
