"""Turns the measured JSON into tables and a chart, and puts them into the manual."""

from __future__ import annotations

import re
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .floor import FloorRun, read_run

Row = dict[str, Any]
FRAMEWORKS = ("PyTorch", "torch.compile", "JAX")
COLOURS = {
    "Perch": "#d9480f",
    "PyTorch": "#adb5bd",
    "torch.compile": "#1c7ed6",
    "JAX": "#37b24d",
    "CuPy": "#9775fa",
    "Thrust and CUB": "#343a40",
    "NumPy": "#868e96",
    "numexpr": "#f2b705",
}


def _distinct(rows: Iterable[Row], key: str) -> list[Any]:
    return list(dict.fromkeys(row[key] for row in rows))


def _where(rows: Iterable[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _markdown(head: list[str], lines: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(head) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, rule, *lines])


@dataclass
class Comparison:
    """Rows that differ only in their peer and their workload."""

    rows: list[Row]

    def ms(self, peer: str, workload: str, key: str = "ms") -> float | None:
        rows = _where(self.rows, peer=peer, workload=workload)
        return rows[0][key] if rows and "error" not in rows[0] else None

    @property
    def peers(self) -> list[str]:
        return _distinct(self.rows, "peer")

    @property
    def workloads(self) -> list[str]:
        return _distinct(self.rows, "workload")

    def lead(self, workload: str, rivals: Iterable[str]) -> float | None:
        """How many times as fast Perch is as the fastest of `rivals`."""
        ours = self.ms("Perch", workload)
        theirs = [ms for peer in rivals if peer != "Perch" and (ms := self.ms(peer, workload))]
        return min(theirs) / ours if ours and theirs else None

    def mean_lead(self, rivals: Iterable[str]) -> str:
        leads = [lead for name in self.workloads if (lead := self.lead(name, rivals))]
        return f"{statistics.geometric_mean(leads):.2f}" if leads else ""

    def rivals(self) -> dict[str, list[str]]:
        groups = {"lead over all": self.peers}
        if self.rows[0]["device"] == "cuda":
            groups = {"lead over PyTorch, torch.compile and JAX": list(FRAMEWORKS)} | groups
        return groups

    def table(self, key: str = "ms") -> str:
        groups = self.rivals() if key == "ms" else {}
        lines = []
        for name in self.workloads:
            times = [self.ms(peer, name, key) for peer in self.peers]
            leads = [self.lead(name, rivals) for rivals in groups.values()]
            lines.append(
                [f"`{name}`"]
                + [_figure(ms) if ms else "failed" for ms in times]
                + [(f"{x:.2f}" if x >= 1 else f"**{x:.2f}**") if x else "" for x in leads]
            )
        if groups:
            means = [self.mean_lead(rivals) for rivals in groups.values()]
            lines.append(["geometric mean", *[""] * len(self.peers), *means])
        return _markdown(["ms", *self.peers, *groups], lines)


def _headlines(results: Row, device: str) -> dict[int, Comparison]:
    """For each thread count. NumPy, which has one thread, stands in all of them."""
    rows = _where(results["rows"], device=device, power=results["power"].get(device), source="")
    return {
        threads: Comparison([r for r in rows if r["threads"] == threads or r["peer"] == "NumPy"])
        for threads in _distinct(rows, "threads")
    }


def _threads_text(threads: int) -> str:
    return f", {threads} thread{'s' * (threads > 1)}" if threads else ""


def _title(results: Row, device: str, threads: int) -> str:
    return (
        f"{results['hardware'][device]}{_threads_text(threads)}, n = 2^{results['power'][device]}"
    )


def _sizes_table(rows: list[Row]) -> str:
    powers = sorted(_distinct(rows, "power"))
    columns = [Comparison(_where(rows, power=power)) for power in powers]

    def cell(column: Comparison, name: str) -> str:
        ms, lead = column.ms("Perch", name), column.lead(name, column.peers)
        return "failed" if not ms else _figure(ms) + (f" ({lead:.2f})" if lead else "")

    lines = [[f"`{name}`", *(cell(c, name) for c in columns)] for name in columns[0].workloads]
    return _markdown(["Perch's ms (lead over all)", *(f"2^{power}" for power in powers)], lines)


def _device_section(results: Row, device: str) -> str:
    headlines = _headlines(results, device)
    if not headlines:
        return "Not measured."
    parts = []
    for threads, comparison in headlines.items():
        parts += [f"{_title(results, device, threads)}, random data:", comparison.table()]
    threads, headline = next(iter(headlines.items()))
    rows = _where(results["rows"], device=device, threads=threads)
    setting = _threads_text(threads)
    if real := [row for row in rows if row["source"]]:
        files = " and ".join(f"`{name}`" for name in _distinct(real, "source"))
        parts += [f"Real data{setting}, tiled from {files}:", Comparison(real).table()]
    if len(_distinct(rows, "power")) > 1:
        parts += [f"Other sizes{setting}:", _sizes_table(_where(rows, source=""))]
    parts += [f"The first call{setting}, with empty caches:", headline.table("first_ms")]
    versions = {f"{row['peer']} {row['version']}": None for row in rows}
    parts.append(f"Versions: {', '.join(versions)}.")
    failures = {
        f"{row['peer']} failed on `{row['workload']}` at 2^{row['power']}: "
        f"{row['error'].splitlines()[0][:80]}.": None
        for row in _where(results["rows"], device=device)
        if "error" in row
    }
    return "\n\n".join([*parts, *failures])


def _gpu_floor(run: FloorRun) -> str:
    lines = [
        [
            f"`{name}`",
            _figure(row["ms"]),
            _figure(row["floor_ms"]),
            f"{row['ratio']:.2f}",
            _figure(row["first_ms"]),
            f"{row['cached_ms']:.1f}",
            f"{row['extra_mb']:.0f}",
        ]
        for name, row in run.workloads.items()
    ]
    head = ["workload", "ms", "floor ms", "ms / floor", "first ms", "cached ms", "extra MB"]
    rate = _figure(run.gigabytes_per_second)
    title = f"{run.device}, n = 2^{run.power}, where a copy moves {rate} GB/s"
    return f"{title}\n(`{run.command}`):\n\n{_markdown(head, lines)}"


def _cpu_floor(runs: list[FloorRun]) -> str:
    def cell(row: dict[str, float]) -> str:
        return f"{_figure(row['ms'])} ({row['ratio']:.2f})"

    head = ["ms (ms / floor)", *(_threads_text(run.threads).lstrip(", ") for run in runs)]
    lines = [
        [f"`{name}`", *(cell(run.workloads[name]) for run in runs)] for name in runs[0].workloads
    ]
    lines.append(["a copy, in GB/s", *(_figure(run.gigabytes_per_second) for run in runs)])
    title = f"{runs[0].device}, n = 2^{runs[0].power}"
    return f"{title}\n(`{runs[0].command}`, and so on):\n\n{_markdown(head, lines)}"


def _short_call(run: FloorRun) -> str:
    bare = f", where a bare launch takes {run.bare_launch_us:.2f} µs" if run.bare_launch_us else ""
    return f"- {run.device}: {run.call_us:.2f} µs{bare}."


def _floor_section(results: Row) -> str:
    runs, failures = [], []
    for command, text in results["floor"].items():
        if run := read_run(command, text):
            runs.append(run)
        else:
            last_line = text.strip().rpartition("\n")[2]
            failures.append(f"`{command}` failed: {last_line[:80]}")
    on_gpu = [run for run in runs if not run.threads]
    on_cpu = [run for run in runs if run.threads]
    parts = [_gpu_floor(run) for run in on_gpu] + ([_cpu_floor(on_cpu)] if on_cpu else [])
    if runs:
        calls = map(_short_call, on_gpu[:1] + on_cpu[:1])
        parts += ["One call of `scale` on 4,096 elements:", "\n".join(calls)]
    return "\n\n".join(parts + failures) or "Not measured."


SECTIONS: dict[str, Callable[[Row], str]] = {
    "gpu": lambda results: _device_section(results, "cuda"),
    "cpu": lambda results: _device_section(results, "cpu"),
    "floor": _floor_section,
}


def tables(results: Row) -> str:
    return "\n\n".join(f"## {name}\n\n{section(results)}" for name, section in SECTIONS.items())


def rewrite_page(page: Path, results: Row) -> None:
    """Replaces what lies between `<!-- name -->` and `<!-- end -->`, for each section."""
    marked = re.compile(rf"<!-- ({'|'.join(SECTIONS)}) -->.*?<!-- end -->", re.DOTALL)

    def filled(match: re.Match[str]) -> str:
        return f"<!-- {match[1]} -->\n{SECTIONS[match[1]](results)}\n<!-- end -->"

    page.write_text(marked.sub(filled, page.read_text()))


def draw_chart(path: Path, results: Row) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    panels = [
        (_title(results, device, threads), comparison)
        for device in ("cuda", "cpu")
        for threads, comparison in list(_headlines(results, device).items())[:1]
    ]
    figure = Figure(figsize=(10, 3.3 * len(panels)), layout="constrained")
    for place, (title, comparison) in enumerate(panels):
        axes = figure.add_subplot(len(panels), 1, place + 1)
        names, width = comparison.workloads, 0.86 / len(comparison.peers)
        for k, peer in enumerate(comparison.peers):
            times = [comparison.ms(peer, name) or float("nan") for name in names]
            centres = [at - 0.43 + (k + 0.5) * width for at in range(len(names))]
            bars = axes.bar(centres, times, width, label=peer, color=COLOURS[peer], log=True)
            axes.bar_label(bars, [_figure(ms) for ms in times], fontsize=7, rotation=90, padding=2)
        axes.set_xticks(range(len(names)), names)
        axes.set_ylim(axes.get_ylim()[0] / 1.5, axes.get_ylim()[1] * 2.5)
        axes.set_ylabel("ms a call (lower is better)")
        axes.set_title(title, loc="left", fontsize=10)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
        axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "perch"}):
        figure.savefig(path, metadata={"Date": None})
