"""Sums, means and extremes by key, and weighted counts."""

import math

import numpy as np
import perch
import pytest
from harness import assert_same, check, compiled, compute, sample
from numpy_model import TYPES, Table

STATISTICS = ("sum", "mean", "min", "max")


@pytest.mark.parametrize("name", ["bool", "i8", "u32", "i64", "u64", "f16", "f32", "f64"])
def test_statistics_by_key(device, name):
    random = np.random.default_rng(1)
    values = {"x": sample(TYPES[name], (400, 3)), "k": random.integers(-2, 40, (400, 3))}
    values["k"][5, 0] = 2**32 + 1
    values["rows"] = np.int16(values["k"][:, 0])
    expressions = [f"segment_{each}(x, k, 37)" for each in STATISTICS]
    expressions += [f"segment_{each}(x, rows, 45)" for each in STATISTICS]
    expressions += ["segment_sum(2, k, 5)", "segment_max(x, x > 1, 2)", "segment_mean(x, i8(rows))"]
    check(device, expressions, values, ulp=2, atol=1e-15)


@pytest.mark.parametrize("name", ["i16", "u64", "i64", "f32", "f64"])
def test_extreme_values_by_key(device, name):
    keys = np.random.default_rng(2).integers(0, 300, 1000, np.int32)
    x = sample(TYPES[name], 1000, special=0.6)
    values = {"x": x, "k": keys, "moderate": np.where(abs(x / 4) < 1e37, x, x * x[0] * 100)}
    expressions = ["segment_min(x, k, 300)", "segment_max(x, k, 300)"]
    check(device, [*expressions, "segment_sum(moderate, k, 300)"], values, ulp=1, atol=1e-15)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_key_keeps_its_own_digits(device, dtype):
    info, random = np.finfo(dtype), np.random.default_rng(3)
    exponents = np.linspace(info.minexp - info.nmant + 3, info.maxexp - 12, 50).astype(int)
    keys = random.integers(0, 50, 20_000, np.uint8)
    x = np.ldexp(random.normal(1, 1, len(keys)), exponents[keys]).astype(dtype)
    expected = np.array([math.fsum(x[keys == key].tolist()) for key in range(50)])
    sums, weights = compute(
        device, ["segment_sum(x, k, 50)", "bincount(k, weights=x)"], x=x, k=keys
    )
    assert_same(sums, expected.astype(dtype), ulp=1)
    assert_same(weights, expected, ulp=1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sums_that_cancel_overflow_or_meet_infinities(device, dtype):
    top, inf, nan = np.finfo(dtype).max, np.inf, np.nan
    groups = [
        ([2.0**40, *[2.0**-20] * 3000, -(2.0**40)], 3000 * 2.0**-20),
        ([top, top, -top], top),
        ([top, top], inf),
        ([inf, -top, -top, inf], inf),
        ([-inf, top, 1, -inf], -inf),
        ([-inf, 3, inf], nan),
        ([inf, -nan], nan),
        ([-0.0], 0),
        ([], 0),
    ]
    x = np.concatenate([terms for terms, _ in groups]).astype(dtype)
    keys = np.repeat(np.arange(len(groups)), [len(terms) for terms, _ in groups])
    sums = compute(device, f"segment_sum(x, k, {len(groups)})", x=x, k=keys)
    assert_same(sums, np.array([total for _, total in groups], dtype))


@pytest.mark.parametrize("length", [3, 200_000])
def test_no_order_device_or_chunk_changes_a_bit(device, length):
    random = np.random.default_rng(4)
    x = random.normal(0, 1, 400_000) * 10.0 ** random.integers(-12, 12, 400_000)
    values = {"x": x, "k": random.integers(0, length, len(x), np.int32)}
    expressions = [f"segment_{each}(x, k, {length})" for each in STATISTICS]
    first = compute("cpu", expressions, **values)
    sums = np.bincount(values["k"], x, length)
    assert (abs(first[0] - sums) <= 1e-13 * np.bincount(values["k"], abs(x), length)).all()
    order = random.permutation(len(x))
    shuffled = {name: array[order] for name, array in values.items()}
    for options in [{}, {"memory": 2_000_000}] if length == 3 else [{}]:
        again = compiled(device, expressions, values, **options)(shuffled)
        assert [y.tobytes() for y in again] == [y.tobytes() for y in first]


@pytest.mark.parametrize("name", ["u8", "i32", "f32", "f64"])
def test_weights_and_density(device, name):
    values = {
        "x": sample(np.float32, (300, 2), seed=1),
        "k": sample(np.int32, (300, 2), seed=2),
        "w": abs(sample(TYPES[name], (300, 2))),
        "edges": Table(np.float32([-3, 0, 1, 2.5, 50])),
    }
    expressions = ["bincount(k, weights=w)", "bincount(u8(k), minlength=300, weights=w)"]
    expressions += ["bincount(k, length=20, weights=w)"]
    for bins in ("7", "edges", "8, -4, 4"):
        for more in ("weights=w", "density=True", "weights=w, density=True"):
            expressions.append(f"histogram(x, {bins}, {more})")
    check(device, expressions, values, ("whole", "strided"), ulp=1, atol=1e-11)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("segment_sum(x, x, 3)", "must be integers, not f32"),
        ("segment_sum(x, i32(x[:, 0])[1:], 3)", "leading axes"),
        ("segment_sum(x, i32(x), 0)", "length"),
        ("segment_sum(x, i32(x[:, 0]), 2 ** 28)", "at most 268435456 elements"),
        ("segment_max(x, i32(x) << 20)", "65536 or more; give it a length"),
        ("bincount(i32(x), x)", "weights need their name"),
        ("bincount(i32(x), weights=x[0])", "must have the shape of the values"),
    ],
)
def test_refusals(expression, message):
    with pytest.raises(perch.Error, match=message):
        compute("cpu", expression, x=np.ones((4, 3), np.float32))
