#include <charconv>
#include <cmath>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/flag_values.h"
#include "cli/print/console.h"
#include "core/base/source.h"
#include "core/base/text.h"
#include "runtime/inspect/audit_file.h"

namespace perch::cli {
namespace {

struct AuditFlags : AuditQuery {
  std::string deny;
};

double denied_factor(const std::string& text) {
  double factor = HUGE_VAL;
  if (text.empty()) return factor;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), factor);
  if (error != std::errc() || *end != '\0' || !(factor > 0)) {
    fail(fmt::format("--deny takes a factor such as 1.5, not {}", quote(text)));
  }
  return factor;
}

int audit_kernels(AuditFlags flags) {
  const double denied = denied_factor(flags.deny);
  flags.archs = split_lists(flags.archs);
  const AuditResult result = audit_file(flags);
  print(result.text);
  return result.largest_factor >= denied ? 1 : 0;
}

}  // namespace

Command audit_command() {
  const auto flags = std::make_shared<AuditFlags>();
  return {"audit",
          "Find misplaced values in your own CUDA kernels; needs no GPU. Flags after -- go to nvcc",
          {{"FILE", &flags->path, "FILE", "CUDA source or PTX", true},
           {"--arch", &flags->archs, "LIST", "Architectures, cards or profile files: sm_90,orin"},
           {"--kernel", &flags->kernel, "NAME", "Audit only this kernel"},
           {"--block", &flags->block, "SHAPE", "The threads of a block: 256 or 16x16"},
           {"--json", &flags->json, "", "Print the audit as JSON"},
           {"--deny", &flags->deny, "FACTOR", "Exit with 1 if a finding's factor reaches this"}},
          [flags] { return audit_kernels(*flags); },
          &flags->nvcc_flags};
}

}  // namespace perch::cli
