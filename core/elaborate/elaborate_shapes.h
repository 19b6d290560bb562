#pragma once
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace perch {

// The shapes that a graph's inputs are planned for: those given, and assumed ones for the rest.
class InputShapes {
 public:
  // Throws if a given shape does not fit its declaration, or another input's named axis. An input
  // that declares no shape takes another input's, or else `guess`.
  InputShapes(const Graph& graph, std::span<const std::optional<Dims>> given, const Dims& guess);

  [[nodiscard]] const Dims& dims(std::size_t input) const { return dims_[input]; }
  // Whether it was neither given nor declared in full.
  [[nodiscard]] bool is_assumed(std::size_t input) const { return assumed_[input]; }
  [[nodiscard]] bool uses_guess() const { return uses_guess_; }

  // The input's extents as sizes of `pool`. Those that are fixed, or tied to another, are guarded.
  [[nodiscard]] Shape symbolic(ExprPool& pool, std::size_t input);

 private:
  struct NamedAxis {
    std::int64_t extent;
    std::size_t input;  // the first that has it
    std::optional<Size> size{};
  };

  void take_given(std::size_t input, const Dims& dims);
  [[nodiscard]] std::size_t open_axes(std::size_t input) const;
  void assume_declared(std::size_t input, bool is_long);

  const Graph& graph_;
  std::vector<Dims> dims_;
  std::vector<bool> assumed_;
  std::map<std::string, NamedAxis> axes_;
  std::set<std::int64_t> taken_extents_;
  bool uses_guess_ = false;
};

// Long arrays to try for inputs of which nothing is known, the simplest first.
[[nodiscard]] std::vector<Dims> shapes_to_guess(const Graph& graph);

}  // namespace perch
