#pragma once
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "backends/cuda/scratch.h"
#include "runtime/engine/plan_runner.h"

namespace perch {

// What one pipeline keeps between runs, in its device's memory: a byte that says whether it has
// started, and two sets of buffers. A run reads one set and writes the other, and they swap if it
// succeeds. A CUDA graph cannot follow a swap, so once a run is captured, each copies back instead.
class StateBuffers {
 public:
  using Work = std::function<void(std::span<const View> ports)>;

  explicit StateBuffers(const Device& device) : device_(device) {}
  // Waits for the runs of `other`.
  StateBuffers(const StateBuffers& other);
  StateBuffers& operator=(const StateBuffers&) = delete;

  // Gives `work` an array for each port of the runner's plan: the caller's `arrays`, and its own.
  // Throws if the state that it holds does not fit that plan.
  void run(const PlanRunner& runner, std::span<const View> arrays, Stream stream, const Work& work);
  void reset(Stream stream);

  // Host copies of the states, or none before the first run; and the way back.
  [[nodiscard]] std::vector<Array> values() const;
  void restore(std::span<const Array> values);

 private:
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::byte* set_in(std::byte* memory, bool is_next) const;
  void require_fit(const PlanRunner& runner) const;
  void lay_out(std::span<const View> states);
  void clear(Stream stream);
  void list_ports(const PlanRunner& runner, std::span<const View> arrays, std::byte* memory);

  // These are in the order of `stream` on a GPU, and at once on the CPU.
  template <class Queue>
  void use(Stream stream, const Queue& queue) const;
  void fill(std::byte* memory, std::uint8_t byte, std::size_t count, Stream stream) const;
  // One that no capture includes. Null on the CPU.
  [[nodiscard]] std::shared_ptr<CUstream_st> new_stream() const;

  const Device& device_;
  std::vector<View> layouts_;
  std::size_t set_bytes_ = 0;
  Array on_host_;
  std::unique_ptr<cuda::Scratch> on_gpu_;
  std::size_t bytes_to_clear_ = 0;  // from the start of the memory, before the next run
  bool has_run_ = false;            // since the last reset, so the layouts must stay
  bool is_swapped_ = false;
  bool is_captured_ = false;
  std::vector<View> ports_;
};

}  // namespace perch
