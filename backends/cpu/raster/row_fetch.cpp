#include "backends/cpu/raster/row_fetch.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace perch::cpu {
namespace {

constexpr std::int64_t shortest_run = 128;  // bytes
constexpr double word_shuffle_cost = 1.5;

}  // namespace

RowFetch::RowFetch(std::span<const std::int64_t> places, std::int64_t bytes, const LoopSet& loops)
    : places_(places), bytes_(bytes), loops_(loops), shuffler_(loops.find_shuffle_loop(bytes)) {
  const auto [lowest, highest] = std::ranges::minmax(places);
  lowest_ = lowest;
  span_bytes_ = (highest - lowest + 1) * bytes;
  is_dense_ = places[1] == places[0] + 1 && run_from(0) == places.size();
  cut_into_pieces();
  if (shuffler_.lane_bytes == 1 || shuffles_.empty()) return;
  // A shuffle of words takes longer, so it must save many of those of bytes.
  const ShuffleLoop of_words = std::exchange(shuffler_, loops.find_shuffle_loop(1));
  const auto count = static_cast<double>(shuffles_.size());
  cut_into_pieces();
  if (static_cast<double>(shuffles_.size()) < word_shuffle_cost * count) return;
  shuffler_ = of_words;
  cut_into_pieces();
}

void RowFetch::cut_into_pieces() {
  const bool may_shuffle = span_bytes_ >= shuffle_bytes() && span_bytes_ <= UINT32_MAX;
  shuffles_.clear();
  pieces_.assign(1, {});
  for (std::size_t at = 0; at < places_.size();) {
    const std::size_t length = run_from(at);
    const std::int64_t step = length > 1 ? places_[at + 1] - places_[at] : 0;
    // A shuffle takes several elements of a run that has small steps, for which `pick` has no loop.
    const bool is_quick =
        has_vector_pick(step, bytes_) || std::abs(step) * bytes_ >= shuffle_bytes();
    if (may_shuffle && (static_cast<std::int64_t>(length) * bytes_ < shortest_run || !is_quick)) {
      const std::size_t end = at + length - 1;
      do at += add_shuffle(at);
      while (at < end);
      continue;
    }
    pieces_.back() = {pieces_.back().shuffles, at, length, step};
    pieces_.emplace_back();
    at += length;
  }
}

std::pair<std::int64_t, std::int64_t> RowFetch::longest_run() const {
  const Piece& run = *std::ranges::max_element(
      pieces_, {}, [](const Piece& piece) { return piece.step == 1 ? piece.length : 0; });
  return {run.first, run.first + (run.step == 1 ? run.length : 0)};
}

std::size_t RowFetch::run_from(std::size_t first) const {
  std::size_t end = std::min(first + 2, places_.size());
  const std::int64_t step = places_[end - 1] - places_[first];
  while (end < places_.size() && places_[end] - places_[end - 1] == step) ++end;
  return end - first;
}

// Says how many elements it took.
std::size_t RowFetch::add_shuffle(std::size_t first) {
  const std::int64_t room = shuffle_bytes() / bytes_;
  const auto next = places_.subspan(first, std::min<std::size_t>(room, places_.size() - first));
  std::int64_t low = next[0];
  std::int64_t high = low;
  std::size_t count = 1;
  for (; count < next.size() && std::max(high, next[count]) - std::min(low, next[count]) < room;
       ++count) {
    low = std::min(low, next[count]);
    high = std::max(high, next[count]);
  }
  const std::int64_t from = std::min((low - lowest_) * bytes_, span_bytes_ - shuffle_bytes());
  Shuffle& shuffle = shuffles_.emplace_back();
  shuffle.from = static_cast<std::uint32_t>(from);
  shuffle.to = static_cast<std::uint32_t>(first * bytes_);
  std::uint8_t* order = shuffle.order;
  for (const std::int64_t place : next.first(count)) {
    for (std::int64_t byte = 0; byte < bytes_; byte += shuffler_.lane_bytes) {
      *order++ = static_cast<std::uint8_t>(((place - lowest_) * bytes_ + byte - from) /
                                           shuffler_.lane_bytes);
    }
  }
  ++pieces_.back().shuffles;
  return count;
}

void RowFetch::copy(std::byte* out, const std::byte* in) const {
  std::span<const Shuffle> shuffles = shuffles_;
  for (const auto& [count, first, length, step] : pieces_) {
    if (count > 0) shuffler_.loop(out, in, shuffles.first(count));
    shuffles = shuffles.subspan(count);
    if (length == 0) continue;
    loops_.pick(out + first * bytes_, in + (places_[first] - lowest_) * bytes_, step, bytes_,
                length);
  }
}

}  // namespace perch::cpu
