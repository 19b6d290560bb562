"""Literals and uniforms with no type keep their value, as Python's numbers do."""

import numpy as np
import perch
import pytest
from harness import assert_same, compute, pipeline_text
from numpy_model import Table

X = np.array([1.0, -2.0, 0.3, 7.0])
TOP = 2**64 - 1

WITH_BOOLS = """
    x + 0.1 * (x > 0); x - (x > 0) * p; x * ((x > 0) / 3); x + (0.1 * (x > 0) + 0.7 * (x < 0))
    x + sqrt(0.1 * (x > 0) + p); x + where(x < 5, 0.1 * (x > 0), 0.2); x + where(x > 0, 0.1, 0.2)
    x + (0.1 * (x > 0))[::-1]; x + sum(0.1 * (x > 0)); x + clip(0.7 * (x > 0), 0.1, 0.6)
    x + 1e300 * (x < 0); stack([x, 0.1 * (x > 0)]); concatenate([0.1 * (x > 0), x])
    x == 0.3 * (x > 0); x + (0.1 * (x > 0))[[0, 0, 1, 3]]; k + 0.1 * (x > 0); x + 0.1 * on
    float64(0.1 * (x > 0)); searchsorted(sort(x), 0.3 * (x > 0), "right")
"""


def listed(text):
    return [item.strip() for item in text.strip().replace("\n", ";").split(";")]


def test_a_float_times_a_bool_keeps_its_digits_for_f64(device):
    values = {"x": X, "k": np.int32([1, 2, 3, 4]), "p": 0.1, "on": np.True_}
    expressions = listed(WITH_BOOLS)
    for expression, actual in zip(expressions, compute(device, expressions, **values), strict=True):
        assert_same(actual, eval(expression, vars(np) | values), expression)


def test_a_float_times_a_bool_is_otherwise_f32(device):
    y = np.float32(X)
    product = np.float32(0.1) * (X > 0)
    expected = {
        "0.1 * (x > 0)": product,
        "y + 0.1 * (x > 0)": y + product,
        "x + (y + 0.1 * (x > 0))": X + (y + product),
        "x + f32(0.1 * (x > 0))": X + product,
        "x + 0.1 * f32(x > 0)": X + product,
        "y == 0.3 * (x > 0)": y == np.float32(0.3),
    }
    for expression, actual in zip(expected, compute(device, list(expected), x=X, y=y), strict=True):
        assert_same(actual, expected[expression], expression)


def test_the_digits_pass_through_nodes_ops_lists_and_tables(device):
    text = """
        pipeline.outputs = ["step", "by_node", "by_op", "by_list", "by_table"]
        ops.gate = { inputs = ["a"], body = "0.1 * (a > 0)" }
        ops.lift = { inputs = { a = "f64" }, body = "a + 1" }
        inputs.x = "f64"
        tables.on = [true, false, true, true]
        tables.by_table = { expr = "0.1 * on", size = 4, type = "f64" }
        nodes = { step = "0.1 * (x > 0)", by_node = "x + step", by_op = "lift(gate(x))", by_list = ["x", "step"] }
    """  # noqa: E501
    results = perch.loads(text, device=device)(x=X)
    step = 0.1 * (X > 0)
    assert_same(results["step"], np.float32(step))
    assert_same(results["by_node"], X + step)
    assert_same(results["by_op"], step + 1)
    assert_same(results["by_list"], [X, step])
    assert_same(results["by_table"], step)


LARGE_LITERALS = """
    x == 18446744073709551615; x < 9223372036854775808; 0xFFFFFFFFFFFFFFFE >= x; x != 2 ** 64 - 1
    x & 0xFF00000000000000; x | 1 << 63; x ^ 0x8000000000000001; x & (0xFF << 56)
    x * 0x9E3779B97F4A7C15; x - 2 ** 63; x + 18446744073709551615; 18446744073709551615 - x
    x // 10 ** 19; x % 18446744073709551557; x & (0xFF00000000000000 >> 8)
    x + (18446744073709551615 - k); x + (-1 + 2 ** 63); x + 18446744073709551615 // 3
    x & 1 << k + 58; x ^ 2 ** (k + 59) - 1
"""


def test_literals_up_to_the_largest_u64_are_exact(device):
    x = [0, 1, 2**63 - 1, 2**63, 10**19 + 3, TOP - 1, TOP]
    expressions = listed(LARGE_LITERALS)
    results = compute(device, expressions, x=np.uint64(x), k=5)
    for expression, actual in zip(expressions, results, strict=True):
        exact = [eval(expression, {"x": value, "k": 5}) for value in x]
        assert actual.dtype in (bool, np.uint64), expression
        assert actual.tolist() == [value % 2**64 for value in exact], expression


