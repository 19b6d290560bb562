#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/ir/scalar/primitive.h"

namespace perch {

// A way to combine many terms into one: start, add, merge and finish. Each is defined once, in
// core/ir/scalar/algebra.cuh. A back end may have a tuned form for a tag, which gives the same
// partial.
enum class Combiner : std::uint8_t { sum, prod, mean, moments, min, max, argmin, argmax };

struct CombinerInfo {
  Combiner combiner;
  std::string_view name;
  std::string_view definition;  // its template in core/ir/scalar/algebra.cuh
  std::size_t partial_bytes;    // a multiple of 8
  // What merges two finished results, if a primitive does. Only such a combiner can scan.
  std::optional<Prim> primitive;
};

[[nodiscard]] const CombinerInfo& info_of(Combiner combiner);

// What a reduction gives. Statistics of the same terms share their combiner, if they have the same.
enum class Statistic : std::uint8_t { sum, prod, mean, var, std, min, max, argmin, argmax };

struct StatisticInfo {
  enum class Result : std::uint8_t {
    total,     // a float, or an integer of 64 bits
    real,      // a float, which is f64 for integers
    term,      // one of the terms
    position,  // that of a term, as i64. The partial's last 8 bytes hold it too, or -1
  };

  Statistic statistic;
  std::string_view name;
  Combiner combiner;
  Result result;
  bool takes_root = false;  // of what the combiner finishes as

  // Whether it picks one of the terms, and so has no meaning without any.
  [[nodiscard]] bool selects() const {
    return result == Result::term || result == Result::position;
  }
};

[[nodiscard]] const StatisticInfo& info_of(Statistic statistic);
// The first of those that the combiner gives, which is its result as it finishes.
[[nodiscard]] Statistic plain_statistic(Combiner combiner);
// As in NumPy, but f16 counts as f32.
[[nodiscard]] Type result_type(Statistic statistic, Type values);

// The partial of any combiner, as the host holds it.
struct Partial {
  std::array<Word, 4> state{};
  double rounded_off = 0;  // what merges have lost of a float total
};

// Neighbouring terms in the host's memory.
struct TermRun {
  const void* values = nullptr;
  const std::uint8_t* mask = nullptr;  // terms count where it is not 0; all do if it is null
  std::size_t n = 0;
  std::int64_t position = 0;  // of the first
  std::int64_t step = 1;      // from one position to the next
};

// A combiner's definition, compiled for the host and for one type of term.
struct HostCombiner {
  Partial start;
  // Adds fewer than 2^32 terms to one partial.
  void (*add)(Partial& into, const TermRun& terms);
  // Adds term i to partial i. Each `width` terms have one position.
  void (*add_each)(Partial* into, const TermRun& terms, std::size_t width);
  // Merges partial i of `others` into partial i.
  void (*merge)(Partial* into, std::span<const Partial> others);
  // Writes a statistic of each partial. `type` is the result type of that statistic.
  void (*finish)(std::span<const Partial> partials, Statistic statistic, std::int32_t ddof,
                 Type type, void* results);

  // A packed partial is `partial_bytes` long, and the same on every device.
  void (*pack)(std::span<const Partial> partials, void* packed);
  void (*merge_packed)(void* into, const void* others, std::size_t n);

  // Result i of each dense row, in the terms' type, is that of its terms up to i. It may overwrite
  // them. Null for a combiner that cannot scan.
  void (*scan)(const void* terms, void* results, std::int64_t rows, std::int64_t length);
};

// `terms` is neither bool nor f16.
[[nodiscard]] HostCombiner host_combiner(Combiner combiner, Type terms);
// What a combiner that can scan gives for no terms, in their `type`.
[[nodiscard]] Word empty_result(Combiner combiner, Type type);

}  // namespace perch
