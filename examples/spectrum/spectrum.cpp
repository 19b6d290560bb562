// cuFFT as a step of a pipeline: the mean power spectrum of some frames, replayed as a CUDA graph.
// Perch applies the window before the transform, and squares and averages after it.
#include <cuda_runtime_api.h>
#include <cufft.h>

#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <numbers>
#include <perch/perch.hpp>
#include <stdexcept>

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void check(cufftResult status) {
  if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT error " + std::to_string(status));
}

struct FftPlan {
  FftPlan(int length, int rows) { check(cufftPlan1d(&handle, length, CUFFT_R2C, rows)); }
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan() { cufftDestroy(handle); }

  cufftHandle handle = 0;
};

// Perch copies it for each thread, so it needs no lock.
class RealFft {
 public:
  void operator()(std::span<const perch::View> arguments, std::span<const perch::View> results,
                  perch::Stream stream) {
    const perch::View& x = arguments[0];
    const auto length = static_cast<int>(x.shape[x.shape.size() - 1]);
    const auto rows = static_cast<int>(x.size() / length);
    std::shared_ptr<FftPlan>& plan = plans_[{length, rows}];
    if (!plan) plan = std::make_shared<FftPlan>(length, rows);
    check(cufftSetStream(plan->handle, stream));
    check(cufftExecR2C(plan->handle, static_cast<cufftReal*>(x.data),
                       static_cast<cufftComplex*>(results[0].data)));
  }

 private:
  // All are kept, since a captured graph may use any of them.
  std::map<std::pair<int, int>, std::shared_ptr<FftPlan>> plans_;
};

perch::Ops fft_op() {
  perch::OpDefinition op("rfft", "The Fourier transform of each row, as pairs of real numbers.");
  op.input("x", {.type = perch::Type::f32});
  op.node("half", perch::Formula::parse("x[..., :size(x, -1) // 2 + 1]"));
  op.body(perch::Formula::parse("stack([half, half], axis=-1)"));  // only for its type and shape
  op.callback(RealFft(), {.whole_axes = 1});
  perch::Ops ops;
  ops.add(op);
  return ops;
}

constexpr const char* power_spectrum = R"toml(
pipeline.outputs = ["power"]
inputs.frames = { type = "f32", shape = ["frames", 256] }
tables.hann = { expr = "sin(pi * i / 256) ** 2", size = 256, type = "f32" }

[nodes]
spectra = "rfft(frames * hann)"
power = "mean(spectra[..., 0] ** 2 + spectra[..., 1] ** 2, axis=0)"
)toml";

constexpr std::int64_t frames = 12;
constexpr std::int64_t length = 256;
constexpr std::int64_t bins = length / 2 + 1;

// From the definition of the transform.
double expected_power(const std::vector<float>& signal, std::int64_t bin) {
  double power = 0;
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    std::complex<double> sum;
    for (std::int64_t at = 0; at < length; ++at) {
      const double angle = 2 * std::numbers::pi * double(at) / length;
      const double windowed = signal[frame * length + at] * (1 - std::cos(angle)) / 2;
      sum += windowed * std::polar(1.0, -angle * double(bin));
    }
    power += std::norm(sum) / frames;
  }
  return power;
}

}  // namespace

int main() try {
  auto pipeline = perch::Pipeline::parse(power_spectrum, {.capturable = true, .ops = fft_op()});
  std::puts(pipeline.plan({.shapes = {{"frames", {frames, length}}}}).c_str());
  if (pipeline.device() == "cpu") {
    std::puts("skipped: this example needs a GPU");
    const char* required = std::getenv("PERCH_REQUIRE_GPU");
    return required != nullptr && required == std::string_view("1") ? 1 : 77;
  }

  std::vector<float> signal(frames * length);
  std::vector<float> power(bins);
  float* on_gpu = nullptr;
  check(cudaMalloc(reinterpret_cast<void**>(&on_gpu), (signal.size() + bins) * sizeof(float)));
  float* power_on_gpu = on_gpu + signal.size();
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  const auto queue = [&] {
    pipeline.run_into({{"frames", perch::device_view(on_gpu, {frames, length})}},
                      {{"power", perch::device_view(power_on_gpu, {bins})}}, stream);
  };
  queue();  // the first run compiles, and makes cuFFT's plan

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  queue();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&replay, graph));

  bool agrees = true;
  for (const std::int64_t tone : {20, 77}) {
    for (std::size_t at = 0; at < signal.size(); ++at) {
      const double noise = double(at * at % 17) / 17;
      signal[at] = float(std::sin(2 * std::numbers::pi * double(tone * at) / length) + noise);
    }
    check(cudaMemcpy(on_gpu, signal.data(), signal.size() * sizeof(float), cudaMemcpyDefault));
    check(cudaGraphLaunch(replay, stream));
    check(cudaStreamSynchronize(stream));
    check(cudaMemcpy(power.data(), power_on_gpu, bins * sizeof(float), cudaMemcpyDefault));
    for (std::int64_t bin = 0; bin < bins; ++bin) {
      const double expected = expected_power(signal, bin);
      agrees = agrees && std::abs(power[bin] - expected) < 1e-3 * (1 + expected);
    }
    std::printf("a tone in bin %d has the power %.1f: %s\n", int(tone), power[tone],
                agrees ? "right" : "WRONG");
  }
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
  check(cudaFree(on_gpu));
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
