"""Loops along an axis and running extremes, against the same rounds written out with NumPy."""

import pickle
import re

import numpy as np
import perch
import pytest
from harness import assert_same, check, pipeline_text, sample, strided

ENVELOPE = """
[ops.envelope]
inputs = ["x"]
uniforms = { axis = 0 }
nodes = { size = "abs(x)" }
outputs = { level = "level", age = "i - since", rises = "size >= level" }

[ops.envelope.loop]
along = "axis"
start = { level = "size * 2", since = "i32(0)" }
next = { level = "maximum(size, level * 0.75)", since = "where(size > level, i, since)" }
"""


def envelope(x, axis):
    size = np.moveaxis(np.abs(x), axis, 0)
    levels, ages = np.empty_like(size), np.empty(size.shape, np.int32)
    level, since = size[:1] * 2, np.int32(0)
    for i in range(len(size)):
        level, since = np.maximum(size[i], level * 0.75), np.where(size[i] > level, i, since)
        levels[i : i + 1], ages[i : i + 1] = level, i - since
    return [np.moveaxis(each, 0, axis) for each in (levels, ages, size >= levels)]


def loaded(ops, nodes, values, outputs=None, **options):
    return perch.loads(pipeline_text(nodes, values, outputs) + ops, **options)


def op_text(inputs, body, loop, more=""):
    return f"[ops.f]\ninputs = {list(inputs)}\nbody = {body!r}\n{more}\nloop = {{ {loop} }}\n"


def computed(device, ops, formula, **values):
    inputs = {name: x for name, x in values.items() if isinstance(x, np.ndarray)}
    return np.asarray(loaded(ops, {"y": formula}, values, device=device)(**inputs)["y"])


def envelope_pipeline(x, axis, **options):
    nodes = {"r": f"envelope(x + 1, {axis})", "a": "r.level - x", "b": "r.age", "c": "r.rises"}
    return loaded(ENVELOPE, nodes, {"x": x}, "abc", **options)


def assert_envelope(results, x, axis):
    level, age, rises = envelope(x + 1, axis)
    for name, expected in zip("abc", [level - x, age, rises], strict=True):
        assert_same(results[name], expected, f"{name} of {x.shape}")


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((333,), 0, np.float32),
        ((70, 131), 0, np.float32),
        ((131, 70), -1, np.float64),
        ((9, 67, 3), 1, np.float32),
        ((5, 7, 37), -2, np.float32),
        ((600, 3), 1, np.float32),
    ],
)
def test_each_series_carries_its_own_values(device, shape, axis, dtype):
    x = sample(dtype, shape, special=0.001)
    pipeline = envelope_pipeline(x, axis, device=device)
    with np.errstate(all="ignore"):
        for given in (x, strided(x), x[1:], x[:1], x[:0]):
            assert_envelope(pipeline(x=given), given, axis)
        assert_envelope(pickle.loads(pickle.dumps(pipeline))(x=x), x, axis)


@pytest.mark.parametrize("axis", [0, 1])
def test_the_work_around_a_recurrence_shares_its_one_kernel(axis):
    pipeline = envelope_pipeline(np.float32([[0]]), axis)
    plan = pipeline.plan("sm_90", {"x": (4096, 4096)}).to_dict()
    assert [kernel["schedule"] for kernel in plan["kernels"]] == ["march"]


def test_inputs_broadcast_and_a_start_may_add_axes(device):
    x, gain = sample(np.int64, (40, 1, 5)), sample(np.int64, (3, 1), seed=1)
    ops = op_text("xg", "s", 'along = 0, start = { s = "0" }, next = { s = "s + x * g" }')
    assert_same(computed(device, ops, "f(x, g)", x=x, g=gain), np.cumsum(x * gain, 0))
    x = x[:, 0, 0]
    bank = np.cumsum(x[:, None] * [1, 2, 3], 0)
    for along, expected in [(0, bank), (-1, bank.T)]:
        loop = f'along = {along}, start = {{ s = "0" }}, next = {{ s = "s + x * [1, 2, 3]" }}'
        assert_same(computed(device, op_text("x", "s", loop), "f(x)", x=x), expected)


