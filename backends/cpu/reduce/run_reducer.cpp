#include "backends/cpu/reduce/run_reducer.h"

#include <algorithm>

#include "backends/cpu/run/compact.h"
#include "backends/cpu/simd/keys.h"

namespace perch::cpu {
namespace {

// Its shift may be an outlier, which costs the variance as many bits as this has.
constexpr std::int64_t longest_summary = 4096;

template <class Product, class T>
Product product_of(const std::byte* values, std::size_t n) {
  Product product = 1;
  for (std::size_t i = 0; i < n; ++i) product *= reinterpret_cast<const T*>(values)[i];
  return product;
}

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
      ranking_(first.type),
      to_reals_(loops, first.type, is_float(first.type) ? first.type : Type::f64),
      to_words_(loops, first.type, Type::i64) {
  std::memset(kept_.reserve(sizeof(Block)), 0, sizeof(Block));
}

void RunReducer::enrol(std::size_t index, const Accumulator& accumulator) {
  const Method method = method_of(accumulator);
  members_.push_back({index, accumulator.kind, method});
  wanted_.sum |= method == Method::sum || method == Method::moments;
  wanted_.squares |= method == Method::moments;
  wanted_.range |= method == Method::extreme;
  needs_words_ |= method == Method::integer_sum || method == Method::integer_product;
  may_go_on_ &= method == Method::extreme
                    ? !seeks_position(accumulator.kind)
                    : accumulator.type == Type::f32 && method != Method::product;
}

RunReducer::Run RunReducer::widened(const std::byte* values, std::size_t n) {
  return {values, wanted_.sum ? to_reals_(values, n) : values,
          needs_words_ ? to_words_(values, n) : values, n};
}

Partial RunReducer::summarise(const Member& member, const Run& run) const {
  const Summary& all = summary_;
  Partial partial{.count = static_cast<double>(all.count)};
  switch (member.method) {
    case Method::sum: partial.value = all.sum; break;
    case Method::moments: return moments_of(partial.count, all.shift, all.distances, all.squares);
    case Method::extreme: partial.integer = ranking_.best(all.range, member.kind); break;
    case Method::integer_sum:
      partial.integer = loops_.integer_sum(reinterpret_cast<const Word*>(run.words), run.n);
      break;
    case Method::integer_product: partial.integer = product_of<Word, Word>(run.words, run.n); break;
    case Method::product:
      partial.value = first_.type == Type::f32 ? product_of<double, float>(run.values, run.n)
                                               : product_of<double, double>(run.values, run.n);
  }
  return partial;
}

std::size_t RunReducer::find_rank(const Member& member, const Terms::Elements& run,
                                  std::int64_t rank) const {
  const bool greatest = seeks_greatest(member.kind);
  return visit_type(first_.type, [&]<class T>(T) {
    const auto* values = reinterpret_cast<const T*>(run.values);
    std::size_t at = 0;
    while ((run.mask != nullptr && run.mask[at] == 0) ||
           rank_of<T>(values[at] + T{0}, greatest) != rank) {
      ++at;
    }
    return at;
  });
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
      for (const Member& member : members_) {
        Partial& total = partials[member.accumulator * rows + row];
        Partial partial = summarise(member, run);
        if (seeks_position(member.kind)) {
          partial.position = start * terms_.count() + term;
          if (total.count == 0 || outranks(partial, total)) {
            partial.position += find_rank(member, own, partial.integer) * terms_.count();
          }
        }
        merge(member.method, total, partial);
      }
      summary_ = {};
    }
  }
  ahead.fetch_rest();
}

void RunReducer::flush(std::span<Partial> partials) {
  if (summary_.count == 0) return;
  for (const Member& member : members_) {
    merge(member.method, partials[member.accumulator], summarise(member, {}));
  }
  summary_ = {};
}

}  // namespace perch::cpu
