"""An image of ten times the memory, filtered whole, in chunks and on ranks."""

import json

import numpy as np
import pytest
from scipy import ndimage
from test_streaming import mpirun, needs_mpi

MEMORY = 400_000
IMAGE = np.random.default_rng(0).random((8_002, 125), np.float32)
FILTERS = {
    mode: f"gaussian_filter(median_filter(x, 3, mode='{mode}'), 1.0, mode='{mode}')"
    for mode in ("reflect", "mirror", "nearest", "wrap", "constant")
}
CASES = FILTERS | {
    "mixed": "uniform_filter(pad(x, 5, 'reflect'), 4, mode='wrap')[::2]",
    "halved": "resize(x, [4001, 50], method='cubic')",
}


def saved_bits(command, formula):
    """Saves the pipeline and its input. Gives the flags of a run, and the bits of a whole one."""
    assert IMAGE.nbytes >= 10 * MEMORY
    np.save("x.npy", IMAGE)
    command.pipeline('"f32"', formula)
    command.run("--in=x=x.npy", "--out=y=whole.npy")
    return ["--in=x=x.npy", "--out=y=y.npy", f"--memory={MEMORY}"], np.load("whole.npy").tobytes()


@pytest.mark.parametrize("case", CASES)
def test_chunks_give_the_bits_of_a_whole_run(command, case):
    flags, whole = saved_bits(command, CASES[case])
    plan = command("plan", "p.toml", "--shape=x=8002x125", flags[-1], "--device=cpu", "--json")
    assert json.loads(plan.stdout)["streaming"]["axis"] == 0
    assert command.run(*flags).stderr == ""
    assert np.load("y.npy").tobytes() == whole
    if case in FILTERS:
        expected = ndimage.gaussian_filter(ndimage.median_filter(IMAGE, 3, mode=case), 1, mode=case)
        np.testing.assert_allclose(np.load("y.npy"), expected, atol=1e-6)


@needs_mpi
@pytest.mark.parametrize("case", ["reflect", "wrap", "mixed"])
def test_three_ranks_give_the_bits_of_a_whole_run(command, case):
    flags, whole = saved_bits(command, CASES[case])
    done = mpirun(command, 3, *flags)
    assert (done.returncode, done.stderr) == (0, "")
    assert np.load("y.npy").tobytes() == whole


def test_a_resize_by_an_uneven_ratio_is_refused(command):
    flags, _ = saved_bits(command, "resize(x, [3000, 50])")
    assert '"y" needs the whole array at once' in command.refusal(*flags)
