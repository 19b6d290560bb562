"""Runs GPU tests of the schedules where there is no GPU, on the emulator of tests/emulator."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EMULATOR = Path(os.environ.get("PERCH_BUILD_DIR", ROOT / "build")) / "emulator"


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
    if not (EMULATOR / "lib64" / "libcuda.so.1").exists():
        pytest.skip("the emulator needs the CUDA Toolkit's headers")
    environment = os.environ | {
        "CUDA_HOME": str(EMULATOR),
        "LD_LIBRARY_PATH": str(EMULATOR / "lib64"),
        "PERCH_CACHE_DIR": str(tmp_path),
        "PERCH_REQUIRE_GPU": "1",
    }
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", *tests]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
