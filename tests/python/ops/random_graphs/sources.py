"""The inputs, uniforms and tables of a random graph, with their values for two runs.

x0, x1, x2  inputs                       c0, c1  tables or vector uniforms that nodes compute on
p, k        untyped uniforms             u       a typed uniform
t           a table of any type          w       a few weights, each -1, 0 or 1
e           rising edges, 1, 2 or 4 apart
"""

import enum

import numpy as np
from harness import sample, strided
from numpy_model import TYPES, Table, Vector

EXTENTS = [0, 1, 1, 2, 3, 3, 4, 4, 5, 7, 8, 16, 17, 33, 64, 130]
LONG_EXTENTS = [1025, 4099, 70_001]
COMMON_TYPES = list(TYPES.values()) + [TYPES["f32"], TYPES["u8"]] * 3
WRITABLE_TYPES = [dtype for dtype in COMMON_TYPES if dtype != np.uint64]  # as TOML's integers

# The host computes arrays of up to 64 entries, or 65,536 if they change rarely.
SMALL_TABLES = [[1], [4], [4], [7], [63], [64], [65], [66], [300], [3, 4], [8, 8], [5, 13]]
LARGE_TABLES = [[65_536], [65_537], [256, 256], [257, 256]]

# On both sides of the tiles, teams and vectors of the schedules.
HEIGHTS = [9, 16, 21, 33, 40, 67]
WIDTHS = [64, 67, 96, 130, 203, 256, 301, 520]
LENGTHS = [1000, 1024, 2051, 4100, 20_001]
LARGE_IMAGES = [[8200, 32], [520, 516], [66, 4004], [3, 88_001], [300, 292, 3]]


class Theme(enum.Enum):
    """What a graph is mostly made of. The value is how many of any 100 graphs in a row are so."""

    ANY = 48
    CHAIN = 8  # a long array of a narrow type through elementwise ops, which invites tabulation
    VIEWS = 13
    TABLES = 30
    LARGE_TABLES = 1
    IMAGES = 0  # these are asked for by name

    @classmethod
    def of(cls, seed):
        return [theme for theme in cls for _ in range(theme.value)][seed * 37 % 100]

    @property
    def has_tables(self):
        return self in (Theme.TABLES, Theme.LARGE_TABLES)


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


def image_shape(choose):
    if choose.random() < 0.06:
        return choose.choice(LARGE_IMAGES)
    height, width, length = map(choose.choice, (HEIGHTS, WIDTHS, LENGTHS))
    few, channels = choose.randint(1, 5), choose.randint(1, 4)
    shapes = [[height, width]] * 4 + [[height, width, channels], [few, height, width]] * 2
    shapes += [[length], [few, length], [length, channels], [width, height]]
    return choose.choice([*shapes, [2, height // 2, width, channels], [2, 3, height // 2, width]])


def later_extent(choose, theme, extent):
    if theme is not Theme.IMAGES:
        return choose.choice([extent, extent + 1, choose.choice(EXTENTS)])
    # A plan often serves a shape near its own, and must refuse the others.
    near = [extent, extent, extent + 1, extent - 1, extent + 4, extent - extent // 16 * 4]
    return choose.choice([*near, extent // 2, choose.choice(EXTENTS[:11])])


def input_shape(choose, theme):
    if theme is Theme.IMAGES:
        return image_shape(choose)
    if theme is Theme.CHAIN:
        return choose.choice([[5001], [5001, 3], [77, 33, 4], [270_001]])
    rank = choose.choice([1, 1, 2, 2, 3])
    if theme.has_tables or choose.random() > 0.15:
        return [choose.choice(EXTENTS) for _ in range(rank)]
    shape = [choose.choice([1, 3, 4, 5]) for _ in range(rank)]
    shape[choose.randrange(rank)] = choose.choice(LONG_EXTENTS[: 4 - rank // 3 * 2])
    return shape


def declare_inputs(choose, theme, shape):
    """Each input's type, and for its axes from the last, whether it spans `shape` or is 1."""
    rank = len(shape)
    if theme is Theme.CHAIN:
        narrow = [t for t in COMMON_TYPES if t.itemsize <= (2 if shape[0] > 1e5 else 1)]
        return {"x0": (choose.choice(narrow), [True] * rank)}
    inputs = {"x0": (choose.choice(COMMON_TYPES), [True] * rank)}
    for number in range(1, choose.randint(1, 3)):
        spans = [choose.random() < 0.8 for _ in range(choose.choice([rank, rank, rank - 1, 1]))]
        inputs[f"x{number}"] = (choose.choice(COMMON_TYPES), spans)
    return inputs


def declare_constants(choose, theme, shape):
    """The class, type and shape of each table or vector that nodes compute on."""
    if not theme.has_tables:
        return {}
    first = choose.choice(SMALL_TABLES if theme is Theme.TABLES else LARGE_TABLES)
    second = choose.choice([first[-1:], [max(shape[-1], 1)], choose.choice(SMALL_TABLES)])
    return {
        name: (
            choose.choice([Table, Table, Vector]) if np.prod(own) <= 300 else Table,
            choose.choice(WRITABLE_TYPES + [TYPES["f64"]] * 3),
            own,
        )
        for name, own in (("c0", first), ("c1", second))
    }


def make_runs(choose, theme):
    shape = input_shape(choose, theme)
    later_shape = [later_extent(choose, theme, extent) for extent in shape]
    inputs = declare_inputs(choose, theme, shape)
    constants = declare_constants(choose, theme, shape)
    uniform_type, table_type = choose.choices(WRITABLE_TYPES, k=2)
    table_size = choose.choice([1, 2, 16, 300])
    weights_class, weight_count = choose.choice([Table, Vector]), choose.choice([1, 2, 2, 3, 4, 9])
    edge_type = TYPES[choose.choice(["f32", "f64", "i16", "i64"])]
    edge_count = choose.choice([2, 3, 4, 9, 64, 65])
    if theme is Theme.LARGE_TABLES:  # the host goes through each round of each entry
        weight_count, edge_count = 2, 3

    runs = []
    for extents in (shape, later_shape):
        seed = choose.getrandbits(32)
        edges = np.cumsum(choose.choices([1, 2, 4], k=edge_count)) - edge_count
        values = {
            "p": choose.choice([0.5, -1.25, 0.1, 3.0]),
            "k": choose.randint(0, 9),
            "u": sample(uniform_type, (), seed, special=0.3)[()],
            "t": Table(sample(table_type, table_size, seed + 1)),
            "w": weights_class(np.float32(choose.choices([1, 1, -1, 0], k=weight_count))),
            "e": Table(edges.astype(edge_type)),
        }
        for number, (name, (dtype, spans)) in enumerate(inputs.items()):
            own = [n if span else 1 for n, span in zip(extents[::-1], spans, strict=False)]
            x = sample(dtype, own[::-1], seed + 2 + number, choose.choice([0, 0.02, 0.3]))
            values[name] = in_some_layout(choose, x)
        for number, (name, (kind, dtype, own)) in enumerate(constants.items()):
            values[name] = kind(sample(dtype, own, seed + 5 + number, choose.choice([0, 0, 0.05])))
        runs.append(values)
    return runs
