#include "backends/cpu/reducer.h"

#include <cmath>

#include "backends/cpu/compact.h"
#include "backends/cpu/operation.h"
#include "backends/cpu/simd/keys.h"

namespace perch::cpu {
namespace {

constexpr auto all_true = [] {
  std::array<std::uint8_t, block_length> mask{};
  mask.fill(1);
  return mask;
}();

template <class T>
T product_of(const void* values, std::size_t n) {
  T product = 1;
  for (std::size_t i = 0; i < n; ++i) product *= static_cast<const T*>(values)[i];
  return product;
}

// Sums of 64-bit values need their rounding errors kept; those of narrower ones do not.
std::optional<Prim> combining_primitive(const Accumulator& accumulator) {
  const auto is_masked = [](const Accumulator::Term& term) { return term.mask != no_register; };
  if (std::any_of(accumulator.terms.begin(), accumulator.terms.end(), is_masked)) return {};
  switch (method_of(accumulator)) {
    case Method::sum:
      return size_of(accumulator.type) < 8 ? std::optional(Prim::add) : std::nullopt;
    case Method::integer_sum: return Prim::add;
    case Method::product:
    case Method::integer_product: return Prim::mul;
    case Method::moments: return {};
    case Method::extreme: break;
  }
  if (seeks_position(accumulator.kind)) return {};
  return seeks_greatest(accumulator.kind) ? Prim::max : Prim::min;
}

}  // namespace

Reducer::Reducer(const Accumulator& accumulator, const Kit& kit, bool needs_lanes)
    : accumulator_(accumulator), kit_(kit), method_(method_of(accumulator)) {
  const bool whole = method_ == Method::integer_sum || method_ == Method::integer_product;
  widen_ = find_operation(kit, Prim::cast, whole ? Type::i64 : Type::f64, accumulator.type);
  if (const std::optional<Prim> prim = combining_primitive(accumulator)) {
    const Type type = method_ == Method::extreme ? accumulator.type : widen_.type;
    combine_ = find_operation(kit, *prim, type, type);
  }
  spares_.reserve(sizeof(Spares));
  if (needs_lanes) lanes_.reserve(sizeof(LaneStates));
}

void Reducer::share_work_with(const Reducer& earlier) {
  const auto same = [](const Accumulator::Term& a, const Accumulator::Term& b) {
    return a.value == b.value && a.mask == b.mask;
  };
  if (earlier.method_ == Method::extreme &&
      std::ranges::equal(accumulator_.terms, earlier.accumulator_.terms, same)) {
    searcher_ = &earlier;
  }
}

Reducer::Elements Reducer::fetch(const Interpreter& block, std::size_t term, std::size_t n,
                                 bool widen) {
  const auto [value, mask] = accumulator_.terms[term];
  Elements elements{static_cast<const std::byte*>(block.elements(value, spares().values)),
                    accumulator_.type, nullptr};
  if (mask != no_register) {
    elements.mask = static_cast<const std::uint8_t*>(block.elements(mask, spares().mask));
  }
  if (widen && method_ != Method::extreme && elements.type != widen_.type) {
    const Value narrow{elements.values, group_length};
    widen_.loop(&spares().widened, narrow, narrow, narrow, whole_groups(n), widen_);
    elements.values = spares().widened.bytes;
    elements.type = widen_.type;
  }
  return elements;
}

// An f32 leaves so many of a double's digits spare that any of the values will do as the shift.
Partial Reducer::moments(const void* values, Type type, std::size_t n) const {
  const auto count = static_cast<double>(n);
  double shift =
      type == Type::f32 ? *static_cast<const float*>(values) : kit_.sum(values, type, n) / count;
  if (!std::isfinite(shift)) shift = 0;
  const auto [sum, squares] = kit_.deviations(values, type, n, shift);
  const double spread = squares - sum * (sum / count);
  const bool overflowed = std::isinf(squares) && std::isfinite(sum);
  return {count, shift, sum, overflowed ? squares : spread < 0 ? 0 : spread};
}

std::int64_t Reducer::best_rank(const KeyRange& range) const {
  const bool greatest = seeks_greatest(accumulator_.kind);
  return visit_type(accumulator_.type, [&]<class T>(T) {
    // Adding +0 makes the two zeros equal.
    const T zero = seeks_position(accumulator_.kind) ? T{0} : static_cast<T>(-T{0});
    return std::min(rank_of<T>(value_of_key<T>(range.least) + zero, greatest),
                    rank_of<T>(value_of_key<T>(range.greatest) + zero, greatest));
  });
}

std::size_t Reducer::find_rank(const Elements& run, std::int64_t rank) const {
  const bool greatest = seeks_greatest(accumulator_.kind);
  return visit_type(run.type, [&]<class T>(T) {
    const auto* values = reinterpret_cast<const T*>(run.values);
    std::size_t at = 0;
    while ((run.mask != nullptr && run.mask[at] == 0) ||
           rank_of<T>(values[at] + T{0}, greatest) != rank) {
      ++at;
    }
    return at;
  });
}

Partial Reducer::summarise(const void* values, Type type, std::size_t n, bool only_run) {
  Partial partial{.count = static_cast<double>(n)};
  switch (method_) {
    case Method::sum: partial.value = kit_.sum(values, type, n); break;
    case Method::integer_sum:
      partial.integer = kit_.integer_sum(static_cast<const Word*>(values), n);
      break;
    case Method::product: partial.value = product_of<double>(values, n); break;
    case Method::integer_product: partial.integer = product_of<Word>(values, n); break;
    case Method::moments: return moments(values, type, n);
    case Method::extreme:
      range_ =
          searcher_ != nullptr && only_run ? searcher_->range_ : kit_.key_range(values, type, n);
      partial.integer = best_rank(range_);
  }
  return partial;
}

void Reducer::add_runs(const Interpreter& block, std::size_t length, std::int64_t start,
                       std::span<Partial> into) {
  const bool widen = accumulator_.type != Type::f32 || method_ == Method::product;
  const std::size_t terms = accumulator_.terms.size();
  for (std::size_t term = 0; term < terms; ++term) {
    Elements run = fetch(block, term, length * into.size(), widen);
    const std::size_t bytes = size_of(run.type);
    for (Partial& total : into) {
      const void* values = run.values;
      std::size_t n = length;
      if (run.mask != nullptr) {
        Block& kept = spares().kept;
        n = compact(&kept, values, run.mask, bytes, length);
        values = &kept;
      }
      Partial partial =
          n > 0 ? summarise(values, run.type, n, terms * into.size() == 1) : Partial{};
      if (n > 0 && seeks_position(accumulator_.kind)) {
        partial.position = start * terms + term;
        const bool may_win =
            total.count == 0 || partial.integer < total.integer ||
            (partial.integer == total.integer && partial.position < total.position);
        if (may_win) partial.position += find_rank(run, partial.integer) * terms;
      }
      merge(method_, total, partial);
      run.values += length * bytes;
      if (run.mask != nullptr) run.mask += length;
    }
  }
}

void Reducer::combine(const Elements& elements) {
  const Value so_far{&spares().combined, group_length};
  const Value next{elements.values, group_length};
  const std::size_t n = whole_groups(lane_count_);
  if (combined_rounds_++ == 0) {
    std::memcpy(&spares().combined, elements.values, n * size_of(elements.type));
  } else {
    combine_.loop(&spares().combined, so_far, next, next, n, combine_);
  }
}

Partial Reducer::combined_lane(std::size_t at) const {
  Partial partial{.count = static_cast<double>(combined_rounds_)};
  const std::byte* element = spares().combined.bytes + at * size_of(combine_.type);
  if (method_ == Method::extreme) {
    partial.integer = best_rank(kit_.key_range(element, combine_.type, 1));
  } else if (combine_.type == Type::f64) {
    std::memcpy(&partial.value, element, sizeof(Word));
  } else {
    std::memcpy(&partial.integer, element, sizeof(Word));
  }
  return partial;
}

void Reducer::clear_lanes(std::size_t n) {
  lane_count_ = n;
  combined_rounds_ = 0;
  LaneStates& states = lanes();
  std::fill_n(states.count, n, 0);
  std::fill_n(states.value, n, method_ == Method::product ? 1 : 0);
  std::fill_n(states.rest, n, 0);
  std::fill_n(states.squares, n, 0);
  std::fill_n(states.integer, n, method_ == Method::integer_product ? 1 : 0);
  std::fill_n(states.position, n, 0);
}

void Reducer::add_to_lanes(const Interpreter& block, std::size_t n, std::int64_t index) {
  LaneStates& states = lanes();
  const auto terms = static_cast<std::int64_t>(accumulator_.terms.size());
  for (std::int64_t term = 0; term < terms; ++term) {
    const Elements elements = fetch(block, term, n, true);
    if (combine_.loop != nullptr && n == lane_count_) {
      combine(elements);
      continue;
    }
    const std::uint8_t* mask = elements.mask != nullptr ? elements.mask : all_true.data();
    const auto* reals = reinterpret_cast<const double*>(elements.values);
    const auto* words = reinterpret_cast<const Word*>(elements.values);
    const auto for_each_lane = [&](const auto& add) {
      for (std::size_t i = 0; i < n; ++i) {
        if (mask[i] != 0) add(i);
        states.count[i] += mask[i];
      }
    };
    switch (method_) {
      case Method::sum: kit_.add_to_sums(states, reals, mask, n); break;
      case Method::moments: kit_.add_to_moments(states, reals, mask, n); break;
      case Method::product: for_each_lane([&](auto i) { states.value[i] *= reals[i]; }); break;
      case Method::integer_sum:
        for_each_lane([&](auto i) { states.integer[i] += words[i]; });
        break;
      case Method::integer_product:
        for_each_lane([&](auto i) { states.integer[i] *= words[i]; });
        break;
      case Method::extreme:
        kit_.add_to_extremes(states, elements.values, elements.type, mask, n,
                             seeks_greatest(accumulator_.kind),
                             seeks_position(accumulator_.kind) ? index * terms + term : -1);
    }
  }
}

Partial Reducer::lane(std::size_t at, std::int64_t ahead) const {
  const LaneStates& states = lanes();
  const auto terms = static_cast<std::int64_t>(accumulator_.terms.size());
  Partial partial{states.count[at],   states.value[at],   states.rest[at],
                  states.squares[at], states.integer[at], states.position[at] + ahead * terms};
  if (combined_rounds_ == 0) return partial;
  Partial combined = combined_lane(at);
  if (partial.count > 0) merge(method_, combined, partial);
  return combined;
}

}  // namespace perch::cpu
