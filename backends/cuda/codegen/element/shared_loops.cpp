#include "backends/cuda/codegen/element/shared_loops.h"

#include <algorithm>
#include <set>

#include "backends/cuda/codegen/element/element_code.h"
#include "backends/cuda/codegen/element/statements.h"

namespace perch::cuda {
namespace {

// The instructions [first, end), between two ends of loops, and the earlier values that they use.
struct BodySegment {
  Register first{};
  Register end{};
  std::set<Register> imports;
};

std::vector<BodySegment> segments_of(const Kernel& kernel) {
  const Program& body = kernel.gpu_body();
  std::vector<BodySegment> segments(1);
  const auto use = [&](Register value) {
    if (value != no_register && value < segments.back().first && !is_inline(body, value)) {
      segments.back().imports.insert(value);
    }
  };
  for (Register at{}; at < std::ssize(body); ++at) {
    const Instruction& step = body[at];
    if (step.prim == Prim::loop_round || step.prim == Prim::loop_end) segments.push_back({at});
    if (step.prim == Prim::loop_next) {
      use(step.args[0]);
      use(step.args[1]);
    } else if (step.prim == Prim::loop_result) {
      use(step.args[0]);
    } else if (step.prim != Prim::loop_end) {
      std::ranges::for_each(step.args, use);
    }
    segments.back().end = Register{at + 1};
  }
  for (const Store& store : kernel.gpu_stores()) use(store.value);
  for (const Accumulator& accumulator : kernel.accumulators) {
    for (const Accumulator::Term& term : accumulator.terms) {
      use(term.value);
      use(term.mask);
    }
  }
  for (const Histogram& histogram : kernel.histograms) {
    std::for_each(histogram.terms.begin(), histogram.terms.end(), use);
    std::ranges::for_each(histogram.values, use);
  }
  return segments;
}

}  // namespace

void write_shared_loops(Writer& out, const KernelNames& names) {
  const Program& body = names.body;
  const std::string& k = names.kernel.name;
  const std::int32_t width = names.kernel.launch.vector_width;
  const Surroundings around{.leaf = [&](const Instruction& step) { return body_leaf(names, step); },
                            .long_loops = &names.kernel.long_loops};
  const std::vector<BodySegment> segments = segments_of(names.kernel);
  std::set<Register> carried;
  for (const BodySegment& segment : segments)
    carried.insert(segment.imports.begin(), segment.imports.end());

  out.line("// The body again, with each loop run once for all elements of a vector.");
  out.open(
      "{1} void {0}_bodies(const {0}_Args& args, const {0}_Position* positions, "
      "const {0}_In* ins, {0}_Out* outs)",
      k, device_function);
  for (const Register value : carried) out.line("{} v{}_of[{}];", body[value].type, value, width);
  for (const BodySegment& segment : segments) {
    const bool is_loop = body[segment.first].prim == Prim::loop_round;
    if (is_loop) open_loop(out, body, segment.first, around);
    out.line("#pragma unroll");
    out.open("for (int element = 0; element < {}; ++element)", width);
    out.line("const {}_Position& at = positions[element];", k);
    out.line("const {}_In& in = ins[element];", k);
    for (const Register value : segment.imports) {
      out.line("const {0} v{1} = v{1}_of[element];", body[value].type, value);
    }
    for (Register at = segment.first; at < segment.end; ++at) {
      write_statement(out, body, at, around);
      if (body[at].prim == Prim::loop_next)
        out.line("v{}_of[element] = v{};", body[at].args[0], at);
      if (carried.contains(at)) out.line("v{0}_of[element] = v{0};", at);
    }
    if (&segment == &segments.back()) {
      write_body_results(out, names);
      out.line("outs[element] = out;");
    }
    out.close();
    if (is_loop) out.close();
  }
  out.close();
}

}  // namespace perch::cuda
