"""The CPU's ramps, tiles, short rows and strips, at shapes that reach them, against NumPy."""

import json

import numpy as np
import perch
import pytest
from numpy.testing import assert_array_equal

TAPS = [3, -1, 2, 5, 1, -2, 4]


def pipeline(steps, dtype, threads=1):
    dtype = np.dtype(dtype)
    lines = ['pipeline.outputs = ["y"]', f'inputs.x = "{dtype.kind}{8 * dtype.itemsize}"']
    lines += [f'tables.t = {{ values = {TAPS}, type = "f32" }}']
    for step in steps.split(";"):
        name, formula = step.split("=", 1)
        lines.append(f"nodes.{name.strip()} = {json.dumps(formula)}")
    return perch.loads("\n".join(lines), device="cpu", threads=threads)


def run(steps, x, threads=1):
    return np.asarray(pipeline(steps, x.dtype, threads)(x=x)["y"])


def whole_numbers(shape, dtype="f4"):
    """Their sums are exact in any order."""
    return np.random.default_rng(0).integers(0, 100, shape).astype(dtype)


def fir(x, axis, taps=TAPS):
    x = np.moveaxis(x, axis, 0).astype(float)
    y = np.zeros_like(x)
    for k, tap in enumerate(taps[: len(x)]):
        y[k:] += tap * x[: len(x) - k]
    return np.moveaxis(y, 0, axis)


POSITIONS = [
    "j - 1", "j + 40", "300 - j", "2 * j - 77", "abs(j - 150)", "(j + 45) % 257", "(9 - j) % 131",
    "j // 130", "(j - 300) // 128 + 3", "j // 3", "j % 2 + i", "(4 * j + 3) // 4", "j * j // 999",
    "where(j == 170, 0, j)", "where((j > i) & (j != 200), j - i, -j + 99)", "minimum(j, 290 - j)",
    "(j + 2**62) * 4 + j", "j >> 1", "j // (i - 2)",
]  # fmt: skip


@pytest.mark.parametrize("shape", [(5, 31), (5, 128), (4, 333), (3, 1301)])
@pytest.mark.parametrize("dtype", ["u1", "f8"])
def test_computed_positions(shape, dtype):
    x = whole_numbers(shape, dtype)
    i, j = np.indices(shape)
    for formula in POSITIONS:
        with np.errstate(all="ignore"):
            column = eval(formula, vars(np) | {"i": i, "j": j})
        wanted = x[np.maximum(i - 1, 0), column.clip(0, shape[1] - 1)]
        steps = f"i = index(x, 0); j = index(x, 1); k = {formula}; v = x[i - 1, k]"
        assert_array_equal(run(f"{steps}; y = v + k", x), wanted + column, formula)
        assert_array_equal(run(f"{steps}; y = sum(v, axis=1)", x), wanted.sum(1), formula)


@pytest.mark.parametrize("shape", [(1000,), (3, 515), (2, 200, 3), (130, 129)])
def test_concatenations(shape):
    x = whole_numbers(shape, "i2")
    for axis in range(x.ndim):
        wanted = np.concatenate([x, x * 2, x + 1], axis)
        steps = f"c = concatenate([x, x * 2, x + 1], axis={axis})"
        assert_array_equal(run(f"{steps}; y = c * c - c", x), wanted * wanted - wanted)
        assert_array_equal(run(f"{steps}; y = bincount(c)", x), np.bincount(wanted.ravel()))


def test_division_of_i64():
    rng = np.random.default_rng(0)
    for bits in (4, 40, 51, 53, 62):
        for low in (0, -(2**bits)):
            x = rng.integers(low, 2**bits, (2, 999))
            x[1] >>= rng.integers(0, bits, 999)
            x[0, ::2] = x[0, ::2] // np.maximum(x[1, ::2], 1) * np.maximum(x[1, ::2], 1) - 1
            x = x.clip(low)
            for divisor in ("x[1]", "1", "8", "7", "-4", "x[1, 0] * 0"):
                formula = f"stack([x[0] // ({divisor}), x[0] % ({divisor})])"
                with np.errstate(all="ignore"):
                    assert_array_equal(run(f"y = {formula}", x), eval(formula, vars(np), {"x": x}))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((531, 277), (1, 0)),
        ((256, 128), (1, 0)),
        ((1030, 9), (1, 0)),
        ((9, 1030), (1, 0)),
        ((3, 67, 45), (0, 2, 1)),
        ((35, 19, 71), (2, 1, 0)),
        ((35, 19, 71), (2, 0, 1)),
        ((65, 70, 3), (1, 0, 2)),
    ],
)
def test_transposes(shape, axes, dtype):
    whole = whole_numbers(shape, dtype)
    formula = f"y = transpose(x, {list(axes)}) + transpose(x[::-1], {list(axes)})"
    for x in (whole, whole[..., ::-1], whole[1:, ..., ::2]):
        assert_array_equal(run(formula, x), (x + x[::-1]).transpose(axes))


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize("length", [2, 5, 17, 32, 63, 100, 511])
def test_short_rows(length, dtype):
    whole = whole_numbers((3, 347, length), dtype)
    for x in (whole, whole[:, 1:, ::-1]):
        for name in ("sum", "max", "argmin"):
            assert_array_equal(run(f"y = {name}(x, axis=2)", x), getattr(x, name)(2))
        means = run("y = mean(x, axis=2)", x)
        assert_array_equal(means, x.mean(2, float).astype(means.dtype))


