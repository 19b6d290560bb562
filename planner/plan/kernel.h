#pragma once
#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/placement.h"
#include "core/ir/scalar/combiner.h"
#include "core/ir/scalar/program.h"
#include "planner/plan/launch.h"
#include "planner/plan/schedule.h"

namespace perch {

struct NativeOp;

// How the threads of a warp read an operand, from the cheapest pattern to the costliest.
enum class Pattern : std::uint8_t {
  uniform,       // at indices that are the same for the whole run
  swept,         // all at one index, which a loop advances
  warp_uniform,  // all at one index, which follows an outer axis
  sequential,    // at indices that follow the innermost axis
  divergent,     // at indices that follow the data
};

// A place that lost to the chosen one.
struct Rejection {
  Placement placement = Placement::global;
  std::string reason;
  double microseconds = -1;  // the kernel's predicted time with it; negative if it is not possible
};

// A buffer as one kernel uses it.
struct Operand {
  BufferId buffer = no_buffer;
  bool written = false;
  // Whether it is a value that the planner places and explains. Other operands are data in global
  // memory: inputs, outputs and arrays as long as those.
  bool placed = false;
  Pattern pattern = Pattern::uniform;  // the costliest of its reads
  double reads = 0;                    // for each element of the kernel, in that pattern
  std::string op;                      // the first node that reads it here

  // If not 0, every address is `row * row_width` plus a constant, so a row can be one wide load.
  std::int32_t row_width = 0;
  // Equal slices, of which a block stages only that of its part. See `Kernel::parts`.
  std::int32_t slices = 1;

  Placement placement = Placement::global;
  std::int64_t offset = 0;  // in bytes, within the argument block, constant block or shared memory
  std::string reason;
  std::vector<Rejection> rejected;
};

// The element at `offset + sum(coordinate[k] * strides[k])` of an operand.
struct Access {
  std::int32_t operand = -1;
  SizeId offset = no_size;
  std::vector<SizeId> strides;
  // If not 0, that address is also `offset + flat * width`, where `flat` counts the kernel's
  // elements in C order. It is then channel `channel` of `width` interleaved ones, and all of them
  // are in range.
  std::int32_t width = 0;
  std::int32_t channel = 0;
  std::int32_t wide_array = -1;  // of the kernel's, if one serves it
};

struct Store {
  std::int32_t access = -1;
  Register value = no_register;
  std::int32_t part = 0;
  // All elements of a row have the same value and address. But in a kernel that carries values, it
  // is one of those after a segment, whose number is then the position along the row.
  bool per_row = false;
};

// A value that a recurrence hands from each element of a row to the next. It takes `start` at the
// first element of each segment.
struct Carried {
  Register start = no_register;
  Register next = no_register;
};

// The body as a block of a kernel with parts runs it: lookups count from the start of the block's
// own slice, so parts that do the same to their channels share their instructions.
struct PartBody {
  Program body;
  std::vector<std::int32_t> owners;
  std::vector<Store> stores;
  bool parts_differ = false;  // whether a part still computes something that the others do not
};

// A combiner at work on some terms, from which one or more statistics are finished.
struct Accumulator {
  // What each element adds: one term, or one for each channel. For argmin and argmax, term t of
  // reduced element r has the position `r * terms.size() + t`.
  struct Term {
    Register value = no_register;
    Register mask = no_register;  // a bool, if there is one

    bool operator==(const Term&) const = default;
  };

  // Goes to the dense buffer of `operand`, which has the statistic's result type.
  struct Result {
    Statistic statistic = Statistic::sum;
    std::int32_t ddof = 0;
    std::int32_t operand = -1;
    bool unfinished = false;  // the buffer takes the packed partial instead
  };

  Combiner combiner = Combiner::sum;
  Type type = Type::f32;  // of the terms; never bool or f16
  std::vector<Term> terms;
  std::vector<Result> results;
  // Its terms may read the results of earlier phases for their own row. Stores come after all.
  std::int32_t phase = 0;
};

// Counts the i32 values of `terms` that lie in [0, bins) into the 64-bit buffer of `operand`.
struct Histogram {
  std::vector<Register> terms;
  std::vector<Register> values;  // if any, one for each term to combine: see `combine_bins`
  Combiner combiner = Combiner::sum;
  Type type = Type::u32;  // of the values, and of a counter in shared memory
  std::int64_t bins = 0;
  std::int32_t operand = -1;
  std::int64_t shared_offset = -1;  // of a block's own counters, if it has them
  std::int32_t copies = 1;  // of each counter there, so that a warp's threads use different banks

