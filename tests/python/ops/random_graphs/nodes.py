"""Makers of a random graph's nodes. Each proposes one, from the arrays that a draft has so far."""

from dataclasses import dataclass

import numpy as np
import numpy_model as model
from numpy_model import TYPES

# The sign of a NaN, and of the smaller of two zeros, is left open.
LAST_ONLY = {"fmin", "fmax"}
ELEMENTWISE = model.SAME_TYPE + model.FLOAT + model.COMPARISONS + model.PREDICATES
ELEMENTWISE = [name for name in ELEMENTWISE if name not in ("copysign", "signbit", "square")]
ELEMENTWISE += ["add", "subtract", "multiply", "divide", "minimum", "maximum"] * 3
FUNCTIONS = ["exp", "log", "sin", "cos", "tanh", "log1p", "arctan"]
CHANNEL_GAINS = ["[p, 2, k]", "[1, k, 0.3, p]", "p"]


@dataclass
class Node:
    expression: str
    ulp: int = 0
    scale: str = "0"  # an expression for the allowed absolute error
    is_last: bool = False
    is_summed: bool = False  # so another plan may give other bits
    reference: str = ""  # what NumPy evaluates, where it reads the expression otherwise


def elementwise(draft):
    name = draft.choose.choice(ELEMENTWISE)
    operands = [draft.array(), draft.operand()][: getattr(np, name).nin]
    draft.choose.shuffle(operands)
    return Node(f"{name}({', '.join(operands)})", is_last=name in LAST_ONLY)


def by_channel(draft):
    return Node(f"multiply({draft.array()}, f32({draft.choose.choice(CHANNEL_GAINS)}))")


def divided(draft):
    return Node(f"remainder(divide({draft.array()}, p), 7.5)")


def cast(draft):
    return Node(f"{draft.choose.choice(list(TYPES))}({draft.array()})")


def select(draft):
    return Node(f"where({draft.array()}, {draft.array()}, {draft.operand()})")


def function(draft):
    return Node(f"{draft.choose.choice(FUNCTIONS)}({draft.array()})", ulp=2)


def lookup(draft):
    x = draft.array()
    if draft.value(x).dtype.kind in "iu":
        return Node(f"t[{x}]")
    choices = [Node(f"poly({x}, [0.5, p, -2])"), Node(f"digitize({x}, [-2, 0, 1, 50])")]
    choices.append(Node(f"lut1d({x}, t, -4, 4)", 1, "1e-2"))
    return draft.choose.choice(choices)


def join(draft):
    x, y = draft.array(), draft.array()
    if draft.choose.random() < 0.5 and draft.value(x).dtype == draft.value(y).dtype:
        return Node(f"stack(({x}, {y}, {x}), axis={draft.choose.choice([0, -1])})")
    return Node(f"concatenate(({x}, {y}), axis={draft.axis_of(x)})")


def reduction(draft):
    choose, x = draft.choose, draft.array()
    axis = choose.choice([None, draft.axis_of(x), draft.axis_of(x), (0, -1)])
    if draft.value(x).ndim == 0:
        axis = None
    rest = f"axis={axis}, keepdims={choose.random() < 0.3}"
    name = choose.choice(model.words("sum mean var min max argmin argmax any count_nonzero"))
    is_float = draft.value(x).dtype.kind == "f"
    if name in ("min", "max") and is_float:
        return Node(f"add({name}({x}, {rest}), 0)")  # either zero may win
    if name in ("mean", "var") or (name == "sum" and is_float):
        # Near the largest float, the order of additions decides whether a sum overflows.
        terms = f"where(less(abs(f64({x})), 1e18), {x}, 1)" if choose.random() < 0.5 else None
        terms = terms or f"where(isfinite({x}), f32(i16({x})), f32({x}))"
        size = f"abs(f64({terms}))" + ("**2" if name == "var" else "")
        total = "sum" if name == "sum" else "mean"
        return Node(
            f"{name}({terms}, {rest})", 1, f"1e-12 * {total}({size}, {rest})", is_summed=True
        )
    return Node(f"{name}({x}, {rest})")


def ordering(draft):
    choose, x = draft.choose, draft.array()
    axis = draft.axis_of(x) if draft.value(x).ndim else None
    choices = [Node(f"cumsum(i32({x}), axis={axis})"), Node(f"add(sort({x}, axis={axis}), 0)")]
    choices.append(Node(f"histogram({x}, {choose.choice([1, 5, 300])}, -3, 50)"))
    choices.append(Node(f"bincount(u8({x}), length=40)"))
    choices.append(Node(f"median(i16({x}), axis={axis})"))
    kept = f"compress(greater({x}, k), {x})"
    choices += [Node(kept, is_last=True), Node(f"sum(i8({kept}))")]
    return choose.choice(choices)
