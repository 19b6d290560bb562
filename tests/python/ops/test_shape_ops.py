import itertools

import numpy as np
import perch
import pytest
from harness import SAME_SHAPE, assert_same, check, compiled, compute, sample
from numpy_model import Table, evaluate


def test_slices_at_every_short_length(device):
    bounds = ["", "0", "2", "-1", "-3", "9", "-9"]
    steps = ["", "2", "-1", "-3"]
    slices = [f"x[{a}:{b}:{step}]" for a, b, step in itertools.product(bounds, bounds, steps)]
    slices = slices if device == "cpu" else slices[::15]  # each shape is a kernel
    expressions = [*slices, "x[1:] - x[:-1]", "x[:size(x) // 2]"]
    run = compiled(device, expressions, {"x": np.int32([])})
    for length in (7, 0, 1, 2, 3, 4, 10, 11):
        values = {"x": np.arange(length, dtype=np.int32) ** 2}
        for expression, actual in zip(expressions, run(values), strict=True):
            assert_same(actual, evaluate(expression, values), f"{expression} of {length}")


def test_views(device):
    expressions = [
        "x[::2, 1::2]",
        "x[..., 0]",
        "x[:, -1]",
        "x[None, :, 2, ::-1, None]",
        "x[..., [2, 0, -1]]",
        "x[:, 1, [0, 2]]",
        "x[:, :, None] * x[:, None]",
        "transpose(x)",
        "transpose(x, (1, 0, -1))[::-1]",
        "flip(x)",
        "flip(x, 1)",
        "ravel(transpose(x))",
        "reshape(x, (-1, 5, 3))",
        "reshape(x[:, 1:], (size(x, 0), 12))",
        "index(x, 0) * 100 + index(x, -1)",
        "stack((x[..., 2], x[..., 1] * 2, x[..., 0]), axis=-1)",
        "stack([x, -x])",
        "concatenate((x, x[::-1] + 1, x[:1]))",
        "concatenate((x[..., :1], x[..., :0], f64(x)), axis=-1)",
        "concatenate((x, x[:, 0]), axis=None)",
        "diff(x, axis=0)",
        "diff(x, 2)",
        "diff(x > 0, axis=1)",
    ]
    check(device, expressions, {"x": sample(np.float32, (6, 5, 3), special=0.2)})


def test_broadcasting(device):
    shapes = {"a": (4, 1, 7), "b": (5, 1), "c": (7,), "d": ()}
    values = {name: sample(np.float32, shape, special=0.1) for name, shape in shapes.items()}
    check(
        device,
        ["a + b", "b * c", "where(a > d, b, c)", "maximum(c[:, None], c)"],
        values,
        ["whole"],
    )


@pytest.mark.filterwarnings("ignore:.*a lookup clamps")
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int32, np.uint64])
def test_lookups_clamp(device, dtype):
    values = {
        "i": sample(dtype, (40, 3), 0, special=0.3),
        "j": sample(dtype, (40, 1), 1, special=0.3),
        "t": Table(sample(np.float32, 50, special=0.2)),
        "m": Table(sample(np.int16, (30, 7))),
    }
    expressions = ["t[i]", "m[i, j]", "m[j]", "m[i, 2]", "t[i] + t[-1] + t[99]", "t[m[i, j]]"]
    check(device, expressions, values)


def test_lookups_at_the_ends(device):
    indices = np.int32([-1, 0, 2, 3, 2**31 - 1])
    expressions = ["t[i]", "subscript(t, [i])"]
    for result in compute(device, expressions, i=indices, t=Table(np.float32([10, 20, 30]))):
        assert result.tolist() == [10, 10, 30, 30, 30]


def test_index_arrays_beside_slices(device):
    values = {"x": sample(np.float32, (4, 5, 6)), "i": np.int64([[3, 0], [1, 1]])}
    expressions = ["x[:, i]", "x[i, :, i]", "x[1:, i, i]", "x[i, None, 2]", "(x * 2)[i, ...]"]
    check(device, expressions, values, SAME_SHAPE)


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("x[:, 6]", "index 6 is out of range for axis 1"),
        ("x[-5, ...]", "index -5 is out of range for axis 0"),
        ("x[0, 0, 0]", "too many indices"),
        ("x[..., 0, ...]", "only one"),
        ("x[::0]", "step cannot be 0"),
        ("x[n:]", "known when planning"),
        ("x[x]", "must be an integer"),
        ("x[x > 0]", "compress"),
        ("x[:0][n]", "empty array"),
        ("reshape(x, (5, -1))", "cannot be reshaped"),
        ("reshape(x, (-1, -1))", "one -1"),
        ("transpose(x, (0, 0))", "listed twice"),
        ("transpose(x, (0,))", "all 2 axes"),
        ("concatenate((x, x[:, 1:]))", "cannot join"),
        ("stack((x, x[1:]))", "cannot be stacked"),
        ("index(x, 2)", "axis 2 is out of range"),
    ],
)
def test_refusals(expression, complaint):
    with pytest.raises(perch.Error, match=complaint):
        compute("cpu", expression, x=np.zeros((4, 6), np.float32), n=1)


def test_a_literal_index_is_checked_for_each_length(device):
    run = compiled(device, ["x[..., 5] + x[..., -6]"], {"x": np.float32([])})
    assert run({"x": np.arange(8, dtype=np.float32)}) == [7]
    with pytest.raises(perch.Error, match="out of range"):
        run({"x": np.arange(5, dtype=np.float32)})
