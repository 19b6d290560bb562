#include "planner/schedules/transposing.h"

#include <algorithm>

#include "core/ir/walk.h"
#include "planner/kernels/affine.h"
#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

// Along a shorter axis, the cache does as well as a tile.
constexpr std::int64_t shortest_side = 8;
constexpr std::int32_t tile_threads = 256;
constexpr double least_tile_use = 0.4;
// Of all that a thread loads before it computes.
constexpr std::int64_t most_thread_bytes = 256;
constexpr std::size_t short_body = 24;  // in expressions

// The axis along which the access runs through memory, if that is not the last.
std::optional<std::size_t> crossing_axis(const Shape& domain, const DataAccess& access) {
  if (access.written || !access.affine) return std::nullopt;
  const Dims strides = sample_of(access.affine->strides);
  if (std::abs(strides[strides.size() - 1]) < shortest_side) return std::nullopt;
  for (std::size_t axis = domain.size() - 1; axis-- > 0;) {
    if (strides[axis] != 0 && std::abs(strides[axis]) <= most_channels &&
        domain[axis].sample() >= shortest_side)
      return axis;
  }
  return std::nullopt;
}

}  // namespace

bool try_transposing(const Problem& problem, const Storage& storage, Draft& draft) {
  const Costs& costs = *problem.target.costs;
  const Shape& domain = draft.domain;
  if (!problem.has_tiles(domain, draft.typical_count) || domain.size() < 2 ||
      domain.back().sample() < shortest_side)
    return false;

  std::optional<std::size_t> axis;
  std::map<std::pair<BufferId, ExprId>, WideArray::Route> arrays;
  std::vector<std::int64_t> crossed;  // the bytes of an element of each
  std::int64_t loaded_bytes = 0;
  for (const DataAccess& access : data_accesses(problem, storage, draft)) {
    if (access.written || !access.affine || storage.is_steady(access.buffer)) continue;
    const std::optional<std::size_t> own = crossing_axis(domain, access);
    if (!axis) axis = own;
    const bool crosses = own && own == axis;
    arrays[{access.buffer, access.address}] =
        crosses ? WideArray::Route::crossed : WideArray::Route::ahead;
    if (crosses) crossed.push_back(access.bytes);
    loaded_bytes += std::max(access.bytes, 4);
  }
  if (!axis) return false;

  const auto tile_bytes = [&](std::int64_t side) {
    std::int64_t sum = 0;
    for (const std::int64_t bytes : crossed) sum += side * padded_side(side, bytes) * bytes;
    return sum;
  };
  const auto fits = [&](std::int64_t side) {
    return tile_bytes(side) <= most_exchange_bytes &&
           side * side / tile_threads * loaded_bytes <= most_thread_bytes;
  };
  constexpr std::int32_t least_side = 16;
  std::int32_t side = std::max(static_cast<std::int32_t>(costs.transposed_side), least_side);
  // With bytes and little work, finding a tile's corner is a good part of its time.
  if (problem.size_class == SizeClass::large && std::ranges::max(crossed) == 1 &&
      reachable(problem.pool, draft.values()).size() <= short_body)
    side *= 2;
  const std::int64_t narrowest = std::min(domain.back().sample(), domain[*axis].sample());
  while (side > least_side && (!fits(side) || side / 2 >= narrowest)) side /= 2;
  if (!fits(side)) return false;

  Shape tiles = domain;
  tiles.back() = groups_of(side, domain.back());
  tiles[*axis] = groups_of(side, domain[*axis]);
  // Planes that leave their tiles mostly empty are small enough for the cache.
  const auto use_of = [&](std::size_t along) {
    return static_cast<double>(domain[along].sample()) /
           static_cast<double>(tiles[along].sample() * side);
  };
  if (use_of(*axis) * use_of(domain.size() - 1) < least_tile_use &&
      tiles[*axis].sample() * tiles.back().sample() <= 4)
    return false;
  draft.schedule = Schedule::transposing;
  draft.transposition = {*axis, side, 2 * tiles[*axis].sample() < tiles.back().sample()};
  draft.wide_arrays = std::move(arrays);
  draft.launch = {.threads = tile_threads,
                  .vectors = side * side / tile_threads,
                  .exchange_bytes = tile_bytes(side)};
  draft.grid = {{GridSize::tasks, element_count(tiles)},
                {GridSize::tiles_down, tiles[*axis]},
                {GridSize::tiles_across, tiles.back()}};
  return true;
}

}  // namespace perch::planner
