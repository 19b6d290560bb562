#include "cli/mpi_world.h"

#include <dlfcn.h>

#include <charconv>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "core/base/source.h"
#include "core/base/text.h"

// The build looks for MPI's header, and this defines OPEN_MPI only if it is Open MPI's.
#ifdef PERCH_HAS_MPI_HEADER
#include <mpi.h>
#endif

namespace perch::cli {
namespace {

bool is_one_of_several_ranks() {
  int count = 1;
  if (const char* text = std::getenv("OMPI_COMM_WORLD_SIZE")) {
    std::from_chars(text, text + std::strlen(text), count);
  }
  return count > 1;
}

#ifdef OPEN_MPI

constexpr const char* mpi_library = "libmpi.so.40";  // Open MPI 3 to 5

void* mpi_symbol(void* library, const char* name) {
  void* const symbol = ::dlsym(library, name);
  if (symbol == nullptr) fail_machine(fmt::format("{} has no {}", mpi_library, name));
  return symbol;
}

// The address of what <mpi.h> declares by this name. Its handles are addresses too.
#define PERCH_MPI(name) reinterpret_cast<decltype(&(name))>(mpi_symbol(library, #name))

World start_mpi() {
  void* const library = ::dlopen(mpi_library, RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    fail_machine(fmt::format("cannot load Open MPI: {}", ::dlerror()),
                 "--split none runs each rank by itself.");
  }
  int provided = 0;
  if (PERCH_MPI(MPI_Init_thread)(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS) {
    fail_machine("cannot start MPI");
  }
  auto* const everyone = reinterpret_cast<MPI_Comm>(PERCH_MPI(ompi_mpi_comm_world));
  auto* const byte = reinterpret_cast<MPI_Datatype>(PERCH_MPI(ompi_mpi_byte));
  World world;
  PERCH_MPI(MPI_Comm_rank)(everyone, &world.ranks.rank);
  PERCH_MPI(MPI_Comm_size)(everyone, &world.ranks.count);
  const auto all_gather = PERCH_MPI(MPI_Allgather);
  world.ranks.all_gather = [=](const void* mine, void* all, std::size_t bytes) {
    const auto count = static_cast<int>(bytes);
    if (bytes > INT_MAX ||
        all_gather(mine, count, byte, all, count, byte, everyone) != MPI_SUCCESS) {
      fail_machine("cannot exchange results with the other ranks");
    }
  };
  world.leave = PERCH_MPI(MPI_Finalize);
  return world;
}

#undef PERCH_MPI

#else

World start_mpi() {
  fail_machine("this perch was built without Open MPI's header, so ranks cannot share a run",
               "install libopenmpi-dev and build it again; --split none runs each rank by itself.");
}

#endif

}  // namespace

World join_world() { return is_one_of_several_ranks() ? start_mpi() : World(); }

}  // namespace perch::cli
