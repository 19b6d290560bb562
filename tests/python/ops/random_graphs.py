"""Seeded random pipelines, with what NumPy makes of them.

Only results that are exact feed other nodes, so no error can grow: a node that may differ from
NumPy by rounding is always an output, with its own tolerance.
"""

import itertools
import math
import random
import re
from dataclasses import dataclass, field

import numpy as np
import numpy_model as model
from harness import sample, strided
from numpy_model import TYPES, Table, evaluate

# The sign of a NaN, and of the smaller of two zeros, is left open.
LAST_ONLY = {"fmin", "fmax"}
ELEMENTWISE = model.SAME_TYPE + model.FLOAT + model.COMPARISONS + model.PREDICATES
ELEMENTWISE = [name for name in ELEMENTWISE if name not in ("copysign", "signbit", "square")]
ELEMENTWISE += ["add", "subtract", "multiply", "divide", "minimum", "maximum"] * 3
FUNCTIONS = ["exp", "log", "sin", "cos", "tanh", "log1p", "arctan"]
CHANNEL_GAINS = ["[p, 2, k]", "[1, k, 0.3, p]", "p"]
EXTENTS = [0, 1, 1, 2, 3, 3, 4, 4, 5, 7, 8, 16, 17, 33, 64, 130]
LONG_EXTENTS = [1025, 4099, 70_001]
LARGEST_RESULT = 400_000


@dataclass
class Node:
    expression: str
    ulp: int = 0
    scale: str = "0"  # an expression for the allowed absolute error
    is_last: bool = False
    is_summed: bool = False  # so another plan may give other bits


@dataclass
class Graph:
    sources: dict = field(default_factory=dict)
    nodes: dict = field(default_factory=dict)
    outputs: list = field(default_factory=list)
    runs: list = field(default_factory=list)  # the values of sources and nodes, for each run


def in_some_layout(choose, x):
    if x.ndim == 0:
        return x
    layout = choose.randrange(8)
    if layout == 0:
        return strided(x)
    if layout == 1:
        return np.asfortranarray(x)
    if layout == 2:
        return np.append(np.zeros(1, x.dtype), x)[1:].reshape(x.shape)
    if layout == 3 and len(x):
        return np.broadcast_to(x[:1], x.shape)
    return x


