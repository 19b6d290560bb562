"""Seeded chains of windows with every border: in chunks, against NumPy and SciPy."""

import json
import os

import numpy as np
import perch
import pytest
from scipy import ndimage

CHAINS = int(os.environ.get("PERCH_CHAINS", 40))
MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
PAD_MODES = ["symmetric", "reflect", "edge", "wrap", "constant"]
TAPS = [1, -2, 3, 0, 1, 5, -1]


def windows_for(random):
    """Each takes one axis of i64 to another, so that any order of them is exact."""
    mode, pad_mode = random.choice(MODES), random.choice(PAD_MODES)
    size, shift = int(random.integers(2, 9)), int(random.integers(-9, 10))
    border = {"mode": mode, "cval": 7, "origin": int(random.integers(-1, 1))}
    text = ", ".join(f"{key}={json.dumps(value)}" for key, value in border.items())
    widths = random.choice([0, 1, 4, 90], 2).tolist()
    return [
        (f"median_filter(X, {size}, {text})", lambda x: ndimage.median_filter(x, size, **border)),
        (
            f"maximum_filter(X, {size * 20}, {text})",
            lambda x: ndimage.maximum_filter(x, size * 20, **border),
        ),
        (
            f"i64(correlate1d(X % 99, {TAPS}, {text}))",
            lambda x: ndimage.correlate1d(x % 99, TAPS, **border),
        ),
        (f'pad(X, {widths}, "{pad_mode}")', lambda x: np.pad(x, widths, pad_mode)),
        (f"roll(X, {shift}) - X", lambda x: np.roll(x, shift) - x),
        (
            f"i64(fir(f32(X % 99), {TAPS}) + roll(X, {shift}) % 99)",
            lambda x: np.convolve(x % 99, TAPS)[: len(x)] + np.roll(x, shift) % 99,
        ),
        (f"convolve(X, {TAPS})", lambda x: np.convolve(x, TAPS)),
        (f'correlate(X, {TAPS}, "same")', lambda x: np.correlate(x, TAPS, "same")),
        ("i64(2 * gradient(X))", lambda x: np.int64(2 * np.gradient(x))),
        ("sum(sliding_window_view(X, 4), axis=1)", lambda x: np.convolve(x, [1] * 4, "valid")),
        ("X[1::3]", lambda x: x[1::3]),
        ("X[2:-5] + index(X[7:], 0)", lambda x: x[2:-5] + np.arange(len(x) - 7)),
        ("X - min(X)", lambda x: x - x.min()),
        ("ravel(X[:, None] * [1, 2])", lambda x: (x[:, None] * [1, 2]).ravel()),
    ]


def load(nodes, outputs, **options):
    lines = [f"nodes.{name} = '{formula}'" for name, formula in nodes.items()]
    head = [f"pipeline.outputs = {json.dumps(outputs)}", "inputs.x = 'i64'", "uniforms.sigma = 1.0"]
    return perch.loads("\n".join(head + lines), **options)


# The stored rows of a sort keep one whole run from fitting.
STORED = "sort(x, axis=1)[:, 2]"


def check_chain(device, seed):
    random = np.random.default_rng(seed)
    x = random.integers(-99, 99, (random.integers(9_000, 12_000), 5))
    nodes, expected = {"s0": STORED}, np.sort(x)[:, 2]
    for _ in range(random.integers(1, 5)):
        windows = windows_for(random)
        formula, reference = windows[random.integers(len(windows))]
        nodes[f"s{len(nodes)}"] = formula.replace("X", f"s{len(nodes) - 1}")
        expected = reference(expected)
    last = list(nodes)[-1]
    nodes |= {"total": f"sum({last})", "peak": f"argmax({last})"}
    pipeline = load(nodes, [last, "total", "peak"], device=device, memory=300_000)
    results = pipeline(x=x)
    np.testing.assert_array_equal(results[last], expected, f"{seed} {nodes}")
    assert (results["total"], results["peak"]) == (expected.sum(), expected.argmax()), (seed, nodes)


def test_chains_agree_with_numpy(device):
    for seed in range(CHAINS if device == "cpu" else 4):
        check_chain(device, seed)


def test_a_new_radius_gets_a_new_halo(device):
    x = np.random.default_rng(0).integers(-99, 99, (9_000, 5))
    pipeline = load(
        {"y": f"gaussian_filter({STORED}, sigma)"}, ["y"], device=device, memory=300_000
    )
    assert pipeline.plan(shapes={"x": x.shape}).to_dict()["streaming"]["chunks"] > 1
    for sigma in (1.0, 1.1, 9.0):
        expected = ndimage.gaussian_filter(np.float64(np.sort(x)[:, 2]), sigma)
        np.testing.assert_allclose(pipeline(x=x, sigma=sigma)["y"], expected, atol=1e-12)


@pytest.mark.parametrize(
    "formula", ["roll(cumsum(s), 1)", "roll(s, size(s) // 2)", "resize(s, [777], axes=[0])"]
)
def test_what_reaches_too_far_is_refused(formula):
    pipeline = load({"s": STORED, "y": formula}, ["y"], device="cpu", memory=300_000)
    with pytest.raises(perch.Error, match='"y" needs the whole array'):
        pipeline(x=np.ones((9_000, 5), np.int64))
