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
  return cat("<", falling ? "true" : "false", ", ", accumulator.type, ">");
}

std::string running_type(const Accumulator& accumulator) {
  switch (accumulator.kind) {
    case AccumulatorKind::sum: return cat("perch_RunningSum<", total_type(accumulator), ">");
    case AccumulatorKind::prod: return cat("perch_RunningProduct<", total_type(accumulator), ">");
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
    case Statistic::mean: return cat("perch_per_count(", partial, ".total, ", partial, ".count)");
    case Statistic::var: return cat(partial, ".variance(", result.ddof, ")");
    case Statistic::std: return cat("sqrt(", partial, ".variance(", result.ddof, "))");
    case Statistic::min:
    case Statistic::max:
      return cat("perch_value_of", ordering_of(accumulator), "(", partial, ".key)");
    default: return partial + ".index()";
  }
}

void write_running_state(Writer& out, const Kernel& kernel) {
  const std::string& k = kernel.name;
  std::vector<std::string> partials;
  out.open("struct ", k, "_Running");
  for (const Accumulator& accumulator : kernel.accumulators) {
    out.line(running_type(accumulator), " a", partials.size(), ";");
    partials.push_back(cat("a", partials.size(), ".partial()"));
  }
  out.open("PERCH_INLINE void add(const ", k, "_Out& out, i64 position)");
  for (std::size_t index = 0; index < kernel.accumulators.size(); ++index) {
    const std::vector<Accumulator::Term>& terms = kernel.accumulators[index].terms;
    for (std::size_t term = 0; term < terms.size(); ++term) {
      out.line(terms[term].mask != no_register ? cat("if (out.mask", index, "_", term, ") ") : "",
               "a", index, ".add(out.term", index, "_", term, ", position",
               terms.size() > 1 ? cat(" * ", terms.size(), " + ", term) : "", ");");
    }
  }
  out.close();
  out.line("PERCH_INLINE ", k, "_Partials partials() const { return {", join(partials, ", "),
           "}; }");
  out.close(";");
}

}  // namespace

std::string partial_type(const Accumulator& accumulator) {
  switch (accumulator.kind) {
    case AccumulatorKind::sum: return cat("perch_Sum<", total_type(accumulator), ">");
    case AccumulatorKind::prod: return cat("perch_Product<", total_type(accumulator), ">");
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
  out.open("struct ", k, "_Partials");
  for (std::size_t index = 0; index < count; ++index)
    out.line(partial_type(kernel.accumulators[index]), " a", index, ";");
  out.open("PERCH_INLINE void merge(const ", k, "_Partials& other)");
  for (std::size_t index = 0; index < count; ++index)
    out.line("a", index, ".merge(other.a", index, ");");
  out.close();
  out.close(";");
  out.line("static_assert(sizeof(", k, "_Partials) == ", partials_bytes(kernel), ");\n");

  write_running_state(out, kernel);

  out.open("__device__ __forceinline__ void ", k, "_store_results(const ", k,
           "_Args& args, i64 at, const ", k, "_Partials& partials)");
  for (std::size_t index = 0; index < count; ++index) {
    for (const Accumulator::Result& result : kernel.accumulators[index].results) {
      out.line(names.pointer(result.operand), "[at] = ", names.buffer(result.operand).type, "(",
               statistic_text(kernel.accumulators[index], result, cat("partials.a", index)), ");");
    }
  }
  out.close();
}

}  // namespace perch::cuda
