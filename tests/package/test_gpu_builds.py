"""What a build takes for GPUs, by the nvcc that it finds. A small script stands in for that."""

import runpy
import subprocess

import pytest
from outside import ROOT

NO_CARD = "nvcc warning : Cannot find valid GPU for '-arch=native'\n#$ ptxas -arch=sm_75"
KNOWN = "sm_70 sm_75 sm_80 sm_86 sm_87 sm_89 sm_90 sm_100 sm_103 sm_110 sm_120 sm_121"


def mock_nvcc(folder, says):
    (folder / "bin").mkdir()
    nvcc = folder / "bin/nvcc"
    nvcc.write_text(f"#!/bin/sh\ncat <<'END' | tee /dev/stderr\n{says}\nEND\n")
    nvcc.chmod(0o755)
    return nvcc


@pytest.mark.parametrize(
    ("asked", "processor", "nvcc_says", "outcome"),
    [
        ("native", "x86_64", "ptxas -arch=sm_70\nptxas -arch=sm_86 -arch=sm_120", "for 86;120\n"),
        ("native", "x86_64", NO_CARD, "for 90\n"),
        ("all-major;86;90", "x86_64", KNOWN, "for 75;80;90;100;120;86\n"),
        ("all-major", "aarch64", KNOWN, "for 75;80;87;90;100;110;120\n"),
        ("sm_86", "x86_64", "", 'has "sm_86", but takes only native'),
    ],
    ids=["own", "none", "major", "jetson", "wrong"],
)
def test_architectures(tmp_path, asked, processor, nvcc_says, outcome):
    command = [
        "cmake",
        f"-DCUDAToolkit_NVCC_EXECUTABLE={mock_nvcc(tmp_path, nvcc_says)}",
        f"-DPERCH_CUDA_ARCHITECTURES={asked}",
        f"-DCMAKE_SYSTEM_PROCESSOR={processor}",
        f"-P{ROOT / 'cmake/cuda_architectures.cmake'}",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert outcome in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("release", "option", "needed"),
    [("12.6", "ON", False), ("13.0", "ON", False), ("12.4", "ON", True), ("12.4", "off", False)],
)
def test_pip_takes_wheels_only_for_want_of_a_toolkit(
    tmp_path, monkeypatch, release, option, needed
):
    mock_nvcc(tmp_path, f"Cuda compilation tools, release {release}, V{release}.1")
    monkeypatch.setenv("CUDAToolkit_ROOT", str(tmp_path))
    monkeypatch.setenv("PERCH_CUDA", option)
    hooks = runpy.run_path(str(ROOT / "bindings/python/cuda_wheels.py"))
    assert ("nvcc" in str(hooks["get_requires_for_dynamic_metadata"]({}))) == needed
    assert ("nvrtc" in str(hooks["dynamic_metadata"]({}, {}))) == needed
