"""Filters against SciPy, and the ops that move elements against NumPy."""

import numpy as np
import perch
import pytest
from documented import ROOT
from filter_model import FILTERS
from harness import assert_same, compiled, compute, pipeline_text, sample, strided
from numpy_model import Table, Vector, evaluate
from PIL import Image
from scipy import ndimage

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
TABLES = {
    "line": Table(sample("f4", 8, seed=1) / 8),
    "block": Table(sample("f4", (4, 7), seed=2) / 20),
    "disk": Table(np.hypot(*np.ogrid[-2:3, -2:3]) <= 2),
}
CROSS = "[[0, 1, 0], [1, 1, 1], [0, 1, 0]]"
IN_EVERY_MODE = [
    "correlate1d(x, [1, -2, 0.5], axis=0, {})",
    "correlate1d(x, line, origin=-3, {})",
    "convolve1d(x, line, axis=0, {})",
    "convolve1d(x, [0.25, -1], origin=-1, {})",
    "correlate_nd(x, block, {})",
    "convolve_nd(x, block, origin=[1, -2], {})",
    "convolve_nd(x, [[0, 1], [-1, 0], [0.5, 0.25]], axes=[1, 0], {})",
    "gaussian_filter(x, [0.5, 2.2], {})",
    "uniform_filter(x, [4, 7], {})",
    "minimum_filter(x, [2, 9], {})",
    "maximum_filter(x, [70, 3], origin=[9, 1], {})",
    "maximum_filter(x, footprint=disk, {})",
    f"minimum_filter(x, footprint={CROSS}, {{}})",
    "median_filter(x, 3, {})",
    "median_filter(x, [4, 5], {})",
    "median_filter(x, [10, 9], {})",
]


def compare(device, expressions, values, others=()):
    """Integers and ranks exactly, and sums to the rounding of their terms. `others` are more
    arrays for `x`."""
    run = compiled(device, expressions, values)
    for given in [values, *(values | {"x": x} for x in others)]:
        finite = np.float64(given["x"])[np.isfinite(given["x"])]
        scale = np.abs(finite).max(initial=1)
        for expression, actual in zip(expressions, run(given), strict=True):
            expected = evaluate(expression, FILTERS | given)
            is_sum = expression.startswith(("corr", "conv", "gauss", "uniform", "gradient"))
            atol = (
                30 * np.finfo(expected.dtype).eps * scale
                if is_sum and expected.dtype.kind == "f"
                else 0
            )
            assert_same(actual, expected, f"{expression} on {given['x'].shape}", atol=atol)


@pytest.mark.parametrize("mode", MODES)
def test_tiny_and_odd_images(device, mode):
    calls = [call.format(f"mode='{mode}', cval=2.5") for call in IN_EVERY_MODE]
    shapes = [(1, 1), (2, 2), (1, 7), (3, 2)] if device == "cpu" else [(1, 2)]
    images = [sample("f4", shape) for shape in shapes] + [strided(sample("f4", (13, 11)))]
    compare(device, calls, {"x": sample("f4", (77, 19)), **TABLES}, images)


@pytest.mark.parametrize("mode", MODES)
def test_a_photograph(device, data, mode):
    photo = np.asarray(Image.open(data / "images" / "chelsea.png"))
    border = {"mode": mode, "cval": 77, "axes": [0, 1]}
    exact = np.float64(photo)
    weights = np.asarray(TABLES["block"])
    cases = {
        "gaussian_filter(x, 1.5, {})": ndimage.gaussian_filter(exact, 1.5, **border),
        "uniform_filter(x, 5, {})": ndimage.uniform_filter(exact, 5, **border),
        "correlate_nd(x, block, {})": ndimage.correlate(exact, weights[..., None], None, mode, 77),
        "median_filter(x, 3, {})": ndimage.median_filter(photo, (3, 3, 1), mode=mode, cval=77),
        "minimum_filter(x, 4, {})": ndimage.minimum_filter(photo, 4, **border),
    }
    calls = [call.format(f"mode='{mode}', cval=77, axes=[0, 1]") for call in cases]
    results = compute(device, calls, x=photo, **TABLES)
    for call, actual, expected in zip(calls, results, cases.values(), strict=True):
        assert_same(
            actual, expected if expected.dtype == "u1" else np.float32(expected), call, atol=2e-4
        )


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f8"])
def test_types(device, dtype):
    calls = [
        "correlate1d(x, [1, 2, 1], mode='constant', cval=0.5)",
        "gaussian_filter(x, 1)",
        "uniform_filter(x)",
        "minimum_filter(x, [3, 6])",
        "maximum_filter(x, 7, mode='constant', cval=1)",
        "median_filter(x, 3, mode='constant', cval=1)",
        "median_filter(x, footprint=disk, mode='constant', cval=1)",
        "pad(x, 2, constant_values=1)",
        "roll(x, 3, axis=1)",
        "convolve(x[0], x[1, :4])",
        "gradient(x)",
    ]
    compare(device, calls, {"x": sample(dtype, (9, 14)), **TABLES})


