// Times `calibrate` from host memory to host memory, against bare copies of the same bytes between
// pinned memory and the GPU, both ways at once. Run it from the root of the repository, with the
// megabytes of Options::memory to try, if any.
#include "backends/cuda/transfer.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "backends/cuda/memory.h"
#include "perch/perch.hpp"

namespace {

using namespace perch;

constexpr std::int64_t samples = std::int64_t{1} << 28;
constexpr std::size_t bytes_in = samples * sizeof(std::int16_t);
constexpr std::size_t bytes_out = samples * sizeof(float);

// The median of five runs, after one that warms up.
double gigabytes_per_second(const std::function<void()>& work) {
  work();
  std::vector<double> seconds(5);
  for (double& time : seconds) {
    const auto start = std::chrono::steady_clock::now();
    work();
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(seconds.begin(), seconds.end());
  return (bytes_in + bytes_out) / seconds[2] / 1e9;
}

double link_rate(const std::shared_ptr<cuda::Context>& context, void* raw, void* result) {
  const auto up = cuda::make_stream(context);
  const auto down = cuda::make_stream(context);
  const auto uploaded = cuda::allocate(context, bytes_in, up.get());
  const auto computed = cuda::allocate(context, bytes_out, down.get());
  return gigabytes_per_second([&] {
    const std::jthread upload(
        [&] { cuda::copy_to_device(*context, uploaded->data(), raw, bytes_in, up.get()); });
    cuda::copy_to_host(*context, result, computed->data(), bytes_out, down.get());
  });
}

double calibrate_rate(void* raw, void* result, std::size_t memory) {
  auto pipeline = Pipeline::load("configs/pipelines/workloads/calibrate.toml",
                                 {.device = "cuda", .memory = memory});
  const std::span counts(static_cast<std::int16_t*>(raw), samples);
  for (std::size_t at = 0; at < counts.size(); ++at) {
    counts[at] = static_cast<std::int16_t>(at * 2654435761U >> 8U & 0x7FFFU);
  }
  const std::vector<NamedView> inputs{{"raw", view(counts)}};
  const std::vector<Description> described = pipeline.outputs(inputs);
  std::vector<Array> statistics;
  std::vector<NamedView> outputs{{"y", view(static_cast<float*>(result), {samples})}};
  for (const Description& output : std::span(described).subspan(1)) {
    outputs.push_back(
        {output.name, statistics.emplace_back(output.type, output.shape.value()).view()});
  }
  return gigabytes_per_second([&] { pipeline.run_into(inputs, outputs); });
}

}  // namespace

int main(int argc, char** argv) try {
  const auto context = cuda::open_context();
  const auto pinned_in = cuda::allocate_pinned(context, bytes_in);
  const auto pinned_out = cuda::allocate_pinned(context, bytes_out);
  const Array ordinary_in(Type::i16, {samples});
  const Array ordinary_out(Type::f32, {samples});
  const double limit = link_rate(context, pinned_in.get(), pinned_out.get());
  std::printf("%s: bare pinned copies %.1f GB/s\n", cuda::device_of(*context).name.c_str(), limit);
  for (int at = 0; at < argc; ++at) {
    const std::size_t megabytes = at == 0 ? 0 : std::strtoul(argv[at], nullptr, 10);
    const double pinned = calibrate_rate(pinned_in.get(), pinned_out.get(), megabytes << 20U);
    const double ordinary =
        calibrate_rate(ordinary_in.view().data, ordinary_out.view().data, megabytes << 20U);
    std::printf("memory %zu MB: pinned arrays %.1f GB/s (%.0f%%), ordinary %.1f GB/s (%.0f%%)\n",
                megabytes, pinned, 100 * pinned / limit, ordinary, 100 * ordinary / limit);
  }
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