def test_large_literals_meet_other_types_by_value(device):
    values = {"k": np.int64([-1, 2**63 - 1]), "y": np.float64([1, 2]), "x": np.uint64([3, TOP])}
    expected = {
        "k < 18446744073709551615": [True, True],
        "k == 0xFFFFFFFFFFFFFFFF": [False, False],
        "y * 18446744073709551615": [2.0**64, 2.0**65],
        "k & (0xFF00000000000000 >> 56)": [255, 255],
        "where(x > 5, x, 0x8000000000000000)": [2**63, TOP],
        "x - [1, 0xFFFFFFFFFFFFFFFF]": [2, 0],
        "0x8000000000000000 - 0x8000000000000001": -1,
        "18446744073709551615": TOP,
    }
    for expression, actual in zip(expected, compute(device, list(expected), **values), strict=True):
        assert actual.tolist() == expected[expression], expression


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ({"y": "x + 0x8000000000000000"}, "9223372036854775808 does not fit i64"),
        ({"y": "18446744073709551616"}, "does not fit in 64 bits"),
        ({"y": "u64(x) + (0xFFFFFFFFFFFFFFFF + 1)"}, "does not fit"),
        ({"y": "u64(x) + (0xFFFFFFFFFFFFFFFF + k)"}, "does not fit u64"),
        ({"y": "u64(x) & (k - 6)"}, "does not fit u64"),
        ({"y": "x[..., 0xFFFFFFFFFFFFFFFF]"}, "out of range"),
        ({"big": "2 ** 40", "y": "1.0 * (big * big)"}, "does not fit i64"),
        ({"y": "1.0 * ((2 ** 50 >> 1) * 2 ** 50)"}, "does not fit i64"),
        ({"y": "1.0 * size(x) ** 50"}, "does not fit i64"),
    ],
)
def test_integers_that_do_not_fit_are_refused(device, nodes, message):
    x = np.int64([1, 2, 3])
    with pytest.raises(perch.Error, match=message):
        perch.loads(pipeline_text(nodes, {"x": x, "k": 5}, ["y"]), device=device)(x=x)


def test_a_u64_uniform_takes_any_value(device):
    text = """
        pipeline.outputs = ["y"]
        inputs.x = "u64"
        uniforms = { mask = { value = "0xFF00000000000000", type = "u64" }, plain = 0 }
        tables.t = { values = [1, "18446744073709551615"], type = "u64" }
        nodes.y = "(x & mask) + plain + t"
    """
    pipeline = perch.loads(text, device=device)
    x = np.uint64([TOP, TOP])
    assert pipeline(x=x)["y"].tolist() == [(0xFF << 56) + 1, (0xFF << 56) - 1]
    assert pipeline(x=x, mask=TOP - 1)["y"].tolist() == [TOP, TOP - 2]
    with pytest.raises(perch.Error, match="give it the type u64"):
        pipeline(x=x, plain=TOP)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "u4", "i8", "u8"])
def test_clip_takes_bounds_beyond_the_type(device, dtype):
    info = np.iinfo(dtype)
    x = [info.min, 0, 100, info.max]
    bounds = [(-5, 1000), (-(2**63), TOP), ("lo", "hi"), (3, 2**40), (None, 2**40), (-999, None)]
    calls = [f"clip(x, {lo}, {hi})" for lo, hi in bounds]
    results = compute(device, calls, x=np.array(x, dtype), lo=-(2**35), hi=2**35)
    for (lo, hi), actual in zip(bounds, results, strict=True):
        lo = {"lo": -(2**35), None: info.min}.get(lo, lo)
        hi = {"hi": 2**35, None: info.max}.get(hi, hi)
        assert_same(actual, np.array([min(max(value, lo), hi) for value in x], dtype), (lo, hi))


def test_clip_with_mixed_bounds(device):
    x = np.uint8([0, 200])
    assert_same(compute(device, "clip(x, -5, 99.5)", x=x), np.float32([0, 99.5]))
    assert_same(compute(device, "clip(x, [-5, 201], 1000)", x=x), np.uint8([0, 201]))
    with pytest.raises(perch.Error, match="300 does not fit u8"):
        compute(device, "clip(x, 300, 400)", x=x)


@pytest.mark.parametrize("swapped", [False, True])
def test_searches_compare_i64_with_u64_by_value(device, swapped):
    base = 2**61
    signed, unsigned = [-3, 0, base, base + 2, base + 3], [1, base + 1, base + 2, 2**63, TOP]
    x, table = (unsigned, signed) if swapped else (signed, unsigned)
    arrays = [np.array(each, "i8" if each is signed else "u8") for each in (x, table)]
    calls = ["searchsorted(t, x)", "searchsorted(t, x, 'right')", "digitize(x, t)"]
    calls += ["digitize(x, flip(t))", "histogram(x, t)", "searchsorted(t, -1)"]
    below = [sum(entry < value for entry in table) for value in x]
    reached = [sum(entry <= value for entry in table) for value in x]
    bins = [count - 1 - (value == table[-1]) for count, value in zip(reached, x, strict=True)]
    expected = [below, reached, reached, [5 - count for count in reached]]
    expected += [[bins.count(at) for at in range(4)], int(swapped)]
    results = compute(device, calls, x=arrays[0], t=arrays[1])
    assert [result.tolist() for result in results] == expected


def test_a_histogram_of_timestamps_has_exact_edges(device):
    start = 1_700_000_000_123_456_789
    x, edges = start + np.arange(10), Table(start + np.array([0, 3, 4, 9]))
    assert compute(device, "histogram(x, edges)", x=x, edges=edges).tolist() == [3, 1, 6]
