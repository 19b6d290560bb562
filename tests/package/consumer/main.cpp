#include <cstdio>
#include <perch/perch.hpp>
#include <vector>

int main(int argc, char** argv) {
  const std::vector<std::int16_t> samples{100, 200, 600};
  try {
    auto pipeline = perch::Pipeline::load(argv[argc - 1]);
    pipeline.set("gain", 2.0);
    // This needs a module.
    perch::write_array("samples.h5", perch::view(samples));
    const perch::Array raw = perch::read_array("samples.h5");
    auto results = pipeline.run({{"raw", raw.view()}});
    std::printf("%g\n", results["average"].item<double>());
  } catch (const perch::Error& error) {
    std::printf("caught: %s\n", error.what());
  } catch (...) {
    return 1;
  }
}
