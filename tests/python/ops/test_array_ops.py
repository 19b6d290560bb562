"""Arrays made from nothing, and NumPy's ways to rearrange, take and weigh."""

import numpy as np
import perch
import pytest
from harness import NOT_EMPTY, SAME_SHAPE, assert_same, check, compute, pipeline_text, sample
from numpy_model import OPS, TYPES

NUMPY = {name: each for name, each in vars(np).items() if name not in OPS}
METHODS = """
    linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation
    interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased
"""


def test_ranges(device):
    ranges = ["7", "0", "-3", "2, 5000", "9, -4, -3", "1, 10, 4", "5, 2", "0.1, 2, 0.3", "3.0"]
    ranges += [
        "1, 0, -0.25",
        "k",
        "-k, k, k // 2",
        "size(x)",
        "1, size(x) * k, 3",
        "0, size(x), 0.5",
    ]
    ranges += ["stop=4", "6, dtype='uint8'", "2 ** 62, 2 ** 62 + 3"]
    spaces = ["0, 1", "-1, 2, 5000", "3, 4, 1", "3, 4, 0", "0, k, k, False", "0.1, 0.7, size(x)"]
    spaces += [
        "x, 2, 5",
        "[0, 1], [[2], [3]], 6",
        "-5, 5, 7, dtype='int16'",
        "0, 1, 9, dtype='float32'",
    ]
    expressions = [f"arange({each})" for each in ranges] + [f"linspace({each})" for each in spaces]
    expressions += [
        "x * arange(size(x))",
        "sum(arange(100000))",
        "interp(x, linspace(0, 1, 4), arange(4))",
    ]
    check(device, expressions, {"x": sample(np.float32, 37), "k": 9}, atol=1e-15, reference=NUMPY)


def test_a_length_follows_its_uniform(device):
    text = pipeline_text({"y": "arange(n) * 2", "z": "sum(linspace(0, 1, n))"}, {"n": 3})
    pipeline = perch.loads(text, device=device)
    for n in (3, 5000, 0, 3):
        results = pipeline(n=n)
        assert_same(results["y"], np.arange(n) * 2)
        assert results["z"] == pytest.approx(n / 2)


@pytest.mark.parametrize("dtype", ["f4", "u1", "bool"])
def test_filling_repeating_and_moving_axes(device, dtype):
    expressions = ["zeros_like(x)", "ones_like(x, dtype='float64')", "full_like(x, 7)"]
    expressions += ["full_like(x, x[..., :1])", "broadcast_to(x[:, :1], [2, size(x, 0), 6, 3])"]
    expressions += ["broadcast_to(2.5, 5000)", "repeat(x, 2)", "repeat(x, 7, 1)", "repeat(x, 0, 0)"]
    expressions += ["repeat(x, [2, 0, 3], -1)", "repeat(x, [4], 0)", "repeat(3, 5)", "tile(x, 2)"]
    expressions += [
        "tile(x, [6, 1, 2])",
        "tile(x, [2, 1, 1, 5])",
        "tile([1, 2], 3000)",
        "tile(x, 0)",
    ]
    expressions += ["squeeze(x[:, :1])", "squeeze(x[None, :, :1], (0, 2))"]
    expressions += ["expand_dims(x, 1)", "expand_dims(x, (-1, 0))", "moveaxis(x, 0, -1)"]
    expressions += ["moveaxis(x, [0, 1], [2, 0])"]
    check(device, expressions, {"x": sample(dtype, (6, 5, 3))}, reference=NUMPY)


def test_taking(device):
    values = {"x": sample(np.float32, (6, 5, 7)), "k": np.int8([[4, -5], [0, -1]])}
    values |= {"far": np.int64([-9, 7, 100]), "u": np.uint64([3, 2**64 - 1])}
    values |= {"j": np.random.default_rng(0).integers(-5, 5, (6, 9, 1))}
    takes = ["k", "k, 0", "k, 1", "k, -1", "2, 1", "[0, -1], 2", "far, 1, mode='wrap'"]
    takes += ["far, 2, mode='clip'", "u[:1], 0"]
    expressions = [f"take(x, {each})" for each in takes]
    expressions += ["take_along_axis(x, j, 1)", "take_along_axis(x[:1, :1], j, -1)"]
    expressions += ["take_along_axis(x, k[0], None)", "select([x > 2, x > 0], [1, x], -x)"]
    expressions += ["select([j < 0], [i16(j)])", "select([x[0] > 0, x < -1], [0.5 * x, x[0]], nan)"]
    check(device, expressions, values, SAME_SHAPE, reference=NUMPY)
    clamped = compute(device, ["take(x, far)", "take(x, u)"], **values | {"x": np.arange(4)})
    assert [each.tolist() for each in clamped] == [[0, 3, 3], [3, 3]]


