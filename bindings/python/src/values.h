#pragma once
#include <vector>

#include "bindings/python/src/arrays.h"
#include "core/base/types/types.h"
#include "runtime/engine/engine.h"

namespace perch::python {

// The text of a Python string, for as long as that lives.
[[nodiscard]] std::string_view text_of(nb::handle string);

// Nothing unless `name` is an input.
[[nodiscard]] std::optional<Type> declared_type(const Graph& graph, std::string_view name);

// Changes to uniforms and tables that are undone at the end of the scope, unless they are kept.
class ValueChanges {
 public:
  explicit ValueChanges(Pipeline& pipeline) : pipeline_(pipeline) {}
  ValueChanges(const ValueChanges&) = delete;
  ValueChanges& operator=(const ValueChanges&) = delete;
  ~ValueChanges();

  // Returns false, and does nothing, unless `value` is a Python number.
  [[nodiscard]] bool set_number(std::string_view name, nb::handle value);
  void set(std::string_view name, const View& value);
  void keep();

 private:
  // Changed in place, which spares a typical call two allocations.
  struct SavedNumber {
    std::size_t slot;
    Word word;
  };

  Pipeline& pipeline_;
  std::optional<SavedNumber> first_number_;
  std::vector<ParameterSet::Saved> saved_;
};

}  // namespace perch::python
