#include "backends/cuda/codegen/shared_loops.h"

#include <algorithm>
#include <set>

#include "backends/cuda/codegen/element_code.h"
#include "backends/cuda/codegen/statements.h"

namespace perch::cuda {
namespace {

// The instructions [first, end), between two ends of loops, and the earlier values that they use.
struct BodySegment {
  Register first = 0;
  Register end = 0;
  std::set<Register> imports;
};

std::vector<BodySegment> segments_of(const Kernel& kernel) {
  const Program& body = kernel.body;
  std::vector<BodySegment> segments(1);
  const auto use = [&](Register value) {
    if (value != no_register && value < segments.back().first &&
        body[value].prim != Prim::constant) {
      segments.back().imports.insert(value);
    }
  };
  for (Register at = 0; at < std::ssize(body); ++at) {
    const Instruction& step = body[at];
    if (step.prim == Prim::fold) use(step.args[1]);
    if (step.prim == Prim::fold_index || step.prim == Prim::fold) segments.push_back({at});
    std::for_each_n(step.args.begin(), step.prim == Prim::fold ? 1 : step.args.size(), use);
    segments.back().end = at + 1;
  }
  for (const Store& store : kernel.stores) use(store.value);
  for (const Accumulator& accumulator : kernel.accumulators) {
    for (const Accumulator::Term& term : accumulator.terms) {
      use(term.value);
      use(term.mask);
    }
  }
  for (const Histogram& histogram : kernel.histograms) {
    std::for_each(histogram.terms.begin(), histogram.terms.end(), use);
  }
  return segments;
}

}  // namespace

bool shares_loops(const Kernel& kernel) {
  return kernel.launch.lanes > 1 &&
         std::any_of(kernel.body.begin(), kernel.body.end(), is_long_loop);
}

void write_shared_loops(Writer& out, const KernelNames& names) {
  const Program& body = names.kernel.body;
  const std::string& k = names.kernel.name;
  const std::int32_t lanes = names.kernel.launch.lanes;
  const std::vector<BodySegment> segments = segments_of(names.kernel);
  std::set<Register> carried;
  for (const BodySegment& segment : segments)
    carried.insert(segment.imports.begin(), segment.imports.end());

  out.line("// The body again, with each loop run once for all lanes.");
  out.open("__device__ __forceinline__ void ", k, "_bodies(const ", k, "_Args& args, const ", k,
           "_Position* positions, const ", k, "_In* ins, ", k, "_Out* outs)");
  for (const Register value : carried) out.line(body[value].type, " v", value, "_of[", lanes, "];");
  for (const BodySegment& segment : segments) {
    const bool is_loop = body[segment.first].prim == Prim::fold_index;
    if (is_loop) open_loop(out, body, segment.first - 1);
    out.line("#pragma unroll");
    out.open("for (int lane = 0; lane < ", lanes, "; ++lane)");
    out.line("const ", k, "_Position& at = positions[lane];");
    out.line("const ", k, "_In& in = ins[lane];");
    for (const Register value : segment.imports)
      out.line("const ", body[value].type, " v", value, " = v", value, "_of[lane];");
    for (Register at = segment.first; at < segment.end; ++at) {
      write_statement(out, body, at,
                      [&](const Instruction& step) { return body_leaf(names, step); });
      if (carried.contains(at)) out.line("v", at, "_of[lane] = v", at, ";");
    }
    if (is_loop)
      out.line("v", segment.first - 1, "_of[lane] = ", value_text(body, body[segment.end].args[1]),
               ";");
    if (&segment == &segments.back()) {
      write_body_results(out, names);
      out.line("outs[lane] = out;");
    }
    out.close();
    if (is_loop) out.close();
  }
  out.close();
}

}  // namespace perch::cuda