class Generator:
    def __init__(self, seed):
        self.choose = random.Random(seed)
        self.graph = Graph()
        self.usable = []
        # A long array of a narrow type through an elementwise chain invites tabulation.
        self.is_chain = self.choose.random() < 0.08

    def build(self):
        self.make_sources()
        makers = [self.elementwise] * 8 + [self.view] * 3 + [self.reduction] * 2
        makers += [self.cast, self.cast, self.select, self.lookup, self.join, self.function]
        makers += [self.ordering]
        if self.is_chain:
            makers += [
                self.elementwise,
                self.cast,
                self.function,
                self.by_channel,
                self.divided,
            ] * 12
        wanted = self.choose.randint(2, 14)
        while len(self.graph.nodes) < wanted:
            self.try_to_add(self.choose.choice(makers)())
        read = " ".join(node.expression for node in self.graph.nodes.values())
        self.graph.outputs = [
            name for name in self.graph.nodes if name not in read or self.choose.random() < 0.2
        ]
        return self.graph

    def make_sources(self):
        choose = self.choose
        rank = choose.choice([1, 1, 2, 2, 3])
        shape = [choose.choice(EXTENTS) for _ in range(rank)]
        if choose.random() < 0.15:
            shape = [choose.choice([1, 3, 4, 5]) for _ in range(rank)]
            shape[choose.randrange(rank)] = choose.choice(LONG_EXTENTS[: 4 - rank // 3 * 2])
        if self.is_chain:
            shape = choose.choice([[5001], [5001, 3], [77, 33, 4], [270_001]])
            rank = len(shape)
        later_shape = [
            choose.choice([extent, extent + 1, choose.choice(EXTENTS)]) for extent in shape
        ]
        types = list(TYPES.values()) + [TYPES["f32"], TYPES["u8"]] * 3
        narrow = [dtype for dtype in types if dtype.itemsize <= (2 if shape[0] > 1e5 else 1)]
        inputs = {"x0": (choose.choice(narrow if self.is_chain else types), [True] * rank)}
        for number in range(1, 1 if self.is_chain else choose.randint(1, 3)):
            spans = [choose.random() < 0.8 for _ in range(choose.choice([rank, rank, rank - 1, 1]))]
            inputs[f"x{number}"] = (choose.choice(types), spans)
        uniform_type, table_type = choose.choices([t for t in types if t != np.uint64], k=2)
        table_size = choose.choice([1, 2, 16, 300])

        for extents in (shape, later_shape):
            seed = choose.getrandbits(32)
            values = {
                "p": choose.choice([0.5, -1.25, 0.1, 3.0]),
                "k": choose.randint(0, 9),
                "u": sample(uniform_type, (), seed, special=0.3)[()],
                "t": Table(sample(table_type, table_size, seed + 1)),
            }
            for number, (name, (dtype, spans)) in enumerate(inputs.items()):
                own = [n if span else 1 for n, span in zip(extents[::-1], spans, strict=False)]
                x = sample(dtype, own[::-1], seed + 2 + number, choose.choice([0, 0.02, 0.3]))
                values[name] = in_some_layout(choose, x)
            self.graph.runs.append(values)
        self.graph.sources = dict(self.graph.runs[0])
        self.usable = ["u", *inputs]

    def try_to_add(self, node):
        """Drops a node that NumPy refuses, and a later run that it refuses."""
        name = f"n{len(self.graph.nodes):02}"
        results = [self.result_of(node, values) for values in self.graph.runs]
        if results[0] is None:
            return
        self.graph.runs = self.graph.runs[: 1 if results[-1] is None else None]
        for values, result in zip(self.graph.runs, results, strict=False):
            values[name] = result
        self.graph.nodes[name] = node
        if not node.is_last and not node.ulp:
            self.usable.append(name)

    @staticmethod
    def result_of(node, values):
        shapes = [values[name].shape for name in re.findall(r"\b[nx]\d+", node.expression)]
        extents = itertools.zip_longest(*[shape[::-1] for shape in shapes], fillvalue=1)
        if math.prod(map(max, extents)) > 10 * LARGEST_RESULT:
            return None  # before NumPy tries to broadcast it
        try:
            result = evaluate(node.expression, values)
        except (TypeError, ValueError, IndexError, OverflowError):
            return None
        return result if result.size <= LARGEST_RESULT and result.ndim <= 5 else None

    def array(self):
        """Recent nodes more often, which makes chains."""
        return self.usable[-1] if self.choose.random() < 0.5 else self.choose.choice(self.usable)

    def operand(self):
        untyped = ["p", "k", "2", "0.75", "(p * k + 1)", "sqrt(f32(k))", "t[k]"]
        return self.choose.choice(untyped) if self.choose.random() < 0.35 else self.array()

    def value(self, name):
        return self.graph.runs[0][name]

    def axis_of(self, name):
        rank = max(self.value(name).ndim, 1)
        return self.choose.randrange(-rank, rank)

    def elementwise(self):
        name = self.choose.choice(ELEMENTWISE)
        operands = [self.array(), self.operand()][: getattr(np, name).nin]
        self.choose.shuffle(operands)
        return Node(f"{name}({', '.join(operands)})", is_last=name in LAST_ONLY)

    def by_channel(self):
        return Node(f"multiply({self.array()}, f32({self.choose.choice(CHANNEL_GAINS)}))")

    def divided(self):
        return Node(f"remainder(divide({self.array()}, p), 7.5)")

    def cast(self):
        return Node(f"{self.choose.choice(list(TYPES))}({self.array()})")

    def select(self):
        return Node(f"where({self.array()}, {self.array()}, {self.operand()})")

    def function(self):
        return Node(f"{self.choose.choice(FUNCTIONS)}({self.array()})", ulp=2)

    def lookup(self):
        x = self.array()
        if self.value(x).dtype.kind in "iu":
            return Node(f"t[{x}]")
        choices = [Node(f"poly({x}, [0.5, p, -2])"), Node(f"digitize({x}, [-2, 0, 1, 50])")]
        choices.append(Node(f"lut1d({x}, t, -4, 4)", 1, "1e-2"))
        return self.choose.choice(choices)

    def view(self):
        choose, x = self.choose, self.array()
        rank = self.value(x).ndim
        items = [":", ":", "1:", ":-1", "::2", "::-1", "1::3", "-2::-2", ":3", "0", "-1", ":, None"]
        key = ", ".join(choose.choices(items, k=choose.randint(0, rank)) + ["..."])
        views = [f"{x}[{key}]"] * 4 + [f"{x}[..., {choose.choice(items)}]"] * 2
        views += [f"transpose({x}, {choose.sample(range(rank), rank) or None})"] * 2
        views += [f"ravel({x})", f"reshape({x}, (-1, {choose.randint(1, 4)}))", f"flip({x})"]
        views += [f"index({x}, {self.axis_of(x)})", f"diff({x}, axis={self.axis_of(x)})"]
        return Node(choose.choice(views))

    def join(self):
        x, y = self.array(), self.array()
        if self.choose.random() < 0.5 and self.value(x).dtype == self.value(y).dtype:
            return Node(f"stack(({x}, {y}, {x}), axis={self.choose.choice([0, -1])})")
        return Node(f"concatenate(({x}, {y}), axis={self.axis_of(x)})")

    def reduction(self):
        choose, x = self.choose, self.array()
        axis = choose.choice([None, self.axis_of(x), self.axis_of(x), (0, -1)])
        if self.value(x).ndim == 0:
            axis = None
        rest = f"axis={axis}, keepdims={choose.random() < 0.3}"
        name = choose.choice(model.words("sum mean var min max argmin argmax any count_nonzero"))
        is_float = self.value(x).dtype.kind == "f"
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

    def ordering(self):
        choose, x = self.choose, self.array()
        axis = self.axis_of(x) if self.value(x).ndim else None
        choices = [Node(f"cumsum(i32({x}), axis={axis})"), Node(f"add(sort({x}, axis={axis}), 0)")]
        choices.append(Node(f"histogram({x}, {choose.choice([1, 5, 300])}, -3, 50)"))
        choices.append(Node(f"bincount(u8({x}), length=40)"))
        choices.append(Node(f"median(i16({x}), axis={axis})"))
        kept = f"compress(greater({x}, k), {x})"
        choices += [Node(kept, is_last=True), Node(f"sum(i8({kept}))")]
        return choose.choice(choices)


def random_graph(seed):
    return Generator(seed).build()
