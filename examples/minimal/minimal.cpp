// Runs calibrate.toml on a vector: on the GPU if there is one, and otherwise on the CPU.
#include <cstdio>
#include <perch/perch.hpp>
#include <vector>

int main(int argc, char** argv) try {
  const std::vector<std::int16_t> samples = {100, 4196, 8292, 12388};

  auto pipeline = perch::Pipeline::load(argc > 1 ? argv[1] : "calibrate.toml");
  pipeline.set("gain", 2.0);
  const auto results = pipeline.run({{"raw", perch::view(samples)}});

  for (const float celsius : results["celsius"].to_vector<float>()) std::printf("%g ", celsius);
  std::printf("average %g\n", results["average"].item<double>());
} catch (const perch::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
