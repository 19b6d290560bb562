"""A GPU's plans are tuned to their shapes, and must still serve a short last chunk and a pipe."""

import json

import numpy as np
import pytest

TABLE = "[tables]\nt = { expr = 'i / 2', size = 64, type = 'f32' }"
CASES = [
    ("x / sum(x, axis=1, keepdims=True)", (9001, 64), lambda x: x / x.sum(1, keepdims=True)),
    ("cumsum(x * x, axis=0)", (30_011, 16), lambda x: np.cumsum(x * x, 0)),
    ("cumsum(x * x)", (400_003,), lambda x: np.cumsum(x * x)),
    ("median(x, axis=1)", (40_003, 9), lambda x: np.median(x, 1)),
    ("median(x, axis=1)", (7, 2**18), lambda x: np.median(x, 1)),
    ("searchsorted(t, x)", (400_003,), lambda x: np.searchsorted(np.arange(64) / 2, x)),
]
FILE_CASES = [
    ("x - mean(x, axis=0)", (30_011, 16), lambda x: x - x.mean(0)),
    ("x[2:, 1:] - x[:-2, :-1]", (9001, 64), lambda x: x[2:, 1:] - x[:-2, :-1]),
    ("median(x, axis=0)", (5, 80_003), lambda x: np.median(x, 0)),
    ("sort(x, axis=0)", (3, 100_003), lambda x: np.sort(x, 0)),
]


@pytest.mark.parametrize(
    ("source", "formula", "shape", "reference"),
    [("pipe", *case) for case in CASES] + [("file", *case) for case in CASES + FILE_CASES],
)
def test_chunks_agree_with_numpy(command, source, formula, shape, reference):
    x = np.random.default_rng(6).integers(1, 32, shape).astype("f4")
    declared = json.dumps(["n", *shape[1:]])
    declaration = f'{{ type = "f32", shape = {declared} }}' if source == "pipe" else '"f32"'
    command.pipeline(declaration, formula, TABLE if "(t," in formula else "")
    flags = ["--arch=sm_90", f"--memory={x.nbytes * 3 // 4}", "--out=y=y.npy"]
    if source == "pipe":
        command.run(*flags, "--in=x=-:format=raw", input=x.tobytes(), text=False)
    else:
        np.save("x.npy", x)
        command.run(*flags, "--in=x=x.npy")
    np.testing.assert_allclose(np.load("y.npy"), reference(x.astype("f8")), 1e-6, 1e-5)
