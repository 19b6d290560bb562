#pragma once
#include <optional>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"

namespace perch {

// The current uniforms and tables of one pipeline. Each keeps its slot for life, and a change that
// throws changes nothing.
class ParameterSet {
 public:
  // A value that `restore` brings back.
  struct Saved {
    std::size_t slot = 0;
    Array value;
    SyntaxPtr formula;
  };

  explicit ParameterSet(const std::vector<Parameter>& parameters);
  ParameterSet(const ParameterSet& other);
  ParameterSet& operator=(const ParameterSet&) = delete;

  [[nodiscard]] std::size_t size() const { return slots_.size(); }
  const Parameter& operator[](std::size_t slot) const { return slots_[slot].parameter; }
  // False for a companion that its table's present file does not bring.
  [[nodiscard]] bool present(std::size_t slot) const { return slots_[slot].present; }
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  // A copy that later changes do not reach.
  [[nodiscard]] Parameter snapshot(std::size_t slot) const;

  // Allocates only the first time, or for a new shape.
  void set(std::size_t slot, const View& value);
  void set_table(std::size_t slot, const TableData& table);
  [[nodiscard]] Saved save(std::size_t slot);
  void restore(Saved saved) noexcept;

  // These rise when one value changes, when any does, and when any shape does.
  [[nodiscard]] std::uint64_t version(std::size_t slot) const { return slots_[slot].version; }
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] std::uint64_t layout_version() const { return layout_version_; }

 private:
  struct Slot {
    Parameter parameter;
    std::uint64_t version = 1;
    bool owned = false;  // nothing else holds the value, so it may be overwritten
    bool present = true;
  };

  void replace(Slot& slot, Array value, SyntaxPtr formula, bool owned) noexcept;

  std::vector<Slot> slots_;
  std::uint64_t version_ = 1;
  std::uint64_t layout_version_ = 1;
};

}  // namespace perch
