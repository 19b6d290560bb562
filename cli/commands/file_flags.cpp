#include "cli/commands/file_flags.h"

#include <algorithm>

#include "cli/flag_values.h"
#include "cli/print/console.h"
#include "core/base/source.h"
#include "core/base/text.h"
#include "runtime/files/batch.h"

namespace perch::cli {
namespace {

bool has_name(const std::vector<Description>& descriptions, const std::string& name) {
  return std::any_of(descriptions.begin(), descriptions.end(),
                     [&](const Description& each) { return each.name == name; });
}

}  // namespace

std::vector<NamedFile> input_files(const Pipeline& pipeline, std::span<const std::string> flags) {
  std::vector<NamedFile> inputs;
  for (const auto& [name, file] : parse_assignments("--in", flags)) {
    if (has_name(pipeline.uniforms(), name)) {
      fail(quote(name) + " is a uniform, not an input", "give it with --set.");
    }
    if (has_name(pipeline.tables(), name)) {
      fail(quote(name) + " is a table, not an input", "give it with --table.");
    }
    inputs.push_back({name, file});
  }
  if (inputs.empty()) return inputs;
  for (const files::InputSource& source : files::find_inputs(pipeline, inputs)) {
    if (source.is_given || source.spec.empty()) continue;
    const std::string& name = source.input.name;
    print_warning(fmt::format("no --in gives {}, so it is read from {}", quote(name), source.spec));
    inputs.push_back({name, source.spec});
  }
  return inputs;
}

std::vector<NamedFile> output_files(std::span<const std::string> flags) {
  std::vector<NamedFile> outputs;
  for (const std::string& flag : flags) {
    const auto [name, file] = parse_assignment("--out", flag);
    outputs.push_back({name, file});
  }
  return outputs;
}

bool is_batch(const Pipeline& pipeline, std::span<const NamedFile> inputs,
              std::span<const NamedFile> outputs) {
  const std::vector<files::InputSource> sources = files::find_inputs(pipeline, inputs);
  if (std::any_of(sources.begin(), sources.end(), files::is_pattern)) return true;
  for (const auto& [name, file] : outputs) {
    if (file.native().find(files::name_mark) == std::string::npos) continue;
    fail(fmt::format("--out {} has {}, but no --in is a pattern", quote(name + "=" + file.native()),
                     files::name_mark),
         "put the pattern in quotes, as in --in 'photo=shots/*.png', or write the name out.");
  }
  return false;
}

}  // namespace perch::cli
