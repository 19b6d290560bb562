"""Draws every workload: each peer's time against the floor, and Perch's lead or loss."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .comparison import Comparison, Row, headlines, mean, title

AHEAD, BEHIND = "#d9480f", "#495057"
MARKS = {
    "Perch": (AHEAD, "o"),
    "Perch, thrust": (AHEAD, "+"),
    "PyTorch": ("#adb5bd", "s"),
    "torch.compile": ("#1c7ed6", "D"),
    "JAX": ("#37b24d", "^"),
    "CuPy": ("#9775fa", "v"),
    "NPP": ("#76b900", "*"),
    "OpenCV": ("#e64980", "*"),
    "Thrust and CUB": ("#343a40", "x"),
    "NumPy": ("#868e96", "s"),
    "SciPy": ("#0ca678", "^"),
    "numexpr": ("#f2b705", "v"),
}


def _with_mean(ratios: list[float | None]) -> list[float]:
    """A mean over only some of the workloads would not compare with the others."""
    return [ratio or math.nan for ratio in [*ratios, mean(ratios) if all(ratios) else None]]


def _draw_times(axes: Any, comparison: Comparison) -> None:
    for peer in (peer for peer in comparison.peers if peer in MARKS):
        ratios = _with_mean([comparison.over_floor(peer, name) for name in comparison.workloads])
        colour, marker = MARKS[peer]
        layer = 3 if peer == "Perch" else 2
        axes.scatter(
            ratios, range(len(ratios)), 22, colour, marker=marker, label=peer, zorder=layer
        )
    axes.set_xlabel("time, in multiples of the floor (lower is better)")
    axes.grid(axis="y", color="#e9ecef")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.06), ncols=5, frameon=False)


def _draw_leads(axes: Any, comparison: Comparison) -> None:
    leads = _with_mean([comparison.lead(name, comparison.others) for name in comparison.workloads])
    for place, lead in enumerate(leads):
        if not math.isnan(lead):
            axes.barh(place, lead - 1, 0.7, left=1, color=AHEAD if lead >= 1 else BEHIND)
            where = (max(lead, 1), place)
            axes.annotate(f"{lead:.2f}", where, (3, 0), textcoords="offset points", va="center")
    known = [1, *(lead for lead in leads if not math.isnan(lead))]
    axes.set_xlim(min(known) / 1.3, max(known) * 2)
    axes.set_xlabel("Perch's lead over the fastest peer")


def draw_chart(path: Path, results: Row) -> None:
    panels = [
        (title(results, device, threads), comparison)
        for device in ("cuda", "cpu")
        for threads, comparison in list(headlines(results, device).items())[:1]
    ]
    if not panels:
        return
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "perch", "font.size": 9}):
        heights = [1.4 + 0.19 * len(comparison.workloads) for _, comparison in panels]
        figure = Figure(figsize=(10, sum(heights)), layout="constrained")
        grid = figure.subplots(len(panels), 2, squeeze=False, sharey="row", width_ratios=[3, 2])
        for (times, leads), (heading, comparison) in zip(grid, panels, strict=True):
            for axes in (times, leads):
                axes.set_xscale("log")
                axes.axvline(1, color="#868e96", linewidth=0.8)
                axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
                axes.xaxis.set_minor_formatter(NullFormatter())
                axes.spines[["top", "right"]].set_visible(False)
            _draw_times(times, comparison)
            _draw_leads(leads, comparison)
            names = [*comparison.workloads, "geometric mean"]
            times.set_yticks(range(len(names)), names)
            times.set_ylim(len(names) - 0.4, -0.6)
            times.set_title(heading, loc="left")
        figure.savefig(path, metadata={"Date": None})
