#include "backends/cpu/reduce/lane_reducer.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "backends/cpu/simd/keys.h"

namespace perch::cpu {
namespace {

constexpr auto all_true = [] {
  std::array<std::uint8_t, block_length> mask{};
  mask.fill(1);
  return mask;
}();

constexpr std::int64_t endless = std::numeric_limits<std::int64_t>::max();

// How many rounds may be added up plainly. Values narrower than 64 bits leave digits to spare.
std::int64_t batch_limit_of(const Accumulator& accumulator) {
  const auto is_masked = [](const Accumulator::Term& term) { return term.mask != no_register; };
  if (std::ranges::any_of(accumulator.terms, is_masked)) return 0;
  const Tuning tuning = tuning_of(accumulator);
  if (tuning == Tuning::moments) return accumulator.type == Type::f32 ? 512 : 64;
  if (sums_floats(tuning)) return size_of(accumulator.type) < 8 ? endless : 64;
  return info_of(accumulator.combiner).primitive ? endless : 0;
}

Type wide_type(const Accumulator& accumulator) {
  const Tuning tuning = tuning_of(accumulator);
  if (sums_floats(tuning)) return Type::f64;
  if (tuning != Tuning::integer_sum && tuning != Tuning::product) return accumulator.type;
  return is_float(accumulator.type) ? Type::f64 : Type::i64;
}

}  // namespace

LaneReducer::LaneReducer(const Accumulator& accumulator, const LoopSet& loops)
    : accumulator_(accumulator),
      loops_(loops),
      tuning_(tuning_of(accumulator)),
      terms_(accumulator),
      widen_(loops, accumulator.type, wide_type(accumulator)),
      combiner_(host_combiner(accumulator.combiner, wide_type(accumulator))),
      batch_limit_(batch_limit_of(accumulator)) {
  const std::optional<Prim> prim = info_of(accumulator.combiner).primitive;
  if (prim && !sums_floats(tuning_)) {
    combine_ = find_operation(loops, *prim, wide_type(accumulator), wide_type(accumulator));
  }
  batch_.reserve(sizeof(LaneBatch));
  states_.reserve(sizeof(LaneStates));
  lanes_.reserve(block_length);
}

void LaneReducer::start(std::size_t width, std::size_t depth) {
  width_ = width;
  lane_count_ = width * depth;
  lanes_.clear();
  batch_rounds_ = 0;
  has_states_ = false;
}

void LaneReducer::open_lanes() { lanes_.resize(lane_count_, combiner_.start); }

void LaneReducer::add(Interpreter& block, std::size_t n, std::int64_t index) {
  Lines ahead = block.lines_to_fetch();
  for (std::int64_t term = 0; term < terms_.count(); ++term) {
    const Terms::Elements elements = terms_.fetch(block, term);
    if (batch_limit_ > 0 && n == lane_count_) {
      add_to_batch(elements.values, std::exchange(ahead, {}));
    } else {
      ahead.fetch_rest();
      add_to_states(elements, n, index * terms_.count() + term);
    }
  }
}

void LaneReducer::add_all(std::span<const void* const> blocks) {
  while (!blocks.empty()) {
    if (batch_rounds_ == batch_limit_) close_batch();
    if (batch_rounds_ == 0) std::fill_n(batch().sum, whole_groups(lane_count_), -0.0);
    const std::int64_t rounds = std::min(std::ssize(blocks), batch_limit_ - batch_rounds_);
    loops_.add_all_to_batch(batch(), blocks.first(rounds), accumulator_.type, lane_count_);
    batch_rounds_ += rounds;
    blocks = blocks.subspan(rounds);
  }
}

void LaneReducer::add_to_batch(const std::byte* values, Lines ahead) {
  if (batch_rounds_ == batch_limit_) close_batch();
  const bool is_first = batch_rounds_++ == 0;
  const std::size_t n = whole_groups(lane_count_);
  if (combine_.loop == nullptr) {
    const bool single = accumulator_.type == Type::f32;
    return loops_.add_to_batch(batch(), single ? values : widen_(values, n),
                               single ? Type::f32 : Type::f64, n, tuning_ == Tuning::moments,
                               is_first, ahead);
  }
  ahead.fetch_rest();
  const Value next{widen_(values, n), group_length};
  if (is_first) {
    std::memcpy(batch_.data(), next.data, n * size_of(combine_.type));
  } else {
    combine_.loop(batch_.data(), {batch_.data(), group_length}, next, next, n, combine_);
  }
}

[[gnu::flatten]] void LaneReducer::close_batch() {
  open_lanes();
  const auto count = static_cast<double>(std::exchange(batch_rounds_, 0));
  if (combine_.loop != nullptr) {
    return combiner_.add_each(lanes_.data(), {.values = batch_.data(), .n = lanes_.size()}, width_);
  }
  const LaneBatch& sums = batch();
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    if (tuning_ == Tuning::moments) {
      algebra::merge_into(lanes_[i],
                          moments_of(count, sums.shift[i], sums.sum[i], sums.squares[i]));
    } else {
      merge_sum(lanes_[i], tuning_, count, sums.sum[i]);
    }
  }
}

