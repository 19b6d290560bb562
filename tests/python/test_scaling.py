"""Chunked runs of the library, on host arrays."""

import runpy
from pathlib import Path

import numpy as np
import perch
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"
PIPELINE = """
pipeline.outputs = ["y", "top"]
inputs.x = "i32"
uniforms.gain = 2
nodes.top = "max(x)"
nodes.y = "cumsum(x * gain - top) % 1000"
"""


def test_chunks_follow_new_values_lengths_and_strides(device):
    pipeline = perch.loads(PIPELINE, device=device, memory=200_000)
    x = np.random.default_rng(3).integers(0, 99, 100_000, dtype=np.int32)
    for given, gain in [(x, 2), (x, 5), (x[::-2], 5), (x[:10], 3)]:
        results = pipeline(x=given, gain=gain)
        np.testing.assert_array_equal(results["y"], np.cumsum(given * gain - given.max()) % 1000)
        assert results["top"] == given.max()


def test_a_sort_that_does_not_fit_is_refused(device):
    text = 'pipeline.outputs = ["y"]\ninputs.x = "f32"\nnodes.y = "sort(x)"'
    with pytest.raises(perch.Error, match='"y" needs the whole array'):
        perch.loads(text, device=device, memory=10_000)(x=np.ones(100_000, np.float32))


def test_quantiles_of_a_long_array_are_counted_in_chunks(device):
    text = """
    pipeline.outputs = ["middle", "ends"]
    inputs.x = "f32"
    nodes = { middle = "median(x)", ends = "nanquantile(x, [0, 1], axis=0)" }
    """
    x = np.random.default_rng(5).normal(size=(300_000, 2)).astype(np.float32)
    results = perch.loads(text, device=device, memory=1_500_000)(x=x)
    assert results["middle"] == np.median(x)
    np.testing.assert_array_equal(results["ends"], [x.min(axis=0), x.max(axis=0)])


def test_many_long_rows_are_selected_from_in_chunks(device):
    text = """
    pipeline.outputs = ["middle", "ends"]
    inputs.x = "f32"
    nodes = { middle = "median(x, axis=1)", ends = "nanquantile(x, [0, 1], axis=1)" }
    """
    x = np.random.default_rng(5).normal(size=(43, 5001)).astype(np.float32)
    results = perch.loads(text, device=device, memory=200_000)(x=x)
    np.testing.assert_array_equal(results["middle"], np.median(x, axis=1))
    np.testing.assert_array_equal(results["ends"], [x.min(axis=1), x.max(axis=1)])


def test_the_dask_example(capsys):
    pytest.importorskip("dask.array")
    expected = runpy.run_path(str(EXAMPLES / "calibrate.py"))["results"]["celsius"].mean()
    capsys.readouterr()
    runpy.run_path(str(EXAMPLES / "dask_blocks.py"))
    assert float(capsys.readouterr().out.split()[1]) == pytest.approx(expected)


def test_a_generated_array_is_cut_once_its_length_no_longer_fits(device):
    text = 'pipeline.outputs = ["y"]\nuniforms.n = 9\nnodes.y = "max(cumsum(arange(n)) % 1000)"'
    pipeline = perch.loads(text, device=device, memory=100_000)
    for n in (9, 100_000, 70_001):
        assert pipeline(n=n)["y"] == (np.cumsum(np.arange(n)) % 1000).max()
    sort = perch.loads(text.replace("cumsum", "sort"), device=device, memory=100_000)
    assert sort()["y"] == 8
    with pytest.raises(perch.Error, match='"y" needs the whole array'):
        sort(n=100_000)
