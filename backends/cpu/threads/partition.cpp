#include "backends/cpu/threads/partition.h"

#include <algorithm>

#include "backends/cpu/simd/memory.h"

namespace perch::cpu {
namespace {

constexpr std::int64_t least_task = 8192;  // elements
constexpr std::int64_t shortest_row = 16;
constexpr std::int64_t enough_tasks_along = 512;
constexpr std::int64_t enough_tasks_across = 64;  // fewer, as each leaves a block of partials

}  // namespace

Partition make_partition(Kernel::Form form, std::int64_t count, std::int64_t results) {
  constexpr auto block = static_cast<std::int64_t>(block_length);
  Partition cut{.results = results};
  if (results == 0) return cut;
  cut.length = count / results;
  cut.across = results > 1 && (form == Kernel::Form::columns || cut.length < shortest_row);
  const std::int64_t length = std::max<std::int64_t>(cut.length, 1);
  cut.tile = std::min(results, cut.across ? block : divide_up(least_task, length));
  cut.tiles = divide_up(results, cut.tile);

  const std::int64_t enough = cut.across ? enough_tasks_across : enough_tasks_along;
  const std::int64_t least = cut.across ? divide_up(8 * least_task, cut.tile) : least_task;
  const std::int64_t grain = cut.across ? block / cut.tile : block;
  cut.segment = std::max(least, divide_up(length, divide_up(enough, cut.tiles)));
  cut.segment = divide_up(cut.segment, grain) * grain;
  cut.segments = divide_up(length, cut.segment);
  return cut;
}

}  // namespace perch::cpu