@pytest.mark.parametrize("shape", [(0, 600), (9, 9001), (301, 1700), (3, 21, 700)])
def test_wide_columns(shape):
    x = whole_numbers(shape)
    for threads in (1, 3):
        assert_array_equal(run("y = sum(x * x, axis=-2)", x, threads), (x * x).sum(-2))
        if x.size:
            assert_array_equal(run("y = argmax(x, axis=-2)", x, threads), x.argmax(-2))


@pytest.mark.parametrize("length", [7, 40, 300])
def test_a_mean_of_rows_has_the_same_bits_beside_a_variance(length):
    x = np.random.default_rng(0).normal(size=(700, length))
    beside = run("y = mean(x, axis=1) + 0 * var(x, axis=1)", x)
    assert_array_equal(run("y = mean(x, axis=1)", x), beside)


@pytest.mark.parametrize("shape", [(700,), (9, 131), (9, 600, 3), (300, 2)])
@pytest.mark.parametrize("dtype", ["u1", "f8"])
def test_filters(shape, dtype):
    x = whole_numbers(shape, dtype)
    for axis in range(x.ndim):
        assert_array_equal(run(f"y = fir(x, t, axis={axis})", x), fir(x, axis))
        assert_array_equal(
            run(f"y = fir(x, t[:5], axis={axis})[1:]", x), fir(x, axis, TAPS[:5])[1:]
        )


CHAINS = {
    "y = fir(fir(x, t), t, axis=-2)": lambda x: fir(fir(x, -1), -2),
    "a = fir(x, t, axis=-2); y = fir(a, t)[..., 3:, :] + a[..., :-3, ::-1]": lambda x: (
        fir(fir(x, -2), -1)[..., 3:, :] + fir(x, -2)[..., :-3, ::-1]
    ),
    "y = fir(fir(x, t), t)[::-1]": lambda x: fir(fir(x, -1), -1)[::-1],
    "e = x - min(x, axis=-1, keepdims=True); y = e * sum(e, axis=-1, keepdims=True)": lambda x: (
        (e := x - x.min(-1, keepdims=True)) * e.sum(-1, keepdims=True)
    ),
    "y = max(cumsum(x * 2, axis=-1) - x, axis=-1)": lambda x: ((x * 2).cumsum(-1) - x).max(-1),
    "y = sort(x + 1) - x": lambda x: np.sort(x + 1) - x,
    "y = reshape(stack([x, -x], axis=-1), [-1]) + 1": lambda x: np.stack([x, -x], -1).ravel() + 1,
    "a = reshape(x + 1, [-1]); y = a[(index(a) + 300001) % size(a)]": lambda x: np.roll(
        x.ravel() + 1, -300001
    ),
}


@pytest.mark.parametrize("shape", [(1201, 1003), (3, 11001, 37), (100_003, 11)])
@pytest.mark.parametrize("steps", CHAINS)
def test_chains_of_steps(steps, shape):
    x = whole_numbers(shape)
    wanted = CHAINS[steps](x)
    for threads in (1, 3):
        assert_array_equal(run(steps, x, threads), wanted)


def test_a_chain_follows_new_shapes_and_may_overwrite_its_input():
    blur = pipeline("y = fir(fir(x, t, axis=0), t)", "f4")
    for shape in [(1201, 1003), (2003, 701), (1201, 1003)]:
        x = whole_numbers(shape)
        wanted = fir(fir(x, 0), 1)
        assert_array_equal(blur(x=x)["y"], wanted)
        blur(x=x, out={"y": x})
        assert_array_equal(x, wanted)
