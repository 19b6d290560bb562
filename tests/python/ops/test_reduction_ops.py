import csv
from fractions import Fraction

import numpy as np
import perch
import pytest
from harness import NOT_EMPTY, SAME_SHAPE, assert_same, check, compute, sample
from numpy_model import TYPES

SUMS = ["sum", "prod", "mean", "var", "std", "any", "all", "count_nonzero"]
EXTREMES = ["min", "max", "argmin", "argmax"]
NAN_SUMS = ["nansum", "nanprod", "nanmean", "nanvar", "nanstd"]
NAN_EXTREMES = ["nanmin", "nanmax", "nanargmin", "nanargmax"]


def summed(expression, expected):
    """In f32, the one rounding; in f64, room for another order of additions."""
    return 1 if expected.dtype == np.float32 else 2000


def calls(names, arguments=""):
    return [f"{name}(x{arguments})" for name in names]


@pytest.mark.parametrize("name", TYPES)
def test_whole_arrays_of_each_type(device, name):
    values = {"x": sample(TYPES[name], 77)}
    check(device, calls(SUMS + NAN_SUMS), values, ulp=summed)
    check(device, calls(EXTREMES + NAN_EXTREMES), values, NOT_EMPTY)


@pytest.mark.parametrize("axis", ["0", "1", "-1", "(0, 2)", "(1, 2), keepdims=True", "()"])
def test_axes(device, axis):
    x = sample(np.float32, (37, 3, 45))
    x[3, 1, 5], x[4, 2, 7], x[9, 0, 7] = np.nan, np.inf, -np.inf
    names = [*SUMS, *NAN_SUMS, "min", "max", "nanmin", "nanmax", "ptp"]
    names += [] if "(" in axis else ["argmin", "argmax", "nanargmin", "nanargmax"]
    check(device, calls(names, f", axis={axis}"), {"x": x}, SAME_SHAPE, ulp=summed)


@pytest.mark.parametrize("shape", [(70_001, 3), (3, 70_001), (300, 701), (1, 1), (0, 5), (5, 0)])
def test_long_rows_and_columns(device, shape):
    names = ["sum", "var"] + (["max", "argmin"] if min(shape) else [])
    expressions = [call for axis in (0, 1, None) for call in calls(names, f", axis={axis}")]
    check(device, expressions, {"x": sample(np.float32, shape)}, ["whole"], ulp=summed)


def test_nan_and_infinities(device):
    nan, inf = np.nan, np.inf
    rows = [[1, nan, 3, nan], [inf, 1, 2, 0], [inf, -inf, 0, 1], [inf] * 4, [-inf] * 4, [nan] * 4]
    x = np.float32([*rows, [2, 7, 7, 2], [nan, nan, 5, nan], [1, 2, 3, inf]])
    expressions = calls([*SUMS, *NAN_SUMS, *EXTREMES, "nanmin", "nanmax", "ptp"], ", axis=1")
    expressions += calls(["var", "nanvar", "nanstd"], ", axis=1, ddof=2")
    check(device, expressions, {"x": x}, SAME_SHAPE, ulp=summed)
    results = compute(device, ["nanargmax(x, axis=1)", "min(x[3, :])", "max(x[4, :])"], x=x)
    assert [result.tolist() for result in results] == [[2, 0, 0, 0, 0, -1, 1, 2, 3], inf, -inf]


def test_the_variance_of_both_infinities_after_a_number(device):
    x = np.float32([[0, np.inf, -np.inf], [1, 2, 4]])
    check(device, ["var(x, axis=1)"], {"x": x}, ["whole"], ulp=summed)


def test_where_and_ddof(device):
    expressions = calls(["sum", "mean", "prod", "any", "all", "nansum"], ", where=x > p")
    expressions += calls(["var", "std"], ", axis=1, ddof=1, where=index(x, 1) % 3 > 0")
    expressions += ["var(x, ddof=1)", "mean(x, axis=0, where=x > 99)"]
    x = sample(np.float32, (20, 9))
    check(device, expressions, {"x": x, "p": 0.5}, ulp=summed)
    masked = ["min(x, where=x > 0)", "argmax(x, where=x < 0)", "max(x, where=x > 99)"]
    expected = [x[x > 0].min(), np.where(x < 0, x, -np.inf).argmax(), -np.inf]
    assert compute(device, masked, x=x) == expected


