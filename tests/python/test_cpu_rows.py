"""The CPU runs kernels over images row by row. That changes no bit, at shapes that reach it."""

import json

import numpy as np
import perch
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
WEIGHTS = (np.arange(35).reshape(5, 7) * 11 % 13 - 5).astype("f4")
TURN = "[[1.1, 0.05, -9.3], [-0.01, 1.2, -2.5]]"


def load(formulas, x, threads=1):
    lines = [f"pipeline.outputs = {list(formulas)}"]
    lines += [f'inputs.x = "{x.dtype.kind}{8 * x.itemsize}"', "uniforms.shift = 3"]
    lines += [f'tables.w = {{ values = {WEIGHTS.tolist()}, type = "f32" }}']
    lines += [f"nodes.{name} = {json.dumps(formula)}" for name, formula in formulas.items()]
    return perch.loads("\n".join(lines), device="cpu", threads=threads)


def run(formula, x, threads=1):
    return np.asarray(load({"y": formula}, x, threads)(x=x)["y"])


def run_in_blocks(formula, x):
    """A kernel that also reduces is interpreted a block at a time."""
    return np.asarray(load({"y": formula, "most": "max(y)"}, x)(x=x)["y"])


def noise(shape, dtype):
    return (np.random.default_rng(0).random(shape) * 255).astype(dtype)


@pytest.mark.parametrize("shape", [(260, 33), (19, 1301), (40, 350, 3), (17, 70, 7), (3, 20, 260)])
@pytest.mark.parametrize("mode", MODES)
def test_filters_agree_with_scipy(shape, mode):
    axes = (1, 2) if shape[0] == 3 else (0, 1)
    others = [axis for axis in range(len(shape)) if axis not in axes]
    options = {"mode": mode, "cval": 9}
    given = f"axes={list(axes)}, mode='{mode}', cval=9"
    for dtype in ["u1", "f4"]:
        x = noise(shape, "u1").astype(dtype)
        wanted = ndimage.correlate(x.astype("f4"), np.expand_dims(WEIGHTS, others), **options)
        assert_array_equal(run(f"correlate_nd(x, w, {given})", x), wanted)
        for name, size in [("minimum", 3), ("maximum", 14), ("median", 3)]:
            wanted = getattr(ndimage, f"{name}_filter")(x, size, axes=axes, **options)
            assert_array_equal(run(f"{name}_filter(x, {size}, {given})", x), wanted, name)


FORMULAS = [
    "gaussian_filter(x, 1.3, axes=[0, 1])",
    "u8(rint(uniform_filter(x, 3, axes=[0, 1], mode='constant', cval=7)))",
    "u16(rint(clip(correlate1d(x, w[1], axis=0) * 99, 0, 65535)))",
    "u8(clip(correlate1d(f64(x), w[2], axis=1) / 7, -1, 200))",
    "x[2:, 1:-1] * 0.3 - x[:-2, 1:-1] * 0.7 + 0.1 * x[1:-1, 2:] - x[1:-1, :-2] + 1.5",
    "x[::-1, ::-1] > x[:, ::-1]",
    "roll(x, 5, axis=1) * f32(index(x, 0) % 3) + index(x, 1)",
    "where(index(x, 0) % 2 == 0, x, roll(x, 1, axis=0))",
    "median_filter(x, 5, axes=[0, 1])",
    "resize(x, [61, 203], 'nearest')",
    "resize(x, [24, 550])",
    "resize(x, [96, 2200], 'cubic')",
    "resize(x, [31, 457], 'lanczos')",
    "resize(x, [20, 701], 'area')",
    f"warp_affine(x, {TURN}, [50, 1200])",
    f"warp_affine(x, {TURN}, [50, 1200], 'nearest', 'wrap')",
    f"warp_affine(x, {TURN}, [50, 1200], 'cubic', 'reflect')",
]


@pytest.mark.parametrize("dtype, channels", [("u1", ()), ("u1", (3,)), ("u2", ()), ("f4", (2,))])
@pytest.mark.parametrize("formula", FORMULAS)
def test_rows_have_the_bits_of_blocks(formula, dtype, channels):
    x = noise((48, 1100, *channels), dtype)
    if dtype == "f4":
        x[5::13, 3::97], x[7::17, 5::89], x[20:23] = np.nan, np.inf, -0.0
    found, wanted = run(formula, x, threads=3), run_in_blocks(formula, x)
    assert_array_equal(found, wanted)
    assert_array_equal(np.signbit(found[found == 0]), np.signbit(wanted[wanted == 0]))


