#include "core/elaborate/states.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"

namespace perch {
namespace {

void refuse_late(const Shape& shape) {
  for (const Size& size : shape) {
    if (size.is_fixed() || !(*size.pool())[size.id(*size.pool())].late) continue;
    fail("the shape of a state cannot depend on the data",
         "compress and bincount give such a length; histogram does not.");
  }
}

}  // namespace

void States::enter(std::string_view node, const Span& span) {
  node_ = node;
  span_ = span;
  histories_ = 0;
}

Expr States::recall_history(const Expr& start) {
  const int earlier = histories_++;
  return add(earlier == 0 ? node_ + ".carry" : fmt::format("{}.carry{}", node_, earlier), start);
}

Expr States::add(std::string name, const Expr& start) {
  refuse_late(start.shape());
  if (!is_on_) return start;
  const Expr held = input(pool_, own_inputs_ + 1 + states_.size(), start.type(), start.shape());
  const ExprId chosen = pool_.add(
      {Prim::select, start.type(), {started().id(), held.id(), start.id()}, 0, start.shape()});
  const Expr recalled(pool_, chosen, start.untyped());
  states_.push_back({std::move(name), span_, held, recalled, recalled});
  return recalled;
}

void States::keep(const Expr& recalled, const Expr& next) {
  if (!is_on_) return;
  const ExprId held = recalled.node().args.at(1);
  State& state = states_.at(pool_[held].immediate - own_inputs_ - 1);
  state.next = broadcast_to(cast(next, recalled.type()), recalled.shape());
}

void States::add_ports(TypedGraph& typed) const {
  if (states_.empty()) return;
  typed.inputs.push_back({.name = "state.started", .expr = started()});
  for (const State& state : states_) {
    typed.inputs.push_back({state.name, state.span, state.held});
    typed.outputs.push_back({state.name + ".next", state.span, state.next});
    const Shape& shape = state.held.shape();
    const auto bytes = element_count(shape).sample() * size_of(state.held.type());
    typed.notes.push_back(fmt::format(
        "the state {}, {}{}, stays on the device between runs, in two buffers of {} that swap",
        quote(state.name), state.held.type(), sample_of(shape),
        bytes_text(static_cast<std::int64_t>(bytes))));
  }
}

bool StateForm::widen(const Expr& value) {
  const StateForm before = *this;
  if (!typed_as || (typed_as.type() == value.type() && !value.untyped())) {
    typed_as = value;
  } else if (typed_as.type() != value.type()) {
    const Expr both = cast(value, common_type({typed_as, value}));
    typed_as = {both.pool(), both.id(), typed_as.untyped() && value.untyped()};
  }
  const Shape& own = value.shape();
  // A length that happens to be 1 in this run is not meant to be repeated.
  const auto fits = [](const Size& held, const Size& given) {
    return held.is(1) || given.is(1) || held.sample() == given.sample();
  };
  const auto [held, given] =
      std::mismatch(shape.rbegin(), shape.rend(), own.rbegin(), own.rend(), fits);
  if (held != shape.rend() && given != own.rend()) {
    fail_shape(fmt::format("the state has the shape {}, but its next value has {}",
                           sample_of(shape), sample_of(own)),
               "a state keeps one shape, to which start and next both broadcast.");
  }
  shape = broadcast_shapes(shape, own);
  refuse_late(shape);
  return !before.typed_as || before.typed_as.type() != typed_as.type() ||
         before.typed_as.untyped() != typed_as.untyped() || before.shape != shape;
}

Expr StateForm::fit(const Expr& value) const {
  const Type type = typed_as.type();
  const Expr whole = broadcast_to(value.untyped() ? coerce(value, type) : cast(value, type), shape);
  return {whole.pool(), whole.id(), typed_as.untyped()};
}

}  // namespace perch
