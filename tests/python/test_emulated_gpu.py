"""Runs GPU tests of the schedules where there is no GPU, on the emulator of tests/emulator."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EMULATOR = Path(os.environ.get("PERCH_BUILD_DIR", ROOT / "build")) / "emulator"

# Large enough for a budget to be asked for, and cannot be cut into chunks.
LARGE_RUN = """
import numpy, perch
text = "pipeline.outputs = ['y']\\ninputs.x = 'f64'\\nnodes.y = 'x[1] + x[2]'"
print(perch.loads(text, device="cuda")(x=numpy.arange(9e6))["y"])
"""

MEMORY_PROGRAM = """
import ctypes, sys, numpy, perch
pipeline = perch.loads(sys.argv[1], device="cuda")
pipeline(x=numpy.ones((9000, 8), "f4"))
free, total = ctypes.c_size_t(), ctypes.c_size_t()
ctypes.CDLL("libcuda.so.1").cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
print(pipeline.plan(shapes={"x": (9000, 8)}).to_dict()["device_bytes"], total.value - free.value)
"""


def emulate(cache, *arguments, program=sys.executable):
    """What the program prints with these arguments."""
    if not (EMULATOR / "lib64" / "libcuda.so.1").exists():
        pytest.skip("the emulator needs the CUDA Toolkit's headers")
    environment = os.environ | {
        "CUDA_HOME": str(EMULATOR),
        "LD_LIBRARY_PATH": str(EMULATOR / "lib64"),
        "PERCH_CACHE_DIR": str(cache),
        "PERCH_REQUIRE_GPU": "1",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [program, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "tests",
    [
        ["tests/python/ops/test_schedules.py", "-k", "(one_kernel or divisor) and cuda"],
        ["tests/python/ops/test_random_graphs.py", "-k", "images_on_a_gpu", "--graphs", "24"],
        ["tests/python/ops/test_recurrences.py", "-k", "narrow_types and cuda"],
    ],
    ids=["directed", "random", "recurrence"],
)
def test_generated_kernels_agree_with_numpy(tmp_path, tests):
    emulate(tmp_path, "-m", "pytest", "-q", "--tb=short", *tests)


@pytest.mark.parametrize(
    "formula",
    ["x / sum(x, axis=0)", "bincount(reshape(u16(sum(x, axis=1)), [-1]), length=50000)"],
)
def test_a_run_takes_the_memory_that_its_plan_says(tmp_path, formula):
    text = f'pipeline.outputs = ["y"]\ninputs.x = "f32"\nnodes.y = "{formula}"'
    planned, used = map(int, emulate(tmp_path, "-c", MEMORY_PROGRAM, text).split())
    assert planned == pytest.approx(used, abs=256)  # each block is padded


def test_device_functions_and_callbacks(tmp_path):
    program = EMULATOR.parent / "tests" / "gpu_tests"
    assert "[       OK ]" in emulate(tmp_path, "--gtest_filter=Gpu/NativeOps.*", program=program)


def test_the_page_cache_is_free_memory_for_an_integrated_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("PERCH_EMULATE_INTEGRATED", "1")
    assert emulate(tmp_path, "-c", LARGE_RUN) == "3.0\n"
