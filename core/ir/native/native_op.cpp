#include "core/ir/native/native_op.h"

#include "core/base/source.h"
#include "core/base/text.h"

namespace perch {
namespace {

// The fields of a callback's immediate, from the lowest, have so many bits each.
constexpr unsigned callback_field_bits = 16;

}  // namespace

Expr call_function(const std::shared_ptr<const NativeOp>& op, const std::vector<Expr>& operands) {
  ExprPool& pool = operands[0].pool();
  ExprNode node{Prim::call, op->result, {}, pool.add_native(op)};
  for (const Expr& operand : operands) {
    node.args.push_back(operand.id());
    node.shape = broadcast_shapes(node.shape, operand.shape());
  }
  return {pool, pool.add(std::move(node))};
}

Expr all_of_table(const Expr& table) {
  ExprPool& pool = table.pool();
  const Expr flat = reshape(table, {element_count(table.shape())});
  const ExprId index = pool.scalar(Prim::any_index, Type::i32, {});
  return {pool, pool.scalar(Prim::gather, table.type(), {flat.id(), index})};
}

bool is_all_of_table(const ExprPool& pool, const ExprNode& node) {
  return !node.args.empty() && pool[node.args.back()].prim == Prim::any_index;
}

std::vector<Expr> call_back(const std::shared_ptr<const NativeOp>& op,
                            const std::vector<Expr>& operands, const std::vector<Expr>& likes,
                            std::size_t batch_axes) {
  ExprPool& pool = operands[0].pool();
  std::vector<ExprId> args;
  for (const Expr& operand : operands) {
    // A number is stored as an array of its own, so that its other users need not wait for that.
    args.push_back((operand.rank() == 0 ? reshape(broadcast_to(operand, {1}), {}) : operand).id());
  }
  for (const Expr& like : likes) {
    args.push_back(broadcast_to({pool, pool.constant(like.type(), 0)}, like.shape()).id());
  }
  std::vector<Expr> results;
  for (const Expr& like : likes) {
    Word immediate = 0;
    for (const Word field : {pool.add_native(op), batch_axes, results.size(), likes.size()}) {
      immediate = immediate << callback_field_bits | field;
    }
    results.emplace_back(pool,
                         pool.add({Prim::callback, like.type(), args, immediate, like.shape()}));
  }
  return results;
}

CallbackParts parts_of_callback(const ExprNode& node) {
  const auto field = [&](unsigned from_lowest) -> std::size_t {
    return from_word<std::uint16_t>(node.immediate >> from_lowest * callback_field_bits);
  };
  const std::span args(node.args);
  return {field(3), field(2), field(1), args.first(args.size() - field(0)), args.last(field(0))};
}

std::span<const ExprId> operands_read(const ExprNode& step) {
  return step.prim == Prim::callback ? parts_of_callback(step).operands : step.args;
}

const NativeOp* native_of(const ExprPool& pool, const ExprNode& node) {
  if (node.prim == Prim::call) return pool.natives()[node.immediate].get();
  return node.prim == Prim::callback ? pool.natives()[parts_of_callback(node).op].get() : nullptr;
}

void rethrow_from(const NativeOp& op) {
  const std::string failed = fmt::format("op {} failed", quote(op.name));
  try {
    throw;
  } catch (const Error& error) {
    rethrow_as(error, error.place(), fmt::format("{}: {}", failed, error.message()));
  } catch (const std::exception& error) {
    fail_machine(fmt::format("{}: {}", failed, error.what()));
  } catch (...) {
    fail_machine(failed + ", with an exception that is no std::exception");
  }
}

}  // namespace perch
