#include <memory>

#include "cli/commands/commands.h"
#include "cli/commands/pipeline_flags.h"
#include "cli/print/console.h"
#include "core/base/source.h"
#include "runtime/inspect/installation.h"

namespace perch::cli {
namespace {

struct OpsFlags {
  std::string name;
  std::vector<std::string> plugins;
  bool markdown = false;
};

std::string describe_ops(const OpsFlags& flags) {
  const std::shared_ptr<const Registry> ops = ops_with(flags.plugins);
  if (flags.name.empty()) return installation::list_ops(*ops, flags.markdown);
  if (flags.markdown) fail("--markdown prints every op, and takes no name");
  return installation::describe_op(*ops, flags.name);
}

}  // namespace

Command ops_command() {
  const auto flags = std::make_shared<OpsFlags>();
  return {"ops",
          "List the ops, or describe one",
          {{"NAME", &flags->name, "OP", "The op to describe"},
           plugin_flag(flags->plugins),
           {"--markdown", &flags->markdown, "", "Print the whole reference as Markdown"}},
          [flags] {
            print(describe_ops(*flags));
            return 0;
          }};
}

}  // namespace perch::cli
