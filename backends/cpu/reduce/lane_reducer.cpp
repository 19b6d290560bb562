#include "backends/cpu/reduce/lane_reducer.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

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
  if (std::ranges::any_of(accumulator.terms, is_masked) || seeks_position(accumulator.kind))
    return 0;
  const bool narrow = size_of(accumulator.type) < 8;
  switch (method_of(accumulator)) {
    case Method::sum: return narrow ? endless : 64;
    case Method::moments: return accumulator.type == Type::f32 ? 512 : 64;
    default: return endless;
  }
}

std::optional<Prim> combining_primitive(const Accumulator& accumulator) {
  switch (method_of(accumulator)) {
    case Method::integer_sum: return Prim::add;
    case Method::product:
    case Method::integer_product: return Prim::mul;
    case Method::extreme: return seeks_greatest(accumulator.kind) ? Prim::max : Prim::min;
    default: return {};
  }
}

Type wide_type(const Accumulator& accumulator) {
  const Method method = method_of(accumulator);
  if (method == Method::extreme) return accumulator.type;
  return method == Method::integer_sum || method == Method::integer_product ? Type::i64 : Type::f64;
}

}  // namespace

LaneReducer::LaneReducer(const Accumulator& accumulator, const LoopSet& loops)
    : accumulator_(accumulator),
      loops_(loops),
      method_(method_of(accumulator)),
      terms_(accumulator),
      widen_(loops, accumulator.type, wide_type(accumulator)),
      batch_limit_(batch_limit_of(accumulator)) {
  if (const std::optional<Prim> prim = combining_primitive(accumulator)) {
    combine_ = find_operation(loops, *prim, wide_type(accumulator), wide_type(accumulator));
  }
  batch_.reserve(sizeof(LaneBatch));
  states_.reserve(sizeof(LaneStates));
  closed_.reserve(block_length);
}

void LaneReducer::clear(std::size_t n) {
  lane_count_ = n;
  batch_rounds_ = 0;
  closed_.clear();
  has_states_ = false;
}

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

void LaneReducer::add_to_batch(const std::byte* values, Lines ahead) {
  if (batch_rounds_ == batch_limit_) close_batch();
  const bool is_first = batch_rounds_++ == 0;
  const std::size_t n = whole_groups(lane_count_);
  if (combine_.loop == nullptr) {
    const bool single = accumulator_.type == Type::f32;
    return loops_.add_to_batch(batch(), single ? values : widen_(values, n),
                               single ? Type::f32 : Type::f64, n, method_ == Method::moments,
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
  closed_.resize(lane_count_);
  for (std::size_t at = 0; at < lane_count_; ++at) merge(method_, closed_[at], batch_lane(at));
  batch_rounds_ = 0;
}

Partial LaneReducer::batch_lane(std::size_t at) const {
  const auto count = static_cast<double>(batch_rounds_);
  if (method_ == Method::sum) return {count, batch().sum[at]};
  if (method_ == Method::moments) {
    return moments_of(count, batch().shift[at], batch().sum[at], batch().squares[at]);
  }
  const Word word = load_word(batch_.data(), combine_.type, at);
  if (method_ == Method::product) return {count, from_word<double>(word)};
  if (method_ != Method::extreme) return {.count = count, .integer = from_word<std::int64_t>(word)};
  return {.count = count, .integer = visit_type(combine_.type, [&]<class T>(T) {
                            return rank_of(from_word<T>(word), seeks_greatest(accumulator_.kind));
                          })};
}

void LaneReducer::clear_states() {
  LaneStates& lanes = states();
  std::fill_n(lanes.count, lane_count_, 0);
  std::fill_n(lanes.value, lane_count_, method_ == Method::product ? 1 : 0);
  std::fill_n(lanes.rest, lane_count_, 0);
  std::fill_n(lanes.squares, lane_count_, 0);
  std::fill_n(lanes.integer, lane_count_, method_ == Method::integer_product ? 1 : 0);
  std::fill_n(lanes.position, lane_count_, 0);
  has_states_ = true;
}

void LaneReducer::add_to_states(const Terms::Elements& elements, std::size_t n,
                                std::int64_t position) {
  if (!has_states_) clear_states();
  LaneStates& lanes = states();
  const std::uint8_t* mask = elements.mask != nullptr ? elements.mask : all_true.data();
  const std::byte* values = widen_(elements.values, n);
  const auto* reals = reinterpret_cast<const double*>(values);
  const auto* words = reinterpret_cast<const Word*>(values);
  const auto for_each_lane = [&](const auto& add) {
    for (std::size_t i = 0; i < n; ++i) {
      if (mask[i] != 0) add(i);
      lanes.count[i] += mask[i];
    }
  };
  switch (method_) {
    case Method::sum: return loops_.add_to_sums(lanes, reals, mask, n);
    case Method::moments: return loops_.add_to_moments(lanes, reals, mask, n);
    case Method::product: return for_each_lane([&](auto i) { lanes.value[i] *= reals[i]; });
    case Method::integer_sum: return for_each_lane([&](auto i) { lanes.integer[i] += words[i]; });
    case Method::integer_product:
      return for_each_lane([&](auto i) { lanes.integer[i] *= words[i]; });
    case Method::extreme:
      loops_.add_to_extremes(lanes, values, accumulator_.type, mask, n,
                             seeks_greatest(accumulator_.kind),
                             seeks_position(accumulator_.kind) ? position : -1);
  }
}

[[gnu::flatten]] Partial LaneReducer::lane(std::size_t at, std::int64_t ahead) const {
  Partial partial = closed_.empty() ? Partial{} : closed_[at];
  if (batch_rounds_ > 0) merge(method_, partial, batch_lane(at));
  if (has_states_) {
    const LaneStates& lanes = states();
    merge(method_, partial,
          {lanes.count[at], lanes.value[at], lanes.rest[at], lanes.squares[at], lanes.integer[at],
           lanes.position[at] + ahead * terms_.count()});
  }
  return partial;
}

}  // namespace perch::cpu
