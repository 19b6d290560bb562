"""Perch's ops written with NumPy and SciPy, so that an expression's text can be its own reference.

An op is NumPy's function of that name, unless it is defined here. Each definition states one of
Perch's documented rules, or spells out an op that NumPy lacks.
"""

import warnings

import numpy as np
import scipy.special

TYPES = {"bool": np.dtype(bool)} | {
    f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}")
    for bits in (8, 16, 32, 64)
    for kind in "iuf"
    if (kind, bits) != ("f", 8)
}
NAMES = {dtype: name for name, dtype in TYPES.items()}
OPS = {"pi": np.pi, "nan": np.nan, "inf": np.inf}


class Table:
    """An array whose plain indices clamp."""

    def __init__(self, values):
        self.values = np.asarray(values)

    def __array__(self, dtype=None, copy=None):
        return self.values.astype(dtype or self.values.dtype)

    def __getitem__(self, key):
        return look_up(self.values, *(key if isinstance(key, tuple) else (key,)))


class Vector(Table):
    """A typed uniform with axes."""


def evaluate(expression, values):
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return np.asarray(eval(expression, {"__builtins__": {}} | OPS, values))


def op(function):
    OPS[function.__name__.rstrip("_")] = function
    return function


@op
def look_up(x, *key):
    """`x[key]`, where the indices clamp. The key may start with an ellipsis."""
    x = np.asarray(x)
    gap = key[:1] if key[0] is ... else ()
    indices = key[len(gap) :]
    extents = x.shape[-len(indices) :] if gap else x.shape[: len(indices)]
    clamped = [
        np.clip(np.asarray(index, float), 0, extent - 1).astype(int)
        for index, extent in zip(indices, extents, strict=True)
    ]
    return x[(*gap, *clamped)]


def is_untyped(value):
    return type(value) in (bool, int, float, list)


def float_for(*values):
    """8- and 16-bit integers become f32, and wider ones f64."""
    typed = [np.asarray(value).dtype for value in values if not is_untyped(value)]
    return np.result_type(np.float32, *typed) if typed else np.dtype(float)


def widened(x):
    """f16 is for storage."""
    x = np.asarray(x)
    return x.astype(np.float32) if x.dtype == np.float16 else x


def promoted(*values):
    values = [value if is_untyped(value) else widened(value) for value in values]
    dtype = np.result_type(*values)
    return [np.asarray(v, float_for(*values) if dtype.kind == "f" else dtype) for v in values]


def as_floats(*values):
    return [np.asarray(value).astype(float_for(*values)) for value in values]


def cast(x, dtype):
    x = np.asarray(x)
    if x.dtype.kind != "f" or dtype.kind in "bf":
        return x.astype(dtype)
    limits = np.iinfo(dtype)
    wide = np.nan_to_num(x.astype(np.longdouble))
    return np.clip(wide, np.longdouble(limits.min), np.longdouble(limits.max)).astype(dtype)


def compared(function):
    def compare(x, y):
        integers = all(np.asarray(value).dtype.kind in "iu" for value in (x, y))
        return function(x, y) if integers else function(*promoted(x, y))

    return compare


def rounded_once(function):
    """Computes in a wider type, so that the reference is the correctly rounded result."""

    def compute(*values):
        values = as_floats(*values)
        wide = np.longdouble if isinstance(function, np.ufunc) and has_long(function) else float
        return function(*[value.astype(wide) for value in values]).astype(values[0].dtype)

    return compute


def has_long(ufunc):
    return any("g" in signature for signature in ufunc.types)


def words(text):
    return text.split()


SAME_TYPE = words("""
    add subtract multiply floor_divide remainder mod fmod negative abs absolute sign square fmin
    fmax floor ceil trunc bitwise_and bitwise_or bitwise_xor invert left_shift right_shift
""")
FLOAT = words("divide sqrt rint copysign")
COMPARISONS = words("equal not_equal less less_equal greater greater_equal")
PREDICATES = words("logical_and logical_or logical_xor logical_not isnan isinf isfinite signbit")
APPROXIMATE = words("""
    exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan arctan2 asin acos atan
    atan2 sinh cosh tanh arcsinh arccosh arctanh asinh acosh atanh cbrt hypot erf erfc
""")
AS_IN_NUMPY = words("""
    reshape ravel transpose flip size any all count_nonzero argmin argmax ptp sort digitize
    nan_to_num positive degrees radians
""")

