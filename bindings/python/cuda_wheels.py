"""NVIDIA's wheels, which stand in for the CUDA Toolkit where pip's build finds none.

scikit-build-core asks this module what else the build and the package need. CMake runs it, and it
prints the folder of the wheels if the build is to use them.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from importlib import metadata

LEAST_TOOLKIT = (12, 6)
# The first of its major version, as a linker refuses code from a later nvcc and a driver its PTX.
TO_BUILD = [
    f"nvidia-{part}==13.0.*"
    for part in (
        "cuda-cccl",
        "cuda-crt",
        "cuda-nvcc",
        "cuda-nvrtc",
        "cuda-runtime",
        "nvjitlink",
        "nvtx",
        "nvvm",
    )
]
# Wide enough for the copies that PyTorch pins.
TO_RUN = ["nvidia-cuda-nvrtc==13.*", "nvidia-nvjitlink==13.*"]


def has_toolkit() -> bool:
    """Whether the nvcc that CMake would find is recent enough."""
    roots = [os.environ.get(name) for name in ("CUDAToolkit_ROOT", "CUDA_PATH")]
    folders = [f"{root}/bin" for root in roots if root]
    folders += [*os.get_exec_path(), "/usr/local/cuda/bin"]
    nvcc = shutil.which("nvcc", path=os.pathsep.join(folders))
    if nvcc is None:
        return False
    said = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout
    version = re.search(r"release (\d+)\.(\d+)", said)
    return version is not None and (int(version[1]), int(version[2])) >= LEAST_TOOLKIT


def needs_wheels() -> bool:
    is_off = os.environ.get("PERCH_CUDA", "ON").upper() in ("OFF", "0", "FALSE", "NO")
    return not is_off and not has_toolkit()


def get_requires_for_dynamic_metadata(settings: Mapping[str, object]) -> list[str]:
    return TO_BUILD if needs_wheels() else []


def dynamic_metadata(
    settings: Mapping[str, object], project: Mapping[str, object]
) -> dict[str, list[str]]:
    return {"dependencies": ["numpy>=1.26", *(TO_RUN if needs_wheels() else [])]}


def dynamic_wheel(settings: Mapping[str, object]) -> dict[str, bool]:
    return {"dependencies": True}


if __name__ == "__main__" and needs_wheels():
    for wheel in metadata.distributions(name="nvidia-cuda-nvcc"):
        print(wheel.locate_file("nvidia/cu13"))
        break
