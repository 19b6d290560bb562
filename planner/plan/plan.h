#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/source.h"
#include "perch/array.hpp"
#include "planner/plan/kernel.h"
#include "planner/plan/target.h"

namespace perch {

// An array or a scalar that a run reads or writes. Dense, unless it is a port with strides.
struct Buffer {
  enum class Origin : std::uint8_t {
    input,      // the caller's: port `index`
    output,     // the caller's: port `index`; later steps may read it
    parameter,  // on the host: the graph's uniform or table `index`
    host,       // on the host: a host task fills it
    device,     // the back end's own: a step fills it
  };

  std::string name;  // the user's, or `node.N`
  Origin origin = Origin::device;
  std::int32_t index = -1;
  Type type = Type::f32;
  std::vector<SizeId> shape;
  SizeId count = no_size;
  std::int64_t fixed_bytes = -1;  // its size, if no run changes that
  Changes changes = Changes::often;
  std::optional<Placement> pin;
  std::string op;    // the node that it was made for
  std::string from;  // the work it stands for, if it was hoisted or tabulated
  bool tabulated = false;
  bool in_registers =
      false;  // of the one kernel that makes and uses it, so a GPU gives it no memory
  Span span;

  [[nodiscard]] bool on_host() const {
    return origin == Origin::parameter || origin == Origin::host;
  }
};

// Uniform work that the host does when something that it reads has changed. The program runs for
// each `coordinate` in [0, count), and its last register is the element.
struct HostTask {
  Program program;
  std::int64_t count = 1;
  std::vector<BufferId> reads;  // parameters, and results of earlier tasks
  bool reads_sizes = false;
  BufferId result = no_buffer;  // if none, the task is a check: a false element fails the run
  std::string failure;
  Span span;
};

// A device-wide step, on dense buffers of `rows` rows of `row_length` elements.
struct Algorithm {
  enum class Kind : std::uint8_t {
    scan,      // each row, by `combiner`: see `scan_rows`
    sort,      // each row: see `sort_rows`
    select,    // from each row, the elements whose ranks are in `picks`: see `ranked_in_rows`
    compress,  // one row, where the bool `picks` is true; the run waits for the result's `length`
    top,       // of each row, the positions of the largest: see `top_of_rows`
    callback,  // the user's code, on `arrays`, among which `source` and `result` are the first
  };

  // A buffer in the shape that a callback sees.
  struct Array {
    BufferId buffer = no_buffer;
    std::vector<SizeId> shape;
  };

  Kind kind = Kind::scan;
  Combiner combiner = Combiner::sum;
  std::string op;
  BufferId source = no_buffer;
  BufferId picks = no_buffer;
  BufferId result = no_buffer;
  SizeId rows = no_size;
  SizeId row_length = no_size;
  std::shared_ptr<const NativeOp> native{};  // of a callback
  std::vector<Array> arrays{};               // its arguments, then its results
};

struct Step {
  bool is_kernel = true;
  std::size_t index = 0;  // into Plan::kernels or Plan::algorithms
  // A setup step reads no input and writes no output, so it runs only when one of `reads`, or the
  // shapes, changed since it last ran.
  bool setup = false;
  std::vector<BufferId> reads;
  std::vector<BufferId> writes;
};

// A uniform or table that reaches no kernel as data: its place is `host` or `literal`.
struct FoldedValue {
  std::string name;
  std::string op;
  std::string kernel;  // for a literal
  Placement placement = Placement::host;
  std::int64_t bytes = 0;
  std::string reason;
};

// Where an array is kept that one node computes and others use more than once.
struct Intermediate {
  enum class Place : std::uint8_t { computed_again, registers, memory };

  std::string name;
  Place place = Place::memory;
  std::string reason;
};

struct Port {
  std::string name;
  BufferId buffer = no_buffer;
  bool dense = true;  // if not, the size program reads its strides
  bool used = true;   // false for an input that no output depends on
  // For an output: the input ports that it may share its memory with, element for element. A run
  // first copies any other input that it is written over.
  std::vector<std::size_t> may_overwrite;
};

enum class SizeClass : std::uint8_t { small, medium, large };

struct ChunkPlan;

// Everything that a run does, as data. It holds for any shapes of the same ranks, density and size
// class that pass its guards, and for any values of the parameters that it has not frozen.
struct Plan {
  std::string name;
  Target target;
  bool fast_math = false;
  bool needs_alignment = false;  // see `PlanRequest::aligned`
  SizeClass size_class = SizeClass::large;

  std::vector<Port> ports;  // the graph's inputs, then its outputs
  std::size_t input_count = 0;
  std::vector<Buffer> buffers;

  // Every extent, stride and offset, from the ports' shapes. Before its compress step has run, a
  // `length` is that of register args[0], the most that it can be.
  Program sizes;
  std::vector<Word> sample_sizes;  // its registers, for the shapes that were planned
  std::vector<Register> guards;    // bools that must all be true

  std::vector<HostTask> host_tasks;
  std::vector<Kernel> kernels;
  std::vector<Algorithm> algorithms;
  std::vector<Step> steps;
  // Whether a run at the planned shapes is cut into chunks, whose passes then take the place of
  // `steps`. Only a plan that was made for a limit on memory has it.
  std::shared_ptr<const ChunkPlan> chunks;

  std::vector<std::size_t> frozen;  // parameters whose values are built into the plan
  std::vector<FoldedValue> folded;
  std::vector<Intermediate> intermediates;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;

  // The value of a size that no run changes.
  [[nodiscard]] std::optional<std::int64_t> fixed_size(SizeId id) const {
    if (sizes[id].prim != Prim::constant) return std::nullopt;
    return from_word<std::int64_t>(sizes[id].immediate);
  }
  // Of an operand in shared memory, in each block.
  [[nodiscard]] std::int64_t staged_entries(const Operand& operand) const {
    const Buffer& buffer = buffers[operand.buffer];
    return buffer.fixed_bytes / static_cast<std::int64_t>(size_of(buffer.type)) / operand.slices;
  }
  [[nodiscard]] std::int64_t sample_size(SizeId id) const {
    return from_word<std::int64_t>(sample_sizes[id]);
  }
};

}  // namespace perch
