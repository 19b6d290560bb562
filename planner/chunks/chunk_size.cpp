#include "planner/chunks/chunk_size.h"

#include <algorithm>
#include <utility>

#include "planner/chunks/pass_graph.h"

namespace perch {
namespace {

// Large enough to hide the cost of a launch or a system call, and small enough to stay in a
// cache. It is fixed so that a reduction's bits do not depend on how much memory is free.
constexpr std::int64_t usual_chunk_bytes = std::int64_t{8} << 20;

// A chunk that is nearly all halo would make the work grow with the square of the halo.
std::int64_t fewest_granules(const ChunkPlan& chunks) {
  constexpr std::int64_t most_halo_per_row = 8;
  const Rows& rows = chunks.rows;
  std::int64_t fewest = 1;
  for (const ChunkPass& pass : chunks.passes) {
    fewest = std::clamp((pass.history + pass.ahead) / most_halo_per_row / rows.granule, fewest,
                        rows.padded() / rows.granule);
  }
  return fewest;
}

// Plans the passes for chunks of so many granules, and gives the most bytes that one takes.
std::int64_t try_size(ChunkPlan& chunks, std::int64_t granules, const Target& target,
                      const PlanRequest& request) {
  chunks.chunk_rows = granules * chunks.rows.granule;
  std::int64_t most = chunks.epilogue.plan ? memory_use(*chunks.epilogue.plan).total() : 0;
  for (ChunkPass& pass : chunks.passes) {
    pass.plan =
        std::make_shared<Plan>(plan_pass(chunks, pass, chunks.rows_held(pass), target, request));
    most = std::max(most, memory_use(*pass.plan).total());
  }
  return std::max<std::int64_t>(most, 1);
}

}  // namespace

MemoryUse memory_use(const Plan& plan) {
  const auto bytes_in = [&](const Buffer& buffer) {
    return plan.sample_size(buffer.count) * static_cast<std::int64_t>(size_of(buffer.type));
  };
  MemoryUse use;
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.on_host()) continue;
    const bool is_port = buffer.origin != Buffer::Origin::device;
    (is_port ? use.ports : use.between) += bytes_in(buffer);
  }
  for (const Algorithm& algorithm : plan.algorithms) {
    if (algorithm.kind != Algorithm::Kind::sort) continue;
    use.between += bytes_in(plan.buffers[algorithm.source]);  // a radix sort's second copy
  }
  return use;
}

Plan plan_pass(const ChunkPlan& chunks, const ChunkPass& pass, std::int64_t rows,
               const Target& target, PlanRequest request) {
  TypedGraph typed = pass_graph(chunks, pass, rows, request.passes.share);
  request.strides.clear();
  request.aligned = false;  // a chunk may start anywhere in pinned memory
  // The values that a plan makes have other names in a pass.
  std::erase_if(request.pins, [&](const auto& pin) {
    return std::ranges::find(typed.parameters, pin.first, &TypedParameter::name) ==
           typed.parameters.end();
  });
  return make_plan(typed, target, request);
}

bool size_chunks(ChunkPlan& chunks, int most_buffers, const Target& target,
                 const PlanRequest& request) {
  if (!chunks.epilogue.outputs.empty()) {
    chunks.epilogue.plan =
        std::make_shared<Plan>(plan_pass(chunks, chunks.epilogue, 0, target, request));
  }
  const auto bytes_at = [&](std::int64_t count) {
    return try_size(chunks, count, target, request);
  };
  const std::int64_t granules = chunks.rows.padded() / chunks.rows.granule;
  const std::int64_t fewest = fewest_granules(chunks);

  // Half of the memory is for what is collected, which is held twice at the end.
  const std::int64_t collectors = std::ranges::count_if(chunks.merges, &Merge::collected);
  const std::int64_t set_aside = collectors > 0 ? chunks.memory / 2 : 0;
  chunks.room_to_collect = collectors > 0 ? set_aside / 2 / collectors : 0;
  const std::int64_t memory = chunks.memory - set_aside;
  const std::int64_t least = bytes_at(fewest);
  chunks.bytes = collectors > 0 ? 2 * least : least;
  if (least > memory) return false;

  // What no chunk can do without, such as its halo, should be the smaller part of it.
  const std::int64_t usual =
      std::max(usual_chunk_bytes, least <= usual_chunk_bytes * 8 ? 4 * least : 0);
  const std::int64_t buffers = std::clamp<std::int64_t>(memory / least / 2, 1, most_buffers);
  const std::int64_t allowed = std::max(least, std::min(usual, memory / buffers));

  const double each = static_cast<double>(std::max<std::int64_t>(bytes_at(granules) - least, 1)) /
                      static_cast<double>(granules);
  auto count = static_cast<std::int64_t>(std::clamp(static_cast<double>(allowed - least) / each,
                                                    static_cast<double>(fewest),
                                                    static_cast<double>(granules)));
  constexpr std::int64_t vector_rows = 64;  // keeps the start of each chunk aligned
  if (count > vector_rows && count < granules) count -= count % vector_rows;
  std::int64_t bytes = bytes_at(count);
  while (bytes > allowed) bytes = bytes_at(count -= (count + 7) / 8);
  chunks.buffers = static_cast<int>(std::min(buffers, chunks.chunk_count()));
  chunks.bytes = bytes * chunks.buffers;
  return true;
}

}  // namespace perch