for name, dtype in TYPES.items():
    OPS[name] = lambda x, dtype=dtype: cast(x, dtype)
for name in SAME_TYPE:
    OPS[name] = lambda *values, name=name: getattr(np, name)(*promoted(*values))
for name in FLOAT:
    OPS[name] = lambda *values, name=name: getattr(np, name)(*as_floats(*values))
for name in COMPARISONS:
    OPS[name] = compared(getattr(np, name))
for name in APPROXIMATE:
    OPS[name] = rounded_once(getattr(np, name, None) or getattr(scipy.special, name))
for name in PREDICATES + AS_IN_NUMPY:
    OPS[name] = getattr(np, name)


@op
def minimum(x, y):
    """-0 is below +0."""
    x, y = promoted(x, y)
    return np.where(x == y, np.where(np.signbit(x), x, y), np.minimum(x, y))


@op
def maximum(x, y):
    x, y = promoted(x, y)
    return np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y))


@op
def clip(x, lo=None, hi=None):
    x = x if lo is None else maximum(x, lo)
    return x if hi is None else minimum(x, hi)


@op
def where(condition, x, y):
    return np.where(condition, *promoted(x, y))


@op
def power(x, y):
    x, y = promoted(x, y)
    return rounded_once(np.power)(x, y) if x.dtype.kind == "f" else np.power(x, y)


OPS["pow"] = power


@op
def round_(x, decimals=0):
    """A float too large to scale has no decimals to lose."""
    rounded = np.round(x, decimals)
    return np.where(np.isinf(rounded) & (decimals > 0), x, rounded)


@op
def index(x, axis=0):
    return np.indices(np.shape(x))[axis]


@op
def stack(arrays, axis=0):
    return np.stack(arrays, axis)


@op
def concatenate(arrays, axis=0):
    return np.concatenate([widened(array) for array in arrays], axis)


@op
def diff(x, n=1, axis=-1):
    return np.diff(widened(x), n, axis)


@op
def compress(condition, x, axis=None):
    return np.compress(np.ravel(condition), x, axis)


def accumulated(function):
    """Floats accumulate in f64, and round once."""

    def compute(x, *args, **keywords):
        x = widened(x)
        if x.dtype.kind != "f":
            return function(x, *args, **keywords)
        return np.asarray(function(x.astype(float), *args, **keywords)).astype(x.dtype)

    return compute


for name in words("sum prod mean cumsum"):
    for full in (name, "nan" + name):
        OPS[full] = accumulated(getattr(np, full))
for name in words("var std nanvar nanstd"):
    OPS[name] = accumulated(getattr(np, name))
for name in words("min max nanmin nanmax nanargmin nanargmax"):
    OPS[name] = lambda x, name=name, **keywords: getattr(np, name)(widened(x), **keywords)


def ranked(function):
    def compute(x, *args, **keywords):
        x = widened(x)
        x = x if x.dtype.kind == "f" else x.astype(float)
        return np.asarray(function(x, *args, **keywords)).astype(x.dtype)

    return compute


for name in words("median quantile percentile"):
    for full in (name, "nan" + name):
        OPS[full] = ranked(getattr(np, full))


@op
def dot(x, y):
    x, y = promoted(x, y)
    return np.dot(x.astype(float), y).astype(x.dtype) if x.dtype.kind == "f" else np.dot(x, y)


@op
def histogram(x, bins=10, lo=None, hi=None, range=None, weights=None, density=False):
    if range is not None or np.ndim(lo) == 1:
        lo, hi = lo if range is None else range
    x = widened(x)
    x = x.astype(np.uint8) if x.dtype == bool else x
    kept, ends = np.isfinite(x), None if lo is None else (lo, hi)
    wide = None if weights is None else np.float64(np.broadcast_to(weights, x.shape)[kept])
    totals = np.histogram(x[kept], np.asarray(bins), ends, density, wide)[0]
    return totals if weights is None or density else totals.astype(widened(weights).sum().dtype)


