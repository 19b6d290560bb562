#include "bench/floor/workloads.h"

#include <random>

#include "core/base/types/types.h"

namespace perch::bench {
namespace {

constexpr std::int64_t random_period = 3 << 20;  // far more than any cache of lookups holds

struct Range {
  double low;
  double high;
};

Range range_of(const Description& input) {
  if (input.name == "spot") return {5, 30};
  if (input.name == "strike") return {1, 100};
  if (input.name == "years") return {0.25, 10};
  return {0, is_float(input.type) ? 1 : static_cast<double>(highest_of(input.type)) + 1};
}

Array make_tile(const Description& input, std::int64_t most, const Array& photo) {
  const bool pictured = photo && input.name == "x";
  Array tile(input.type, {std::min(most, pictured ? photo.size() : random_period)});
  const std::vector<double> pixels = pictured ? photo.to_vector<double>() : std::vector<double>();
  std::mt19937_64 engine(std::hash<std::string>()(input.name));
  std::uniform_real_distribution<double> random(range_of(input).low, range_of(input).high);
  for (std::int64_t i = 0, n = tile.size(); i < n; ++i) {
    const double value = pictured ? pixels[i] / (is_float(input.type) ? 255 : 1) : random(engine);
    store_word(tile.view().data, input.type, i, convert(to_word(value), Type::f64, input.type));
  }
  return tile;
}

void fill_with_tiles(const View& array, const Array& tile, Machine& machine) {
  auto* data = static_cast<std::byte*>(array.data);
  const std::size_t total = array.size() * size_of(array.type);
  std::size_t done = tile.size() * size_of(array.type);
  machine.copy(data, tile.view().data, done);
  for (; done < total; done *= 2) machine.copy(data + done, data, std::min(done, total - done));
  machine.wait();
}

}  // namespace

Arrays::Arrays(Pipeline& pipeline, std::int64_t n, const Array& photo, Machine& machine) {
  for (const Description& input : pipeline.inputs()) {
    const bool pixels = input.shape && input.shape->size() == 2;
    inputs.push_back(add(input, pixels ? Dims{n / 4, (*input.shape)[1]} : Dims{n}, machine));
    const View& array = inputs.back().view;
    fill_with_tiles(array, make_tile(input, array.size(), photo), machine);
  }
  for (const Description& output : pipeline.outputs(inputs)) {
    outputs.push_back(add(output, output.shape.value_or(Dims{}), machine));
  }
}

NamedView Arrays::add(const Description& array, const Dims& shape, Machine& machine) {
  View view{.type = array.type, .shape = shape, .memory = machine.memory(), .writable = true};
  const std::int64_t size = view.size() * size_of(array.type);
  view.data = memory_.emplace_back(machine.allocate(size)).get();
  bytes += size;
  return {names_.emplace_back(array.name), view};
}

}  // namespace perch::bench
