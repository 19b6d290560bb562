#include "backends/cuda/codegen/reduction_code.h"

#include "backends/cuda/codegen/statements.h"

namespace perch::cuda {
namespace {

using AccumulatorKind = Accumulator::Kind;

Type total_type(const Accumulator& accumulator) {
  return is_float(accumulator.type) ? Type::f64 : Type::u64;
}

std::string ordering_of(const Accumulator& accumulator) {
  const bool falling =
      accumulator.kind == AccumulatorKind::max || accumulator.kind == AccumulatorKind::argmax;
  return fmt::format("<{}, {}>", falling ? "true" : "false", accumulator.type);
}

std::string running_type(const Accumulator& accumulator) {
  switch (accumulator.kind) {
    case AccumulatorKind::sum: return fmt::format("perch_RunningSum<{}>", total_type(accumulator));
    case AccumulatorKind::prod:
      return fmt::format("perch_RunningProduct<{}>", total_type(accumulator));
    case AccumulatorKind::mean: return "perch_RunningMean";
    case AccumulatorKind::moments: return "perch_RunningMoments";
    case AccumulatorKind::min:
    case AccumulatorKind::max: return "perch_RunningExtreme" + ordering_of(accumulator);
    default: return "perch_RunningFirstExtreme" + ordering_of(accumulator);
  }
}

std::string statistic_text(const Accumulator& accumulator, const Accumulator::Result& result,
                           const std::string& partial) {
  switch (result.statistic) {
    case Statistic::sum:
    case Statistic::prod: return partial + ".total";
    case Statistic::mean:
      return fmt::format("perch_per_count({}.total, {}.count)", partial, partial);
    case Statistic::var: return fmt::format("{}.variance({})", partial, result.ddof);
    case Statistic::std: return fmt::format("sqrt({}.variance({}))", partial, result.ddof);
    case Statistic::min:
    case Statistic::max:
      return fmt::format("perch_value_of{}({}.key)", ordering_of(accumulator), partial);
    default: return partial + ".index()";
  }
}

void write_running_state(Writer& out, const Kernel& kernel) {
  const std::string& k = kernel.name;
  std::vector<std::string> partials;
  out.open("struct {}_Running", k);
  for (const Accumulator& accumulator : kernel.accumulators) {
    out.line("{} a{};", running_type(accumulator), partials.size());
    partials.push_back(fmt::format("a{}.partial()", partials.size()));
  }
  out.open("PERCH_INLINE void add(const {}_Out& out, i64 position)", k);
  for (std::size_t index = 0; index < kernel.accumulators.size(); ++index) {
    const std::vector<Accumulator::Term>& terms = kernel.accumulators[index].terms;
    for (std::size_t term = 0; term < terms.size(); ++term) {
      out.line(
          "{}a{}.add(out.term{}_{}, position{});",
          terms[term].mask != no_register ? fmt::format("if (out.mask{}_{}) ", index, term) : "",
          index, index, term,
          terms.size() > 1 ? fmt::format(" * {} + {}", terms.size(), term) : "");
    }
  }
  out.close();
  out.line("PERCH_INLINE {}_Partials partials() const {{ return {{{}}}; }}", k,
           join(partials, ", "));
  out.close(";");
}

}  // namespace

std::string partial_type(const Accumulator& accumulator) {
  switch (accumulator.kind) {
    case AccumulatorKind::sum: return fmt::format("perch_Sum<{}>", total_type(accumulator));
    case AccumulatorKind::prod: return fmt::format("perch_Product<{}>", total_type(accumulator));
    case AccumulatorKind::mean: return "perch_Mean";
    case AccumulatorKind::moments: return "perch_Moments";
    case AccumulatorKind::min:
    case AccumulatorKind::max: return "perch_Least";
    default: return "perch_FirstLeast";
  }
}

std::size_t partials_bytes(const Kernel& kernel) {
  constexpr std::size_t words[] = {1, 1, 2, 4, 1, 1, 2, 2};  // by kind
  std::size_t bytes = 0;
  for (const Accumulator& accumulator : kernel.accumulators)
    bytes += 8 * words[static_cast<std::size_t>(accumulator.kind)];
  return bytes;
}

void write_reduction_code(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  const std::size_t count = kernel.accumulators.size();
  out.open("struct {}_Partials", k);
  for (std::size_t index = 0; index < count; ++index)
    out.line("{} a{};", partial_type(kernel.accumulators[index]), index);
  out.open("PERCH_INLINE void merge(const {}_Partials& other)", k);
  for (std::size_t index = 0; index < count; ++index)
    out.line("a{}.merge(other.a{});", index, index);
  out.close();
  out.close(";");
  out.line("static_assert(sizeof({}_Partials) == {});\n", k, partials_bytes(kernel));

  write_running_state(out, kernel);

  out.open(
      "__device__ __forceinline__ void {}_store_results(const {}_Args& args, i64 at, const "
      "{}_Partials& partials)",
      k, k, k);
  for (std::size_t index = 0; index < count; ++index) {
    for (const Accumulator::Result& result : kernel.accumulators[index].results) {
      out.line(
          "{}[at] = {}({});", names.pointer(result.operand), names.buffer(result.operand).type,
          statistic_text(kernel.accumulators[index], result, fmt::format("partials.a{}", index)));
    }
  }
  out.close();
}

}  // namespace perch::cuda