void LaneReducer::clear_states() {
  LaneStates& all = states();
  for (double* reals : {all.count, all.value, all.rest, all.squares}) {
    std::fill_n(reals, lanes_.size(), 0);
  }
  std::fill_n(all.rank, lanes_.size(), 0);
  std::fill_n(all.position, lanes_.size(), 0);
  has_states_ = true;
}

void LaneReducer::add_to_states(const Terms::Elements& elements, std::size_t n,
                                std::int64_t position) {
  open_lanes();
  const std::byte* values = widen_(elements.values, n);
  if (!sums_floats(tuning_) && tuning_ != Tuning::extreme && tuning_ != Tuning::position) {
    return combiner_.add_each(lanes_.data(), {values, elements.mask, n, position, terms_.count()},
                              width_);
  }
  if (!has_states_) clear_states();
  const std::uint8_t* mask = elements.mask != nullptr ? elements.mask : all_true.data();
  if (sums_floats(tuning_)) {
    const auto loop = tuning_ == Tuning::moments ? loops_.add_to_moments : loops_.add_to_sums;
    return loop(states(), reinterpret_cast<const double*>(values), mask, n);
  }
  loops_.add_to_extremes(states(), values, accumulator_.type, mask, n,
                         seeks_greatest(accumulator_.combiner),
                         tuning_ == Tuning::position ? position : -1);
}

[[gnu::flatten]] void LaneReducer::close_states() {
  const LaneStates& all = states();
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    const double count = all.count[i];
    if (count == 0) continue;
    if (tuning_ == Tuning::moments) {
      algebra::merge_into(lanes_[i], algebra::perch_PartialMoments{
                                         count, all.value[i], all.rest[i] / count, all.squares[i]});
    } else if (sums_floats(tuning_)) {
      merge_sum(lanes_[i], tuning_, count, all.value[i]);
      lanes_[i].rounded_off += all.rest[i];
    } else {
      add_winner(i);
    }
  }
}

// A lane's state holds the position of the first row of a block, whichever row the lane is in.
void LaneReducer::add_winner(std::size_t lane) {
  const auto row = static_cast<std::int64_t>(lane / width_);
  const std::int64_t position = states().position[lane] + row * terms_.count();
  visit_type(accumulator_.type, [&]<class T>(T) {
    const T winner = value_of_rank<T>(states().rank[lane], seeks_greatest(accumulator_.combiner));
    combiner_.add(lanes_[lane], {.values = &winner, .n = 1, .position = position});
  });
}

std::span<const double> LaneReducer::sums() const {
  if (!lanes_.empty() || batch_rounds_ == 0 || lane_count_ != width_) return {};
  return {batch().sum, width_};
}

std::span<const Partial> LaneReducer::merge_lanes() {
  open_lanes();
  if (batch_rounds_ > 0) close_batch();
  if (has_states_) close_states();
  // In pairs, which loses fewer digits than in turn.
  for (std::size_t rows = lanes_.size() / width_; rows > 1; rows -= rows / 2) {
    const std::size_t moved = rows / 2 * width_;
    combiner_.merge(lanes_.data(), std::span(lanes_).subspan(rows * width_ - moved, moved));
  }
  return std::span(lanes_).first(width_);
}

}  // namespace perch::cpu
