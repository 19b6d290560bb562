// Times pipelines against their floor: the bytes that they must move, at this machine's copy rate.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "backends/cuda/compile/compiler.h"
#include "bench/floor/workloads.h"
#include "core/base/source.h"
#include "core/base/text.h"
#include "core/base/types/types.h"
#include "perch/files.hpp"

namespace perch::bench {
namespace {

constexpr const char* usage = R"(perch_floor [FLAG VALUE]...   Lists are separated by commas.
  --workloads  names in --folder, or .toml files; each has a uniform p  (all seven)
  --folder     configs/pipelines/workloads
  --sizes      powers of two  (27 on a GPU, 25 on the CPU)
  --device     cuda or cpu
  --threads    for the CPU  (all)
  --calls      timed calls  (30)
  --photo      an 8-bit RGB file to tile over x  (random numbers)
  --arch       a list of profiles to plan for, each timed in turn  (the device's)
  --place      a list of NAME=WHERE
  --off        passes to turn off
  --launcher   nvrtc or thrust
Point PERCH_CACHE_DIR at an empty folder for the first call to include compiling.
)";

using Flags = std::map<std::string, std::string>;

Flags parse_flags(std::span<char*> words) {
  Flags flags{{"--workloads", "scale,curve,tone,calibrate,stats,options,cube"},
              {"--folder", "configs/pipelines/workloads"},
              {"--sizes", ""},
              {"--device", "cuda"},
              {"--threads", "0"},
              {"--calls", "30"},
              {"--photo", ""},
              {"--arch", ""},
              {"--place", ""},
              {"--off", ""},
              {"--launcher", "nvrtc"}};
  for (std::size_t at = 0; at < words.size(); at += 2) {
    if (!flags.contains(words[at]) || at + 1 == words.size()) fail(fmt::format("usage: {}", usage));
    flags[words[at]] = words[at + 1];
  }
  if (flags["--sizes"].empty()) flags["--sizes"] = flags["--device"] == "cpu" ? "25" : "27";
  return flags;
}

std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> items;
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    items.push_back(list.substr(start, end - start));
  }
  return items;
}

double p_for(int call) { return 0.9 + 0.001 * (call % 100); }

class Benchmark {
 public:
  explicit Benchmark(Flags flags)
      : flags_(std::move(flags)), calls_(std::max(std::stoi(flags_["--calls"]), 1)) {
    options_.device = flags_["--device"];
    options_.launcher = flags_["--launcher"];
    options_.threads = std::stoi(flags_["--threads"]);
    options_.passes_off = split(flags_["--off"]);
    for (const std::string& pin : split(flags_["--place"])) {
      options_.place[pin.substr(0, pin.find('='))] = pin.substr(pin.find('=') + 1);
    }
    if (!flags_["--photo"].empty()) photo_ = read_array(flags_["--photo"]);
    open_machine();
  }

  void run() {
    std::vector<std::string> archs = split(flags_["--arch"]);
    if (archs.empty()) archs.emplace_back();
    for (const std::string& power : split(flags_["--sizes"])) {
      const std::int64_t n = std::int64_t{1} << std::clamp(std::stoi(power), 2, 40);
      const double rate = copy_rate(n);
      std::printf("\nn = 2^%s; a copy moves %.1f GB/s\n", power.c_str(), rate / 1e6);
      std::printf("%-12s %10s %10s %10s %10s %10s %9s  %s\n", "workload", "ms", "floor ms",
                  "ms / floor", "first ms", "cached ms", "extra MB", "last output ends");
      for (const std::string& name : split(flags_["--workloads"])) {
        for (const std::string& arch : archs) measure(name, arch, n, rate);
      }
    }
    compare_with_bare_launch();
  }

 private:
  void open_machine() {
    if (options_.device == "cpu") {
      machine_ = make_host_machine(options_.threads);
      std::printf("%s\n", machine_->name().c_str());
      return;
    }
#if PERCH_HAS_CUDA
    const double context = wall_milliseconds([&] { machine_ = make_gpu_machine(); });
    const double compiler = wall_milliseconds(cuda::load_compiler);
    std::printf("%s; %.0f ms for a context, %.0f ms to load the compiler\n",
                machine_->name().c_str(), context, compiler);
#else
    fail("this build has no CUDA", "use --device cpu");
#endif
  }

