"""The benchmark runs, and notices a wrong result. Nothing here judges a time."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
pytest.importorskip("scipy")
perch = pytest.importorskip("perch")
pytestmark = pytest.mark.filterwarnings("ignore:.*fewer digits than the data")

from bench.compare.arrays import Arrays, TorchArrays  # noqa: E402
from bench.compare.cases import BY_NAME, Case, select  # noqa: E402
from bench.compare.images.opencv import OpenCV  # noqa: E402
from bench.compare.images.points import IMAGES  # noqa: E402
from bench.compare.measure import measure  # noqa: E402
from bench.compare.peers import Peer, Perch, SciPy, Torch, Variant  # noqa: E402
from bench.compare.sweep import SWEEP  # noqa: E402
from bench.compare.worker import Setting, Worker  # noqa: E402
from bench.compare.workloads import WORKLOADS  # noqa: E402


def faults(kind, arrays, folder):
    """Of one call of every workload and point, at a tiny size."""
    peer, found = kind("cpu", arrays, folder), {}
    for case in filter(kind.covers, (Case(name, 12, threads=1) for name in BY_NAME)):
        inputs = arrays.inputs(case, 0)
        got = peer.function(case, Variant())(**inputs, **peer.values(case)[1])
        expected = arrays.expected(case, inputs, 1)
        if fault := arrays.disagreement(
            case, got, expected, kind is not OpenCV, peer.compared(case)
        ):
            found[case.workload] = fault
    return found


@pytest.mark.parametrize("kind", [Perch, Peer, SciPy, OpenCV], ids=lambda kind: kind.name)
def test_every_case_agrees_with_numpy(kind, tmp_path):
    pytest.importorskip(kind.modules[0])
    assert faults(kind, Arrays(), tmp_path) == {}


@pytest.mark.parametrize("kind", [Perch, Torch], ids=lambda kind: kind.name)
def test_every_case_agrees_with_the_reference_that_a_gpu_uses(kind, tmp_path):
    pytest.importorskip("torch")
    assert faults(kind, TorchArrays("cpu"), tmp_path) == {}


def test_the_command_measures_and_reports(tmp_path):
    flags = ["--devices", "cpu", "--cpu-sizes", "13", "--threads", "1", "--peers", "NumPy", "SciPy"]
    flags += ["--workloads", "calibrate", "sobel", "--sweep", "sum.f32.nx3", "--no-floor"]
    flags += ["--images", "median5.u8*", "--side-by-side", "2"]
    flags += ["--arch", "launch.threads=128", "--build", Path(perch.__file__).parents[2]]
    command = [sys.executable, "-m", "bench.compare", *flags, "--out", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, timeout=300)
    rows = json.loads((tmp_path / "performance.json").read_text())["rows"]
    assert [row for row in rows if "error" in row] == []
    sobel = {row["peer"]: row for row in rows if row["workload"] == "sobel"}
    assert list(sobel) == ["Perch", "Perch, launch.threads=128", "NumPy", "SciPy"]
    assert sobel["Perch"]["bytes"] == 4 * (64 * 128 + 62 * 126)
    tables = (tmp_path / "performance.md").read_text()
    assert "| `calibrate` |" in tables and "| rows | 1 |" in tables
    assert "| `median5.u8.1080x1920` |" in tables and "(2 cases side by side)" in tables


def test_a_wrong_result_is_reported():
    arrays, case = Arrays(), Case("scale", 12)
    inputs = arrays.inputs(case, 0)
    expected = arrays.expected(case, inputs, 0)
    right = inputs["x"] * np.float32(np.sqrt(0.9 + np.pi))
    one_nan = np.where(np.arange(4096) == 2000, np.nan, right)
    assert arrays.disagreement(case, (right,), expected, strict=True) == ""
    assert "output 0" in arrays.disagreement(case, (right * 1.001,), expected, strict=True)
    assert "element 2000" in arrays.disagreement(case, (one_nan,), expected, strict=True)
    assert "shape" in arrays.disagreement(case, (right[None],), expected, strict=True)


class Stale(Perch):
    """Repeats its first results."""

    def function(self, case, variant):
        function, results = super().function(case, variant), []

        def call(**arguments):
            results[:] = results or function(**arguments)
            return tuple(results)

        return call


def test_a_stale_result_is_wrong_in_the_last_call(tmp_path):
    row = measure(Stale("cpu", Arrays(), tmp_path), Case("rowsum", 12), Variant(), by_device=True)
    assert row["error"].startswith("WRONG: in the last call")


class Fragile(Peer):
    def function(self, case, variant):
        if case.workload == "sobel":
            os._exit(3)
        if case.workload == "warp":
            time.sleep(600)
        return super().function(case, variant)


def test_a_crash_or_a_hang_spoils_one_case(tmp_path):
    worker = Worker(Fragile, Setting("cpu", tmp_path, True, False, patience=60))
    try:
        assert worker.measure(Case("sobel", 12), Variant()) == {"error": "its process ended with 3"}
        worker.setting = Setting("cpu", tmp_path, True, False, patience=0)
        assert worker.measure(Case("warp", 12), Variant()) == {"error": "no result in 0 s"}
        worker.setting = Setting("cpu", tmp_path, True, False, patience=60)
        assert worker.measure(Case("rowsum", 12), Variant()).keys() == {"first_ms", "ms"}
    finally:
        worker.stop()


def test_cases_are_chosen_by_name_kind_or_form():
    def names(workloads, *patterns):
        return [workload.name for workload in select(workloads, patterns)]

    assert len(BY_NAME) == len(WORKLOADS) + len(SWEEP) + len(IMAGES)
    assert names(WORKLOADS, "gelu", "select") == ["median", "stackmedian", "gelu"]
    assert names(SWEEP, "rmsnorm") == ["rmsnorm.f16.nx4096", "rmsnorm.f32.nx96"]
    with pytest.raises(ValueError, match="sofmax"):
        select(WORKLOADS, ["sofmax"])


def test_a_smaller_size_halves_the_longest_axis():
    assert Case("softmax", 24).shape == (4096, 4096)
    assert Case("stackmedian", 24).shape == (9, 1 << 20)
    assert Case("warp.f32.8191x8193", 25).shape == (4095, 4097)


def test_a_smaller_size_has_fewer_images_and_the_same_frame():
    assert Case("letterbox", 24).shape == (8, 1080, 1920, 3)
    assert Case("camera", 24).shape == (2160, 4800)
