#include "audit/audit.h"

#include <algorithm>
#include <utility>

#include "audit/examine.h"
#include "audit/suspects.h"
#include "core/base/text.h"

namespace perch::audit {
namespace {

bool is_named(const ptx::Function& kernel, std::string_view wanted) {
  const std::string name = source_name(kernel.name);
  return wanted.empty() || wanted == kernel.name || wanted == name || wanted == bare_name(name) ||
         wanted == name.substr(0, name.find('<'));
}

std::vector<const ptx::Function*> chosen_kernels(const ptx::Module& module,
                                                 const Request& request) {
  std::vector<const ptx::Function*> kernels;
  std::vector<std::string> others;
  for (const ptx::Function& function : module.functions) {
    if (function.is_kernel && is_named(function, request.kernel)) {
      kernels.push_back(&function);
    } else if (function.is_kernel) {
      others.push_back(source_name(function.name));
    }
  }
  if (kernels.empty() && !request.kernel.empty()) {
    fail(fmt::format("{} has no kernel {}", module.source->name, quote(request.kernel)),
         suggest(request.kernel, others));
  }
  return kernels;
}

// The first is priced. The second, whose warps are whole rows, shows what depends on the shape.
std::vector<BlockShape> shapes_for(const ptx::Function& kernel, const Flow& flow,
                                   const Request& request) {
  if (request.block) return {*request.block};
  if (std::ranges::min(kernel.required_block) > 0) return {kernel.required_block};
  char last_axis = 'x';
  for (const Op& op : flow.ops) {
    for (const Input& input : op.inputs) {
      if (input.special.starts_with("%tid")) last_axis = std::max(last_axis, input.special.back());
    }
  }
  if (last_axis == 'y') return {{16, 16, 1}, {32, 8, 1}};
  if (last_axis == 'z') return {{8, 8, 4}, {32, 4, 2}};
  return {{kernel.most_threads > 0 ? std::min(kernel.most_threads, 256) : 256, 1, 1}};
}

// Leaves in `report` what holds for the shape of `other` too.
void keep_what_agrees(KernelReport& report, const KernelReport& other) {
  const auto note_shape = [&](const std::string& value, const Line& line, const std::string& text) {
    std::erase_if(report.notes, [&](const Note& note) { return note.value == value; });
    report.notes.push_back(
        {value, line, fmt::format("This depends on the block's shape; give --block. {}", text)});
  };
  for (std::size_t at = 0; at < report.values.size() && at < other.values.size(); ++at) {
    ValueReport& value = report.values[at];
    const ValueReport& twin = other.values[at];
    const bool is_broadcast = value.pattern == "warp-uniform" || twin.pattern == "warp-uniform";
    if (value.name != twin.name || value.pattern == twin.pattern || !is_broadcast) continue;
    if (value.space == "constant") {
      note_shape(value.name, report.line,
                 fmt::format("Reads of {} are {} in blocks of {}, and {} in blocks of {}.",
                             value.name, value.pattern, report.block, twin.pattern, other.block));
    }
    value.pattern = "unknown";
  }
  const auto twin_in = [](const KernelReport& where, const Finding& finding) {
    const auto twin = std::ranges::find_if(where.findings, [&](const Finding& each) {
      return each.kind == finding.kind && each.value == finding.value;
    });
    return twin == where.findings.end() ? nullptr : &*twin;
  };
  const auto note_finding = [&](const Finding& finding, const KernelReport& where) {
    note_shape(finding.value, finding.line,
               fmt::format("In blocks of {}: {} Mending that gives {}.", where.block,
                           finding.problem, factor_text(finding.factor)));
  };
  for (const Finding& finding : other.findings) {
    if (twin_in(report, finding) == nullptr) note_finding(finding, other);
  }
  for (Finding& finding : std::exchange(report.findings, {})) {
    const Finding* twin = twin_in(other, finding);
    if (twin == nullptr) {
      note_finding(finding, report);
      report.factor = std::min(report.factor, other.factor);
      continue;
    }
    if (std::abs(std::log(twin->factor / finding.factor)) > 0.2) {
      finding.advice += fmt::format(" It depends on the block's shape too: {} in blocks of {}.",
                                    factor_text(twin->factor), other.block);
    }
    report.findings.push_back(std::move(finding));
  }
}

}  // namespace

Report audit(const ptx::Module& module, const Target& target, const Request& request) {
  Functions functions;
  for (const ptx::Function& function : module.functions) {
    if (!function.is_kernel) functions[function.name] = &function;
  }
  const std::vector<const ptx::Function*> kernels = chosen_kernels(module, request);
  Sources sources(module);
  Report report{target};
  const ptx::Function* current = nullptr;
  try {
    // All are measured before any is traced, so that a refusal comes early.
    std::size_t operands = 0;
    for (const ptx::Function* kernel : kernels) {
      current = kernel;
      operands += 100 + kernel->parameters.size() + write_out(module, functions, *kernel).operands;
      if (operands > most_file_operands) {
        fail("with it, the kernels are too many or too long", "choose one with --kernel.");
      }
    }
    for (const ptx::Function* kernel : kernels) {
      current = kernel;
      Flow flow = write_out(module, functions, *kernel);
      find_blocks_and_loops(flow);
      const auto examined = [&](BlockShape shape) {
        const auto parameters = static_cast<int>(kernel->parameters.size());
        return examine(*kernel, trace(flow, parameters, shape), target, sources);
      };
      const std::vector<BlockShape> shapes = shapes_for(*kernel, flow, request);
      KernelReport& result = report.kernels.emplace_back(examined(shapes[0]));
      if (shapes.size() > 1) keep_what_agrees(result, examined(shapes[1]));
      if (!module.is_debug) continue;
      result.findings.clear();
      result.notes = {{"", result.line, "Debug code says nothing of speed: compile without -G."}};
      result.factor = 1;
    }
  } catch (const Error& error) {
    rethrow_as(error, {.file = module.source->name},
               fmt::format("cannot audit {}: {}", quote(source_name(current->name).substr(0, 200)),
                           error.message()));
  }
  return report;
}

}  // namespace perch::audit
