#pragma once
#include <fmt/ranges.h>

#include <set>
#include <span>

#include "backends/cuda/codegen/element/writer.h"
#include "core/graph/graph.h"
#include "planner/plan/plan.h"

// The generated half of a Thrust file: the members of its class `Pipeline`, on prelude/aot_*.cuh.
namespace perch::cuda {

class FileWriter : public Writer {
 public:
  explicit FileWriter(const Plan& of_plan) : plan(of_plan) {}

  const Plan& plan;
  std::set<SizeId> used_sizes;

  // These are expressions for the host.
  [[nodiscard]] std::string size(SizeId id);
  [[nodiscard]] std::string on_host(BufferId id) const;
  [[nodiscard]] std::string on_device(BufferId id) const;

  // Opens a block that runs only if what it reads has changed. `close(");")` ends it.
  void open_when_stale(std::span<const BufferId> reads, bool reads_sizes,
                       std::span<const BufferId> writes);
  void open_setup(const Step& step);
  // Makes room for a buffer that a step fills, unless it is the caller's.
  void reserve(BufferId id);

 private:
  int jobs_ = 0;
};

// Any text as a C++ string.
[[nodiscard]] std::string string_literal(std::string_view text);

// "{1, 2}"
template <class Numbers>
[[nodiscard]] std::string braced(const Numbers& numbers) {
  return fmt::format("{{{}}}", fmt::join(numbers, ", "));
}

// A kernel's device code, and `..._arguments`.
void write_kernel(FileWriter& out, const Kernel& kernel);
// The statements that launch it, which may end in a `return`.
void write_kernel_step(FileWriter& out, const Kernel& kernel);
// Each kernel, and then `queue_steps`.
void write_device_steps(FileWriter& out);
// The constructor, `precompute` and `compute_sizes`, after everything else that uses a size.
// Without a graph, the uniforms and tables start as zeros.
void write_host_code(FileWriter& out, const Graph* graph);

}  // namespace perch::cuda
