#pragma once
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "perch/view.hpp"

struct CUstream_st;

namespace perch {

class Registry;

/// A `cudaStream_t`. Null is CUDA's default stream; the CPU ignores it.
using Stream = CUstream_st*;

/// A source of device memory, ordered in a stream as `cudaMallocAsync` is. `allocate` gives memory
/// aligned to 16 bytes, and throws or returns null when it has none.
struct Allocator {
  std::function<void*(std::size_t bytes, Stream stream)> allocate;
  std::function<void(void* data, std::size_t bytes, Stream stream)> deallocate;
};

/// The processes that share each run. `perch::ranks_of` in <perch/mpi.hpp> makes one from an MPI
/// communicator.
struct Ranks {
  int rank = 0;
  int count = 1;
  /// A collective: fills `all` with the `bytes` that each rank gives, in the order of the ranks.
  std::function<void(const void* mine, void* all, std::size_t bytes)> all_gather{};
};

/// How a pipeline is loaded and run. Names are those that the command takes.
struct Options {
  /// "auto" (a GPU if one can be used), "cpu", "cuda" (the thread's current GPU) or "cuda:N".
  std::string device = "auto";
  /// "nvrtc" or "thrust".
  std::string launcher = "nvrtc";
  /// For the CPU; 0 uses every core.
  int threads = 0;
  /// Plans for this architecture, card or profile file in place of the device's own.
  std::string arch{};
  /// Placements by the value's name, such as {"gain", "constant"}. They override the file's.
  std::map<std::string, std::string> place{};
  /// Any of "share", "hoist", "fuse", "tabulate", "layout" and "vectorize".
  std::vector<std::string> passes_off{};
  /// Files to read in place of the pipeline's own, by the table's name.
  std::map<std::string, std::string> tables{};
  /// Lets a run that was captured into a CUDA graph see new values: see `Pipeline::update`.
  bool capturable = false;
  /// Supplies device memory in place of Perch's own pool, if given.
  Allocator allocator{};
  /// The ops that the pipeline may call; the built-in ones if not given.
  std::shared_ptr<const Registry> ops{};
  /// Called on the thread that meets the warning. Without it, warnings are dropped.
  std::function<void(std::string_view)> on_warning{};
  /// The most bytes that a run on host arrays may use besides those arrays; it works in chunks to
  /// stay within them. 0 goes by what is free.
  std::size_t memory = 0;
  /// With several, each gives a run its own rows of the leading axis, in host memory, and gets its
  /// rows of the outputs. Reductions cover the rows of all.
  Ranks ranks{};
  /// Asked on the calling thread, about 20 times a second, during a long run on the CPU. If it
  /// returns true, the run throws an Error of the kind `stopped`, and the pipeline stays usable.
  std::function<bool()> should_stop{};
};

/// What `Pipeline::plan` shows.
struct PlanQuery {
  /// "text", "json", "dot", "html", "cuda", "ptx" or "thrust".
  std::string format = "text";
  /// Architectures, cards or profile files. If empty, the one that a run would use.
  std::vector<std::string> archs{};
  /// By the input's name. An input that has none here, and is not bound, is assumed to be long.
  std::map<std::string, Dims> shapes{};
};

}  // namespace perch
