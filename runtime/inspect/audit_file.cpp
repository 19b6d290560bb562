#include "runtime/inspect/audit_file.h"

#include <algorithm>

#include "audit/audit.h"
#include "audit/trace/flow.h"
#include "backends/cuda/export/nvcc.h"
#include "core/base/text.h"
#include "io/file/file_error.h"
#include "io/file/text_file.h"
#include "io/profile/profile.h"

namespace perch {
namespace {

std::array<int, 3> block_shape(const std::string& text) {
  std::array<int, 3> shape{1, 1, 1};
  const std::vector<std::string_view> parts = split_at_any(text, "xX,");
  for (std::size_t axis = 0; axis < parts.size() && axis < 3; ++axis) {
    const bool is_number = parts[axis].find_first_not_of("0123456789") == std::string_view::npos;
    const std::int64_t size = is_number ? ptx::number_in(parts[axis]).value_or(0) : 0;
    shape[axis] = static_cast<int>(std::clamp<std::int64_t>(size, 0, 1025));
  }
  const int threads = shape[0] * shape[1] * shape[2];
  if (parts.size() > 3 || threads < 1 || threads > 1024) {
    fail(fmt::format("{} is not the shape of a block", quote(text)),
         "write 256, 16x16 or 8x8x4, with at most 1,024 threads.");
  }
  return shape;
}

ptx::Module read_module(InputFile& file) {
  const auto most = static_cast<std::int64_t>(audit::most_ptx_bytes);
  if (!file.ends_within(most) || file.remaining() > most) {
    fail_in(file.path(), fmt::format("the PTX is larger than {}", bytes_text(most)),
            "compile fewer kernels at a time.");
  }
  if (file.peek(1024).find('\0') != std::string_view::npos) {
    fail_in(file.path(), "this is neither CUDA source nor PTX",
            "`cuobjdump -xptx all` extracts the PTX that a program holds.");
  }
  return ptx::parse(read_text_file(file));
}

bool is_source(InputFile& file) {
  const std::string name = lower_case(file.path());
  (void)file.peek(1);  // refuses a folder
  return name.ends_with(".cu") || name.ends_with(".cuh") || name.ends_with(".cpp") ||
         name.ends_with(".h") || name.ends_with(".hpp") || name.ends_with(".cc");
}

// "sm_90a" is sm_90 with some more instructions.
Target target_of(const ptx::Module& module) {
  return find_target(module.target.substr(0, module.target.find_first_not_of("sm_0123456789")));
}

}  // namespace

AuditResult audit_file(const AuditQuery& query) {
  audit::Request request{query.kernel};
  if (!query.block.empty()) request.block = block_shape(query.block);
  std::vector<std::optional<Target>> targets;  // an empty one follows the PTX
  for (const std::string& arch : query.archs) {
    const Target target = at_own_rates(find_target(arch));
    if (!target.is_gpu) {
      fail(fmt::format("{} runs no CUDA kernels", quote(arch)), "name a GPU, such as sm_90.");
    }
    targets.emplace_back(target);
  }
  if (targets.empty()) targets.emplace_back();

  InputFile file(query.path);
  const bool compiles = is_source(file);
  if (!compiles && !query.nvcc_flags.empty()) {
    fail_in(query.path, "flags for nvcc need CUDA source, whose name ends in .cu");
  }
  std::map<int, ptx::Module> modules;  // by the capability that they were compiled for
  std::vector<audit::Report> reports;
  AuditResult result;
  for (const std::optional<Target>& target : targets) {
    constexpr int usual = 90, oldest = 75;
    const int capability = !compiles || !target ? usual : std::max(target->capability, oldest);
    if (!modules.contains(capability) && compiles) {
      InputFile compiled(query.path + " (as PTX)",
                         cuda::ptx_of_file(query.path, capability, query.nvcc_flags));
      modules[capability] = read_module(compiled);
    } else if (!modules.contains(capability)) {
      modules[capability] = read_module(file);
    }
    const ptx::Module& module = modules[capability];
    reports.push_back(audit::audit(module, target ? *target : target_of(module), request));
    for (const audit::KernelReport& kernel : reports.back().kernels) {
      for (const audit::Finding& finding : kernel.findings) {
        result.largest_factor = std::max(result.largest_factor, finding.factor);
      }
    }
  }
  result.text = query.json ? audit::report_json(reports) : audit::report_text(reports);
  return result;
}

}  // namespace perch