def test_one_axis_and_many(device):
    line = ["gaussian_filter(x, 2)", "median_filter(x, 6)", "median_filter(x, 101)"]
    compare(device, line, {"x": sample("f4", 700)}, [sample("f4", 1)])
    calls = [
        "gaussian_filter(x, [1, 0, 0.6, 0.1])",
        "gaussian_filter(x, sigmas, axes=[3, 1], mode=['wrap', 'nearest'])",
        "gaussian_filter(x, 1.5, truncate=2, order=[0, 1, 2, 3])",
        "gaussian_filter(x, 3, radius=[1, 2], axes=[0, -1])",
        "uniform_filter(x, 3, axes=[1, 2], mode=['constant', 'constant'], cval=4)",
        "median_filter(x, 3, axes=[0, 1, 3])",
        "median_filter(x, [2, 1, 3, 1])",
        "median_filter(x, 1)",
        f"median_filter(x, footprint={CROSS}, axes=[1, 2])",
        "maximum_filter(x, 2)",
        "correlate_nd(x, block, axes=[2, 0])",
    ]
    values = {"x": sample("f8", (4, 5, 6, 7)), "sigmas": Vector([0.8, 1.3]), **TABLES}
    compare(device, calls, values)


def test_every_small_median(device):
    """Each size has its own network."""
    sizes = [(3, 3), (5, 5), (7, 7)]
    if device == "cpu":
        sizes = [(a, b) for a in range(1, 8) for b in range(1, 8)] + [(9, 9)]
    calls = [f"median_filter(x, [{a}, {b}])" for a, b in sizes]
    compare(device, calls, {"x": sample("u1", (30, 40))})


def test_large_windows(device):
    calls = [
        "gaussian_filter(x, 50)",
        "gaussian_filter(x[0, :5], 5000)",
        "correlate_nd(x, wide)",
        "median_filter(x, 15)",
        "minimum_filter(x, 101, axes=[1])",
        "uniform_filter(x, 200)",
    ]
    wide = Table(sample("f4", (31, 31)) / 100)
    compare(device, calls, {"x": sample("f4", (9, 130), seed=3), "wide": wide})


def test_a_nan_spreads_over_its_windows_alone(device):
    x = sample("f4", (40, 41))
    x[3, 4], x[30, 30], x[20, 9], x[0, 40] = np.nan, -np.nan, np.inf, -np.inf
    calls = [f"{kind}_filter(x, {size})" for kind in ("minimum", "median") for size in (3, 10)]
    calls += [f"correlate_nd(x, {CROSS})", "maximum_filter(x, footprint=disk)"]
    compare(device, calls, {"x": x, **TABLES})


def test_a_mean_of_equal_integers_is_exact(device):
    x = np.repeat(np.arange(256, dtype="u1"), 9).reshape(256, 3, 3)
    assert_same(compute(device, "uniform_filter(x, 7, axes=[1, 2])", x=x), np.float32(x))


def test_empty_arrays(device):
    calls = ["gaussian_filter(x, 1)", "median_filter(x, 3)", "roll(x, 1, axis=0)", "pad(x, 1)"]
    results = compute(device, calls, x=np.zeros((0, 3), "f4"))
    assert [result.shape for result in results] == [(0, 3)] * 3 + [(2, 5)]
    assert not results[-1].any()


