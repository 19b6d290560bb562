#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace perch {
class Registry;
}

// What Perch has to work with here, whatever the pipeline: GPUs, compiled kernels and ops.
namespace perch::installation {

struct Gpu {
  int index = 0;
  std::string name;
  int capability = 0;  // 90 for sm_90
  int multiprocessors = 0;
  std::int64_t memory_bytes = 0;
  std::string costs;            // in words: where its plans' costs come from
  std::string unusable_reason;  // empty if Perch can use it
};

// Compiles a small kernel for each kind, to see whether it can.
[[nodiscard]] std::vector<Gpu> gpus();
[[nodiscard]] std::string why_no_gpu();
// Names the colon-separated folders of Python packages, where NVIDIA's wheels may be.
void set_site_packages(const std::string& folders);

struct CacheSize {
  std::int64_t entries = 0;
  std::int64_t bytes = 0;
};

struct KernelCache {
  std::string folder;  // empty if the environment names none
  CacheSize held{};
  CacheSize limit{};
};

[[nodiscard]] KernelCache kernel_cache();
// Returns what it removed.
[[nodiscard]] CacheSize clear_kernel_cache();

// A line for each op, or the whole reference as Markdown.
[[nodiscard]] std::string list_ops(const Registry& ops, bool as_markdown);
// Throws if there is no such op.
[[nodiscard]] std::string describe_op(const Registry& ops, const std::string& name);

// The JSON Schema of pipeline files.
[[nodiscard]] std::string schema();

}  // namespace perch::installation
