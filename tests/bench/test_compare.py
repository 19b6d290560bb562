"""The benchmark runs, and notices a wrong result. Nothing here judges a time."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
pytest.importorskip("scipy")
perch = pytest.importorskip("perch")


def test_perch_agrees_with_numpy_on_every_workload(tmp_path):
    build = Path(perch.__file__).parents[2]
    flags = ["--devices", "cpu", "--cpu-sizes", "13", "--peers", "NumPy", "--no-floor"]
    command = [sys.executable, "-m", "bench.compare", *flags, "--build", build, "--out", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, timeout=300)
    rows = json.loads((tmp_path / "performance.json").read_text())["rows"]
    assert len(rows) == 14
    assert [row for row in rows if "error" in row] == []
    assert "| `calibrate` |" in (tmp_path / "performance.md").read_text()


def test_a_wrong_result_is_reported(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from bench.compare import cases

    case = cases.Case("scale", 12)
    right = cases.sample_of(case.tiles()[0] * np.sqrt(0.9 + np.pi), np.asarray)
    assert cases.disagreement(case, [right]) == ""
    assert "output 0" in cases.disagreement(case, [right * 1.001])
