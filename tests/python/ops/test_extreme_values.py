"""Infinities, the ends of each type, and sizes past counting."""

from fractions import Fraction

import mpmath
import numpy as np
import perch
import pytest
from documented import ulp_bound
from harness import assert_same, compute, pipeline_text

INF, NAN = np.inf, np.nan
FLOATS = pytest.mark.parametrize("dtype", ["float32", "float64"])


def nearest(exact, dtype):
    with np.errstate(over="ignore"):
        return np.array([np.longdouble(mpmath.nstr(value, 30)) for value in exact]).astype(dtype)


def just_below(value, dtype):
    return (np.longdouble(value) * (1 - np.logspace(-16, -2, 60))).astype(dtype)


@FLOATS
@mpmath.workprec(120)
def test_functions_reach_both_ends_of_the_floats(device, dtype):
    info = np.finfo(dtype)
    ends = np.longdouble([info.max, info.tiny, info.smallest_subnormal])
    arguments = {
        "exp": (mpmath.exp, np.log(ends)),
        "exp2": (lambda x: 2**x, np.log2(ends)),
        "expm1": (mpmath.expm1, np.log(ends)),
        "sinh": (mpmath.sinh, np.log(2 * ends[:1]) * [1, -1, 0.999]),
        "cosh": (mpmath.cosh, np.log(2 * ends[:1]) * [1, -1, 0.999]),
        "erfc": (mpmath.erfc, np.sqrt(-np.log([ends[1], ends[2], ends[2] * 100]))),
        "log1p": (mpmath.log1p, ends),
        "arcsinh": (mpmath.asinh, ends),
        "cbrt": (mpmath.cbrt, ends),
    }
    values = {
        f"of_{name}": np.concatenate([just_below(end, dtype) for end in ends])
        for name, (_, ends) in arguments.items()
    }
    results = compute(device, [f"{name}(of_{name})" for name in arguments], **values)
    for (name, (function, _)), actual in zip(arguments.items(), results, strict=True):
        exact = [function(mpmath.mpf(float(x))) for x in values[f"of_{name}"]]
        assert_same(actual, nearest(exact, dtype), name, ulp_bound(name, dtype))


@FLOATS
@mpmath.workprec(120)
def test_power_reaches_both_ends_of_the_floats(device, dtype):
    info = np.finfo(dtype)
    pairs = [
        (base, exponent)
        for base in np.array([2, 10, 1.001, 0.3, info.max], dtype)
        for end in np.longdouble([info.max, info.tiny, info.smallest_subnormal])
        for exponent in just_below(np.log(end) / np.log(np.longdouble(base)), dtype)
    ]
    pairs += [(-base, 3) for base in just_below(np.cbrt(info.max), dtype)]
    pairs += [(2, 1023.999999999966)]
    x, y = np.array(pairs, dtype).T
    exact = [mpmath.mpf(float(a)) ** float(b) for a, b in zip(x, y, strict=True)]
    actual = compute(device, "x ** y", x=x, y=y)
    assert_same(actual, nearest(exact, dtype), ulp=ulp_bound("power", dtype))


@FLOATS
def test_quantiles_beside_infinities(device, dtype):
    rows = {
        "a": ([INF, 8, 3], "percentile(a, [0, 50, 75, 100])", [3, 8, INF, INF]),
        "b": ([-INF, -INF, 2, 7, INF], "quantile(b, [0.1, 0.25, 0.4, 0.5])", [-INF] * 3 + [2]),
        "c": ([-INF, INF], "quantile(c, [0, 0.5, 1])", [-INF, NAN, INF]),
        "d": ([INF, NAN, 1, INF], "nanquantile(d, [0, 0.2, 0.5, 0.9])", [1, INF, INF, INF]),
        "e": ([[INF, 1], [INF, INF], [-INF, 0]], "median(e, axis=1)", [INF, INF, -INF]),
        "f": ([*range(8), *[INF] * 93], "percentile(f, 7)", 7),
        "g": ([*[-INF] * 29, *range(72)], "percentile(g, 29)", 0),
    }
    values = {name: np.array(row[0], dtype) for name, row in rows.items()}
    results = compute(device, [row[1] for row in rows.values()], **values)
    for (_, call, expected), actual in zip(rows.values(), results, strict=True):
        assert_same(actual, np.array(expected, dtype), call)


def on_the_line(x, xs, ys, dtype):
    x0, x1, y0, y1 = (Fraction(float(value)) for value in (*xs, *ys))
    return np.array(
        [float(y0 + (y1 - y0) * (Fraction(float(at)) - x0) / (x1 - x0)) for at in x], dtype
    )


@FLOATS
def test_quantiles_near_the_largest_float(device, dtype):
    top = np.finfo(dtype).max
    high, wide = np.array([0.9 * top, top, NAN], dtype), np.array([-top, top / 2], dtype)
    calls = ["nanmedian(high)", "nanmedian(-high)", "quantile(wide, [0, 0.25, 0.5, 0.875, 1])"]
    results = compute(device, calls, high=high, wide=wide)
    middle = on_the_line([0.5], [0, 1], high[:2], dtype)[0]
    assert_same(results[0], middle)
    assert_same(results[1], -middle)
    assert_same(results[2], on_the_line([0, 0.25, 0.5, 0.875, 1], [0, 1], wide, dtype), ulp=1)


