#pragma once
#include <string>

#include "perch/options.hpp"

namespace perch::cli {

// The processes that mpirun, mpiexec or srun started together with this one. MPI's library is
// loaded only if there are any, so the command starts without it.
struct World {
  Ranks ranks{};
  // Every rank calls it at its end. One that exits without it makes mpirun end the others.
  std::function<void()> leave = [] {};
  std::string warning{};  // why this process runs by itself, though others were started
};

// `job` is what the process is to do, as launchers are also a way to start unrelated work. Throws
// if Open MPI's mpirun started others, and they cannot be joined.
[[nodiscard]] World join_world(const std::string& job);

}  // namespace perch::cli