  // Bytes read and written in a millisecond, for `n` f32.
  double copy_rate(std::int64_t n) {
    const std::size_t bytes = n * sizeof(float);
    const Bytes from = machine_->allocate(bytes);
    const Bytes to = machine_->allocate(bytes);
    return 2.0 * bytes /
           machine_->time(calls_, [&](int) { machine_->copy(to.get(), from.get(), bytes); });
  }

  [[nodiscard]] Pipeline load(const std::string& name) {
    return Pipeline::load(
        name.ends_with(".toml") ? name : fmt::format("{}/{}.toml", flags_["--folder"], name),
        options_);
  }

  void measure(const std::string& name, const std::string& arch, std::int64_t n, double rate) {
    options_.arch = arch;
    Pipeline pipeline = load(name);
    const Arrays arrays(pipeline, n, photo_, *machine_);
    const auto call = [&] { pipeline.run_into(arrays.inputs, arrays.outputs, machine_->stream()); };
    const auto load_and_call = [&] {
      pipeline = load(name);
      call();
      machine_->wait();
    };
    const std::int64_t bytes_before = machine_->bytes_in_use();
    const double first = wall_milliseconds(load_and_call);
    const double extra = static_cast<double>(machine_->bytes_in_use() - bytes_before) / (1 << 20);
    const double cached = wall_milliseconds(load_and_call);
    const Pipeline::Handle p = pipeline.handle("p");
    const double steady = machine_->time(calls_, [&](int k) {
      pipeline.set(p, p_for(k));
      call();
    });
    const double floor = arrays.bytes / rate;
    std::printf("%-12s %10.4f %10.4f %10.3f %10.1f %10.1f %9.1f  %.7g %s\n",
                std::filesystem::path(name).stem().c_str(), steady, floor, steady / floor, first,
                cached, extra, last_element(arrays.outputs.back().view), arch.c_str());
    std::fflush(stdout);
  }

  double last_element(const View& array) {
    Word word = 0;
    const std::size_t bytes = size_of(array.type);
    machine_->copy(&word, static_cast<const char*>(array.data) + (array.size() - 1) * bytes, bytes);
    machine_->wait();
    return from_word<double>(convert(word, array.type, Type::f64));
  }

  // By the wall clock, over bursts of calls that end with one wait.
  void compare_with_bare_launch() {
    constexpr int n = 4096;
    constexpr int burst = 1000;
    options_.arch.clear();
    options_.place.clear();
    Pipeline pipeline = load("scale");
    const Arrays arrays(pipeline, n, {}, *machine_);
    const Pipeline::Handle p = pipeline.handle("p");
    const auto microseconds = [&](const auto& call) {
      return wall_milliseconds([&] {
               for (int k = 0; k < burst; ++k) call(k);
               machine_->wait();
             }) *
             1e3 / burst;
    };
    bool has_bare = false;
    std::vector<double> ours;
    std::vector<double> bare;
    for (int round = 0; round < 15; ++round) {
      ours.push_back(microseconds([&](int k) {
        pipeline.set(p, p_for(k));
        pipeline.run_into(arrays.inputs, arrays.outputs, machine_->stream());
      }));
      bare.push_back(microseconds([&](int k) {
        has_bare = machine_->launch_bare(arrays.inputs[0].view.data, arrays.outputs[0].view.data,
                                         static_cast<float>(p_for(k)), n);
      }));
    }
    std::printf("\nscale at n = %d: %.2f us a call", n, median(ours));
    if (has_bare) {
      std::printf(", a bare launch %.2f us: %.2f times", median(bare), median(ours) / median(bare));
    }
    std::printf("\n");
  }

  Flags flags_;
  int calls_;
  Options options_;
  Array photo_;
  std::unique_ptr<Machine> machine_;
};

}  // namespace
}  // namespace perch::bench

int main(int count, char** words) {
  if (count == 2 && std::string(words[1]) == "--help") {
    std::fputs(perch::bench::usage, stdout);
    return 0;
  }
  try {
    perch::bench::Benchmark(perch::bench::parse_flags({words + 1, words + count})).run();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