def test_results_feed_later_nodes(device):
    expressions = [
        "(x - mean(x)) / std(x)",
        "x / sum(abs(x), axis=1, keepdims=True)",
        "max(x - mean(x, axis=0), axis=1)",
        "ravel(x)[argmax(x)]",
    ]
    check(device, expressions, {"x": sample(np.float32, (50, 30))}, NOT_EMPTY, atol=2e-6)


def test_dot(device):
    shapes = {"v": 40, "a": (7, 40), "b": (40, 3), "c": (2, 40, 5)}
    values = {name: sample(np.float64, shape, ord(name)) for name, shape in shapes.items()}
    values["a"][1, 2], values["a"][2, 3] = np.nan, np.inf
    expressions = ["dot(a, v)", "dot(v, b)", "dot(a, b)", "dot(a, c)", "dot(v, 2)"]
    check(device, expressions, values, SAME_SHAPE, atol=1e-12)
    vectors = ["dot(v, v)", "dot(i8(v), i8(v))", "dot(v > 0, v > 1)"]
    check(device, vectors, {"v": values["v"]}, atol=1e-12)


def test_accumulators_are_wide(device):
    ones = np.broadcast_to(np.float32(1), 20_000_000)
    values = {"ones": ones, "near": np.float32([4097, 4098, 4099, 4100])}
    assert compute(device, ["sum(ones)", "mean(ones)", "var(near)"], **values) == [2e7, 1, 1.25]


def test_an_unaligned_buffer(device):
    doubled, total = compute(device, ["x * 2", "sum(x)"], x=np.arange(8, dtype=np.float32)[1:])
    assert (doubled.tolist(), total) == ([2, 4, 6, 8, 10, 12, 14], 28)


def test_an_empty_array(device):
    empty = np.float32([])
    results = compute(device, ["x + 1", "cumsum(x)", "sum(x)", "histogram(x, 2, 0, 1)"], x=empty)
    for result, expected in zip(results, [empty, empty, np.float32(0), [0, 0]], strict=True):
        assert_same(result, expected)
    for name in [*EXTREMES, *NAN_EXTREMES, "ptp"]:
        with pytest.raises(perch.Error, match=f"{name} of an empty array"):
            compute(device, f"{name}(x)", x=empty)


def test_nist_statistical_reference_datasets(device, data):
    def digits(value, certified):
        error = abs(Fraction(float(value)) / Fraction(certified) - 1)
        return int(min(15, -np.log10(float(error)))) if error else 15

    rows = list(csv.DictReader((data / "strd/certified.csv").read_text().splitlines()))
    assert len(rows) == 9
    for row in rows:
        y = np.loadtxt(data / "strd" / f"{row['name']}.csv", skiprows=1)
        mean, deviation = compute(device, ["mean(y)", "std(y, ddof=1)"], y=y)
        assert digits(mean, row["mean"]) >= digits(y.mean(), row["mean"]), row
        assert digits(deviation, row["stddev"]) >= digits(y.std(ddof=1), row["stddev"]), row


def test_indices_past_two_to_the_32(request):
    if not request.config.getoption("--large"):
        pytest.skip("needs --large")
    x = np.zeros(2**32 + 1, np.uint8)
    x[1], x[-1] = 1, 2
    assert compute("cpu", ["sum(x)", "argmax(x)"], x=x) == [3, 4294967296]


@pytest.mark.parametrize("name", ["f32", "f64", "i16"])
def test_a_fraction_for_ddof(device, name):
    x = sample(TYPES[name], (9, 3), special=0.1 if name == "f32" else 0)
    x[np.abs(x) > 1e9] = 1
    expressions = [f"{op}(x, ddof=0.5)" for op in ("var", "std", "nanvar", "nanstd")]
    expressions += ["var(x, axis=0, ddof=p, keepdims=True)", "nanstd(x, axis=1, ddof=2.5)"]
    expressions += ["std(x, axis=1, ddof=3.5)", "nanvar(x, 0, ddof=1.0)"]
    expressions += ["var(x, ddof=1.5, where=x > 0)"]
    check(device, expressions, {"x": x, "p": 1.25}, SAME_SHAPE, ulp=summed)
