#include "backends/cuda/codegen/element/reduction_code.h"

#include "backends/cuda/codegen/element/element_code.h"
#include "backends/cuda/codegen/element/statements.h"
#include "core/base/source.h"

namespace perch::cuda {
namespace {

// As core/ir/scalar/algebra.cuh defines it.
std::string combiner_type(const Accumulator& accumulator) {
  return fmt::format("{}<{}>", info_of(accumulator.combiner).definition, accumulator.type);
}

void write_result(Writer& out, const KernelNames& names, std::size_t index,
                  const Accumulator::Result& result) {
  const std::string combiner = combiner_type(names.kernel.accumulators[index]);
  const std::string buffer = names.pointer(result.operand);
  if (result.unfinished) {
    return out.line("reinterpret_cast<{}::Partial*>({})[at] = partials.a{};", combiner, buffer,
                    index);
  }
  std::string value = fmt::format("{}::finish(partials.a{}, {})", combiner, index, result.ddof);
  if (info_of(result.statistic).takes_root) value = fmt::format("sqrt({})", value);
  out.line("{}[at] = {}({});", buffer, names.buffer(result.operand).type, value);
}

void write_running_state(Writer& out, const Kernel& kernel) {
  const std::string& k = kernel.name;
  std::vector<std::string> partials;
  out.open("struct {}_Running", k);
  for (const Accumulator& accumulator : kernel.accumulators) {
    out.line("{} a{};", combiner_type(accumulator), partials.size());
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

std::size_t partials_bytes(const Kernel& kernel) {
  std::size_t bytes = 0;
  for (const Accumulator& accumulator : kernel.accumulators) {
    bytes += info_of(accumulator.combiner).partial_bytes;
  }
  return bytes;
}

void write_reduction_code(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  const std::size_t count = kernel.accumulators.size();
  out.open("struct {}_Partials", k);
  for (std::size_t index = 0; index < count; ++index)
    out.line("{}::Partial a{};", combiner_type(kernel.accumulators[index]), index);
  out.open("PERCH_INLINE void merge(const {}_Partials& other)", k);
  for (std::size_t index = 0; index < count; ++index) out.line("a{0}.merge(other.a{0});", index);
  out.close();
  out.close(";");
  out.line("static_assert(sizeof({}_Partials) == {});\n", k, partials_bytes(kernel));

  write_running_state(out, kernel);

  out.open("{1} void {0}_store_results(const {0}_Args& args, i64 at, const {0}_Partials& partials)",
           k, device_function);
  for (std::size_t index = 0; index < count; ++index) {
    for (const Accumulator::Result& result : kernel.accumulators[index].results) {
      write_result(out, names, index, result);
    }
  }
  out.close();
}

void check_scan(const Algorithm& algorithm) {
  if (algorithm.kind != Algorithm::Kind::scan || algorithm.combiner == Combiner::sum) return;
  fail(fmt::format("{} scans by {}, and a GPU can only scan by sum", quote(algorithm.op),
                   info_of(algorithm.combiner).name),
       "run it on the CPU.");
}

}  // namespace perch::cuda
