"""Seeded chains of slices, differences, filters and reshapes, in chunks, against NumPy."""

import json
import os

import numpy as np
import perch
import pytest

CHAINS = int(os.environ.get("PERCH_CHAINS", 60))


def at(x, index):
    return x[np.clip(index, 0, len(x) - 1)]


def lagged(x, by):
    return at(x, np.arange(len(x)) + by)


def filtered(x):
    return np.convolve(x, [1, -2, 3])[: len(x)]


def in_threes(x):
    return x[: len(x) // 3 * 3].reshape(-1, 3)


# Each takes one axis of i64 to another, so that any order of them is exact.
STEPS = [
    ("diff({0})", np.diff),
    ("diff({0}, n=3)", lambda x: np.diff(x, 3)),
    ("{0}[5:]", lambda x: x[5:]),
    ("{0}[:-7]", lambda x: x[:-7]),
    ("{0}[:1500]", lambda x: x[:1500]),
    ("{0}[::2]", lambda x: x[::2]),
    ("{0}[4:-1:3]", lambda x: x[4:-1:3]),
    ("{0}[:-1:2] - {0}[1::2]", lambda x: x[:-1:2] - x[1::2]),
    ("{0}[2:] + {0}[1:-1] * {0}[:-2]", lambda x: x[2:] + x[1:-1] * x[:-2]),
    ("{0}[index({0}, 0) + 3]", lambda x: lagged(x, 3)),
    ("{0}[index({0}, 0) - 2]", lambda x: lagged(x, -2)),
    ("{0}[abs(index({0}, 0) - 3)]", lambda x: at(x, abs(np.arange(len(x)) - 3))),
    ("{0}[minimum(2 + index({0}, 0), size({0}) - 3)]", lambda x: at(x[:-2], np.arange(len(x)) + 2)),
    ("{0}[index({0}, 0) + clip({0}, -4, 5)]", lambda x: lagged(x, np.clip(x, -4, 5))),
    ("{0}[index({0}, 0) - index({0}, 0) % 4]", lambda x: at(x, np.arange(len(x)) // 4 * 4)),
    ("i64(fir(f64({0} % 1000), [1, -2, 3]))", lambda x: filtered(x % 1000)),
    ("cumsum({0})", np.cumsum),
    ("{0} - max({0})", lambda x: x - x.max()),
    ("{0} + index({0}, 0) * size({0})", lambda x: x + np.arange(len(x)) * len(x)),
    ("sum(reshape({0}[:size({0}) // 3 * 3], [-1, 3]), axis=1)", lambda x: in_threes(x).sum(1)),
    ("ravel({0}[:, None] * [1, 2])", lambda x: (x[:, None] * [1, 2]).ravel()),
]
ENDS = {
    "rows": ("{0}", lambda x: x),
    "turned": ("[{0}, -{0}]", lambda x: np.stack([x, -x])),
    "total": ("sum({0})", np.sum),
    "least": ("min({0})", np.min),
    "peak": ("argmax({0})", np.argmax),
    "counts": ("bincount({0} % 5, length=5)", lambda x: np.bincount(x % 5, minlength=5)),
    "rare": ("compress({0} % 64 == 5, i8({0}))", lambda x: x[x % 64 == 5].astype("i1")),
    "spread": ("var({0} % 1000 + 1e12)", lambda x: (x % 1000).var()),
    "middle": ("mean({0} % 1000)", lambda x: (x % 1000).mean()),
}


def load(nodes, outputs, device, memory):
    lines = [f"nodes.{name} = '{formula}'" for name, formula in nodes.items()]
    text = "\n".join([f"pipeline.outputs = {json.dumps(outputs)}", "inputs.x = 'i64'", *lines])
    return perch.loads(text, device=device, memory=memory)


def check_chain(device, seed):
    random = np.random.default_rng(seed)
    expected = x = random.integers(-99, 99, random.integers(20_000, 30_000))
    nodes = {"s0": "cumsum(x)"}  # so that one whole run cannot fit
    expected = expected.cumsum()
    for step in random.integers(len(STEPS), size=random.integers(1, 5)):
        formula, reference = STEPS[step]
        nodes[f"s{len(nodes)}"] = formula.format(f"s{len(nodes) - 1}")
        expected = reference(expected)
    ends = {name: formula.format(list(nodes)[-1]) for name, (formula, _) in ENDS.items()}
    results = load(nodes | ends, list(ends), device, 150_000)(x=x)
    for name, (_, reference) in ENDS.items():
        if results[name].dtype.kind == "f":
            assert results[name] == pytest.approx(reference(expected), 1e-12), (name, nodes)
        else:
            np.testing.assert_array_equal(results[name], reference(expected), f"{name} {nodes}")


def test_chains_agree_with_numpy(device):
    for seed in range(CHAINS if device == "cpu" else 3):
        check_chain(device, seed)


def test_a_slice_along_a_later_axis(device):
    x = np.random.default_rng(1).integers(0, 99, (2, 30_001))
    nodes = {"y": "diff(cumsum(x, axis=1)[:, 3::2])", "peak": "argmax(y)", "sums": "sum(y, axis=1)"}
    results = load(nodes, list(nodes), device, 100_000)(x=x)
    y = np.diff(x.cumsum(1)[:, 3::2])
    np.testing.assert_array_equal(results["y"], y)
    np.testing.assert_array_equal(results["sums"], y.sum(1))
    assert results["peak"] == y.argmax()


def test_the_variance_of_an_empty_slice(device):
    nodes = {"y": "var(cumsum(x, axis=0)[2:, 1:])"}
    assert np.isnan(load(nodes, ["y"], device, 100_000)(x=np.ones((2, 30_000), np.int64))["y"])


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [
        ("compress(s >= 0, s)", '"y" keeps more than'),
        ("sum(compress(s > 9, s))", '"y" needs the whole array'),
        ("size(compress(s > 9, s))", '"y" needs the whole array'),
        ("s[-9:]", '"y" needs the whole array'),
        ("s[::2] + s[:15000]", '"y" needs the whole array'),
        ("s[20000:]", "smallest chunk"),
    ],
)
def test_what_cannot_be_cut_is_refused(formula, complaint):
    pipeline = load({"s": "cumsum(x)", "y": formula}, ["y"], "cpu", 100_000)
    with pytest.raises(perch.Error, match=complaint):
        pipeline(x=np.ones(30_000, np.int64))
