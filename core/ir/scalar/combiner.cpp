#include "core/ir/scalar/combiner.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/system/stop.h"
#include "core/ir/scalar/algebra.h"

namespace perch {
namespace {

// The functions of `HostCombiner` that depend only on the type of the partial.
template <class State>
struct PartialLoops {
  static State settled(const Partial& partial) {
    auto state = algebra::load_state<State>(&partial.state);
    if constexpr (algebra::SumsFloats<State>) {
      if (std::isfinite(partial.rounded_off)) state.total += partial.rounded_off;
    }
    return state;
  }

  static void merge(Partial* into, std::span<const Partial> others) {
    for (const Partial& other : others) {
      into->rounded_off += other.rounded_off;
      algebra::merge_into(*into++, algebra::load_state<State>(&other.state));
    }
  }

  static void pack(std::span<const Partial> partials, void* packed) {
    auto* next = static_cast<State*>(packed);
    for (const Partial& partial : partials) algebra::store_state(next++, settled(partial));
  }

  static void merge_packed(void* into, const void* others, std::size_t n) {
    for (std::size_t i = 0; i < n; ++i) {
      State* own = static_cast<State*>(into) + i;
      auto state = algebra::load_state<State>(own);
      state.merge(algebra::load_state<State>(static_cast<const State*>(others) + i));
      algebra::store_state(own, state);
    }
  }
};

// And those that depend on the type of the terms.
template <class Definition, class T>
struct TermLoops {
  using State = typename Definition::Partial;

  static void add_one(Definition& running, const TermRun& terms, std::size_t i, std::size_t steps) {
    if (terms.mask != nullptr && terms.mask[i] == 0) return;
    running.add(static_cast<const T*>(terms.values)[i],
                terms.position + static_cast<std::int64_t>(steps) * terms.step);
  }

  static void add(Partial& into, const TermRun& terms) {
    Definition running;
    for (std::size_t i = 0; i < terms.n; ++i) add_one(running, terms, i, i);
    algebra::merge_into(into, running.partial());
  }

  static void add_each(Partial* into, const TermRun& terms, std::size_t width) {
    for (std::size_t i = 0; i < terms.n; ++i) {
      Definition running;
      add_one(running, terms, i, i / width);
      algebra::merge_into(into[i], running.partial());
    }
  }

  static void finish(std::span<const Partial> partials, Statistic statistic, std::int32_t ddof,
                     Type type, void* results) {
    [[maybe_unused]] const bool takes_root = info_of(statistic).takes_root;
    for (std::size_t i = 0; i < partials.size(); ++i) {
      auto value = Definition::finish(PartialLoops<State>::settled(partials[i]), ddof);
      using Finished = decltype(value);
      if constexpr (std::is_floating_point_v<Finished>) {
        if (takes_root) value = std::sqrt(value);
        // Or its sign would show in print, and depend on the processor.
        if (std::isnan(value)) value = std::numeric_limits<Finished>::quiet_NaN();
        if (type == Type::f32) {
          static_cast<float*>(results)[i] = static_cast<float>(value);
          continue;
        }
      } else if (type == Type::boolean) {
        value = value != 0 ? 1 : 0;
      }
      static_cast<Finished*>(results)[i] = value;
    }
  }

