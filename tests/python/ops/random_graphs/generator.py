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
from filter_model import FILTERS
from numpy_model import Table, evaluate

from random_graphs import images, loops, nodes, views
from random_graphs.sources import Theme, make_runs

LARGEST_RESULT = 400_000
CHANGES = ["often", "rarely", "never"]

LOOPS = [loops.filtered, loops.filtered, loops.polynomial, loops.interpolated, loops.searched]
VIEWS = [views.view] * 4 + [views.shifted] * 2 + [views.picked]
OF_EVERY_KIND = [nodes.elementwise] * 10 + [nodes.cast, nodes.reduction] * 2 + LOOPS[1:] + VIEWS[1:]
OF_EVERY_KIND += [nodes.select, nodes.lookup, nodes.join, nodes.function, nodes.ordering]
CHAINED = [nodes.elementwise, nodes.cast, nodes.function, nodes.by_channel, nodes.divided]
WINDOWS = [images.stencil, images.neighbours] * 3 + [images.filtered, images.rejoined] * 2
WINDOWS += [images.blurred, images.patterned, images.stacked, images.padded]
WINDOWS += [images.bordered] * 3
LAYOUTS = [images.transposed] * 4 + [images.sampled, images.reshaped] * 2
ROWS = [images.centred, images.accumulated, images.reduced, images.combined_again] * 2
ROWS += [images.normalised]
POINTS = [nodes.elementwise, nodes.cast] * 2 + [nodes.function, nodes.lookup, nodes.by_channel]
MAKERS = {
    Theme.ANY: OF_EVERY_KIND,
    Theme.CHAIN: OF_EVERY_KIND + CHAINED * 16,
    Theme.VIEWS: OF_EVERY_KIND + VIEWS * 8 + LOOPS,
    Theme.TABLES: OF_EVERY_KIND + LOOPS * 8 + VIEWS,
    Theme.LARGE_TABLES: OF_EVERY_KIND + LOOPS * 10,
    Theme.IMAGES: WINDOWS + LAYOUTS + ROWS + POINTS,
}


@dataclass
class Graph:
    sources: dict
    runs: list  # the values of sources and nodes, for each run
    first_changes: dict  # for each source that is not an input, a position in CHANGES
    nodes: dict = field(default_factory=dict)
    outputs: list = field(default_factory=list)

    def changes(self, turn):
        """Three turns give each uniform and table every setting of `changes`."""
        return {name: CHANGES[(at + turn) % 3] for name, at in self.first_changes.items()}


def as_arrays(values):
    """NumPy's operands. Only `t` is looked up by plain brackets, and so stays a Table."""
    return {
        name: value.values if isinstance(value, Table) and name != "t" else value
        for name, value in values.items()
    }


def result_of(node, values):
    """None if NumPy refuses the node, or if it is too large."""
    values = as_arrays(values)
    shapes = [values[name].shape for name in set(re.findall(r"\b[cnx]\d+", node.expression))]
    extents = itertools.zip_longest(*[shape[::-1] for shape in shapes], fillvalue=1)
    if math.prod(map(max, extents)) > 10 * LARGEST_RESULT:
        return None  # before NumPy tries to broadcast it
    try:
        result = evaluate(node.reference or node.expression, FILTERS | values)
    except (TypeError, ValueError, IndexError, OverflowError):
        return None
    return result if result.size <= LARGEST_RESULT and result.ndim <= 5 else None


def may_keep_digits(node, result, values):
    """An f32 that is made of bools and untyped numbers has more digits where it meets f64."""
    if result.dtype != np.float32:
        return False
    named = {word: values[word] for word in re.findall(r"\w+", node.expression) if word in values}
    widened = {
        name: Table(np.float64(value.values)) if isinstance(value, Table) else np.float64(value)
        for name, value in named.items()
        if np.asarray(value).dtype == bool
    }
    wide = result_of(node, named | widened) if widened else result
    return wide is None or wide.dtype != np.float32


class Draft:
    """A graph that is being made, and the choices that the makers of nodes draw from it."""

    def __init__(self, seed, theme):
        self.choose = random.Random(seed)
        self.theme = theme
        runs = make_runs(self.choose, self.theme)
        inputs = [name for name in runs[0] if name[0] == "x"]
        # Work stays on the host only if all that it reads does, so the settings often agree.
        settings = self.choose.choice([[0], [1], [2], [0, 1, 2], [0, 1, 2]])
        changes = {name: self.choose.choice(settings) for name in runs[0] if name not in inputs}
        self.graph = Graph(dict(runs[0]), runs, changes)
        self.usable = ["u", *inputs]
        if self.theme.has_tables:
            self.usable = ["x0", "c1", "c0"]
        if self.theme is Theme.IMAGES:
            self.usable = [name for name in inputs[::-1] if runs[0][name].ndim]

    def finish(self):
        graph = self.graph
        counts = (1, 5) if self.theme is Theme.IMAGES else (2, 14)
        wanted = 2 if self.theme is Theme.LARGE_TABLES else self.choose.randint(*counts)
        while len(graph.nodes) < wanted:
            self.try_to_add(self.choose.choice(MAKERS[self.theme])(self))
        read = " ".join(node.expression for node in graph.nodes.values())
        graph.outputs = [
            name for name in graph.nodes if name not in read or self.choose.random() < 0.2
        ]
        return graph

    def try_to_add(self, node):
        """Drops a node that NumPy refuses, and a later run that it refuses."""
        graph = self.graph
        name = f"n{len(graph.nodes):02}"
        results = [result_of(node, values) for values in graph.runs]
        if results[0] is None:
            return
        graph.runs = graph.runs[: 1 if results[-1] is None else None]
        for values, result in zip(graph.runs, results, strict=False):
            values[name] = result
        graph.nodes[name] = node
        if self.theme is Theme.IMAGES and results[0].ndim == 0:
            return  # NumPy would take its axis 0
        if not (node.is_last or node.ulp or may_keep_digits(node, results[0], graph.runs[0])):
            self.usable.append(name)

    def array(self):
        """Recent nodes more often, which makes chains."""
        chains = self.choose.random() < (0.85 if self.theme is Theme.IMAGES else 0.5)
        return self.usable[-1] if chains else self.choose.choice(self.usable)

    def operand(self):
        untyped = ["p", "k", "2", "0.75", "(p * k + 1)", "sqrt(f32(k))", "t[k]"]
        return self.choose.choice(untyped) if self.choose.random() < 0.35 else self.array()

    def value(self, name):
        return np.asarray(self.graph.runs[0][name])

    def axis_of(self, name):
        rank = max(self.value(name).ndim, 1)
        return self.choose.randrange(-rank, rank)


def random_graph(seed, theme=None):
    return Draft(seed, theme or Theme.of(seed)).finish()
