#pragma once
#include <functional>
#include <string>
#include <utility>

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/ir/scalar/program.h"

namespace perch {

// Reports the faults of one piece of a plan.
class Checker {
 public:
  explicit Checker(std::string subject) : subject_(std::move(subject)) {}

  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> fault, Args&&... args) const {
    if (holds) return;
    fail_machine(fmt::format("the planner made a faulty plan: in {}, {}", subject_,
                             fmt::format(fault, std::forward<Args>(args)...)));
  }

  // The item that `index` names.
  template <class Items, class Index>
  const auto& at(const Items& items, Index index, std::string_view what) const {
    require(static_cast<std::size_t>(index) < items.size(), "there is no {} {}", what, index);
    return items[index];
  }

 private:
  std::string subject_;
};

// Checks an instruction whose value comes from outside its program.
using LeafCheck = std::function<void(const Instruction&)>;

// Operands come before their uses and have the right types, and loops nest.
void check_program(const Checker& check, const Program& program, const LeafCheck& check_leaf);

}  // namespace perch
