#pragma once
#include "perch/options.hpp"

namespace perch::cli {

// The processes that Open MPI's mpirun started together with this one. The library is loaded
// only if there are any, so the command starts without it.
struct World {
  Ranks ranks;
  // Every rank calls it at its end. One that exits without it makes mpirun end the others.
  std::function<void()> leave = [] {};
};

[[nodiscard]] World join_world();

}  // namespace perch::cli
