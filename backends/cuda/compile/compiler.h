#pragma once
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backends/cuda/compile/disk_cache.h"
#include "core/base/system/process.h"

namespace perch {
struct Plan;
}

namespace perch::cuda {

using Warn = std::function<void(const std::string& message)>;

struct CompileRequest {
  std::string source;
  int capability = 90;
  bool fast_math = false;
  bool collectives = false;  // whether to link it with the block collectives
};

struct Binary {
  std::string ptx;
  std::string cubin;
  std::string report;  // from `ptxas -v`, followed by the linker's if there was a link
};

// Whether NVRTC is on this machine. Compiling needs no GPU.
[[nodiscard]] bool has_compiler();
// Which of NVRTC and the linker is missing; empty if neither is.
[[nodiscard]] std::string why_no_compiler();
// Builds a small kernel for such a GPU, and gives the cause and the cure if that fails.
[[nodiscard]] std::string why_cannot_compile(int capability);
// Loads NVRTC and the linker now rather than on first use, so that this can be timed apart.
void load_compiler();

// Compiles each source once: it remembers in memory and on disk. Threads may share one. If the
// disk cannot be written it says so once, through `warn`, on the calling thread.
class Compiler {
 public:
  explicit Compiler(DiskCache disk = DiskCache()) : disk_(std::move(disk)) {}

  [[nodiscard]] std::shared_ptr<const Binary> compile(const CompileRequest& request,
                                                      const Warn& warn = {});
  // One binary for each kernel of `plan`, compiled in parallel.
  [[nodiscard]] std::vector<std::shared_ptr<const Binary>> compile(const Plan& plan, int capability,
                                                                   const Warn& warn = {});
  // What `build` makes, unless `key`, which holds everything that this depends on, is known.
  [[nodiscard]] std::shared_ptr<const Binary> remember(const std::string& key,
                                                       const std::function<Binary()>& build,
                                                       const Warn& warn);

  // How many times neither cache had the answer.
  [[nodiscard]] std::int64_t compilations() const { return compilations_; }

 private:
  struct Entry {
    ForkSafeMutex building;
    std::shared_ptr<const Binary> binary;
  };

  [[nodiscard]] std::shared_ptr<Entry> entry_for(const std::string& key);

  DiskCache disk_;
  ForkSafeMutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  std::atomic<std::int64_t> compilations_ = 0;
  std::atomic<bool> warned_ = false;
};

}  // namespace perch::cuda
