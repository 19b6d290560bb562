#pragma once
#include <cstdint>
#include <string>

namespace perch {

// An architecture, as data: a profile from configs/arch/.
struct Target {
  std::string name;  // "sm_90", "cpu"
  bool is_gpu = true;
  int capability = 0;     // 90 for sm_90
  bool buildable = true;  // whether the toolkit still compiles for it
  bool measured = false;  // whether the costs were measured, rather than estimated
};

}  // namespace perch