@pytest.mark.parametrize("shape", [(50,), (4, 5, 3)])
def test_nonzero(device, shape):
    expressions = ["nonzero(x)", "nonzero(x > 0)[0]", "nonzero(x > 1000)"]
    check(device, expressions, {"x": sample(np.int8, shape) // 60}, reference=NUMPY)


@pytest.mark.parametrize(("dtype", "error"), [("f8", 1e-12), ("f4", 2e-5), ("i4", 1e-10)])
def test_averages_and_integrals(device, dtype, error):
    values = {"x": sample(dtype, (6, 9)), "w": np.abs(sample(dtype, (6, 9), 1)) + 1}
    expressions = ["average(x)", "average(x, 0)", "average(x, weights=w)", "average(x, 1, w[0])"]
    expressions += ["average(x, axis=0, weights=w[:, 0], keepdims=True)"]
    expressions += ["average(x, (1, 0), transpose(w))", "trapezoid(x)", "trapezoid(x, w, axis=0)"]
    expressions += ["trapezoid(x, w[0])", "trapezoid(x, dx=0.5, axis=0)", "trapezoid(x[:, :1])"]
    check(device, expressions, values, NOT_EMPTY, atol=error, reference=NUMPY)


def test_times_in_nanoseconds_keep_their_steps(device):
    steps = np.array([0, 100, 130, 1000, 1001])
    y = np.array([1.0, 4, -2, 3, 8])
    values = {"y": y, "t": steps + 1_700_000_000_000_000_000}
    area, slopes = compute(device, ["trapezoid(y, t)", "gradient(y, t)"], **values)
    np.testing.assert_allclose(area, np.trapezoid(y, steps))
    np.testing.assert_allclose(slopes, np.gradient(y, steps))


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4"])
def test_a_list_of_integers_widens_sums_of_products(device, dtype):
    expressions = ["convolve(x, [1, 2, -1])", "correlate([3, 70000], x)", "polyval([2, 0, -1], x)"]
    check(device, expressions, {"x": sample(dtype, 50) // 2}, NOT_EMPTY, reference=NUMPY)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
def test_polyval_and_isclose(device, dtype):
    values = {
        "x": sample(dtype, 500, 0, 0.3),
        "y": sample(dtype, 500, 1, 0.3),
        "p": sample(dtype, 4),
    }
    expressions = ["polyval(p, x)", "isclose(x, y)", "isclose(x, y, 0.5, 1.0)", "isclose(x, 3)"]
    expressions += ["isclose(x, x * 1.000001, equal_nan=True)"]
    check(device, expressions, values, reference=NUMPY)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_logaddexp(device, dtype):
    values = {"x": sample(dtype, 2000, 0, 0.5), "y": sample(dtype, 2000, 1, 0.5)}
    bound = 4 * np.finfo(dtype).eps
    check(device, ["logaddexp(x, y)"], values, SAME_SHAPE, 4, bound, NUMPY)


def test_bitcast(device):
    x = sample(np.float32, 99, special=0.3)
    pairs = [("x", "u32"), ("f64(x)", "i64"), ("f16(x)", "u16"), ("u8(x)", "i8"), ("i32(x)", "f32")]
    results = compute(device, [y for x, to in pairs for y in (x, f"bitcast({x}, '{to}')")], x=x)
    for (_, to), before, after in zip(pairs, results[::2], results[1::2], strict=True):
        assert (after.dtype, after.tobytes()) == (TYPES[to], before.tobytes())


def test_a_type_in_a_nodes_table_needs_no_more_quotes():
    text = 'pipeline.outputs = ["y"]\nnodes.y = { op = "arange", stop = 3, type = "f32" }'
    assert_same(perch.loads(text, device="cpu")()["y"], np.float32([0, 1, 2]))


# A network, a sort, a selection and counting.
@pytest.mark.parametrize(
    ("dtype", "shape", "methods"),
    [
        ("f8", (3, 10), METHODS),
        ("i8", (2, 40), METHODS),
        ("f8", (41, 4100), "higher hazen"),
        ("u1", (1, 2**18), "nearest midpoint"),
    ],
    ids=["network", "sort", "selection", "counting"],
)
def test_quantile_methods(device, dtype, shape, methods):
    x, q = sample(dtype, shape), [0, 0.25, 0.33, 0.5, 1]
    if dtype == "f8":
        x[0, 3] = np.nan
    cases = [(op, method) for op in ("quantile", "nanquantile") for method in methods.split()]
    results = compute(device, [f"{op}(x, {q}, 1, method='{method}')" for op, method in cases], x=x)
    for (op, method), actual in zip(cases, results, strict=True):
        assert_same(actual, getattr(np, op)(x, q, 1, method=method), f"{op} {method}", atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("arange(1, 5, 0)", '"step" of "arange" cannot be 0'),
        ("arange()", '"stop" of "arange" must be given'),
        ("arange(inf)", "no length below the limit"),
        ("arange(-2 ** 62, 2 ** 62)", "no length below the limit"),
        ("arange(max(x))", "must be known when the pipeline is planned"),
        ("arange(3, type='f33')", 'cannot be "f33"'),
        ("linspace(0, 1, -1)", "cannot be negative"),
        ("full_like(u8(x), 300)", "does not fit u8"),
        ("broadcast_to(x, [4, 5])", "do not broadcast"),
        ("repeat(x, [1, 2])", "2 repeats do not fit an axis of 4"),
        ("repeat(x, x)", "must be an integer, not an array"),
        ("tile(x, 2 ** 59)", "too large"),
        ("squeeze(x, 0)", "cannot be squeezed"),
        ("expand_dims(x, 2)", "out of range"),
        ("moveaxis(x, 0, [0, 1])", "as many axes"),
        ("take(x, 4)", "out of range"),
        ("take(x, 0.5)", "must be integers"),
        ("take(x[:0], x)", "empty array"),
        ("take_along_axis(x, [[0]])", "as many axes"),
        ("select([x > 0], [1, 2])", "one array for each"),
        ("average(x, weights=[1, 2])", "do not fit"),
        ("trapezoid(x, x[1:])", "do not fit"),
        ("bitcast(x, 'f32')", "bits of i64 cannot be read as f32"),
        ("quantile(x, 0.5, method='neerest')", 'did you mean "nearest"'),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(perch.Error, match=message):
        compute("cpu", call, x=np.arange(4))
