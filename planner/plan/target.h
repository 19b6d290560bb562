#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace perch {

// What a kernel may use. Sizes are in bytes.
struct Limits {
  std::int64_t args_bytes = 0;
  std::int64_t constant_bytes = 0;
  std::int64_t shared_bytes = 0;  // for one block, static and dynamic together
  std::int64_t shared_bytes_per_sm = 0;
  std::int64_t shared_reserved_bytes = 0;  // of an SM's, which the system keeps for each block
  std::int64_t threads_per_block = 0;
  std::int64_t threads_per_sm = 0;
  std::int64_t blocks_per_sm = 0;
  std::int64_t registers_per_sm = 0;
  bool args_in_shared = false;  // each block then holds a copy of the arguments
};

struct Costs;  // planner/plan/costs.h

// An architecture, as data: a profile from configs/arch/. See io/profile/profile.h.
struct Target {
  std::string name;  // "sm_90", "cpu"
  bool is_gpu = true;
  int capability = 0;              // 90 for sm_90
  bool buildable = true;           // whether the toolkit still compiles for it
  bool measured = false;           // whether the costs were measured, rather than estimated
  std::string card;                // the one that the costs describe
  std::vector<std::string> cards;  // short names that select this profile: "a100"
  std::string note;                // for the user, if this is not quite what was asked for
  Limits limits;
  std::shared_ptr<const Costs> costs;
};

}  // namespace perch
