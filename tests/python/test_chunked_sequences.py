"""Scans and recurrences in chunks, against NumPy and SciPy."""

import numpy as np
import perch
import pytest
from scipy import signal

SOS = signal.butter(3, 0.02, output="sos")
HEAD = f"""
pipeline.outputs = ["y"]
inputs.x = "f64"
tables.sos = {{ type = "f64", values = {SOS.tolist()} }}
[ops.held]
inputs = ["x"]
body = "last + i % 7"
loop = {{ along = 0, start = {{ last = "-x" }}, next = {{ last = "where(x > 3, x, last)" }} }}
[nodes]
"""


def held(x):
    latest = np.maximum.accumulate(np.where(x > 3, np.arange(len(x)), -1))
    return np.where(latest < 0, -x[0], x[latest]) + np.arange(len(x)) % 7


def sosfilt(x, axis=-1):
    return signal.sosfilt(SOS, x, axis)


def fir(x):
    return signal.lfilter([1, 2, 3], 1, x)


STEPS = {
    "cummax(X)": np.maximum.accumulate,
    "cummin(X - 5)": lambda x: np.minimum.accumulate(x - 5),
    "cumprod(1 + X / 1000)": lambda x: np.cumprod(1 + x / 1000),
    "sosfilt(sos, X)": sosfilt,
    "lfilter([1, 1], [1, -0.5, 0.1, 0.1], X)": lambda x: signal.lfilter(
        [1, 1], [1, -0.5, 0.1, 0.1], x
    ),
    "held(X)": held,
}
SETTINGS = {
    "STEP": lambda step, x: step(x),
    "fir(STEP, [1, 2, 3]) with fir(x, [1, 2, 3])": lambda step, x: fir(step(fir(x))),
    "diff(STEP) with x[5::2]": lambda step, x: np.diff(step(x[5::2])),
    "cumsum(STEP) with sosfilt(sos, x)": lambda step, x: np.cumsum(step(sosfilt(x))),
}


def in_chunks(device, tmp_path, formula, x):
    pipeline = perch.loads(f"{HEAD}y = '{formula}'", device=device, memory=200_000)
    np.save(tmp_path / "x.npy", x)
    perch.run_files(pipeline, {"x": tmp_path / "x.npy"}, {"y": tmp_path / "y.npy"})
    return np.load(tmp_path / "y.npy")


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("step", STEPS)
def test_what_is_carried_goes_from_chunk_to_chunk(device, tmp_path, step, setting):
    x = np.random.default_rng(0).normal(0, 1, 30_001)
    outer, _, inner = setting.partition(" with ")
    formula = outer.replace("STEP", step.replace("X", inner or "x"))
    expected = SETTINGS[setting](STEPS[step], x)
    actual = in_chunks(device, tmp_path, formula, x)
    np.testing.assert_allclose(actual, expected, 0, 1e-12 * np.abs(expected).max())


@pytest.mark.parametrize(("shape", "axis"), [((9000, 3), 0), ((3, 9000), 1), ((50, 600), 1)])
def test_several_series(device, tmp_path, shape, axis):
    x = np.random.default_rng(0).normal(0, 1, shape)
    x[2, 2] = np.nan
    actual = in_chunks(device, tmp_path, f"sosfilt(sos, x, {axis}) + cummax(x, {axis})", x)
    np.testing.assert_allclose(actual, sosfilt(x, axis) + np.maximum.accumulate(x, axis), 0, 1e-12)