def test_pad_and_roll(device):
    modes = ["constant", "edge", "reflect", "symmetric", "wrap"]
    widths = ["2", "[[0, 9], [7, 1]]"]
    calls = [f"pad(x, {width}, mode='{mode}')" for mode in modes for width in widths]
    calls += [
        "pad(x, [1, 2], constant_values=[7, 8])",
        "pad(x, [[1], [2]], constant_values=[[1, 2], [3, 4]])",
        "pad(x, [[0, -size(x, 0) % 4], [0, n]], 'edge')",
        "roll(x, 2)",
        "roll(x, [1, -12], axis=[0, 1])",
        "roll(x, [1, 2], axis=0)",
        "roll(x, -n, axis=[0, 1])",
        "roll(x, size(x, 1) // 2, axis=1)",
        "roll(x, 1000003, axis=0)",
    ]
    others = [sample("i4", shape) for shape in [(1, 1), (2, 3)]]
    compare(device, calls, {"x": sample("i4", (11, 13)), "n": 3}, others)


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_pad_with_ramps_and_statistics(device, dtype):
    calls = ["pad(x, [[0, 4], [n, 1]], 'linear_ramp', end_values=[[1, -7], [20, 0]])"]
    for mode in ["maximum", "minimum", "mean", "median"]:
        calls += [f"pad(x, 2, '{mode}')", f"pad(x, [3, 1], '{mode}', stat_length=[2, n])"]
    values = {"x": sample(dtype, (6, 41)), "n": 3}
    run = compiled(device, calls, values)
    for x in [values["x"], sample(dtype, (1, 2))]:
        for call, actual in zip(calls, run({"x": x}), strict=True):
            expected = evaluate(call, FILTERS | values | {"x": x})
            assert_same(actual, expected, call, atol=4e-6)


def test_sliding_windows(device):
    calls = [
        "sliding_window_view(x, [2, 3])",
        "sliding_window_view(x, 5, axis=0)",
        "sliding_window_view(x, [2, 3], axis=[-1, -1])",
        "max(sliding_window_view(x, 4, axis=1), axis=-1)[:, ::2]",
    ]
    compare(device, calls, {"x": sample("i2", (11, 13))}, [sample("i2", (5, 4))])


def test_sequences(device):
    calls = [
        f"{name}({pair}, '{mode}')"
        for name in ("convolve", "correlate")
        for pair in ("x, line", "line, x")
        for mode in ("full", "same", "valid")
    ]
    others = [sample("f4", count) for count in (1, 2, 5, 8)] if device == "cpu" else []
    compare(device, calls, {"x": sample("f4", 41), **TABLES}, others)


def test_gradients(device):
    calls = [
        "gradient(x)",
        "gradient(x, [2, 0.5], edge_order=2)",
        "gradient(x, 0.5, axis=0)",
        "gradient(x, places, axis=1)",
        "gradient(x, [3, places], edge_order=2)",
    ]
    places = Table([0, 1, 1.5, 3.5, 4.25])
    compare(device, calls, {"x": sample("f8", (6, 5)), "places": places}, [sample("f8", (3, 5))])
    compare(device, ["gradient(x)"], {"x": sample("u1", 2)})


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("gaussian_filter(x, -1)", '"sigma" .* must be at least 0'),
        ("gaussian_filter(x, 1e9)", "the largest is 32767"),
        ("gaussian_filter(x, mean(x))", "sets the radius"),
        ("gaussian_filter(x, [1, 2, 3])", "a list of 2 with one for each axis"),
        ("gaussian_filter(x, 1, mode='symmetric')", 'cannot be "symmetric"'),
        ("uniform_filter(x, 0)", "must be from 1 to 65535, not 0"),
        ("uniform_filter(x, 2.5)", "must hold integers"),
        ("uniform_filter(x, 3, origin=2)", "from -1 to 1 for a window of 3"),
        ("median_filter(x, 300)", "more than 65535 elements"),
        ("median_filter(x, 3, mode=['wrap', 'mirror'])", "must be text in quotes"),
        ("minimum_filter(x, footprint=[[0, 0]])", "marks no element"),
        ("correlate_nd(x, [1, 2, 1])", '"weights" must have 2 axes'),
        ("convolve(x, [1, 2])", '"a" must have one axis'),
        ("pad(x, -1)", "cannot be negative"),
        ("pad(x, [1, 2, 3])", "such pairs"),
        ("pad(x, 1, 'mean', stat_length=0)", "cannot be 0"),
        ("pad(x, 1, 'empty')", 'cannot be "empty"'),
        ("pad(x[:0], 1, 'wrap')", "axis 0 is empty"),
        ("roll(x, 1.5)", "must hold integers"),
        ("sliding_window_view(x, 5, axis=0)", "a window of 5 does not fit axis 0"),
        ("gradient(x[:1])", "axis 0 needs at least 2 elements"),
    ],
)
def test_bad_calls_are_refused(call, complaint):
    with pytest.raises(perch.Error, match=complaint):
        compute("cpu", call, x=np.ones((4, 5), "f4"))


