#include "cli/commands/pipeline_flags.h"

#include <utility>

#include "cli/flag_values.h"
#include "cli/print/console.h"
#include "core/base/source.h"
#include "core/base/text.h"
#include "perch/ops.hpp"
#include "runtime/inspect/settings.h"

namespace perch::cli {

Flag plugin_flag(std::vector<std::string>& plugins) {
  return {"--plugin", &plugins, "LIBRARY", "Load more ops from a shared library"};
}

std::shared_ptr<const Registry> ops_with(const std::vector<std::string>& plugins) {
  Ops ops;
  for (const std::string& library : plugins) ops.load_plugin(library);
  return ops;
}

std::vector<Flag> PipelineFlags::around(std::vector<Flag> own) {
  own.insert(own.begin(), {"PIPELINE", &path, "FILE", "The pipeline's TOML file", true});
  own.insert(own.end(),
             {
                 {"--set", &values, "NAME=VALUE", "Set a uniform: 2.5, or 2,1,1.6 for a vector"},
                 {"--table", &tables, "NAME=FILE", "Read a table from this file"},
                 {"--place", &places, "NAME=WHERE",
                  "Pin a value: host, literal, args, constant, shared or global"},
                 {"--off", &passes_off, "PASS",
                  "Turn a pass off: share, hoist, fuse, tabulate, layout or vectorize"},
                 {"--launcher", &options.launcher, "NAME", "nvrtc (the default) or thrust"},
                 plugin_flag(plugins),
             });
  return own;
}

Pipeline PipelineFlags::load() const {
  for (const char* suffix : {".cu", ".cuh", ".ptx"}) {
    if (!lower_case(path).ends_with(suffix)) continue;
    fail(fmt::format("{} is CUDA code, not a pipeline", quote(path)),
         fmt::format("to see where its values live, write perch audit {}.", path));
  }
  Options all = options;
  all.tables = parse_assignments("--table", tables);
  all.place = parse_assignments("--place", places);
  all.passes_off = split_lists(passes_off);
  all.ops = ops_with(plugins);
  all.on_warning = print_warning;
  Pipeline pipeline = Pipeline::load(path, std::move(all));
  for (const std::string& text : values) {
    const auto [name, value] = parse_assignment("--set", text);
    set_from_text(pipeline, name, value);
  }
  return pipeline;
}

}  // namespace perch::cli