@op
def histogram_bin_edges(x, bins=10, lo=None, hi=None):
    return np.histogram_bin_edges(x, bins, None if lo is None else (lo, hi))


@op
def bincount(x, minlength=0, length=None, weights=None):
    kept = (x >= 0) & (x < (length or np.inf))
    wide = None if weights is None else np.float64(weights[kept])
    totals = np.bincount(x[kept].astype(np.int64), wide, length or minlength)
    return totals if weights is None else np.float64(totals)


def by_key(reduce, x, keys, length):
    x = widened(np.broadcast_to(x, keys.shape) if np.ndim(x) < keys.ndim else x)
    length = int(keys.max(initial=-1)) + 1 if length is None else length
    return np.stack([reduce(x[np.float64(keys) == key]) for key in np.arange(length + 1)])[:-1]


def exact_sum(x):
    return x.sum(0, np.longdouble).astype(x.dtype) if x.dtype.kind == "f" else x.sum(0)


def exact_mean(x):
    return (x.sum(0, np.longdouble) / len(x)).astype(x.dtype if x.dtype.kind == "f" else float)


def far_ends(dtype):
    if dtype.kind in "bf":
        return (False, True) if dtype.kind == "b" else (-np.inf, np.inf)
    return np.iinfo(dtype).min, np.iinfo(dtype).max


@op
def segment_sum(x, keys, length=None):
    return by_key(exact_sum, x, keys, length)


@op
def segment_mean(x, keys, length=None):
    return by_key(exact_mean, x, keys, length)


@op
def segment_min(x, keys, length=None):
    return by_key(lambda own: own.min(0, initial=far_ends(own.dtype)[1]), x, keys, length)


@op
def segment_max(x, keys, length=None):
    return by_key(lambda own: own.max(0, initial=far_ends(own.dtype)[0]), x, keys, length)


@op
def argsort(x, axis=-1, stable=True):
    return np.argsort(x, axis, stable=stable)


@op
def argtopk(x, k, axis=-1):
    x, axis = (x.ravel(), 0) if axis is None else (x, axis)
    rising = np.argsort(np.flip(x, axis), axis, kind="stable")
    return np.take(x.shape[axis] - 1 - np.flip(rising, axis), np.arange(k), axis)


@op
def topk(x, k, axis=-1):
    return np.take_along_axis(x, argtopk(x, k, axis), axis)


@op
def interp(x, xs, ys, left=None, right=None):
    x, xs, ys = as_floats(x, xs, ys)
    if xs.size == 0:  # NumPy refuses this only if x has elements
        raise ValueError("xs is empty")
    return np.where(np.isnan(x), x, np.interp(x, xs, ys, left, right)).astype(x.dtype)


@op
def searchsorted(table, x, side="left"):
    """Integers compare by value, where NumPy would make floats of an i64 and a u64."""
    table, x = np.asarray(table), np.asarray(x)
    if table.dtype.kind in "iu" and x.dtype.kind in "iu":
        table, x = table.astype(np.longdouble), x.astype(np.longdouble)
    return np.searchsorted(table, x, side)


@op
def fir(x, taps, axis=-1):
    """It rounds each product, so it has Perch's bits only where those are exact."""
    x, taps = as_floats(x, taps)
    if not taps.size:
        raise ValueError("no taps")
    x = np.moveaxis(x, axis, -1)
    result = np.zeros_like(x)
    for delay, tap in enumerate(taps[: x.shape[-1]]):
        result[..., delay:] += tap * x[..., : x.shape[-1] - delay]
    return np.moveaxis(result, -1, axis)


@op
def lut1d(x, table, lo=0, hi=1):
    x, table = as_floats(x, table)
    knots = np.linspace(lo, hi, len(table))
    return np.where(np.isnan(x), x, np.interp(x, knots, table)).astype(x.dtype)


@op
def poly(x, coefficients):
    x, coefficients = as_floats(x, coefficients)
    result = np.where(np.isnan(x), x, coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = result * x + coefficient
    return result
