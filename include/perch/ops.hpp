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
#include "perch/native.hpp"
#include "perch/type.hpp"

namespace perch {

class Registry;
struct Op;

/// What an op says of one of its parameters.
struct ParameterOptions {
  /// The default: a number, or a list of numbers. Without one, every call must give the parameter.
  std::optional<Formula> value{};
  /// The type that an input must have, or that a uniform or table is converted to.
  std::optional<Type> type{};
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  std::string doc{};
  /// "often", "rarely" or "never", for the uniform that a node's table makes of its number.
  std::string changes{};
};

/// An op of your own: its parameters, in the order of a call, and a formula or code.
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

  /// Names a step, for `Formula::parse` and for errors.
  Formula node(std::string name, const Formula& formula) {
    return declare(Role::node, std::move(name), {formula});
  }

  /// Gives the op a loop of at most `count` rounds, and returns the round, which counts from 0.
  Formula rounds(const Formula& count) { return declare(Role::rounds, "i", {count}); }
  /// In place of `rounds`: a round for each position on that axis of the inputs, which then stand
  /// for their slices. Each result has a value for every round.
  Formula along(const Formula& axis) { return declare(Role::along, "i", {axis}); }
  /// A value that the loop carries. In the op's results, it stands for its last value.
  Formula start(std::string name, const Formula& first) {
    return declare(Role::start, std::move(name), {first});
  }
  /// What a round makes of a value that `start` returned, from the values before the round.
  void next(const Formula& carried, const Formula& value) {
    declare(Role::next, carried.term().text, {value});
  }
  /// Each element leaves the loop before the first round in which this is true.
  void until(const Formula& condition) { declare(Role::until, {}, {condition}); }

  void body(const Formula& result) { body_ = result; }
  /// One of several results, which take the place of a body. See `Formula::result`.
  void output(std::string name, const Formula& result) {
    declare(Role::output, std::move(name), {result});
  }

  /// In place of a body: CUDA source that defines a `__device__` function with the op's name, which
  /// gives one element. `Signature` is its type, such as `float(float, const float*, int)`, with a
  /// number for each input and uniform, and a pointer and a length for each table.
  template <class Signature>
  void device_function(std::string source) {
    declare_native(detail::DeviceFunction<Signature>::body(std::move(source)));
  }
  /// With a host twin, which the CPU calls in its place, from any thread.
  template <class Signature, class Twin>
  void device_function(std::string source, Twin twin) {
    declare_native(detail::DeviceFunction<Signature>::body(std::move(source), std::move(twin)));
  }

  /// Makes the op a step that `fill` carries out. The body or the outputs are then not computed:
  /// they only give each result's type and shape. Each plan has its own copy of `fill` for each
  /// thread that runs it, which may so keep a library's handles.
  void callback(Callback fill, CallbackOptions options = {}) {
    declare_native(
        {.is_callback = true, .callback = std::move(fill), .options = std::move(options)});
  }

 private:
  friend class Ops;
  // Plug-ins of every interface lay these out alike, so what is new must be a new role.
  enum class Role {
    input,
    table,
    uniform,
    changes,
    node,
    rounds,
    start,
    next,
    until,
    output,
    along,
    native
  };
  // The `value` of that role.
  struct NativeTerm : detail::Term {
    detail::NativeBody body;
  };
  struct Declared {
    Role role;
    std::string name;
    std::optional<Formula> value;
    std::optional<Type> type;
    double min;
    double max;
    std::string doc;
  };

  Formula declare(Role role, std::string name, ParameterOptions options) {
    declared_.push_back({role, name, std::move(options.value), options.type, options.min,
                         options.max, std::move(options.doc)});
    if (!options.changes.empty()) declare(Role::changes, std::move(options.changes), {});
    return {detail::Term::Kind::name, std::move(name), {}};
  }
  void declare_native(detail::NativeBody body) {
    const auto term = std::make_shared<NativeTerm>();
    term->body = std::move(body);
    declare(Role::native, {}, {Formula(term)});
  }

  std::string name_;
  std::string doc_;
  std::vector<Declared> declared_;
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
  static Op op_from(const OpDefinition& definition);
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

/// Perch also loads plug-ins of the earlier ones.
inline constexpr std::uint32_t plugin_interface = 2;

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
