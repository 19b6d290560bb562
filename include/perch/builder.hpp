#pragma once
#include <functional>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "perch/formula.hpp"
#include "perch/pipeline.hpp"

namespace perch {

struct Graph;

/// The keys that a uniform or table has in a pipeline file, with the same defaults.
struct ValueOptions {
  std::optional<Type> type{};
  std::string changes{};  ///< "often", "rarely" or "never".
  std::string place{};    ///< A placement to pin it to, such as "constant".
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  std::string doc{};
};

/// Makes a pipeline in code. Each call declares what a line of a pipeline file would, and returns
/// the formula that stands for it. Faults are thrown as `Error`, here or by `build`.
class PERCH_API Builder {
 public:
  /// An extent, -1 for any, or a name that stands for one extent in every input.
  using Axis = std::variant<std::int64_t, std::string>;

  explicit Builder(std::string name = "pipeline");
  Builder(const Builder& other);
  Builder& operator=(const Builder& other);
  ~Builder();

  Formula input(const std::string& name, Type type);
  Formula input(const std::string& name, Type type, const std::vector<Axis>& shape);

  /// A number or a list of numbers is untyped unless `options` has a type. A view has its own.
  template <class Number>
  requires std::is_arithmetic_v<Number> Formula uniform(const std::string& name, Number value,
                                                        const ValueOptions& options = {}) {
    return add_value(name, Role::untyped, view(&value, {}), options);
  }
  Formula uniform(const std::string& name, std::initializer_list<double> values,
                  const ValueOptions& options = {}) {
    return add_value(name, Role::untyped, view(values), options);
  }
  Formula uniform(const std::string& name, const View& values, const ValueOptions& options = {}) {
    return add_value(name, Role::typed, values, options);
  }

  /// Copies host memory.
  Formula table(const std::string& name, const View& values, const ValueOptions& options = {}) {
    return add_value(name, Role::table, values, options);
  }
  /// `size` entries from a formula of their position, which may use uniforms and other tables.
  Formula table(const std::string& name, std::int64_t size,
                const std::function<Formula(const Formula& i)>& entry,
                const ValueOptions& options = {});

  /// Names a step, so that plans and errors show it.
  Formula node(const std::string& name, const Formula& formula);
  /// A value that is kept between runs. It is `start` in the first run, and after `reset`.
  Formula state(const std::string& name, const Formula& start);
  /// What a state is in the run after this one. Each needs this once.
  void next(const Formula& state, const Formula& value);
  /// A node that each run returns.
  Formula output(const std::string& name, const Formula& formula);

  void fast_math(bool allowed);

  [[nodiscard]] Pipeline build(Options options = {}) const;

 private:
  enum class Role { untyped, typed, table };

  Formula add_value(const std::string& name, Role role, const View& values,
                    const ValueOptions& options);

  std::unique_ptr<Graph> graph_;
};

}  // namespace perch
