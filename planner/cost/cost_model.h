#pragma once
#include <initializer_list>

#include "planner/cost/launch.h"

namespace perch::planner {

constexpr std::int64_t round_up(std::int64_t bytes, std::int64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

// What the cost of a placed value depends on.
struct PlacedValue {
  std::int64_t bytes = 0;  // negative if they follow the shapes of a run
  std::int64_t element_bytes = 4;
  Pattern pattern = Pattern::uniform;
  double reads = 0;
  Changes changes = Changes::often;
  bool on_host = true;
};

[[nodiscard]] PlacedValue placed_value(const Operand& operand, const Buffer& buffer);

// What some values take of a kernel's resources. It is a plain sum over them, so that trying one
// value in another place takes constant time.
struct Usage {
  std::int64_t field_bytes = 0;
  std::int64_t args_bytes = 0;
  std::int64_t constant_bytes = 0;
  std::int64_t shared_bytes = 0;
  std::int64_t constant_often = 0;  // values in the constant block, by how they change
  std::int64_t constant_rarely = 0;
  std::int64_t global_values = 0;
  std::int64_t constant_footprint = 0;  // bytes that compete for each cache
  std::int64_t global_footprint = 0;

  // For each element of a warp.
  double issue_cycles = 0;
  double constant_cycles = 0;
  double load_cycles = 0;
  double constant_requests = 0;  // that may miss their cache
  double global_requests = 0;

  // Whatever the length.
  double wait_cycles = 0;
  double microseconds = 0;

  void add(const Usage& other, int times = 1);
};

[[nodiscard]] Usage usage_of(const PlacedValue& value, Placement placement, const Work& work,
                             const Target& target);

// The bytes of the argument block that can be filled, given that it is padded to whole fields.
[[nodiscard]] std::int64_t args_room(const Limits& limits);

// The bytes of fields that do not fit in the arguments, and go to the constant block.
[[nodiscard]] std::int64_t spilled_bytes(const Usage& usage, const Limits& limits);

// The cycles that the constant cache, and the unit that loads, take for each element of a warp.
[[nodiscard]] double constant_cycles(const Usage& usage, const Costs& costs);
[[nodiscard]] double load_cycles(const Usage& usage, double l1_bytes, const Costs& costs);

// What it takes to bring the values to the kernel in each run.
[[nodiscard]] double upload_microseconds(const Usage& usage, const Target& target);

// Resources work side by side, so the busiest sets the time; near a tie they hinder each other.
[[nodiscard]] double overlapped(std::initializer_list<double> times);

// The microseconds of one run of the kernel, with its launch and uploads.
[[nodiscard]] double predict(const Work& work, const Usage& usage, const Target& target);

// The fraction of runs in which such a value is new.
[[nodiscard]] double change_rate(Changes changes, const Target& target);

// How many different entries a warp reads at once.
[[nodiscard]] double addresses_per_read(const PlacedValue& value, const Target& target);

}  // namespace perch::planner
