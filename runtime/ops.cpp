#include "perch/ops.hpp"

#include <dlfcn.h>

#include "core/base/text.h"
#include "core/graph/graph_check.h"
#include "core/language/syntax_formula.h"
#include "io/file/file_error.h"
#include "ops/builtin.h"

namespace perch {
namespace {

const detail::PluginEntry& open_plugin(const std::filesystem::path& library) {
  const std::string name = library.string();
  // An absolute path keeps the loader from searching for a library of the same name.
  std::error_code failure;
  const std::filesystem::path path = std::filesystem::canonical(library, failure);
  if (failure) fail_in(name, fmt::format("cannot open the plug-in: {}", failure.message()));
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail_in(name, fmt::format("cannot load the plug-in: {}", dlerror()));
  // Formulas and exceptions from the library run its code when freed, so it is never closed.
  const auto* entry = static_cast<const detail::PluginEntry*>(dlsym(handle, "perch_plugin_entry"));
  if (entry == nullptr) {
    fail_in(name, "this library is not a Perch plug-in", "define its ops with PERCH_PLUGIN.");
  }
  if (entry->version != detail::plugin_interface) {
    fail_in(name,
            fmt::format("the plug-in was built for plug-in interface {}{}{}", entry->version,
                        ", but Perch " PERCH_VERSION " has interface ", detail::plugin_interface),
            "build it again with this version's headers.");
  }
  if (entry->layout != detail::PluginEntry{}.layout) {
    fail_in(name, "the plug-in was built with another C++ standard library, or another mode of it",
            "build it again with the library and ABI flags that Perch was built with.");
  }
  return *entry;
}

}  // namespace

Ops::Ops() : registry_(builtin_ops()) {}

void Ops::add(const OpDefinition& op) { add_all({op}); }

void Ops::add_all(const std::vector<OpDefinition>& ops) {
  constexpr OpParameter::Role roles[] = {OpParameter::Role::input, OpParameter::Role::table,
                                         OpParameter::Role::uniform};
  auto extended = std::make_shared<Registry>(*registry_);
  for (const OpDefinition& definition : ops) {
    if (!definition.body_) fail(fmt::format("op {} has no body", quote(definition.name_)));
    Op op{.name = definition.name_,
          .group = "Plug-ins",
          .doc = definition.doc_,
          .formula = syntax_of(*definition.body_)};
    for (const auto& [role, name, options] : definition.parameters_) {
      op.parameters.push_back({name, roles[static_cast<std::size_t>(role)], options.doc,
                               options.value ? literal_text(*syntax_of(*options.value)) : "",
                               options.min, options.max, options.type});
    }
    check_declaration(op, {});
    extended->add(std::move(op));
  }
  check_ops(*extended);
  registry_ = std::move(extended);
}

void Ops::load_plugin(const std::filesystem::path& library) {
  const detail::PluginEntry& entry = open_plugin(library);
  try {
    Plugin plugin;
    entry.define(plugin);
    add_all(plugin.ops_);
  } catch (const Error& error) {
    fail_in(library.string(), error.message(), error.help());
  } catch (const std::exception& error) {
    fail_in(library.string(), fmt::format("the plug-in failed: {}", error.what()));
  }
}

}  // namespace perch
