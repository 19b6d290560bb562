"""Pipelines with no input, in chunks and across ranks."""

import json
import os

import numpy as np
import pytest
from test_streaming import mpirun, needs_mpi

ROWS = 20_011
WALK = """
[ops.walk]
inputs = ["n"]
body = "s"
loop = { rounds = 6, start = { s = 0 }, next = { s = "s + exp(random_normal(n, 5, i))" } }
"""
LONG = {
    "bits": "random_bits(n, 7, 2)",
    "points": "random_uniform([n, 2], 8)",
    "inside": "count_nonzero(sum(points ** 2, axis=1) < 1)",
    "walked": "walk(n)",
    "steps": "diff(arange(n) ** 2)",
    "sums": "cumsum(bits >> 20) - max(bits)",
    "doubled": "repeat(linspace(0, 1, n), 2)",
    "looked_up": "linspace(-1, 1, 9)[bits % 9]",
}
SQUARE = {
    "grid": "arange(300)[:, None] * 1000 + arange(300)",
    "noise": "random_bits([300, 300], 1)",
}
WITH_INPUTS = {
    "y": "sum(random_bits([n, 1], 3) % 100 > x, axis=0)",
    "z": "random_bits(n, 3) // x[0]",
}


@pytest.fixture(params=[LONG, SQUARE, WITH_INPUTS], ids=["long", "square", "with_inputs"])
def generated(request, command):
    """Saves a pipeline, and gives its flags and a function that reads its files."""
    nodes = "".join(f'{name} = "{formula}"\n' for name, formula in request.param.items())
    header = f"pipeline.outputs = {json.dumps(list(request.param))}\nuniforms.n = {ROWS}\n"
    flags = [f"--out={name}={name}.npy" for name in request.param]
    if request.param is WITH_INPUTS:
        np.save("x.npy", np.arange(1, 8))
        header += 'inputs.x = "i64"\n'
        flags.append("--in=x=x.npy")
    command.save("p.toml", f"{header}{WALK}[nodes]\n{nodes}")
    return flags, lambda: {name: np.load(f"{name}.npy").tobytes() for name in request.param}


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_chunks_give_the_bits_of_a_whole_run(command, generated, device):
    if device == "cuda" and "cuda:" not in command("devices").stdout:
        assert not os.environ.get("PERCH_REQUIRE_GPU")
        pytest.skip("no GPU")
    flags, read = generated
    command("run", "p.toml", "--device", device, *flags)
    whole = read()
    command("run", "p.toml", "--device", device, *flags, "--memory", "100K")
    assert read() == whole


@needs_mpi
def test_ranks_give_the_bits_of_one_process(command, generated):
    flags, read = generated
    command.run(*flags)
    whole = read()
    done = mpirun(command, 3, *flags)
    assert (done.returncode, done.stderr) == (0, "")
    assert read() == whole


def test_the_plan_shows_the_chunks_of_the_axis_that_is_asked_for(command):
    command.save("p.toml", 'pipeline.outputs = ["y"]\nnodes.y = "random_bits([5000, 3000], 1)"')
    for axis in ("0", "1"):
        plan = command("plan", "p.toml", "--arch", "sm_90", "--memory", "4M", "--split", axis)
        assert f"rows along axis {axis}" in plan.stdout
