"""Calls as NumPy spells them, each compared with NumPy's own reading of the same text."""

import numpy as np
import perch
import pytest
from harness import assert_same, compute, sample

SPELLINGS = """
    clip(x, a_min=-1, a_max=2); clip(a=k, a_min=-1, a_max=None); clip(x, min=-1, max=2)
    interp(x, xp=t, fp=t * 2); searchsorted(a=t, v=x); dot(a=k, b=k)
    sum(a=k); flip(m=x); var(t, correction=1); compress(x > 0, a=x); amin(x); amax(k, axis=0)
    histogram(x, bins=5, range=(-2, 3)); histogram(x, 5, (-2, 3)); histogram(k, range=[-50, 50])
    histogram(x, range=ends); histogram_bin_edges(x, 4, range=(0, 1))
    float32(k); int16(x); true_divide(k, 3); fabs(x); fabs(k); reciprocal(x); fix(x); around(x, 1)
    deg2rad(x); rad2deg(x); bitwise_not(k)
"""


def test_numpy_spellings(device):
    values = {"x": sample(np.float64, 40), "k": sample(np.int32, 40), "t": np.arange(-2.0, 3.0)}
    values["ends"] = [-1.5, 2.5]
    calls = [call.strip() for call in SPELLINGS.strip().replace("\n", ";").split(";")]
    for call, actual in zip(calls, compute(device, calls, **values), strict=True):
        expected = eval(call, vars(np) | values)
        assert_same(actual, expected[0] if isinstance(expected, tuple) else expected, call, ulp=2)


@pytest.mark.parametrize(
    ("node", "uniform", "formula"),
    [
        ('op = "affine", scale = 2, offset = 0', "scale", lambda x, p: x * p),
        ('op = "gamma", exponent = 2', "exponent", lambda x, p: x**p),
        ('op = "lut1d", table = [0, 1], hi = 2', "hi", lambda x, p: np.minimum(x / p, 1)),
        ('op = "amplify", gain = 2', "gain", lambda x, p: x * p),
    ],
)
def test_a_whole_number_for_a_real_uniform_is_a_float(device, node, uniform, formula):
    text = f"""
        ops.amplify = {{ inputs = ["x"], uniforms = {{ gain = 1.0 }}, body = "x * gain" }}
        pipeline.outputs = ["y"]
        inputs.x = "u8"
        nodes.y = {{ x = "x", {node} }}
    """
    pipeline = perch.loads(text, device=device)
    x = np.array([0, 1, 200], np.uint8)
    assert_same(pipeline(x=x)["y"], formula(np.float32(x), 2), ulp=4)
    assert_same(pipeline(x=x, **{f"y.{uniform}": 2.5})["y"], formula(np.float32(x), 2.5), ulp=4)
    assert_same(compute(device, "affine(x, 2, 0)", x=x), np.float32([0, 2, 400]))
    assert_same(compute(device, "clip(x, 1, 9)", x=x), np.uint8([1, 1, 9]))
