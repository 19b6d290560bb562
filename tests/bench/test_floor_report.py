"""The floor's section of the manual is made from what perch_floor printed."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

PRINTED = """CPU (avx2), threads: 2

n = 2^20; a copy moves 20.0 GB/s
workload             ms   floor ms ms / floor   first ms  cached ms  extra MB  last output ends
scale            0.8000     0.4000      2.000       12.4       10.6       0.0  1.659243

scale at n = 4096: 0.98 us a call
"""


@pytest.fixture
def report(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from bench.compare import report

    return report


def test_runs_become_tables_and_failures_are_named(report):
    text = report.SECTIONS["floor"]({"floor": {"good": PRINTED, "bad": "error: no memory\n"}})
    assert "| `scale` | 0.800 (2.00) |" in text
    assert "`bad` failed: error: no memory" in text


def test_the_manual_shows_the_kept_results(report):
    results = json.loads((ROOT / "docs" / "performance.json").read_text())
    assert report.SECTIONS["floor"](results) in (ROOT / "docs" / "performance.md").read_text()
