#pragma once
#include <span>
#include <vector>

#include "backends/cpu/raster/terms.h"

namespace perch::cpu {

// A worker has a pointer for each term that is not in a register, and after those one for its
// registers and one for each group of stores.
[[nodiscard]] inline Register origin_of_registers(const RowTerms& row) {
  return next_id<Register>(row.terms);
}
[[nodiscard]] inline Register origin_of_stores(const RowTerms& row, std::size_t group) {
  return static_cast<Register>(row.terms.size() + 1 + group);
}

// Where a term's elements are, from one of those pointers.
struct Source {
  Register origin = no_register;
  std::int32_t offset = 0;   // in bytes
  std::int32_t bytes = 0;    // of an element; 0 for a scalar
  std::int32_t advance = 0;  // for each column before the block; 0 unless the whole row is there
};

// One loop over a block of columns.
struct Pass {
  enum class Kind : std::uint8_t {
    compute,  // `operation`, on `args`
    gather,   // likewise, with operand `table` in place of args[0]
    taps,     // `add_taps`, to args[0] or else to -0
    check,    // gives up the block unless args[0] lies within `bounds`
  };
  struct Tap {
    Source samples;
    Source weight;  // 1 if there is none
    bool is_negated = false;
  };

  Kind kind = Kind::compute;
  std::int32_t extra = 0;  // columns that it computes beyond the block's count
  Source result;
  std::array<Source, 3> args;
  Operation operation;
  Word table = 0;
  TapLoop add_taps = nullptr;
  std::vector<Tap> taps;
  bool skips_zeros = false;
  KeyRange bounds;
};

// Passes that go along a row together, a block at a time.
struct Stage {
  std::vector<Pass> passes;
  std::vector<Source> outputs;
  std::int64_t block = 0;
  std::size_t register_bytes = 0;
};

// Computes `outputs`, through the passes among `terms`. The last outputs are those of `checks`.
// `homes` has, for each term, the pointer at which its whole row is, if it is not in a register.
[[nodiscard]] Stage make_stage(const Formula& formula, const RowTerms& row,
                               std::span<const Register> terms, std::span<const Shifted> outputs,
                               std::span<const Check> checks, std::span<const Register> homes,
                               const LoopSet& loops);

}  // namespace perch::cpu