  // Of one copy of the counters. One more than the bins takes the terms that are in no bin.
  [[nodiscard]] std::int64_t counters_bytes() const {
    return (bins + 1) * static_cast<std::int64_t>(size_of(type));
  }
};

inline constexpr std::int64_t field_bytes = 8;

// What a kernel needs besides its values, in the argument or the constant block.
struct Field {
  enum class Kind : std::uint8_t {
    pointer,  // to the buffer of operand `index`, which is in global or staged in shared memory
    size,     // SizeId `index`, as an i64; a size that is a constant has no field
    scratch,  // to the back end's working memory for this kernel's reductions
  };

  Kind kind = Kind::pointer;
  std::int32_t index = 0;
  Placement space = Placement::args;
  std::int64_t offset = 0;
};

// One walk over a range of elements. For each element, the body runs before any store.
struct Kernel {
  enum class Form : std::uint8_t {
    flat,     // stores, and reductions and histograms over all elements
    rows,     // accumulators along axes; neighbours in memory go to the same result
    columns,  // likewise, but neighbours in memory go to different results
  };

  std::string name;
  std::vector<std::string> ops;  // the nodes that it computes
  Form form = Form::flat;
  std::vector<SizeId> extents;
  // With `rows` and `columns`, the first `kept_axes` extents index the results.
  std::size_t kept_axes = 0;
  SizeId count = no_size;         // all elements
  SizeId result_count = no_size;  // of each accumulator: 1 for a flat kernel
  Type index_type = Type::i64;    // i32 where every coordinate and address fits

  std::vector<Operand> operands;
  std::vector<Access> accesses;
  Program body;
  std::vector<FilterParts> filters;  // those of its loops that have a tuned form
  std::vector<std::int32_t> owners;  // for each instruction, an index into `ops`, or -1
  std::vector<std::shared_ptr<const NativeOp>> natives;  // by the immediate of a `call`
  std::vector<Store> stores;
  std::vector<Accumulator> accumulators;
  std::vector<Histogram> histograms;
  std::vector<Carried> carried;  // a kernel that has these marches, and has no accumulators
  // On a GPU, this many blocks visit each element, and each does only the stores of its own part.
  std::int32_t parts = 1;

  // For the cost model, so the same throughout a size class unless the extents are fixed.
  double typical_count = 0;
  double typical_bytes = 0;  // moved through memory, placed values aside

  std::vector<Field> fields;
  std::int64_t args_bytes = 0;
  std::int64_t constant_bytes = 0;
  std::int64_t shared_bytes = 0;
  double microseconds = 0;  // predicted, for `typical_count`

  // Under the march schedule, an accumulator's result is its running total at each element.
  Schedule schedule = Schedule::flat;
  Launch launch;
  std::map<GridSize, SizeId> grid;
  std::vector<WideArray> wide_arrays;
  std::optional<PartBody> part_body;  // if it has several parts
  // The loops of `gpu_body` that are not unrolled whole, by the register that opens each, and the
  // rounds of it that are written out.
  std::map<Register, std::int32_t> long_loops;
  Teams teams;
  std::optional<WindowBody> window;
  Transposition transposition;

  [[nodiscard]] std::int32_t phases() const {
    return accumulators.empty() ? 0
                                : std::ranges::max(accumulators, {}, &Accumulator::phase).phase + 1;
  }
  [[nodiscard]] bool uses_own_results() const {
    return form != Form::flat && (phases() > 1 || !stores.empty());
  }
  [[nodiscard]] std::int64_t static_shared_bytes() const {
    return launch.exchange_bytes + (reduces() ? collective_bytes : 0);
  }

  // For estimates: what a GPU runs for most elements, and how many that takes at a time.
  [[nodiscard]] const Program& usual_body() const { return window ? window->body : body; }
  [[nodiscard]] double usual_body_elements() const {
    return window ? window->rows * window->columns : 1;
  }
  [[nodiscard]] std::int32_t operand_of(BufferId buffer) const {
    return static_cast<std::int32_t>(std::ranges::find(operands, buffer, &Operand::buffer) -
                                     operands.begin());
  }

  [[nodiscard]] const Program& gpu_body() const { return part_body ? part_body->body : body; }
  [[nodiscard]] const std::vector<Store>& gpu_stores() const {
    return part_body ? part_body->stores : stores;
  }

  // Whether it has accumulators or histograms, which its blocks must merge.
  [[nodiscard]] bool reduces() const { return !accumulators.empty() || !histograms.empty(); }

  // Whether any element needs its position along each axis, and not just its flat index.
  [[nodiscard]] bool uses_coordinates() const {
    return std::any_of(accesses.begin(), accesses.end(),
                       [](const Access& access) { return access.width == 0; }) ||
           std::any_of(body.begin(), body.end(),
                       [](const Instruction& step) { return step.prim == Prim::coordinate; });
  }
};

}  // namespace perch
