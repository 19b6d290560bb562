#include "backends/cpu/series/bundle.h"

#include <algorithm>
#include <cstring>

namespace perch::cpu {
namespace {

// Whether the array is better taken a series at a time than a round at a time.
bool runs_along(const Bundle::Track& track, const Bundle::Track::Run& run) {
  return track.stride != 0 && (run.count == 1 || std::abs(track.stride) < std::abs(run.spacing));
}

}  // namespace

void Bundle::take(std::int64_t first, std::int64_t count, bool across) {
  extents_.clear();
  for (const SizeId extent : kernel_.extents) extents_.push_back(binding_.size(extent));
  segment_ = binding_.size(kernel_.grid.at(GridSize::segment));
  const std::int64_t series = binding_.size(kernel_.result_count);
  const std::int64_t splits = binding_.size(kernel_.grid.at(GridSize::splits));
  lanes_.clear();
  for (std::int64_t lane = first; lane < first + count; ++lane) {
    const std::int64_t split = across ? lane / series : lane % splits;
    lanes_.push_back({across ? lane % series : lane / splits, split,
                      std::min(segment_, extents_.back() - split * segment_)});
  }
  padded_ = static_cast<std::int64_t>(whole_groups(lanes_.size()));
  most_rounds_ = std::ranges::max(lanes_, {}, &Lane::rounds).rounds;
  least_rounds_ = std::ranges::min(lanes_, {}, &Lane::rounds).rounds;
}

void Bundle::find_runs(Track& track, std::int64_t offset, const std::vector<std::int64_t>& strides,
                       std::int64_t positions_a_segment) const {
  track.stride = strides.back();
  track.runs.clear();
  for (std::int64_t at = 0; at < std::ssize(lanes_); ++at) {
    const Lane& lane = lanes_[at];
    std::int64_t address = offset + lane.split * positions_a_segment * track.stride;
    std::int64_t rest = lane.series;
    for (std::size_t axis = kernel_.kept_axes; axis-- > 1; rest /= extents_[axis]) {
      address += rest % extents_[axis] * strides[axis];
    }
    if (kernel_.kept_axes > 0) address += rest * strides[0];
    if (at > 0 && lanes_[at - 1].rounds == lane.rounds) {
      Track::Run& run = track.runs.back();
      if (run.count == 1) run.spacing = address - run.address;
      if (address == run.address + run.count * run.spacing) {
        ++run.count;
        continue;
      }
    }
    track.runs.push_back({at, 1, address, 0});
  }
}

void Bundle::trace_access(Track& track, std::int32_t index,
                          std::int64_t positions_a_segment) const {
  const Access& access = kernel_.accesses[index];
  track.array = binding_.operands[access.operand];
  track.bytes = static_cast<std::int64_t>(size_of(binding_.type(access.operand)));
  std::vector<std::int64_t> strides;
  strides.reserve(access.strides.size());
  for (const SizeId stride : access.strides) strides.push_back(binding_.size(stride));
  find_runs(track, binding_.size(access.offset), strides, positions_a_segment);
}

void Bundle::trace(Track& track, const Instruction& leaf) const {
  if (leaf.prim == Prim::read) {
    return trace_access(track, static_cast<std::int32_t>(leaf.immediate), segment_);
  }
  track.array = nullptr;
  track.bytes = static_cast<std::int64_t>(size_of(leaf.type));
  std::vector<std::int64_t> strides(extents_.size(), 0);
  strides[leaf.immediate] = 1;
  find_runs(track, 0, strides, segment_);
}

void Bundle::trace(Track& track, const Store& store) const {
  trace_access(track, store.access, store.per_row ? 1 : segment_);
}

void Bundle::load_run(std::byte* tile, const Track& track, const Track::Run& run, std::int64_t done,
                      std::int64_t rounds) const {
  const std::int64_t bytes = track.bytes;
  const std::int64_t own = lanes_[run.lane].rounds;
  std::byte* const out = tile + run.lane * bytes;
  std::int64_t round = 0;
  if (track.array != nullptr && done < own && runs_along(track, run)) {
    round = std::min(rounds, own - done);
    loops_.transpose(out, track.array + (run.address + done * track.stride) * bytes, bytes,
                     {round, run.count, padded_, track.stride, run.spacing});
  }
  for (; round < rounds; ++round) {
    const std::int64_t address = run.address + std::min(done + round, own - 1) * track.stride;
    std::byte* const row = out + round * padded_ * bytes;
    if (track.array != nullptr) {
      loops_.pick(row, track.array + address * bytes, run.spacing, bytes, run.count);
    } else {
      loops_.count(row, to_word(address), to_word(run.spacing), bytes, run.count);
    }
  }
}

void Bundle::load(std::byte* tile, const Track& track, std::int64_t done,
                  std::int64_t rounds) const {
  for (const Track::Run& run : track.runs) load_run(tile, track, run, done, rounds);
  const std::int64_t used = std::ssize(lanes_);
  for (std::int64_t round = 0; round < rounds && used < padded_; ++round) {
    std::byte* const spare = tile + (round * padded_ + used) * track.bytes;
    Word last = 0;
    std::memcpy(&last, spare - track.bytes, track.bytes);
    loops_.fill(spare, last, track.bytes, padded_ - used);
  }
}

void Bundle::store_run(const Track& track, const Track::Run& run, const std::byte* tile,
                       std::int64_t done, std::int64_t rounds) const {
  const std::int64_t bytes = track.bytes;
  const std::byte* const in = tile + run.lane * bytes;
  std::byte* const out = track.array + (run.address + done * track.stride) * bytes;
  if (track.stride == 1 && rounds > 1) {
    return loops_.transpose(out, in, bytes, {run.count, rounds, run.spacing, 1, padded_});
  }
  visit_width(bytes, [&]<class T>(T) {
    for (std::int64_t round = 0; round < rounds; ++round) {
      const std::byte* const from = in + round * padded_ * bytes;
      std::byte* const to = out + round * track.stride * bytes;
      if (run.spacing == 1) {
        std::memcpy(to, from, run.count * bytes);
        continue;
      }
      for (std::int64_t lane = 0; lane < run.count; ++lane) {
        std::memcpy(to + lane * run.spacing * bytes, from + lane * bytes, sizeof(T));
      }
    }
  });
}

void Bundle::store(const Track& track, const std::byte* tile, std::int64_t done,
                   std::int64_t rounds) const {
  for (const Track::Run& run : track.runs) {
    const std::int64_t left = lanes_[run.lane].rounds - done;
    if (left > 0) store_run(track, run, tile, done, std::min(rounds, left));
  }
}

void Bundle::store_ends(const Track& track, const std::byte* row, std::int64_t rounds) const {
  for (const Track::Run& run : track.runs) {
    if (lanes_[run.lane].rounds == rounds) store_run(track, run, row, 0, 1);
  }
}

}  // namespace perch::cpu