@pytest.mark.parametrize(
    "formula",
    [
        "demosaic(x, 'GRBG', 'malvar')",
        "u8(rint(nv12_to_rgb(x, x[::2])))",
        "rgb_to_nv12(stack([x, x[::-1], ~x], axis=-1)).uv",
        "unpack_mipi(x, 10)",
        "pad(x, [[3, 40], [70, 2]], constant_values=5)",
        "stack([x, roll(x, 1), u8(index(x, 0))], axis=-1)",
        "remap(x, f32(index(x, 1)) * 0.9 + x / 99, f32(index(x, 0)) - x / 199)",
    ],
)
def test_planes_have_the_bits_of_blocks(formula):
    x = noise((70, 1100), "u1")
    assert_array_equal(run(formula, x), run_in_blocks(formula, x))


@pytest.mark.parametrize("shape", [(40_001,), (3, 17_000), (600_000,)])
def test_long_axes_are_folded_into_rows(shape):
    x = noise(shape, "u1").astype("f4")
    for mode in MODES:
        once = f"correlate1d(x, w[0], mode='{mode}')"
        wanted = ndimage.correlate1d(x, WEIGHTS[0], mode=mode)
        assert_array_equal(run(once, x, threads=3), wanted)
        wanted = ndimage.correlate1d(wanted, WEIGHTS[1])
        assert_array_equal(run(f"correlate1d({once}, w[1])", x), wanted)
    formula = "x[..., 3:] * roll(x, 700, axis=-1)[..., :-3]"
    assert_array_equal(run(formula, x), x[..., 3:] * np.roll(x, 700, -1)[..., :-3])
    pairs = np.stack([x, -x], -1)
    wanted = ndimage.correlate1d(pairs, WEIGHTS[2], -2)
    assert_array_equal(run("correlate1d(x, w[2], axis=-2)", pairs), wanted)


def test_planes_share_a_filter():
    x = noise((2, 3, 700, 500), "u1").astype("f4")
    wanted = ndimage.correlate(x[:, 0] - x[:, 2], WEIGHTS[None])[:, None] * x
    formula = "x * correlate_nd(x[:, 0] - x[:, 2], w, axes=[1, 2])[:, None]"
    assert_array_equal(run(formula, x, threads=2), wanted)


def test_tables_follow_uniforms_shapes_and_strides():
    whole = noise((90, 700), "f4")
    pipeline = load({"y": "x[index(x, 0) - shift, index(x, 1) + shift]"}, whole)
    for x in [whole, whole[:50, :300].copy(), whole[::-1, 1::2], whole]:
        for shift in [3, -200, 3, 0]:
            i, j = np.indices(x.shape)
            wanted = x[(i - shift).clip(0, len(x) - 1), (j + shift).clip(0, x.shape[1] - 1)]
            assert_array_equal(pipeline(x=x, shift=shift)["y"], wanted)


@pytest.mark.parametrize("mode", MODES)
def test_strips_keep_their_lines_for_one_run(mode):
    x = noise((1500, 400), "u1")
    formula = f"maximum_filter(minimum_filter(x, 7, mode='{mode}'), 9, mode='{mode}')"
    for threads in [1, 3]:
        pipeline = load({"y": formula}, x, threads)
        for each in [x, ~x]:
            wanted = ndimage.grey_dilation(ndimage.minimum_filter(each, 7, mode=mode), 9, mode=mode)
            assert_array_equal(pipeline(x=each)["y"], wanted)


@pytest.mark.parametrize("shape", [(37, 5003), (1000, 515), (4099, 60), (203, 512)])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_sums_down_columns(shape, dtype):
    x = noise(shape, dtype)
    assert_array_equal(run("sum(x, axis=0)", x), run("sum(abs(x), axis=0)", x))
    x = np.rint(x)
    assert_array_equal(run("sum(x[1:, 2:], axis=0)", x), x[1:, 2:].sum(0))
