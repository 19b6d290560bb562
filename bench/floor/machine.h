#pragma once
#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "perch/perch.hpp"

namespace perch::bench {

using Bytes = std::shared_ptr<std::byte>;

// Where a benchmark runs: its memory and its clock.
class Machine {
 public:
  virtual ~Machine() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual Memory memory() const = 0;
  [[nodiscard]] virtual Stream stream() const { return nullptr; }
  [[nodiscard]] virtual Bytes allocate(std::size_t bytes) = 0;
  // The memory in use on a GPU.
  [[nodiscard]] virtual std::int64_t bytes_in_use() const { return 0; }
  // Either end may be on the host.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void wait() {}
  // The median milliseconds of `call(k)`, for k in [0, calls).
  [[nodiscard]] virtual double time(int calls, const std::function<void(int)>& call) = 0;
  // Queues `y = x * factor` with no library in between. False if there is no such thing here.
  virtual bool launch_bare(const void* /*x*/, void* /*y*/, float /*factor*/, int /*n*/) {
    return false;
  }
};

[[nodiscard]] std::unique_ptr<Machine> make_host_machine(int threads);
[[nodiscard]] std::unique_ptr<Machine> make_gpu_machine();

inline double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

template <class Work>
double wall_milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace perch::bench