@FLOATS
def test_interpolation_whose_differences_or_slope_overflow(device, dtype):
    top, tiny = float(np.finfo(dtype).max), float(np.finfo(dtype).tiny)
    lines = [
        ([0, 1], [-top, top]),
        ([-top, top], [0, 8]),
        ([-top, top], [top, -top]),
        ([0, tiny * 2**20], [0, top / 4]),
        ([0, top / 4], [0, tiny * 2**20]),
    ]
    values = {"x": np.zeros(0, dtype), "xs": np.zeros(0, dtype), "ys": np.zeros(0, dtype)}
    nodes = {"y": "interp(x, xs, ys)", "even": "lut1d(share, ys)"}
    text = pipeline_text(nodes, values | {"share": values["x"]})
    pipeline = perch.loads(text, device=device)
    share = np.array([0, 0.125, 0.25, 0.75, 1], dtype)
    for xs, ys in np.array(lines, dtype):
        x = on_the_line(share, [0, 1], xs, dtype)
        results = pipeline(x=x, xs=xs, ys=ys, share=share)
        assert_same(results["y"], on_the_line(x, xs, ys, dtype), (xs, ys), ulp=4)
        assert_same(results["even"], on_the_line(share, [0, 1], ys, dtype), ys, ulp=1)


@FLOATS
def test_a_histogram_of_values_from_one_end_of_the_floats_to_the_other(device, dtype):
    x = np.array([-1, -0.7, -0.1, 0.1, 0.2, 0.6, 1], dtype) * np.finfo(dtype).max
    counts, edges = compute(device, ["histogram(x, 4)", "histogram_bin_edges(x, 4)"], x=x)
    assert counts.tolist() == [2, 1, 2, 2]
    assert_same(edges, np.array([-1, -0.5, 0, 0.5, 1], dtype) * np.finfo(dtype).max, ulp=2)


@pytest.mark.parametrize(
    ("dtype", "x", "decimals"),
    [
        ("float64", [2e305, -1.7e308, 3000000000000001.0, 2.0**53 - 1, 0.0, INF], [1, 2, 6, 308]),
        ("float64", [1.2345678901234567e300, -9.87e200, 1e22], [-1, -3]),
        ("float32", [3e38, 16777215, -8388607.5, 0.0, 1.5, -INF], [1, 6, 39, 300]),
        ("float32", [3e38, 1e-42, 12345], [-39, -300, 40]),
    ],
)
def test_rounding_huge_floats(device, dtype, x, decimals):
    x = np.array(x, dtype)
    results = compute(device, [f"round(x, {count})" for count in decimals], x=x)
    for count, actual in zip(decimals, results, strict=True):
        assert_same(actual, np.array([round(float(value), count) for value in x], dtype), count)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "int32"])
def test_rounding_integers_is_exact_and_saturates(device, dtype):
    info = np.iinfo(dtype)
    x = [1700000000123456789, 2**53 + 1, 10**18 + 500, 10**18 + 1500, 5 * 10**18, 25, 35, 0]
    x += [-value for value in x] + [15 * 10**18, info.max, info.max - 7, info.min, info.min + 9]
    x = [value for value in x if info.min <= value <= info.max]
    digits = [1, 3, 9, 18, 19, 20, 308]
    results = compute(device, [f"round(x, -{count})" for count in digits], x=np.array(x, dtype))
    for count, actual in zip(digits, results, strict=True):
        exact = [min(max(round(value, -count), info.min), info.max) for value in x]
        assert_same(actual, np.array(exact, dtype), count)


CUBE = "x[:, None, None] + x[:, None] + x"


@pytest.mark.parametrize(
    "formula",
    [
        f"sum({CUBE})",
        f"max(sum({CUBE}, axis=0))",
        "sum(dot(x[:, None] + x, x[:, None] + x))",
        "sum(x[:, None, None][x[:, None] + x][..., 0] + x)",
        "sum((x[:, None] + x)[:, x[:, None] + x])",
    ],
)
def test_a_broadcast_of_too_many_elements_is_refused(formula):
    pipeline = perch.loads(pipeline_text({"y": formula}, {"x": np.int8([])}), device="cpu")
    with pytest.raises(perch.Error, match=r"too large.*2\^60"):
        pipeline(x=np.broadcast_to(np.int8(0), 2**24))


def test_a_plan_is_not_reused_for_too_many_elements(device):
    """`long` sets the size class, so only the count of elements tells the runs apart."""
    text = """
        pipeline.outputs = ["y"]
        inputs = { long = "i8", x = "i8" }
        nodes.a = "x[:, None, None, None, None] + x[:, None, None, None] + x[:, None, None]"
        nodes.y = "sum(a + x[:, None] + x) + long[0]"
    """
    pipeline = perch.loads(text, device=device)
    long = np.zeros(2**16, np.int8)
    assert pipeline(long=long, x=np.ones(5, np.int8))["y"] == 5 * 5**5
    with pytest.raises(perch.Error, match="too large"):
        pipeline(long=long, x=long)


@pytest.mark.parametrize(
    "formula",
    [
        "reshape(x[:0], (2 ** 32, 2 ** 32))",
        "reshape(x, (2 ** 62 + 1, 4))",
        f"concatenate([{', '.join(['ravel(big)'] * 2048)}])",
        f"stack([{', '.join(['big'] * 128)}])",
    ],
    ids=["empty", "reshape", "concatenate", "stack"],
)
def test_too_many_elements_are_refused_however_they_come_about(formula):
    text = f"""
        pipeline.outputs = ["y"]
        inputs = {{ x = "i8", big = "i8" }}
        nodes.y = "sum({formula})"
    """
    with pytest.raises(perch.Error, match="too large"):
        perch.loads(text, device="cpu").plan(shapes={"x": [4], "big": [2**27, 2**26]})
