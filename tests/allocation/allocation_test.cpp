// A program of its own, because it replaces operator new to count its calls.
#include <atomic>
#include <cstdlib>
#include <new>

#include "tests/runtime/pipelines.h"

namespace {

std::atomic<std::size_t> allocations = 0;

void* counted(std::size_t bytes, std::align_val_t alignment = std::align_val_t{16}) noexcept {
  ++allocations;
  void* data = nullptr;
  return posix_memalign(&data, std::max(std::size_t{16}, std::size_t(alignment)), bytes) == 0
             ? data
             : nullptr;
}

void* required(void* data) { return data != nullptr ? data : throw std::bad_alloc(); }

}  // namespace

// clang-format off
void* operator new(std::size_t bytes) { return required(counted(bytes)); }
void* operator new(std::size_t bytes, std::align_val_t to) { return required(counted(bytes, to)); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return counted(bytes); }
void* operator new(std::size_t bytes, std::align_val_t to, const std::nothrow_t&) noexcept { return counted(bytes, to); }
void operator delete(void* data) noexcept { std::free(data); }
void operator delete(void* data, std::size_t) noexcept { std::free(data); }
void operator delete(void* data, std::align_val_t) noexcept { std::free(data); }
void operator delete(void* data, std::size_t, std::align_val_t) noexcept { std::free(data); }
// clang-format on

namespace perch::test {
namespace {

constexpr const char* calibrate = R"toml(
  [pipeline]
  outputs = ['calibrated', 'average', 'counts']
  [inputs]
  raw_samples_with_a_long_name = 'f32'
  [uniforms]
  gain = 1.0
  [tables]
  response = { values = [0, 1], type = 'f32' }
  [nodes]
  calibrated = 'lut1d(raw_samples_with_a_long_name, response) * sqrt(gain)'
  average = 'mean(calibrated)'
  counts = 'histogram(calibrated, bins=4, lo=0, hi=1)'
)toml";

// With new values and new lengths, in two size classes.
TEST(SteadyState, AllocatesNothing) {
  constexpr std::int64_t longest = (1 << 18) + 5;
  const Floats raw(longest);
  Floats calibrated(longest);
  float average = 0;
  std::int64_t counts[4];
  for (const char* arch : {"cpu", "sm_90"}) {
    Pipeline pipeline = Pipeline::parse(calibrate, {.device = "cpu", .arch = arch});
    const Pipeline::Handle gain = pipeline.handle("gain");
    std::size_t after_first_round = 0;
    for (int round = 1; round <= 5; ++round) {
      for (const std::int64_t length : {longest - round, std::int64_t{4096} - round}) {
        pipeline.set(gain, round * round);
        pipeline.set("response", {static_cast<double>(round), 0});
        pipeline.run_into({{"raw_samples_with_a_long_name", view(raw.data(), {length})}},
                          {{"calibrated", view(calibrated.data(), {length})},
                           {"average", view(&average, {})},
                           {"counts", view(counts)}});
      }
      if (round == 1) after_first_round = allocations;
    }
    EXPECT_EQ(allocations - after_first_round, 0) << arch;
    EXPECT_GT(after_first_round, 0);
    EXPECT_EQ(average, 25);
  }
}

TEST(SteadyState, AllocatesNothingToKeepOrResetState) {
  const Floats x(100, 1);
  Floats y(100);
  Pipeline pipeline = of_x("cumsum(x, carry=True)");
  std::size_t after_first_round = 0;
  for (int round = 1; round <= 3; ++round) {
    pipeline.reset();
    for (const std::int64_t length : {100, 7}) {
      pipeline.run_into({{"x", view(x.data(), {length})}}, {{"y", view(y.data(), {length})}});
    }
    if (round == 1) after_first_round = allocations;
  }
  EXPECT_EQ(allocations - after_first_round, 0);
  EXPECT_EQ(y[6], 107);
}

}  // namespace
}  // namespace perch::test
