"""Each statistic, merged from the partials of chunks, against NumPy on the whole array."""

import json
import warnings

import numpy as np
import perch
import pytest

ROWS, MEMORY = 30_000, 200_000
TYPES = {"f64": np.float64, "f32": np.float32, "i16": np.int16}


def in_chunks(device, kind, formulas, **inputs):
    # The running sum is an array of its own, so that one whole run cannot fit.
    nodes = {f"y{number}": formula for number, formula in enumerate(formulas)}
    nodes["last"] = "max(cumsum(ravel(x)))"
    lines = [f"pipeline.outputs = {json.dumps(list(nodes))}", f"inputs.x = '{kind}'"]
    lines += ["inputs.keep = 'bool'", *(f"nodes.{name} = '{text}'" for name, text in nodes.items())]
    results = perch.loads("\n".join(lines), device=device, memory=MEMORY)(**inputs)
    return [np.asarray(results[f"y{number}"]) for number in range(len(formulas))]


def masked(name, x, keep, axis):
    if name.startswith("arg"):
        far_end = np.inf if name == "argmin" else -np.inf
        return getattr(np, name)(np.where(keep, x, far_end), axis=axis)
    if name in ("min", "max"):
        ends = (-np.inf, np.inf) if x.dtype.kind == "f" else (-(2**15), 2**15 - 1)
        return getattr(np, name)(x, axis=axis, where=keep, initial=ends[name == "min"])
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return getattr(np, name)(x.astype(np.longdouble), axis=axis, where=keep)


@pytest.mark.parametrize(("kind", "axis"), [("f64", 0), ("f32", 0), ("i16", 0), ("f64", None)])
def test_statistics_of_columns_with_gaps_ties_and_special_values(device, kind, axis):
    random = np.random.default_rng(3)
    x = random.integers(-50, 50, (ROWS, 6)).astype(TYPES[kind])
    keep = random.random(x.shape) < 0.9
    keep[:, 1] = False
    keep[: ROWS * 2 // 3, 2] = False
    if kind == "f64":
        x += 1e11
    if kind != "i16" and axis == 0:
        special = ([20_000, 25_000, 9, 29_000, 15_000], [3, 3, 4, 4, 5])
        x[special] = [np.nan, np.nan, np.inf, -np.inf, np.inf]
        keep[special] = True
    names = ["sum", "mean", "var", "std", "min", "max", "argmin", "argmax"]
    formulas = [f"{name}(x, axis={axis}, where=keep)" for name in names]
    for name, result in zip(names, in_chunks(device, kind, formulas, x=x, keep=keep), strict=True):
        tolerance = 1e-7 if result.dtype == np.float32 else 1e-13
        expected = np.float64(masked(name, x, keep, axis))
        np.testing.assert_allclose(result, expected, tolerance, err_msg=name)


def test_products_and_truths_along_several_axes(device):
    x = np.random.default_rng(4).choice([-1, 1, 3], (ROWS, 2, 3)).astype(np.int16)
    keep = x > 0
    formulas = ["prod(x, axis=(0, 2))", "min(keep, axis=0, where=x > 3)", "max(x > 2, axis=0)"]
    product, of_nothing, any_three = in_chunks(device, "i16", formulas, x=x, keep=keep)
    np.testing.assert_array_equal(product, x.prod(axis=(0, 2), dtype=np.int64))
    np.testing.assert_array_equal(of_nothing.view(np.uint8), np.ones((2, 3)))
    np.testing.assert_array_equal(any_three, (x > 2).max(axis=0))
