#include "planner/schedules/series.h"

#include <algorithm>

#include "core/ir/walk.h"
#include "planner/kernels/affine.h"

namespace perch::planner {
namespace {

// Series are few beside elements, and small blocks spread them over the whole GPU.
constexpr std::int64_t series_threads = 64;
// What a thread has in its tiles, unless they would then have too few rounds.
constexpr std::int64_t usual_thread_bytes = 256;
constexpr std::int64_t least_tile_rounds = 4;
// Past this stride, a series no longer has its neighbours in the same sectors.
constexpr std::int64_t most_crossed_stride = 8;
constexpr std::size_t most_unrolled_instructions = 256;

std::int64_t tile_bytes(const DataAccess& access, std::int64_t rounds) {
  return series_threads * padded_side(rounds, access.bytes) * access.bytes;
}

// Of an access along the axis of the rounds; 0 if it has none.
std::int64_t stride_along(const DataAccess& access) {
  return access.affine ? std::abs(access.affine->strides.back().sample()) : 0;
}

bool is_crossed(const DataAccess& access) { return stride_along(access) < most_crossed_stride; }

// What the rounds read, and what they would store in scattered pieces, as far as there is room.
std::vector<DataAccess> tiled_accesses(const Problem& problem, const Storage& storage,
                                       const Draft& draft) {
  std::vector<DataAccess> tiled;
  std::int64_t bytes = 0;
  for (DataAccess& access : data_accesses(problem, storage, draft.only_rounds())) {
    if (stride_along(access) == 0 || storage.is_steady(access.buffer) ||
        (access.written && !is_crossed(access)))
      continue;
    bytes += tile_bytes(access, least_tile_rounds);
    if (bytes <= most_exchange_bytes) tiled.push_back(std::move(access));
  }
  return tiled;
}

std::int64_t tile_rounds(const std::vector<DataAccess>& tiled, const Size& segment) {
  std::int64_t bytes = 0;
  for (const DataAccess& access : tiled) bytes += access.bytes;
  std::int64_t rounds = warp_threads;
  while (rounds > least_tile_rounds &&
         (rounds * bytes > usual_thread_bytes || rounds >= 2 * segment.sample()))
    rounds /= 2;
  return rounds;
}

}  // namespace

void choose_series(const Problem& problem, const Storage& storage, Draft& draft) {
  const Size length = draft.domain.back();
  const Size segment = draft.segment > 0 ? draft.segment : maximum(length, 1);
  const Size splits = groups_of(segment, length);
  const Size series = element_count({draft.domain.begin(), draft.domain.end() - 1});
  draft.grid = {{GridSize::tasks, groups_of(series_threads, series * splits)},
                {GridSize::length, length},
                {GridSize::splits, splits},
                {GridSize::segment, segment}};

  const std::vector<DataAccess> tiled = tiled_accesses(problem, storage, draft);
  const std::int64_t rounds = tile_rounds(tiled, segment);
  const std::size_t instructions = reachable(problem.pool, draft.values()).size();
  draft.teams.across = !tiled.empty() && stride_along(tiled.front()) > 1;
  draft.launch = {.threads = series_threads,
                  .vectors = static_cast<std::int32_t>(rounds),
                  .unrolled = instructions > most_unrolled_instructions ? 1 : 4};
  for (const DataAccess& access : tiled) {
    draft.launch.exchange_bytes += tile_bytes(access, rounds);
    draft.wide_arrays[{access.buffer, access.address}] =
        is_crossed(access) ? WideArray::Route::crossed : WideArray::Route::ahead;
  }
}

}  // namespace perch::planner
