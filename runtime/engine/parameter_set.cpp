#include "runtime/engine/parameter_set.h"

#include <cstring>
#include <utility>

#include "core/base/text.h"
#include "core/base/types/types.h"
#include "core/graph/parameter_value.h"

namespace perch {

ParameterSet::ParameterSet(const std::vector<Parameter>& parameters) {
  slots_.reserve(parameters.size());
  for (const Parameter& parameter : parameters) slots_.push_back({parameter});
}

ParameterSet::ParameterSet(const ParameterSet& other) {
  slots_.reserve(other.size());
  for (std::size_t slot = 0; slot < other.size(); ++slot) {
    slots_.push_back({.parameter = other.snapshot(slot),
                      .owned = other.slots_[slot].owned,
                      .present = other.present(slot)});
  }
}

std::optional<std::size_t> ParameterSet::find(std::string_view name) const {
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].parameter.name == name && present(slot)) return slot;
  }
  return std::nullopt;
}

Parameter ParameterSet::snapshot(std::size_t slot) const {
  Parameter copy = slots_[slot].parameter;
  if (slots_[slot].owned) copy.value = Array::copy_of(copy.value.view());
  return copy;
}

void ParameterSet::replace(Slot& slot, Array value, SyntaxPtr formula, bool owned) noexcept {
  Parameter& parameter = slot.parameter;
  if (formula != parameter.formula || value.shape() != parameter.value.shape()) ++layout_version_;
  parameter.value = std::move(value);
  parameter.rounding = Rounding::none;
  parameter.formula = std::move(formula);
  slot.owned = owned;
  slot.version = ++version_;
}

void ParameterSet::set(std::size_t slot, const View& value) {
  Slot& held = slots_[slot];
  const Parameter& parameter = held.parameter;
  if (value.memory != Memory::host) {
    fail(fmt::format("{} cannot be set from device memory", quote(parameter.name)),
         "bind it, and each run reads it where it is.");
  }
  if (!held.owned || value.shape != parameter.value.shape()) {
    return replace(held, converted_value(parameter, value), nullptr, true);
  }
  // A number that is set to what it was must not cost an upload.
  void* data = parameter.value.view().data;
  const bool single = parameter.value.size() == 1;
  const Word before = single ? load_word(data, parameter.value.type(), 0) : 0;
  convert_value(parameter, value, data);
  if (!single || before != load_word(data, parameter.value.type(), 0)) held.version = ++version_;
}

void ParameterSet::set_table(std::size_t slot, const TableData& table) {
  Array values = converted_value(slots_[slot].parameter, table.values.view());
  const std::string prefix = slots_[slot].parameter.name + '.';
  std::map<std::string, Array> companions;
  for (const auto& [name, array] : table.companions) companions.emplace(prefix + name, array);

  slots_[slot].parameter.file = table.file;
  replace(slots_[slot], std::move(values), nullptr, true);
  ++layout_version_;
  for (Slot& other : slots_) {
    if (!other.parameter.name.starts_with(prefix)) continue;
    auto found = companions.extract(other.parameter.name);
    other.present = !found.empty();
    if (other.present) replace(other, found.mapped(), nullptr, false);
  }
  for (const auto& [name, array] : companions) {
    const Parameter& owner = slots_[slot].parameter;
    Parameter companion{.name = name,
                        .is_table = true,
                        .value = array,
                        .changes = owner.changes,
                        .span = owner.span};
    slots_.push_back({std::move(companion)});
  }
}

ParameterSet::Saved ParameterSet::save(std::size_t slot) {
  slots_[slot].owned = false;
  return {slot, slots_[slot].parameter.value, slots_[slot].parameter.formula};
}

void ParameterSet::restore(Saved saved) noexcept {
  replace(slots_[saved.slot], std::move(saved.value), std::move(saved.formula), false);
}

}  // namespace perch