  static void scan(const void* terms, void* results, std::int64_t rows, std::int64_t length) {
    const auto* in = static_cast<const T*>(terms);
    auto* out = static_cast<T*>(results);
    for (; rows > 0; --rows, in += length, out += length) {
      Definition before;
      // As in NumPy, a sum of -0s is +0, but their running sums are -0.
      if constexpr (algebra::SumsFloats<State>) before.total = -0.0;
      in_stoppable_pieces(length, [&](std::int64_t begin, std::int64_t end) {
        Definition running = before;
        for (std::int64_t i = begin; i < end; ++i) {
          running.add(in[i], i);
          out[i] = static_cast<T>(Definition::finish(running.partial(), 0));
        }
        before = running;
      });
    }
  }
};

template <class Definition, class T, bool scans>
HostCombiner make_host_combiner() {
  using OfTerms = TermLoops<Definition, T>;
  using OfPartials = PartialLoops<typename Definition::Partial>;
  HostCombiner host{.add = OfTerms::add,
                    .add_each = OfTerms::add_each,
                    .merge = OfPartials::merge,
                    .finish = OfTerms::finish,
                    .pack = OfPartials::pack,
                    .merge_packed = OfPartials::merge_packed};
  if constexpr (scans) host.scan = OfTerms::scan;
  algebra::store_state(&host.start.state, Definition().partial());
  return host;
}

struct CombinerRow {
  CombinerInfo info;
  HostCombiner (*for_terms)(Type);
};

template <template <class> class Definition, Prim... primitive>
constexpr CombinerRow combiner_row(Combiner combiner, std::string_view name,
                                   std::string_view definition) {
  return {{combiner, name, definition, sizeof(typename Definition<double>::Partial),
           std::optional<Prim>{primitive...}},
          [](Type terms) {
            return visit_type(terms, []<class Visited>(Visited) {
              using T = std::conditional_t<std::is_same_v<Visited, bool>, std::uint8_t, Visited>;
              return make_host_combiner<Definition<T>, T, sizeof...(primitive) != 0>();
            });
          }};
}

constexpr CombinerRow combiner_rows[] = {
    combiner_row<algebra::perch_Sum, Prim::add>(Combiner::sum, "sum", "perch_Sum"),
    combiner_row<algebra::perch_Product, Prim::mul>(Combiner::prod, "prod", "perch_Product"),
    combiner_row<algebra::perch_Mean>(Combiner::mean, "mean", "perch_Mean"),
    combiner_row<algebra::perch_Moments>(Combiner::moments, "moments", "perch_Moments"),
    combiner_row<algebra::perch_Min, Prim::min>(Combiner::min, "min", "perch_Min"),
    combiner_row<algebra::perch_Max, Prim::max>(Combiner::max, "max", "perch_Max"),
    combiner_row<algebra::perch_ArgMin>(Combiner::argmin, "argmin", "perch_ArgMin"),
    combiner_row<algebra::perch_ArgMax>(Combiner::argmax, "argmax", "perch_ArgMax"),
};

using StatisticResult = StatisticInfo::Result;

constexpr StatisticInfo statistic_rows[] = {
    {Statistic::sum, "sum", Combiner::sum, StatisticResult::total},
    {Statistic::prod, "prod", Combiner::prod, StatisticResult::total},
    {Statistic::mean, "mean", Combiner::mean, StatisticResult::real},
    {Statistic::var, "var", Combiner::moments, StatisticResult::real},
    {Statistic::std, "std", Combiner::moments, StatisticResult::real, true},
    {Statistic::min, "min", Combiner::min, StatisticResult::term},
    {Statistic::max, "max", Combiner::max, StatisticResult::term},
    {Statistic::argmin, "argmin", Combiner::argmin, StatisticResult::position},
    {Statistic::argmax, "argmax", Combiner::argmax, StatisticResult::position},
};

const CombinerRow& row_of(Combiner combiner) {
  return *std::find_if(std::begin(combiner_rows), std::end(combiner_rows),
                       [&](const CombinerRow& row) { return row.info.combiner == combiner; });
}

}  // namespace

const CombinerInfo& info_of(Combiner combiner) { return row_of(combiner).info; }

HostCombiner host_combiner(Combiner combiner, Type terms) {
  return row_of(combiner).for_terms(terms);
}

Word empty_result(Combiner combiner, Type type) {
  const HostCombiner host = host_combiner(combiner, type);
  Word bytes = 0;
  host.finish({&host.start, 1}, plain_statistic(combiner), 0, type, &bytes);
  return load_word(&bytes, type, 0);
}

const StatisticInfo& info_of(Statistic statistic) {
  return *std::find_if(std::begin(statistic_rows), std::end(statistic_rows),
                       [&](const StatisticInfo& row) { return row.statistic == statistic; });
}

Statistic plain_statistic(Combiner combiner) {
  return std::ranges::find(statistic_rows, combiner, &StatisticInfo::combiner)->statistic;
}

Type result_type(Statistic statistic, Type values) {
  const StatisticResult result = info_of(statistic).result;
  if (result == StatisticResult::position) return Type::i64;
  if (is_float(values)) return float_for(values);
  if (result == StatisticResult::term) return values;
  if (result == StatisticResult::real) return Type::f64;
  return values == Type::boolean || is_signed_integer(values) ? Type::i64 : Type::u64;
}

}  // namespace perch
