#pragma once
#include <array>
#include <vector>

#include "audit/trace/flow.h"
#include "audit/trace/value.h"

// What a typical warp of a kernel reads, writes and computes.
namespace perch::audit {

using BlockShape = std::array<int, 3>;

// A loop whose count the code does not show is taken to have this many rounds.
inline constexpr int assumed_rounds = 8;

// A variable, an argument, a part of a thread's local memory, or what a pointer points to.
struct Object {
  const ptx::Variable* variable = nullptr;  // for an array behind a pointer, the one holding that
  ptx::Space space = ptx::Space::global;
  int parameter = -1;       // the position of `variable` among the kernel's arguments
  std::int64_t offset = 0;  // of the pointer or the part in `variable`
  bool is_behind_pointer = false;
  std::int64_t bytes = 0;  // 0 if they are not known
};

// How often a thread gets to an instruction.
struct Frequency {
  double times = 0;
  double once = 0;    // if each loop had one round
  double rounds = 1;  // of the innermost loop
  bool is_assumed = false;
  bool in_all_threads = false;
  bool in_all_warps = false;
};

struct Access {
  int object = -1;
  ptx::Space space = ptx::Space::global;
  bool is_store = false;
  ptx::Scalar type;
  int bytes = 4;
  int location = -1;
  int block = 0;
  Frequency frequency;

  // Of the address.
  Traits traits = 0;
  Range range;
  Lanes offsets{};
  LaneMask mask = 0;

  // Of what is stored.
  Traits stored_traits = 0;
  std::vector<int> copied_loads;  // the accesses that it is a plain copy of
  std::uint64_t stored_bits = 0;
};

struct Arithmetic {
  const ptx::Instruction* instruction = nullptr;
  int location = -1;
  int block = 0;
  Frequency frequency;
  Traits traits = 0;
  int argument = -1;
  int depth = 0;
};

struct Trace {
  BlockShape shape{};
  std::vector<Object> objects;  // the flow's variables come first
  std::vector<Access> accesses;
  std::vector<Arithmetic> arithmetic;
};

// Follows each address back to thread indices, loop counters, arguments and loaded data. It visits
// each instruction a fixed number of times, whatever the loops do.
[[nodiscard]] Trace trace(const Flow& flow, int parameters, BlockShape shape);

}  // namespace perch::audit
