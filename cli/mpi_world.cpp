#include "cli/mpi_world.h"

#include <dlfcn.h>

#include <charconv>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "core/base/source.h"
#include "core/base/text.h"

namespace perch::cli {
namespace {

// Open MPI 3 to 5 share this binary interface, in which a handle is the address of a symbol.
constexpr const char* mpi_library = "libmpi.so.40";
constexpr int mpi_thread_funneled = 1;
using MpiHandle = void*;

int number_from_mpirun(const char* name, int otherwise) {
  if (const char* text = std::getenv(name))
    std::from_chars(text, text + std::strlen(text), otherwise);
  return otherwise;
}

template <class Pointer>
Pointer mpi_symbol(void* library, const char* name) {
  void* const symbol = ::dlsym(library, name);
  if (symbol == nullptr) fail_machine(cat(mpi_library, " has no ", name));
  return reinterpret_cast<Pointer>(symbol);
}

}  // namespace

World join_world() {
  World world;
  if (number_from_mpirun("OMPI_COMM_WORLD_SIZE", 1) <= 1) return world;
  void* const library = ::dlopen(mpi_library, RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    fail_machine(cat("cannot load Open MPI: ", ::dlerror()),
                 "--split none runs each rank by itself.");
  }
  int provided = 0;
  if (mpi_symbol<int (*)(int*, char***, int, int*)>(library, "MPI_Init_thread")(
          nullptr, nullptr, mpi_thread_funneled, &provided) != 0) {
    fail_machine("cannot start MPI");
  }
  auto* const everyone = mpi_symbol<MpiHandle>(library, "ompi_mpi_comm_world");
  auto* const byte = mpi_symbol<MpiHandle>(library, "ompi_mpi_byte");
  mpi_symbol<int (*)(MpiHandle, int*)>(library, "MPI_Comm_rank")(everyone, &world.ranks.rank);
  mpi_symbol<int (*)(MpiHandle, int*)>(library, "MPI_Comm_size")(everyone, &world.ranks.count);
  const auto all_gather =
      mpi_symbol<int (*)(const void*, int, MpiHandle, void*, int, MpiHandle, MpiHandle)>(
          library, "MPI_Allgather");
  world.ranks.all_gather = [=](const void* mine, void* all, std::size_t bytes) {
    const auto count = static_cast<int>(bytes);
    if (bytes > INT_MAX || all_gather(mine, count, byte, all, count, byte, everyone) != 0) {
      fail_machine("cannot exchange results with the other ranks");
    }
  };
  world.leave = mpi_symbol<int (*)()>(library, "MPI_Finalize");
  return world;
}

}  // namespace perch::cli
