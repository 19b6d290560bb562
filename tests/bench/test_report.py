"""The manual's tables say what was measured."""

import json
from pathlib import Path

import pytest

from bench.compare import report

ROOT = Path(__file__).parents[2]

PRINTED = """CPU (avx2), threads: 2

n = 2^20; a copy moves 20.0 GB/s
workload             ms   floor ms ms / floor   first ms  cached ms  extra MB  last output ends
scale            0.8000     0.4000      2.000       12.4       10.6       0.0  1.659243

scale at n = 4096: 0.98 us a call
"""


def row(peer, workload, ms, **more):
    case = {"device": "cuda", "power": 27, "source": "", "threads": 0, "version": "1"}
    return {"peer": peer, "workload": workload, "ms": ms} | case | more


def run(*rows, card="a card"):
    return {"hardware": {"cuda": card}, "power": {"cuda": 27}, "floor": {}, "rows": list(rows)}


def test_losses_count_in_the_mean_and_a_wrong_peer_does_not():
    text = report.SECTIONS["gpu"](
        run(
            row("Perch", "won", 1, floor_ms=1),
            row("JAX", "won", 8),
            row("PyTorch", "won", 0.1, error="WRONG"),
            row("Perch", "lost", 4, floor_ms=1, target=2),
            row("JAX", "lost", 3),
            row("PyTorch", "lost", 2),
        )
    )
    assert "| `won` | 1.00 | 8.00 | failed | 1.00 |  | 8.00 |" in text
    assert "| `lost` | 4.00 | 3.00 | 2.00 | **4.00** | 2.00 | **0.50** |" in text
    assert "| geometric mean |  |  |  | 2.00 |  | 2.00 |" in text
    assert "PyTorch failed on `won`" in text


def test_a_point_is_behind_past_both_margins_or_if_it_fails():
    times = {"near": (1.1, 1), "short": (0.004, 0.002), "slow": (1.2, 1), "broken": (0.5, 1)}
    rows = [
        row(peer, name, ms, sweep=True, kind="rows", floor_ms=1)
        for name, pair in times.items()
        for peer, ms in zip(("Perch", "JAX"), pair, strict=True)
    ]
    rows[-2]["error"] = "WRONG"
    text = report.SECTIONS["sweep"](run(*rows))
    assert [name for name in times if f"| `{name}` |" in text] == ["slow", "broken"]
    assert "| **0.50** | 2 |" in text


def test_the_headline_names_each_loss_and_failure():
    times = {"won": (1, 16), "level": (1, 1), "lost": (4, 2), "broken": (1, 100)}
    rows = [
        row(peer, name, ms, floor_ms=1)
        for name, pair in times.items()
        for peer, ms in zip(("Perch", "JAX"), pair, strict=True)
    ]
    rows[-2]["error"] = "WRONG"
    text = " ".join(report.SECTIONS["headline"](run(*rows)).split())
    assert "over 3 workloads, Perch is 2.0 times as fast as JAX" in text
    assert "ahead on 1, within 5% on 1, and slower, by these factors, on `lost` (2.00)" in text
    assert "It failed on `broken`" in text


def test_an_image_op_is_bold_past_twice_opencvs_time_or_behind_scipy():
    times = {"near": (3, 2, 6), "slow": (6, 2, 3)}
    rows = [
        row(peer, name, ms, images=True, floor_ms=1)
        for name, three in times.items()
        for peer, ms in zip(("Perch", "OpenCV", "SciPy"), three, strict=True)
    ]
    text = report.SECTIONS["images"](run(*rows))
    assert "| `near` | 3.00 | 2.00 | 6.00 | 3.00 | 1.50 | 2.00 |" in text
    assert "| `slow` | 6.00 | 2.00 | 3.00 | 6.00 | **3.00** | **0.50** |" in text
    assert report.SECTIONS["gpu"](run(*rows)) == "Not measured."


def test_runs_merge_if_they_are_of_one_card_and_clock():
    merged = report.merge(
        [run(row("Perch", "a", 2), row("JAX", "a", 3)), run(row("Perch", "a", 1))]
    )
    assert [each["ms"] for each in merged["rows"]] == [1, 3]
    with pytest.raises(ValueError, match="another"):
        report.merge([run(row("Perch", "a", 2)), run(row("JAX", "a", 3), card="another")])
    with pytest.raises(ValueError, match="quick"):
        report.merge([run(row("JAX", "a", 3)), run(row("Perch", "a", 2)) | {"quick": True}])


def test_runs_become_tables_and_failures_are_named():
    text = report.SECTIONS["floor"]({"floor": {"good": PRINTED, "bad": "error: no memory\n"}})
    assert "| `scale` | 0.800 (2.00) |" in text
    assert "`bad` failed: error: no memory" in text


@pytest.mark.parametrize("section", report.SECTIONS)
def test_the_manual_shows_the_kept_results(section):
    results = json.loads((ROOT / "docs" / "performance.json").read_text())
    shown = f"<!-- {section} -->\n{report.SECTIONS[section](results)}\n<!-- end -->"
    assert shown in (ROOT / "docs" / "performance.md").read_text()
    assert section != "headline" or shown in (ROOT / "README.md").read_text()
