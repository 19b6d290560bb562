#include "runtime/streaming/budget.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <thread>

#include "backends/cuda/transfer.h"
#include "core/base/text.h"
#include "core/elaborate/elaborate.h"
#include "core/ir/loop.h"
#include "io/file/input_file.h"

namespace perch::streaming {
namespace {

// The number after `label` in one of the kernel's files.
std::optional<std::int64_t> number_in(const char* path, std::string_view label = {}) {
  if (::access(path, R_OK) != 0) return std::nullopt;
  const std::string text = InputFile(path).read_rest();
  const std::size_t at = text.find_first_of("0123456789", text.find(label));
  if (at == std::string::npos) return std::nullopt;
  std::int64_t number = 0;
  std::from_chars(&text[at], text.data() + text.size(), number);
  return number;
}

double elements_in(const Shape& shape) {
  double count = 1;
  for (const Size& size : shape) count *= static_cast<double>(size.sample());
  return count;
}

}  // namespace

std::int64_t spare_host_memory() {
  const std::optional<std::int64_t> kilobytes = number_in("/proc/meminfo", "MemAvailable:");
  std::int64_t free =
      kilobytes ? *kilobytes * 1024 : ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  for (const char* limit :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    free = std::min(free, number_in(limit).value_or(free));
  }
  return free / 10 * 9;
}

std::int64_t spare_memory(const Device& device) {
  return device.is_gpu() ? cuda::free_bytes(*device.context()) / 10 * 9 : spare_host_memory();
}

bool repays_gpu(const Graph& graph, std::span<const Dims> shapes, int threads, std::int64_t runs) {
  // Orders of magnitude are all that the choice needs: see docs/scaling.md.
  constexpr double gpu_start_seconds = 0.5;
  constexpr double transfer_bytes_per_second = 20e9;
  constexpr double steps_per_core_second = 4e9;
  constexpr double steps_in_a_slow_primitive = 8;
  constexpr double steps_in_a_sort = 100;

  const TypedGraph typed =
      elaborate(graph, std::vector<std::optional<Dims>>(shapes.begin(), shapes.end()));
  const ExprPool& pool = *typed.pool;
  double steps = 0;
  double bytes = 0;
  for (ExprId id{}; id < pool.count(); ++id) {
    const ExprNode& node = pool[id];
    if (node.variation != Variation::element) continue;
    const bool reduces = node.prim == Prim::reduce || node.prim == Prim::bincount;
    const double count = elements_in(reduces ? pool[node.args[0]].shape : node.shape);
    const bool is_slow = reduces || is_approximate(node.prim) || node.prim == Prim::gather;
    const double each = is_slow ? steps_in_a_slow_primitive : 1;
    steps += count * (node.prim == Prim::sort ? steps_in_a_sort : each) * executions(pool, id);
  }
  const auto transfer = [&](const Expr& port) {
    bytes += elements_in(port.shape()) * static_cast<double>(size_of(port.type()));
  };
  for (const TypedInput& input : typed.inputs) transfer(input.expr);
  for (const TypedOutput& output : typed.outputs) transfer(output.expr);
  const double cores = threads > 0 ? threads : std::max(std::thread::hardware_concurrency(), 1U);
  const double saved = steps / (cores * steps_per_core_second) - bytes / transfer_bytes_per_second;
  return saved * static_cast<double>(runs) > gpu_start_seconds;
}

}  // namespace perch::streaming
