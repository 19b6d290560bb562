#include "cli/mpi_world.h"

#include <dlfcn.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "core/base/source.h"
#include "core/base/text.h"
#include "runtime/streaming/ranks.h"

// MPI has two binary interfaces, and their headers cannot be included together. So the little that
// is needed of each is spelt out here, and a build needs neither.
namespace perch::cli {
namespace {

constexpr const char* open_mpi_library = "libmpi.so.40";  // Open MPI 3 to 5
constexpr const char* mpich_library = "libmpi.so.12";     // also Intel MPI, MVAPICH and Cray's
constexpr const char* debian_mpich_library = "libmpich.so.12";
constexpr int mpich_world = 0x44000000;
constexpr int mpich_byte = 0x4c00010d;
constexpr int mpi_success = 0;
constexpr int mpi_thread_funneled = 1;

constexpr const char* or_apart = ". To keep the ranks apart, give --split none.";

std::optional<int> count_in(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return std::nullopt;
  int count = 1;
  std::from_chars(text, text + std::strlen(text), count);
  return count;
}

struct Startup {
  int count = 1;
  std::vector<const char*> libraries{};  // that speak the launcher's protocol, the likeliest first
  // Open MPI's mpirun always means a shared run. The others also start farms of unrelated tasks.
  bool is_mpirun = false;
};

// Within a Slurm job mpirun itself goes through srun, so its own variables come first.
// SLURM_NTASKS would not do, as it is also set for the one process of a batch script.
Startup find_startup() {
  if (const auto count = count_in("OMPI_COMM_WORLD_SIZE"))
    return {*count, {open_mpi_library}, true};
  const int tasks = count_in("SLURM_STEP_NUM_TASKS").value_or(1);
  if (const auto count = count_in("PMI_SIZE")) {
    Startup startup{*count, {mpich_library, debian_mpich_library}};
    if (tasks > 1) startup.libraries.push_back(open_mpi_library);
    return startup;
  }
  if (std::getenv("PMIX_RANK") == nullptr) return {tasks};
  return {tasks, {open_mpi_library, mpich_library, debian_mpich_library}};
}

struct MpiLibrary {
  void* handle;
  const char* name;

  template <class Symbol>
  [[nodiscard]] Symbol* find(const char* symbol) const {
    void* const address = ::dlsym(handle, symbol);
    if (address == nullptr)
      fail_machine(fmt::format("{} has no {}", name, symbol),
                   "put another MPI first in LD_LIBRARY_PATH");
    return reinterpret_cast<Symbol*>(address);
  }
};

MpiLibrary load_mpi(const Startup& startup) {
  if (startup.libraries.empty()) {
    fail_machine(fmt::format("srun started {} tasks without MPI", startup.count),
                 "give srun --mpi=pmix for Open MPI, or --mpi=pmi2 for MPICH");
  }
  std::vector<std::string> causes;
  for (const char* name : startup.libraries) {
    if (void* const handle = ::dlopen(name, RTLD_NOW | RTLD_GLOBAL)) return {handle, name};
    causes.emplace_back(::dlerror());
  }
  fail_machine(fmt::format("{} ranks were started, but MPI cannot be loaded: {}", startup.count,
                           join(causes, "; ")),
               "add the folder of your MPI's library to LD_LIBRARY_PATH");
}

// A handle is an address in Open MPI, and an int in MPICH.
template <class Handle>
World start_mpi(const MpiLibrary& mpi, Handle everyone, Handle byte) {
  const auto start = mpi.find<int(int*, char***, int, int*)>("MPI_Init_thread");
  int provided = 0;
  if (start(nullptr, nullptr, mpi_thread_funneled, &provided) != mpi_success) {
    fail_machine(fmt::format("cannot start MPI from {}", mpi.name), "check how it is set up");
  }
  World world;
  mpi.find<int(Handle, int*)>("MPI_Comm_rank")(everyone, &world.ranks.rank);
  mpi.find<int(Handle, int*)>("MPI_Comm_size")(everyone, &world.ranks.count);
  const auto all_gather =
      mpi.find<int(const void*, int, Handle, void*, int, Handle, Handle)>("MPI_Allgather");
  world.ranks.all_gather = [=](const void* mine, void* all, std::size_t bytes) {
    const auto count = static_cast<int>(bytes);
    if (bytes > INT_MAX ||
        all_gather(mine, count, byte, all, count, byte, everyone) != mpi_success) {
      fail_machine("cannot exchange results with the other ranks");
    }
  };
  world.leave = mpi.find<int()>("MPI_Finalize");
  return world;
}

World connect(const Startup& startup) {
  const MpiLibrary mpi = load_mpi(startup);
  World world =
      std::string_view(mpi.name) == open_mpi_library
          ? start_mpi(mpi, mpi.find<void>("ompi_mpi_comm_world"), mpi.find<void>("ompi_mpi_byte"))
          : start_mpi(mpi, mpich_world, mpich_byte);
  // A library that does not understand the launcher makes each process a world of its own.
  if (world.ranks.count != startup.count) {
    world.leave();
    fail_machine(fmt::format("{} ranks were started, but {} finds {}", startup.count, mpi.name,
                             world.ranks.count),
                 "start them with that library's own mpirun, or put another MPI first in "
                 "LD_LIBRARY_PATH");
  }
  return world;
}

}  // namespace

World join_world(const std::string& job) {
  const Startup startup = find_startup();
  if (startup.count <= 1) return {};
  World world;
  try {
    world = connect(startup);
  } catch (const Error& error) {
    const std::string advice = fmt::format("to share a run, {}{}", error.help(), or_apart);
    if (startup.is_mpirun) fail_machine(error.message(), advice);
    return {.warning = fmt::format("{}, so each runs by itself; {}", error.message(), advice)};
  }
  if (startup.is_mpirun ||
      std::ranges::count(streaming::gather(world.ranks, job), job) == startup.count) {
    return world;
  }
  world.leave();
  if (world.ranks.rank != 0) return {};
  return {.warning = fmt::format("the ranks differ in their pipeline, files or values, so each "
                                 "runs by itself; to share a run, give all the same{}",
                                 or_apart)};
}

}  // namespace perch::cli
