#include "backends/cuda/codegen/element/reduction_code.h"

#include "backends/cuda/codegen/element/element_code.h"
#include "backends/cuda/codegen/element/statements.h"

namespace perch::cuda {
namespace {

// The start of a statement that only the accumulator's phase carries out.
std::string in_phase(const Kernel& kernel, std::size_t index) {
  return kernel.phases() > 1 ? fmt::format("if (phase == {}) ", kernel.accumulators[index].phase)
                             : "";
}

std::string finished(const KernelNames& names, std::size_t index,
                     const Accumulator::Result& result) {
  std::string value =
      fmt::format("{}::finish(partials.a{}, {})", combiner_type(names.kernel.accumulators[index]),
                  index, result.ddof);
  if (info_of(result.statistic).takes_root) value = fmt::format("sqrt({})", value);
  return fmt::format("{}({})", names.buffer(result.operand).type, value);
}

void write_result(Writer& out, const KernelNames& names, std::size_t index,
                  const Accumulator::Result& result) {
  const Kernel& kernel = names.kernel;
  const std::string buffer = names.pointer(result.operand);
  if (names.buffer(result.operand).in_registers) return;
  if (result.unfinished) {
    return out.line("{}reinterpret_cast<{}::Partial*>({})[at] = partials.a{};",
                    in_phase(kernel, index), combiner_type(kernel.accumulators[index]), buffer,
                    index);
  }
  out.line("{}{}[at] = {};", in_phase(kernel, index), buffer, finished(names, index, result));
}

void write_taken_results(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  out.open("{1} void {0}_take_results({0}_In& in, const {0}_Partials& partials, int phase = 0)",
           kernel.name, device_function);
  for (std::size_t index = 0; index < kernel.accumulators.size(); ++index) {
    for (const Accumulator::Result& result : kernel.accumulators[index].results) {
      if (result.unfinished) continue;
      out.line("{}in.{} = {};", in_phase(kernel, index), names.total(result.operand),
               finished(names, index, result));
    }
  }
  out.close();
}

void write_running_state(Writer& out, const Kernel& kernel) {
  const std::string& k = kernel.name;
  std::vector<std::string> partials;
  out.open("struct {}_Running", k);
  for (const Accumulator& accumulator : kernel.accumulators) {
    out.line("{} a{};", combiner_type(accumulator), partials.size());
    partials.push_back(fmt::format("a{}.partial()", partials.size()));
  }
  out.open("PERCH_INLINE void add(const {}_Out& out, i64 position, int phase = 0)", k);
  for (std::size_t index = 0; index < kernel.accumulators.size(); ++index) {
    const std::vector<Accumulator::Term>& terms = kernel.accumulators[index].terms;
    for (std::size_t term = 0; term < terms.size(); ++term) {
      out.line(
          "{}{}a{}.add(out.term{}_{}, position{});", in_phase(kernel, index),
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

std::string combiner_type(const Accumulator& accumulator) {
  return fmt::format("{}<{}>", info_of(accumulator.combiner).definition, accumulator.type);
}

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

  out.open(
      "{1} void {0}_store_results(const {0}_Args& args, i64 at, const {0}_Partials& partials, int "
      "phase = 0)",
      k, device_function);
  for (std::size_t index = 0; index < count; ++index) {
    for (const Accumulator::Result& result : kernel.accumulators[index].results) {
      write_result(out, names, index, result);
    }
  }
  out.close();
  if (kernel.uses_own_results()) write_taken_results(out, names);
}

}  // namespace perch::cuda
