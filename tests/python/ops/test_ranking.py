"""argsort, topk and argtopk."""

import numpy as np
import perch
import pytest
from harness import SAME_SHAPE, assert_same, check, compiled, compute, sample
from numpy_model import TYPES, argtopk


@pytest.mark.parametrize(
    "name", ["bool", "i8", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64"]
)
def test_every_type_and_axis(device, name):
    values = {"x": sample(TYPES[name], (45, 3, 70), special=0.3)}
    expressions = ["argsort(x)", "argsort(x, axis=0, stable=True)", "argsort(x, axis=None)"]
    for arguments in ("5", "3, axis=1", "32, axis=0", "33", "7, axis=None", "0"):
        expressions += [f"topk(x, {arguments})", f"argtopk(x, {arguments})"]
    check(device, expressions, values, SAME_SHAPE)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("k", [1, 5, 32])
def test_rows_of_every_length_and_order(device, dtype, k):
    run = compiled(device, [f"argtopk(x, {k})"], {"x": np.zeros(0, dtype)})
    lowest, highest = (-np.inf, np.nan) if dtype is np.float32 else (-(2**63), 2**63 - 1)
    for length in (k, 33, 257, 1000, 1025, 4097, 100_003):
        plain = sample(dtype, length, seed=length)
        rows = [plain, np.sort(plain), -np.sort(plain), plain * 0, plain // 4]
        rows += [np.full(length, end, dtype) for end in (lowest, highest)]
        x = np.stack([*rows, sample(dtype, length, special=0.01)])
        assert_same(run({"x": x})[0], argtopk(x, k), f"{length}")
    assert run({"x": x[:0]})[0].shape == (0, k)


def test_one_long_row(device):
    x = np.random.default_rng(0).integers(0, 100_000, 1_000_003, np.int32)
    assert_same(compute(device, "argtopk(x, 32)", x=x), argtopk(x, 32))


def test_rows_in_chunks(device):
    values = {"x": sample(np.float32, (4000, 50))}
    top, order = compiled(device, ["topk(x, 3)", "argsort(x)"], values, memory=1_000_000)(values)
    assert_same(top, -np.sort(-values["x"])[:, :3])
    assert_same(order, np.argsort(values["x"], kind="stable"))


@pytest.mark.parametrize("formula", ["topk(x, 4)", "argtopk(x, 40)", "topk(compress(x > 1, x), 3)"])
def test_too_few_elements_are_refused(device, formula):
    with pytest.raises(perch.Error, match="the axis has fewer elements"):
        compute(device, formula, x=np.float32([1, 2, 3]))
