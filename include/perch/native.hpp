#pragma once
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "perch/options.hpp"

namespace perch {

/// Queues work in `stream` that fills `results`. `arguments` are the op's parameters, in the order
/// of their declaration. All are dense, and in device memory; for a host twin, in host memory.
using Callback = std::function<void(std::span<const View> arguments, std::span<const View> results,
                                    Stream stream)>;

struct CallbackOptions {
  /// Does the same work on the CPU, which otherwise refuses the op.
  Callback host{};
  /// How many last axes of its inputs it needs whole. The axes before them count separate problems,
  /// and are the first axes of every result, so a run can be cut into chunks along them.
  std::size_t whole_axes = max_rank;
};

namespace detail {

/// One argument of a host twin, for a run of elements. For a table, `data` is its first entry.
struct Column {
  const void* data = nullptr;
  std::size_t step = 0;  ///< In elements: 1, or 0 if all have the same value.
};

/// The body of an op that is the user's own code. A change here needs a new `plugin_interface`.
struct NativeBody {
  struct Parameter {
    Type type = Type::f32;
    bool is_pointer = false;
  };

  // Of a device function.
  std::string source{};
  Type result = Type::f32;
  std::vector<Parameter> parameters{};
  std::function<void(void* results, const Column* arguments, std::size_t count)> twin{};

  // Of a callback.
  bool is_callback = false;
  Callback callback{};
  CallbackOptions options{};
};

template <class Signature>
struct DeviceFunction;

template <class Result, class... Parameters>
struct DeviceFunction<Result(Parameters...)> {
  static_assert(sizeof...(Parameters) > 0, "a device function needs a parameter");
  static_assert(((std::is_arithmetic_v<Parameters> ||
                  std::is_const_v<std::remove_pointer_t<Parameters>>)&&...),
                "each parameter must be a number, or a pointer to const numbers");
  static_assert((!std::is_same_v<Parameters, const bool*> && ...), "a table cannot be of bool");

  static NativeBody body(std::string source) {
    return {std::move(source),
            type_of<Result>(),
            {NativeBody::Parameter{type_of<std::remove_pointer_t<Parameters>>(),
                                   std::is_pointer_v<Parameters>}...}};
  }

  template <class Twin>
  static NativeBody body(std::string source, Twin twin) {
    static_assert(std::is_invocable_r_v<Result, const Twin&, Parameters...>,
                  "the host twin must have the device function's signature");
    NativeBody both = body(std::move(source));
    both.twin = [twin](void* results, const Column* arguments, std::size_t count) {
      for (std::size_t at = 0; at < count; ++at) {
        static_cast<Result*>(results)[at] =
            call(twin, arguments, at, std::index_sequence_for<Parameters...>());
      }
    };
    return both;
  }

 private:
  template <class Parameter>
  static Parameter element(const Column& column, std::size_t at) {
    if constexpr (std::is_pointer_v<Parameter>) {
      return static_cast<Parameter>(column.data);
    } else {
      return static_cast<const Parameter*>(column.data)[at * column.step];
    }
  }

  template <class Twin, std::size_t... positions>
  static Result call(const Twin& twin, const Column* arguments, std::size_t at,
                     std::index_sequence<positions...> /*positions*/) {
    return twin(element<Parameters>(arguments[positions], at)...);
  }
};

}  // namespace detail
}  // namespace perch
