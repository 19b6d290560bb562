#pragma once
#include <memory>
#include <span>

#include "core/ir/expr.h"
#include "perch/native.hpp"

// Ops whose body is the user's own code, of which Perch knows only types and shapes.
//
//   call(operands...)                a device function, for each element. No host task has one
//   gather(table, any_index)         as an operand of a call, all of a table of one axis. It
//                                    becomes a `load` at `any_index`, which stands for its address
//   callback(operands..., zeros...)  one result of a step. The zeros are never computed: they give
//                                    the types and shapes of all its results
namespace perch {

struct NativeOp : detail::NativeBody {
  std::string name;
  std::vector<bool> is_input;  // of each of the op's parameters

  [[nodiscard]] bool has_twin() const { return is_callback ? bool(options.host) : bool(twin); }
};

// `operands` have the types of the function's parameters. Those for pointers come from
// `all_of_table`.
[[nodiscard]] Expr call_function(const std::shared_ptr<const NativeOp>& op,
                                 const std::vector<Expr>& operands);
[[nodiscard]] Expr all_of_table(const Expr& table);
[[nodiscard]] bool is_all_of_table(const ExprPool& pool, const ExprNode& node);

struct CallbackParts {
  std::size_t op = 0;          // in the pool's `natives`
  std::size_t batch_axes = 0;  // the first axes, along which inputs and results line up
  std::size_t result = 0;      // which one the node is
  std::span<const ExprId> operands;
  std::span<const ExprId> zeros;
};

// The results, with the types and shapes of `likes`.
[[nodiscard]] std::vector<Expr> call_back(const std::shared_ptr<const NativeOp>& op,
                                          const std::vector<Expr>& operands,
                                          const std::vector<Expr>& likes, std::size_t batch_axes);
[[nodiscard]] CallbackParts parts_of_callback(const ExprNode& node);

// What a step reads: all of its operands, but for a callback's zeros.
[[nodiscard]] std::span<const ExprId> operands_read(const ExprNode& step);

// The op of a `call` or a `callback`; null for any other node.
[[nodiscard]] const NativeOp* native_of(const ExprPool& pool, const ExprNode& node);

// Throws the exception that is being handled again, as an Error that names the op.
[[noreturn]] void rethrow_from(const NativeOp& op);

}  // namespace perch
