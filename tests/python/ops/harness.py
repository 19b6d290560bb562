"""Builds one pipeline from many expressions, since each pipeline costs a compilation on a GPU."""

import json

import numpy as np
import perch
from numpy_model import NAMES, Table, evaluate, is_untyped


def toml_value(value):
    return json.dumps(np.asarray(value).tolist()).replace("NaN", "nan").replace("Infinity", "inf")


def declaration_of(name, value, changes):
    """A Python number becomes an untyped uniform, a NumPy scalar or a Vector a typed one, a Table a
    table, and an array an input."""
    keys = [] if is_untyped(value) else [f'type = "{NAMES[np.asarray(value).dtype]}"']
    keys += [f'changes = "{changes}"'] if changes else []
    if isinstance(value, np.ndarray):
        return f"inputs.{name} = {{ {keys[0]} }}"
    if type(value) is Table:
        return f"tables.{name} = {{ {', '.join([f'values = {toml_value(value)}', *keys])} }}"
    return f"uniforms.{name} = {{ {', '.join([f'value = {toml_value(value)}', *keys])} }}"


def pipeline_text(nodes, values, outputs=None, changes=None):
    lines = [f"pipeline.outputs = {json.dumps(list(outputs or nodes))}"]
    lines += [declaration_of(name, x, (changes or {}).get(name)) for name, x in values.items()]
    lines += [f"nodes.{name} = {json.dumps(expression)}" for name, expression in nodes.items()]
    return "\n".join(lines) + "\n"


def inputs_among(values):
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def compiled(device, expressions, values, **options):
    """A function of the inputs that gives the list of the expressions' results."""
    nodes = {f"y{number}": expression for number, expression in enumerate(expressions)}
    pipeline = perch.loads(pipeline_text(nodes, values), device=device, **options)

    def run(given):
        results = pipeline(**inputs_among(given))
        return [np.asarray(results[name]) for name in nodes]

    return run


def compute(device, expressions, **values):
    if isinstance(expressions, str):
        return compute(device, [expressions], **values)[0]
    return compiled(device, expressions, values)(values)


def ulp_distance(a, b):
    """How many floats apart they are. All NaNs are equal, and far from every number."""
    bits = np.dtype(f"i{a.dtype.itemsize}")
    magnitudes = [np.abs(x).view(bits).astype(np.longdouble) for x in (a, b)]
    distance = np.abs(np.copysign(magnitudes[0], a) - np.copysign(magnitudes[1], b))
    return np.where(
        np.isnan(a) | np.isnan(b), np.where(np.isnan(a) & np.isnan(b), 0, np.inf), distance
    )


def assert_same(actual, expected, label="", ulp=0, atol=0.0):
    """Equal types and shapes; floats within `ulp` or within `atol`, and all else exactly."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), label
    wrong = actual != expected
    if actual.dtype.kind == "f" and wrong.any():
        with np.errstate(all="ignore"):
            close = np.abs(actual.astype(float) - expected) <= atol
            wrong = (ulp_distance(actual, expected) > ulp) & ~close
    if wrong.any():
        at = tuple(np.argwhere(wrong)[0].tolist())
        raise AssertionError(
            f"{label}: {wrong.sum()} of {wrong.size} differ; at {at}, {actual[at]!r} "
            f"should be {expected[at]!r}"
        )


def strided(x):
    """The same values, backwards in memory and with gaps, off 16-byte alignment."""
    buffer = np.zeros([2 * extent + 1 for extent in x.shape], x.dtype)
    view = buffer[(slice(-2, None, -2),) * x.ndim]
    view[...] = x
    return view


VARIANTS = {
    "whole": lambda x: x,
    "strided": strided,
    "one": lambda x: x[:1],
    "empty": lambda x: x[:0],
}
NOT_EMPTY = ("whole", "strided", "one")
SAME_SHAPE = ("whole", "strided")


def check(device, expressions, values, variants=tuple(VARIANTS), ulp=0, atol=0.0, reference=None):
    """Compares each expression with NumPy's reading of it, for each variant of the inputs.

    `reference` adds functions for that reading. `ulp` may be a function of expression and result.
    """
    run = compiled(device, expressions, values)
    for variant in variants:
        given = values | {name: VARIANTS[variant](x) for name, x in inputs_among(values).items()}
        for expression, actual in zip(expressions, run(given), strict=True):
            expected = evaluate(expression, given | (reference or {}))
            bound = ulp(expression, expected) if callable(ulp) else ulp
            assert_same(actual, expected, f"{expression} ({variant})", bound, atol)


def special_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([True, False])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        extremes = [info.max, info.min, info.tiny, info.smallest_subnormal]
        plain = [1.5, 0, -0.0, 1, -1, 0.5, -2.5, 3, -7, 0.1, 255.5, 300.7]
        return np.array([*plain, np.nan, np.inf, -np.inf, *extremes], dtype)
    info = np.iinfo(dtype)
    plain = [3, 0, 1, 2, 7, 8, 33, 64, 100, -1, -3, -7, info.max, info.max - 1, info.min]
    return np.array([value for value in plain if value >= info.min], dtype)


def sample(dtype, shape, seed=0, special=0.0):
    """Moderate random values, with a share of special ones."""
    random = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        values = random.normal(0, 3, shape)
    else:
        values = random.integers(
            -100 if dtype.kind == "i" else 0, 2 if dtype.kind == "b" else 100, shape
        )
    specials = random.choice(special_values(dtype), shape)
    return np.where(random.random(shape) < special, specials, np.asarray(values).astype(dtype))
