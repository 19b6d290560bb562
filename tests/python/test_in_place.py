"""An output may be the very array of any input, whatever the plan."""

import numpy as np
import perch
import pytest
from scipy.signal import lfilter
from scipy.special import softmax
from scipy.stats import zscore

TAPS = [0.5, 0.25, 0.125, 0.125]
CASES = {
    "exp(x) / sum(exp(x), axis=1, keepdims=True)": lambda x: softmax(x, 1),
    "(x - mean(x, axis=1, keepdims=True)) / std(x, axis=1, keepdims=True)": lambda x: zscore(x, 1),
    "x[:, ::-1] - max(x, axis=1, keepdims=True)": lambda x: x[:, ::-1] - x.max(1, keepdims=True),
    "x - mean(x, axis=0)": lambda x: x - x.mean(0),
    "cumsum(x * x, axis=1)": lambda x: np.cumsum(x * x, 1),
    "cumsum(x, axis=0) + x[::-1]": lambda x: np.cumsum(x, 0) + x[::-1],
    "fir(f32(x) * 2, t)": lambda x: lfilter(TAPS, 1, x * 2),
    "fir(fir(x, t), t)": lambda x: lfilter(TAPS, 1, lfilter(TAPS, 1, x)),
    "transpose(x)": np.transpose,
}
VIEWS = [lambda a: a[:8, :8], lambda a: a, lambda a: a[::-2, 1::2], lambda a: a.T]


def check(formula, to_device, to_host, **options):
    table = f"tables.t = {{ values = {TAPS}, type = 'f32' }}" if "fir" in formula else ""
    text = f"pipeline.outputs = ['y']\ninputs.x = 'f32'\nnodes.y = '{formula}'\n{table}"
    pipeline = perch.loads(text, **options)
    for view in VIEWS:
        expected = np.random.default_rng(0).random((200, 200), "f4")
        array = to_device(expected)
        view(expected)[...] = CASES[formula](view(expected).astype("f8"))
        pipeline(x=view(array), out=view(array))
        np.testing.assert_allclose(to_host(array), expected, 1e-5, 1e-5)


@pytest.mark.parametrize("arch", ["cpu", "sm_90"])
@pytest.mark.parametrize("formula", CASES)
def test_on_the_cpu(formula, arch):
    check(formula, np.copy, np.asarray, device="cpu", arch=arch)


@pytest.mark.parametrize("formula", CASES)
def test_in_device_memory(formula, gpu, eager_profile):
    cupy = pytest.importorskip("cupy")
    check(formula, cupy.asarray, cupy.asnumpy, device=gpu, arch=eager_profile)


def test_two_outputs_swap_their_inputs(device):
    text = "pipeline.outputs = ['p', 'q']\ninputs = { a = 'i32', b = 'i32' }\n"
    pipeline = perch.loads(text + "nodes = { p = 'b[::-1]', q = 'a[::-1]' }", device=device)
    a, b = np.arange(3, dtype="i4"), np.arange(3, 6, dtype="i4")
    pipeline(a=a, b=b, out={"p": a, "q": b})
    assert (a.tolist(), b.tolist()) == ([5, 4, 3], [2, 1, 0])
