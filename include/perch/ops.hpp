#pragma once
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "perch/export.hpp"
#include "perch/formula.hpp"
#include "perch/type.hpp"

namespace perch {

class Registry;

/// What an op says of one of its parameters.
struct ParameterOptions {
  /// The default: a number, or a list of numbers. Without one, every call must give the parameter.
  std::optional<Formula> value{};
  /// The type that an input must have, or that a uniform or table is converted to.
  std::optional<Type> type{};
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  std::string doc{};
};

/// An op of your own: its parameters, in the order of a call, and a formula of them.
class OpDefinition {
 public:
  explicit OpDefinition(std::string name, std::string doc = {})
      : name_(std::move(name)), doc_(std::move(doc)) {}

  Formula input(std::string name, ParameterOptions options = {}) {
    return declare(Role::input, std::move(name), std::move(options));
  }
  Formula table(std::string name, ParameterOptions options = {}) {
    return declare(Role::table, std::move(name), std::move(options));
  }
  Formula uniform(std::string name, ParameterOptions options = {}) {
    return declare(Role::uniform, std::move(name), std::move(options));
  }
  void body(const Formula& result) { body_ = result; }

 private:
  friend class Ops;
  enum class Role { input, table, uniform };
  struct Declared {
    Role role;
    std::string name;
    ParameterOptions options;
  };

  Formula declare(Role role, std::string name, ParameterOptions options) {
    parameters_.push_back({role, name, std::move(options)});
    return {detail::Term::Kind::name, std::move(name), {}};
  }

  std::string name_;
  std::string doc_;
  std::vector<Declared> parameters_;
  std::optional<Formula> body_;
};

/// The ops that a pipeline may call: the built-in ones, and those added here. Give it as
/// `Options::ops`. It is a value: adding to it changes no copy, and no pipeline already loaded.
class PERCH_API Ops {
 public:
  Ops();

  /// The body may call the ops added before it. Throws `Error`, and adds nothing, if the name is
  /// taken or the definition is wrong.
  void add(const OpDefinition& op);
  /// Adds the ops of a shared library made with `PERCH_PLUGIN`: all of them, or none. This runs the
  /// library's code, and it stays loaded.
  void load_plugin(const std::filesystem::path& library);

  operator std::shared_ptr<const Registry>() const { return registry_; }

 private:
  void add_all(const std::vector<OpDefinition>& ops);

  std::shared_ptr<const Registry> registry_;
};

/// What the body of `PERCH_PLUGIN` adds its ops to.
class Plugin {
 public:
  void add(OpDefinition op) { ops_.push_back(std::move(op)); }

 private:
  friend class Ops;
  std::vector<OpDefinition> ops_;
};

namespace detail {

inline constexpr std::uint32_t plugin_interface = 1;

/// `version` comes first in every version.
struct PluginEntry {
  std::uint32_t version = plugin_interface;
  /// Differs between C++ standard libraries, and between their ABIs and debug modes.
  std::uint32_t layout = sizeof(OpDefinition) << 16U | sizeof(Term);
  void (*define)(Plugin&) = nullptr;
};

}  // namespace detail
}  // namespace perch

/// Begins the one function of a plug-in: `PERCH_PLUGIN(plugin) { plugin.add(op); }`. A plug-in
/// needs these headers, and does not link to Perch.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PERCH_PLUGIN(plugin)                                                  \
  static void perch_define_plugin(::perch::Plugin&);                          \
  extern "C" PERCH_API const ::perch::detail::PluginEntry perch_plugin_entry{ \
      .define = perch_define_plugin};                                         \
  static void perch_define_plugin(::perch::Plugin& plugin)
// NOLINTEND(bugprone-macro-parentheses)