@pytest.mark.parametrize("along", [0, 1, 2])
@pytest.mark.parametrize(
    ("formula", "reference"),
    [
        ("x[::-1] + x[0, 1]", lambda x, s, i: x[::-1] + x[0, 1]),
        ("roll(x, 1, 1) + index(x, 0)", lambda x, s, i: np.roll(x, 1, 1) + np.arange(6)[:, None]),
        ("reshape(ravel(x)[::-1], [6, 6])", lambda x, s, i: x[::-1, ::-1]),
        ("[5, 7, 11][(s + i) % 3] * x", lambda x, s, i: np.array([5, 7, 11])[(s + i) % 3] * x),
        ("x[s % 6, i]", lambda x, s, i: x[s % 6, i]),
        ("thrice(s + x) + thrice(i)", lambda x, s, i: 3 * (s + x) + 3 * i),
    ],
)
def test_a_round_works_on_slices(device, along, formula, reference):
    x = sample(np.int64, (6, 6, 6))
    loop = f'along = {along}, start = {{ s = "x" }}, next = {{ s = "(s + {formula}) % 1000" }}'
    inner = '[ops.thrice]\ninputs = ["v"]\nbody = "t"\n'
    inner += 'loop = { rounds = 3, start = { t = "0" }, next = { t = "t + v" } }\n'
    slices = np.moveaxis(x, along, 0)
    rounds = [slices[0]]
    for i, each in enumerate(slices):
        rounds.append((rounds[-1] + reference(each, rounds[-1], i)) % 1000)
    actual = computed(device, op_text("x", "s", loop) + inner, "f(x)", x=x)
    assert_same(actual, np.stack(rounds[1:], along))


def test_values_swap_and_narrow_types_wrap(device):
    x = sample(np.uint8, (50, 70))
    loop = 'along = 1, start = { a = "x", b = "u8(1)" }, next = { a = "b", b = "a + b * x" }'
    a, b, expected = x[:, 0], np.ones(50, np.uint8), []
    for column in x.T:
        a, b = b, a + b * column
        expected.append(a)
    assert_same(computed(device, op_text("x", "a", loop), "f(x)", x=x), np.stack(expected, 1))


def test_a_recurrence_follows_a_compress_and_may_overwrite_its_input(device):
    ops = op_text("x", "s", 'along = -1, start = { s = "0" }, next = { s = "s + x" }')
    x = sample(np.int64, 500)
    for least in (0, 1000):
        actual = computed(device, ops, "f(compress(x > least, x))", x=x, least=least)
        assert_same(actual, np.cumsum(x[x > least]))
    x = x.reshape(5, 100)
    expected = np.cumsum(x, 1)
    loaded(ops, {"y": "f(x)"}, {"x": x}, device=device)(x=x, out={"y": x})
    assert_same(x, expected)


@pytest.mark.parametrize(
    ("loop", "message"),
    [
        ('along = 2, next = { s = "s + x" }', "along axis 2, but its inputs have the shape (4, 3)"),
        ('along = 0.5, next = { s = "s + x" }', '"along" must be one integer'),
        ('along = "s", next = { s = "s + x" }', '"along" cannot use "s"'),
        ('along = 0, rounds = 2, next = { s = "s" }', 'both "along" and "rounds"'),
        ('along = 0, until = "s > 1", next = { s = "s" }', 'both "along" and "until"'),
        ('along = 0, next = { s = "s + sum(x)" }', "cannot reduce, scan or sort"),
        ('along = 0, next = { s = "(s + x)[::-1]" }', "cannot index, shift or reshape"),
    ],
)
def test_faults_are_named(loop, message):
    ops = op_text("x", "s", loop + ', start = { s = "x" }')
    with pytest.raises(perch.Error, match=re.escape(message)):
        computed("cpu", ops, "f(x)", x=np.ones((4, 3)))


def accumulator(function):
    return lambda x, axis=None: function.accumulate(x.ravel() if axis is None else x, axis or 0)


EXTREMES = {"cummax": accumulator(np.maximum), "cummin": accumulator(np.minimum)}


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.uint64, np.float32, np.float64])
def test_running_extremes(device, dtype):
    x = sample(dtype, (37, 210), special=0.01)
    check(device, ["cummax(x)", "cummin(x, 0)", "cummax(x, axis=-1)"], {"x": x}, reference=EXTREMES)


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
def test_running_extremes_of_many_series(device, dtype):
    x = sample(dtype, (7, 16_400), special=0.01)
    for name, reference in EXTREMES.items():
        assert_same(computed(device, "", f"{name}(x, 0)", x=x), reference(x, 0), name)


def test_running_products(device):
    x = sample(np.int16, (30, 50)) | 1
    assert_same(computed(device, "", "cumprod(x, 0)", x=x), np.cumprod(x, 0))
    x = np.float32(1 + sample(np.float32, 5000) / 100)
    x[-9] = np.nan
    expected = np.float32(np.cumprod(x, dtype=float))
    assert_same(computed(device, "", "cumprod(x)", x=x), expected, ulp=1)
