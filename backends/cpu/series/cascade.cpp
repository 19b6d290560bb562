#include "backends/cpu/series/cascade.h"

#include <algorithm>

namespace perch::cpu {
namespace {

// For each register, whether it depends on one of `kinds` other than through `except`.
std::vector<bool> depending_on(const Program& body, std::initializer_list<Prim> kinds,
                               Register except = no_register) {
  std::vector<bool> depends;
  for (const Instruction& step : body) {
    const auto through = [&](Register arg) { return arg != no_register && depends[arg]; };
    depends.push_back(std::ssize(depends) != except && (std::ranges::count(kinds, step.prim) > 0 ||
                                                        std::ranges::any_of(step.args, through)));
  }
  return depends;
}

}  // namespace

std::optional<Cascade> find_cascade(const Kernel& kernel) {
  const Program& body = kernel.body;
  const auto is = [&](Register id, Prim prim) {
    return body[id].prim == prim && body[id].type == Type::f64;
  };
  const auto is_carried = [&](Register id, std::size_t which) {
    return is(id, Prim::carried) && body[id].immediate == which;
  };
  if (kernel.carried.size() % 2 != 0) return std::nullopt;
  Cascade cascade;
  for (std::size_t at = 0; at < kernel.carried.size(); at += 2) {
    const Register near = kernel.carried[at].next;
    const Register far = kernel.carried[at + 1].next;
    if (!is(near, Prim::fma) || !is(far, Prim::fma)) return std::nullopt;
    const auto [a1, y, fed_near] = body[near].args;
    const auto [a2, same_y, fed_far] = body[far].args;
    if (y != same_y || !is(y, Prim::fma) || !is(fed_near, Prim::fma) || !is(fed_far, Prim::mul))
      return std::nullopt;
    const auto [b0, x, near_before] = body[y].args;
    if (!is_carried(near_before, at) || !is_carried(body[fed_near].args[2], at + 1) ||
        body[fed_near].args[1] != x || body[fed_far].args[1] != x ||
        (at > 0 && x != cascade.output))
      return std::nullopt;
    if (at == 0) cascade.input = x;
    cascade.output = y;
    cascade.factors.insert(cascade.factors.end(),
                           {b0, body[fed_near].args[0], body[fed_far].args[0], a1, a2});
  }

  const std::vector<bool> varies =
      depending_on(body, {Prim::carried, Prim::coordinate, Prim::read});
  const std::vector<bool> recurs = depending_on(body, {Prim::carried}, cascade.output);
  const auto needs_more = [&](const Store& store) { return !store.per_row && recurs[store.value]; };
  if (recurs[cascade.input] || std::ranges::any_of(kernel.stores, needs_more) ||
      std::ranges::any_of(cascade.factors, [&](Register id) { return varies[id]; }))
    return std::nullopt;
  return cascade;
}

}  // namespace perch::cpu
