#include "backends/cpu/reduce/run_reducer.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/run/compact.h"
#include "backends/cpu/simd/keys.h"

namespace perch::cpu {
namespace {

// Its shift may be an outlier, which costs the variance as many bits as this has.
constexpr std::int64_t longest_summary = 4096;

}  // namespace

std::vector<RunReducer> RunReducer::for_each_set(const Kernel& kernel, const LoopSet& loops) {
  std::vector<RunReducer> reducers;
  for (std::size_t index = 0; index < kernel.accumulators.size(); ++index) {
    const Accumulator& accumulator = kernel.accumulators[index];
    auto set = std::find_if(reducers.begin(), reducers.end(), [&](const RunReducer& reducer) {
      return reducer.first_.terms == accumulator.terms;
    });
    (set != reducers.end() ? *set : reducers.emplace_back(RunReducer(accumulator, loops)))
        .enrol(index, accumulator);
  }
  return reducers;
}

RunReducer::RunReducer(const Accumulator& first, const LoopSet& loops)
    : first_(first),
      loops_(loops),
      terms_(first),
      to_reals_(loops, first.type, is_float(first.type) ? first.type : Type::f64),
      to_words_(loops, first.type, Type::i64) {
  std::memset(kept_.reserve(sizeof(Block)), 0, sizeof(Block));
}

void RunReducer::enrol(std::size_t index, const Accumulator& accumulator) {
  const Tuning tuning = tuning_of(accumulator);
  members_.push_back({index, tuning, seeks_greatest(accumulator.combiner),
                      host_combiner(accumulator.combiner, accumulator.type)});
  wanted_.sum |= sums_floats(tuning);
  wanted_.squares |= tuning == Tuning::moments;
  wanted_.range |= tuning == Tuning::extreme || tuning == Tuning::position;
  needs_words_ |= tuning == Tuning::integer_sum;
  may_go_on_ &= tuning == Tuning::extreme || (sums_floats(tuning) && accumulator.type == Type::f32);
}

RunReducer::Run RunReducer::widened(const std::byte* values, std::size_t n) {
  return {values, wanted_.sum ? to_reals_(values, n) : values,
          needs_words_ ? to_words_(values, n) : values, n};
}

// The least and the greatest of the summary, which are NaN if any term is, stand for all of it.
void RunReducer::add_bounds(Partial& total, const Member& member, std::int64_t position) const {
  visit_type(first_.type, [&]<class T>(T) {
    const T bounds[] = {value_of_key<T>(summary_.range.least),
                        value_of_key<T>(summary_.range.greatest)};
    member.combiner.add(total, {.values = bounds, .n = 2, .position = position, .step = 0});
  });
}

// A run is searched only if it would win with its extreme at its very start.
void RunReducer::add_first_extreme(Partial& total, const Member& member,
                                   const TermRun& terms) const {
  Partial at_best = total;
  add_bounds(at_best, member, terms.position);
  if (at_best.state == total.state) return;
  visit_type(first_.type, [&]<class T>(T) {
    const T least = value_of_key<T>(summary_.range.least);
    const T greatest = value_of_key<T>(summary_.range.greatest);
    if (std::isnan(least) || std::isnan(greatest)) return member.combiner.add(total, terms);
    const T best = member.seeks_greatest ? greatest : least;
    const auto* values = static_cast<const T*>(terms.values);
    std::int64_t at = 0;
    while (values[at] != best || (terms.mask != nullptr && terms.mask[at] == 0)) ++at;
    member.combiner.add(total,
                        {.values = &best, .n = 1, .position = terms.position + at * terms.step});
  });
}

void RunReducer::add_to(Partial& total, const Member& member, const Run& run,
                        const TermRun& terms) const {
  const Summary& all = summary_;
  const auto count = static_cast<double>(all.count);
  switch (member.tuning) {
    case Tuning::none: return member.combiner.add(total, terms);
    case Tuning::product: return member.combiner.add(total, {.values = run.values, .n = run.n});
    case Tuning::float_sum:
    case Tuning::mean: return merge_sum(total, member.tuning, count, all.sum);
    case Tuning::moments:
      return algebra::merge_into(total, moments_of(count, all.shift, all.distances, all.squares));
    case Tuning::integer_sum: {
      const Word sum = loops_.integer_sum(reinterpret_cast<const Word*>(run.words), run.n);
      return algebra::merge_into(total, algebra::perch_PartialSum<Word>{sum});
    }
    case Tuning::extreme: return add_bounds(total, member, 0);
    case Tuning::position: return add_first_extreme(total, member, terms);
  }
}

// Flattened, so that a partial goes from registers into its total.
[[gnu::flatten]] void RunReducer::add(Interpreter& block, std::size_t rows, std::size_t length,
                                      std::int64_t start, std::span<Partial> partials) {
  const std::size_t bytes = size_of(first_.type);
  const std::size_t real_bytes = first_.type == Type::f32 ? sizeof(float) : sizeof(double);
  Lines ahead = block.lines_to_fetch();
  for (std::int64_t term = 0; term < terms_.count(); ++term) {
    const Terms::Elements elements = terms_.fetch(block, term);
    const bool masked = elements.mask != nullptr;
    const Run whole = masked ? Run{} : widened(elements.values, rows * length);
    for (std::size_t row = 0, at = 0; row < rows; ++row, at += length) {
      const Terms::Elements own{elements.values + at * bytes,
                                masked ? elements.mask + at : nullptr};
      const Run run =
          masked ? widened(kept_.data(), compact(kept_.data(), own.values, own.mask, bytes, length))
                 : Run{own.values, whole.reals + (wanted_.sum ? at * real_bytes : 0),
                       whole.words + (needs_words_ ? at * sizeof(Word) : 0), length};
      if (run.n == 0) continue;
      loops_.summarize(summary_, run.values, run.reals, first_.type, run.n, wanted_,
                       ahead.take(length * bytes));
      if (may_go_on_ && rows == 1 && summary_.count < longest_summary) continue;
      const TermRun terms{own.values, own.mask, length, start * terms_.count() + term,
                          terms_.count()};
      for (const Member& member : members_) {
        add_to(partials[member.accumulator * rows + row], member, run, terms);
      }
      summary_ = {};
    }
  }
  ahead.fetch_rest();
}

void RunReducer::flush(std::span<Partial> partials) {
  if (summary_.count == 0) return;
  for (const Member& member : members_) add_to(partials[member.accumulator], member, {}, {});
  summary_ = {};
}

}  // namespace perch::cpu
