#pragma once
#include <array>
#include <vector>

#include "backends/cpu/simd/loop_set.h"
#include "planner/plan/kernel.h"
#include "planner/plan/target.h"

namespace perch::cpu {

// One thing done to a whole block.
struct Action {
  enum class Kind : std::uint8_t {
    compute,     // `operation`, on `args`
    position,    // likewise, of i64 or bool values that follow from coordinates
    look_up,     // likewise, a `load` from such a position
    choice,      // likewise, a `select` of data by such a position
    constant,    // `immediate` holds the bits
    size,        // SizeId `immediate`
    table,       // the address of operand `immediate`, for gathers
    read,        // access `immediate`
    coordinate,  // along axis `immediate`
    channel,     // number `immediate` of the rows that args[0] gathered
    filter,    // number `immediate`; args are the addresses, positions and stride of a `FilterArgs`
    argument,  // keeps args[0], and the argument before it in args[1], until their call
    call,      // number `immediate`; args[0] is its last argument
    state,     // a loop's carried value, which starts as args[0]
    assign,    // the state args[0] becomes args[1]
    open_loop,   // holds the round; args[0] is the count, and `immediate` its usual value
    leave_loop,  // if args[0] is true for the whole block; args[1] is the round
    close_loop,  // args are the round and the count
  };

  Kind kind = Kind::compute;
  std::uint8_t bytes = 0;  // of an element
  bool is_data = false;    // whether a position's elements are needed, and not just its ramp
  Register result = no_register;
  std::array<Register, 3> args{no_register, no_register, no_register};
  std::int32_t store = -1;  // a store whose destination may take the result directly
  std::size_t place = 0;    // of the result, in a worker's registers
  std::size_t jump =
      0;  // in `Routine::body`: the loop's close if this opens it, or else its opening
  Word immediate = 0;
  Operation operation;
};

// A loop that is done as one sliding weighted sum.
struct Filter {
  FilterLoop loop = nullptr;
  Word samples = 0;  // an operand
  Word weights = 0;  // likewise
  Type weight_type = Type::f32;
  std::int64_t length = 0;
};

// A use of a device function's host twin.
struct TwinCall {
  const NativeOp* op = nullptr;
  std::vector<Register> arguments;
};

// A kernel's body, made ready to interpret.
struct Routine {
  std::vector<Action> prologue;  // what is the same for every element: done once a run
  std::vector<Action> body;
  std::vector<Register> holders;  // for each of the kernel's registers, the one with its value
  std::vector<Filter> filters;
  std::vector<TwinCall> calls;
  std::vector<Word> axes;  // whose coordinates it uses
  std::size_t register_count = 0;
  std::size_t register_bytes = 0;
  double cost = 0;  // for each element, in additions
};

[[nodiscard]] Routine make_routine(const Kernel& kernel, const LoopSet& loops,
                                   const Target& target);

}  // namespace perch::cpu