def test_sizes_follow_uniforms(device):
    x = sample("f4", (20, 30))
    nodes = {"blur": "gaussian_filter(x, sigma)", "low": "minimum_filter(x, n)"}
    pipeline = perch.loads(pipeline_text(nodes, {"x": x, "sigma": 1.0, "n": 3}), device=device)
    for sigma, n in [(1.0, 3), (1.1, 3), (2.0, 3), (0.0, 4), (1.05, 3)]:
        results = pipeline(x=x, sigma=sigma, n=n)
        assert_same(results["blur"], ndimage.gaussian_filter(x, sigma), str(sigma), atol=1e-5)
        assert_same(results["low"], ndimage.minimum_filter(x, n))


def test_only_another_radius_needs_other_code():
    text = pipeline_text({"y": "gaussian_filter(x, sigma)"}, {"x": np.ones(1, "f4"), "sigma": 1.0})
    pipeline = perch.loads(text, device="cpu")

    def source(sigma):
        pipeline.set(sigma=sigma)
        return pipeline.plan("sm_90", {"x": 999}).emit("cuda")

    assert source(1.0) == source(1.1) != source(1.2)


def schedules_of(pipeline, shape):
    kernels = pipeline.plan(shapes={"x": shape}).to_dict()["kernels"]
    return [kernel["schedule"] for kernel in kernels if not kernel["setup"]]


@pytest.mark.parametrize(
    ("call", "dtype", "shape"),
    [
        *((f"gaussian_filter(x, 0.7, mode='{mode}')", "f4", (45, 203)) for mode in MODES),
        ("median_filter(x, 3)", "u1", (45, 259)),
        ("median_filter(x, [2, 5], mode='constant', cval=9)", "f4", (45, 203)),
        ("uniform_filter(x, 3, axes=[0, 1], mode='mirror')", "u1", (30, 131, 3)),
        ("correlate_nd(x, block, mode='wrap')", "i2", (45, 203)),
        ("maximum_filter(minimum_filter(x, 3), 3)", "i2", (65, 203)),
        ("gradient(x)", "f4", (45, 203)),
        ("pad(x, [2, 3], 'reflect')", "f4", (45, 203)),
    ],
)
def test_a_filter_is_one_window_kernel(device, eager_profile, call, dtype, shape):
    values = {"x": sample(dtype, shape), **TABLES}
    pipeline = perch.loads(pipeline_text({"y": call}, values), device=device, arch=eager_profile)
    assert schedules_of(pipeline, shape) == ["window"]
    assert_same(pipeline(x=values["x"])["y"], evaluate(call, FILTERS | values), atol=1e-4)


def test_planes_share_their_filter(device, eager_profile):
    x = np.abs(sample("f4", (1, 3, 400, 520))) + 1
    path = ROOT / "bench" / "workloads" / "unsharp.toml"
    pipeline = perch.load(path, device=device, arch=eager_profile)
    assert schedules_of(pipeline, x.shape) == ["window"]
    for planes in (x, np.concatenate([x, x], axis=1)):
        luma = np.einsum("bchw,c->bhw", planes[:, :3], [0.299, 0.587, 0.114])[:, None]
        blurred = ndimage.gaussian_filter(luma, 1.5, radius=3, axes=[2, 3])
        expected = np.float32(planes * (2 * luma - blurred) / luma)
        assert_same(pipeline(x=planes)["y"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("harris", (16, 3, 2560, 1536)), ("conv7", (8192, 16384)), ("median3", (16384, 16384))],
)
def test_a_workload_is_one_window_kernel(name, shape):
    pipeline = perch.load(ROOT / "bench" / "workloads" / f"{name}.toml", device="cpu", arch="sm_90")
    assert schedules_of(pipeline, shape) == ["window"]
