#include "runtime/inspect/installation.h"

#include <map>

#include "backends/cuda/compile/compiler.h"
#include "backends/cuda/compile/disk_cache.h"
#include "backends/cuda/compile/toolkit_files.h"
#include "backends/cuda/device.h"
#include "core/graph/op_binding.h"
#include "io/pipeline/pipeline_schema.h"
#include "io/profile/profile.h"
#include "ops/reference.h"
#include "planner/explain/wording.h"
#include "runtime/engine/device.h"

namespace perch::installation {
namespace {

CacheSize cache_size(cuda::DiskCache::Usage usage) { return {usage.entries, usage.bytes}; }

}  // namespace

std::vector<Gpu> gpus() {
  std::vector<Gpu> found;
  std::map<int, std::string> trials;
  for (const cuda::DeviceInfo& gpu : cuda::devices()) {
    const Target target = target_for_gpu(card_of(gpu));
    found.push_back({gpu.index, gpu.name, gpu.capability, gpu.multiprocessors, gpu.memory_bytes,
                     explain::costs_text(target)});
    if (gpu.is_supported() && !trials.contains(gpu.capability))
      trials[gpu.capability] = cuda::why_cannot_compile(gpu.capability);
    found.back().unusable_reason =
        gpu.is_supported() ? trials[gpu.capability] : cuda::why_unsupported(gpu);
  }
  return found;
}

std::string why_no_gpu() { return cuda::why_no_device(); }

void set_site_packages(const std::string& folders) { cuda::set_site_packages(folders); }

KernelCache kernel_cache() {
  const cuda::DiskCache cache;
  if (cache.directory().empty()) return {};
  return {cache.directory(), cache_size(cache.usage()), cache_size(cache.limit())};
}

CacheSize clear_kernel_cache() { return cache_size(cuda::DiskCache().clear()); }

std::string list_ops(const Registry& ops, bool as_markdown) {
  return as_markdown ? ops_markdown(ops) : ops_text(ops);
}

std::string describe_op(const Registry& ops, const std::string& name) {
  return op_text(op_named(ops, name, {}));
}

std::string schema() { return pipeline_schema(); }

}  // namespace perch::installation
