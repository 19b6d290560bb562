#include "perch/ops.hpp"

#include <dlfcn.h>

#include "core/base/text.h"
#include "core/graph/graph_check.h"
#include "core/graph/native/native_body.h"
#include "core/graph/op_loop.h"
#include "core/graph/op_nodes.h"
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
  if (entry->version == 0 || entry->version > detail::plugin_interface) {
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

Op Ops::op_from(const OpDefinition& definition) {
  using Role = OpDefinition::Role;
  constexpr OpParameter::Role roles[] = {OpParameter::Role::input, OpParameter::Role::table,
                                         OpParameter::Role::uniform};
  Op op{.name = definition.name_, .group = "Plug-ins", .doc = definition.doc_};
  std::vector<Node> outputs;
  std::vector<const detail::NativeBody*> natives;
  const auto loop = [&]() -> OpLoop& { return op.loop ? *op.loop : op.loop.emplace(); };
  for (const OpDefinition::Declared& each : definition.declared_) {
    const SyntaxPtr formula =
        each.value && each.role != Role::native ? syntax_of(*each.value) : nullptr;
    const auto add_to = [&](std::vector<Node>& nodes) {
      check_name(each.name, {});
      nodes.push_back({each.name, formula});
    };
    const auto set = [&](SyntaxPtr& part, std::string_view name) {
      if (part) fail(fmt::format("op {} is given {} twice", quote(op.name), quote(name)));
      part = formula;
    };
    switch (each.role) {
      case Role::input:
      case Role::table:
      case Role::uniform:
        op.parameters.push_back({each.name, roles[static_cast<std::size_t>(each.role)], each.doc,
                                 formula ? literal_text(*formula) : "", each.min, each.max,
                                 each.type});
        break;
      case Role::changes: op.parameters.back().changes = parse_changes(each.name); break;
      case Role::node: add_to(op.nodes); break;
      case Role::rounds: set(loop().rounds, "rounds"); break;
      case Role::along: set(loop().along, "along"); break;
      case Role::start: add_to(loop().start); break;
      case Role::next: loop().next.push_back({each.name, formula}); break;
      case Role::until: set(loop().until, "until"); break;
      case Role::output: add_to(outputs); break;
      case Role::native:
        natives.push_back(&static_cast<const OpDefinition::NativeTerm&>(each.value->term()).body);
        break;
    }
  }
  if (definition.body_ ? !outputs.empty() : outputs.empty() && natives.empty()) {
    fail(fmt::format("op {} has {}", quote(op.name),
                     outputs.empty() ? "no body" : "both a body and outputs"));
  }
  if (definition.body_) op.formula = syntax_of(*definition.body_);
  if (!outputs.empty()) op.formula = results_formula(outputs, {});
  check_declaration(op, {});
  for (const detail::NativeBody* native : natives) give_native_body(op, *native);
  order_nodes(op);
  order_loop(op);
  return op;
}

void Ops::add_all(const std::vector<OpDefinition>& ops) {
  auto extended = std::make_shared<Registry>(*registry_);
  for (const OpDefinition& definition : ops) extended->add(op_from(definition));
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
