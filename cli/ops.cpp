#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/source.h"
#include "core/text.h"
#include "ops/builtin.h"
#include "ops/reference.h"

namespace perch::cli {
namespace {

struct OpsFlags {
  std::string name;
  bool markdown = false;
};

std::string describe_ops(const OpsFlags& flags) {
  const std::shared_ptr<const Registry> ops = builtin_ops();
  if (flags.name.empty()) return flags.markdown ? ops_markdown(*ops) : ops_text(*ops);
  if (flags.markdown) fail("--markdown prints every op, and takes no name");
  if (const Op* op = ops->find(flags.name)) return op_text(*op);
  std::vector<std::string> names;
  for (const auto& [name, op] : ops->all()) names.push_back(name);
  fail(cat("there is no op ", quote(flags.name)), suggest(flags.name, names));
}

}  // namespace

Command ops_command() {
  const auto flags = std::make_shared<OpsFlags>();
  return {"ops",
          "List the ops, or describe one",
          {{"NAME", &flags->name, "OP", "The op to describe"},
           {"--markdown", &flags->markdown, "", "Print the whole reference as Markdown"}},
          [flags] {
            print(describe_ops(*flags));
            return 0;
          }};
}

}  // namespace perch::cli
