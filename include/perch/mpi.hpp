#pragma once
#include <mpi.h>

#include <climits>

#include "perch/error.hpp"
#include "perch/options.hpp"

namespace perch {

/// For `Options::ranks`. The communicator must outlive the pipeline, which calls MPI only from
/// the thread that runs it.
[[nodiscard]] inline Ranks ranks_of(MPI_Comm communicator) {
  Ranks ranks;
  MPI_Comm_rank(communicator, &ranks.rank);
  MPI_Comm_size(communicator, &ranks.count);
  ranks.all_gather = [communicator](const void* mine, void* all, std::size_t bytes) {
    const auto count = static_cast<int>(bytes);
    if (bytes > INT_MAX ||
        MPI_Allgather(mine, count, MPI_BYTE, all, count, MPI_BYTE, communicator) != MPI_SUCCESS) {
      throw Error(Error::Kind::machine, {}, "MPI_Allgather failed", {});
    }
  };
  return ranks;
}

}  // namespace perch
