// example_files copy FROM TO                reads an array, and writes it in another format
// example_files run scores.toml IN OUT      streams a file of any size through 1 MB of memory
// example_files batch scores.toml 'in/*.npy' 'out/{name}.npy'
#include <iostream>
#include <perch/perch.hpp>

namespace {

void warn(std::string_view message) { std::cerr << "warning: " << message << '\n'; }

void show_progress(const perch::Progress& progress) {
  std::cerr << progress.bytes << " bytes read\n";
}

void report(const perch::BatchItem& item) {
  if (item.error) {
    std::cerr << item.error->what() << '\n';
  } else {
    std::cout << item.file.string() << ' ' << item.results["average"].item<double>() << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view action = argc > 1 ? argv[1] : "";
  if (argc != (action == "copy" ? 4 : 5)) return 2;
  if (action == "copy") {
    const perch::Array array = perch::read_array(argv[2], {.on_warning = warn});
    perch::write_array(argv[3], array.view());
    return 0;
  }
  const auto pipeline = perch::Pipeline::load(argv[2], {.on_warning = warn, .memory = 1 << 20});
  if (action == "batch") {
    perch::run_batch(pipeline, {{"x", argv[3]}}, {{"y", argv[4]}}, report);
    return 0;
  }
  const perch::Results results = perch::run_files(pipeline, {{"x", argv[3]}}, {{"y", argv[4]}},
                                                  {.on_progress = show_progress});
  std::cout << results["average"].item<double>() << '\n';
} catch (const perch::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
