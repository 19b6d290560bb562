#include <cstring>

#include "backends/cpu/simd/memory.h"
#include "backends/cpu/threads/scheduler.h"
#include "bench/floor/machine.h"
#include "core/base/text.h"

namespace perch::bench {
namespace {

class HostMachine final : public Machine {
 public:
  explicit HostMachine(int threads) : scheduler_(threads) {}

  [[nodiscard]] std::string name() const override {
    return fmt::format("CPU ({}), threads: {}", cpu::available_loop_sets().back()->name,
                       scheduler_.threads_for(INT32_MAX, 1e30));
  }
  [[nodiscard]] Memory memory() const override { return Memory::host; }

  Bytes allocate(std::size_t bytes) override {
    const auto owner = std::make_shared<cpu::Memory>();
    std::memset(owner->reserve(bytes), 0, bytes);
    return {owner, owner->data()};
  }

  // One piece a thread, so that the C library can use its way for long copies.
  void copy(void* to, const void* from, std::size_t bytes) override {
    const std::size_t threads = scheduler_.threads_for(INT32_MAX, static_cast<double>(bytes));
    scheduler_.run(threads, threads, [&](std::size_t, std::int64_t piece) {
      const std::size_t start = bytes * piece / threads;
      std::memcpy(static_cast<char*>(to) + start, static_cast<const char*>(from) + start,
                  bytes * (piece + 1) / threads - start);
    });
  }

  double time(int calls, const std::function<void(int)>& call) override {
    std::vector<double> samples(calls);
    for (int k = 0; k < calls; ++k) samples[k] = wall_milliseconds([&] { call(k); });
    return median(samples);
  }

 private:
  cpu::Scheduler scheduler_;
};

}  // namespace

std::unique_ptr<Machine> make_host_machine(int threads) {
  return std::make_unique<HostMachine>(threads);
}

}  // namespace perch::bench
