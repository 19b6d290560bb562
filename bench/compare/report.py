"""Turns the measured JSON into tables, and puts them into the manual."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from .comparison import (
    ONE_THREAD,
    Comparison,
    Row,
    distinct,
    figure,
    headlines,
    machine,
    mean,
    rows_of,
    threads_text,
    title,
    where,
)
from .floor import FloorRun, read_run
from .headline import OPENCV_FACTOR, frame_sentence, headline, is_behind


def merge(runs: list[Row]) -> Row:
    """A later run's row replaces an earlier one of the same peer and case."""
    if len({bool(run.get("quick")) for run in runs}) > 1:
        raise ValueError("a quick run leaves out the host's time, so it cannot join a full one")
    results: Row = runs[0] | {"hardware": {}, "power": {}, "floor": {}}
    rows: dict[object, Row] = {}
    for run in runs:
        for device in distinct(run["rows"], "device"):
            hardware = results["hardware"].setdefault(device, run["hardware"][device])
            if hardware != run["hardware"][device]:
                raise ValueError(f"the runs are of {hardware} and of {run['hardware'][device]}")
            results["power"].setdefault(device, run["power"][device])
        results["floor"] |= run["floor"]
        keys = ("peer", "device", "workload", "power", "source", "threads")
        rows |= {tuple(row[key] for key in keys): row for row in run["rows"]}
    return results | {"rows": list(rows.values())}


def _markdown(head: list[str], lines: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(head) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, rule, *lines])


def _ratio(value: float | None, is_bad: bool = False) -> str:
    return "" if not value else f"**{value:.2f}**" if is_bad else f"{value:.2f}"


def _lead(value: float | None) -> str:
    return _ratio(value, (value or 1) < 1)


def _time(comparison: Comparison, peer: str, workload: str, key: str = "ms") -> str:
    row = comparison.rows.get((peer, workload), {})
    return "failed" if "error" in row else figure(row[key]) if key in row else ""


def _table(comparison: Comparison, names: list[str] | None = None) -> str:
    """Without `names`, every workload and then the means."""
    groups = comparison.rivals()
    aimed = [name for name in comparison.workloads if comparison.about(name, "target")]

    def ratios(some: list[str], target: float | None) -> list[str]:
        floors = mean(comparison.over_floor("Perch", name) for name in some)
        leads = [mean(comparison.lead(name, group) for name in some) for group in groups.values()]
        missed = bool(floors and target and floors > target)
        return [_ratio(floors, missed), *[_ratio(target)] * bool(aimed), *map(_lead, leads)]

    lines = [
        [f"`{name}`", *(_time(comparison, peer, name) for peer in comparison.peers)]
        + ratios([name], comparison.about(name, "target"))
        for name in names or comparison.workloads
    ]
    blank = [""] * len(comparison.peers)
    if not names:
        lines.append(["geometric mean", *blank, *ratios(comparison.workloads, None)])
    if not names and aimed and aimed != comparison.workloads:
        target = mean(comparison.about(name, "target") for name in aimed)
        lines.append(["of those with a target", *blank, *ratios(aimed, target)])
    head = ["ms", *comparison.peers, "Perch / floor", *["target"] * bool(aimed), *groups]
    return _markdown(head, lines)


def _first_calls(comparison: Comparison) -> str:
    names = comparison.workloads
    peers = [p for p in comparison.peers if any(comparison.get(p, n, "first_ms") for n in names)]
    lines = [
        [f"`{name}`", *(_time(comparison, peer, name, "first_ms") for peer in peers)]
        for name in names
    ]
    return _markdown(["ms", *peers], lines)


def _sizes_table(rows: list[Row]) -> str:
    powers = sorted(distinct(rows, "power"))
    columns = [Comparison(where(rows, power=power)) for power in powers]

    def cell(column: Comparison, name: str) -> str:
        lead = column.lead(name, column.others)
        return _time(column, "Perch", name) + (f" ({lead:.2f})" if lead else "")

    lines = [
        [f"`{name}`", *(cell(c, name) for c in columns)] for name in distinct(rows, "workload")
    ]
    return _markdown(["Perch's ms (lead over all)", *(f"2^{power}" for power in powers)], lines)


def _failures(rows: list[Row]) -> list[str]:
    texts = (
        f"{row['peer']} failed on `{row['workload']}` at 2^{row['power']}: "
        f"{row['error'].splitlines()[0][:80]}."
        for row in rows
        if "error" in row
    )
    return list(dict.fromkeys(texts))


def _device_section(results: Row, device: str) -> str:
    comparisons = headlines(results, device)
    if not comparisons:
        return "Not measured."
    parts = []
    for threads, comparison in comparisons.items():
        parts += [f"{title(results, device, threads)}, random data:", _table(comparison)]
    threads, main = next(iter(comparisons.items()))
    if device == "cuda" and (sentence := frame_sentence(main)):
        parts.append(sentence)
    everything = rows_of(results, "workloads", device=device)
    rows, setting = where(everything, threads=threads), threads_text(threads)
    if real := [row for row in rows if row["source"]]:
        files = " and ".join(f"`{name}`" for name in distinct(real, "source"))
        parts += [f"Real data{setting}, tiled from {files}:", _table(Comparison(real))]
    if len(distinct(rows, "power")) > 1:
        parts += [f"Other sizes{setting}:", _sizes_table(where(rows, source=""))]
    if any("first_ms" in row for row in where(rows, peer="Perch")):
        parts += [f"The first call{setting}, with empty caches:", _first_calls(main)]
    versions = {f"{row['peer'].partition(', ')[0]} {row['version']}": None for row in everything}
    parts.append(f"Versions: {', '.join(versions)}.")
    return "\n\n".join(parts + _failures(everything))


def _sweep_table(comparison: Comparison) -> str:
    kinds: dict[str, list[str]] = {}
    for name in comparison.workloads:
        kinds.setdefault(comparison.about(name, "kind"), []).append(name)
    lines = []
    for kind, names in (kinds | {"all": comparison.workloads}).items():
        floors = [ratio for name in names if (ratio := comparison.over_floor("Perch", name))]
        leads = [lead for name in names if (lead := comparison.lead(name, comparison.others))]
        behind = sum(is_behind(comparison, name) for name in names)
        lines.append(
            [kind, str(len(names)), _ratio(mean(floors)), _ratio(max(floors, default=None))]
            + [_lead(mean(leads)), _lead(min(leads, default=None)), str(behind) if leads else ""]
        )
    head = ["kind", "points", "Perch / floor", "at worst", "lead", "at worst", "points behind"]
    return _markdown(head, lines)


def _sweep_section(results: Row) -> str:
    parts = []
    for device in ("cuda", "cpu"):
        for threads, comparison in headlines(results, device, "sweep").items():
            peers = f", against {', '.join(comparison.others)}" * bool(comparison.others)
            parts += [f"{title(results, device, threads)}{peers}:", _sweep_table(comparison)]
            if behind := [name for name in comparison.workloads if is_behind(comparison, name)]:
                parts += ["The points that are behind:", _table(comparison, behind)]
    return "\n\n".join(parts + _failures(rows_of(results, "sweep"))) or "Not measured."


def _images_table(comparison: Comparison) -> str:
    def ratios(some: list[str]) -> list[str]:
        floors = _ratio(mean(comparison.over_floor("Perch", name) for name in some))
        if not comparison.others:
            return [floors]
        lead = mean(comparison.lead(name, ["OpenCV"]) for name in some)
        slower = _ratio(1 / lead, lead * OPENCV_FACTOR < 1) if lead else ""
        return [floors, slower, _lead(mean(comparison.lead(name, ONE_THREAD) for name in some))]

    lines = [
        [f"`{name}`", *(_time(comparison, peer, name) for peer in comparison.peers)]
        + ratios([name])
        for name in comparison.workloads
    ]
    lines.append(["geometric mean", *[""] * len(comparison.peers), *ratios(comparison.workloads)])
    against = ["Perch / OpenCV", "lead over SciPy or NumPy"] * bool(comparison.others)
    return _markdown(["ms", *comparison.peers, "Perch / floor", *against], lines)


def _images_section(results: Row) -> str:
    parts = [
        f"{machine(results, device, threads)}:\n\n{_images_table(comparison)}"
        for device in ("cpu", "cuda")
        for threads, comparison in headlines(results, device, "images").items()
    ]
    return "\n\n".join(parts + _failures(rows_of(results, "images"))) or "Not measured."


def _gpu_floor(run: FloorRun) -> str:
    lines = [
        [
            f"`{name}`",
            figure(row["ms"]),
            figure(row["floor_ms"]),
            f"{row['ratio']:.2f}",
            figure(row["first_ms"]),
            f"{row['cached_ms']:.1f}",
            f"{row['extra_mb']:.0f}",
        ]
        for name, row in run.workloads.items()
    ]
    head = ["workload", "ms", "floor ms", "ms / floor", "first ms", "cached ms", "extra MB"]
    rate = figure(run.gigabytes_per_second)
    heading = f"{run.device}, n = 2^{run.power}, where a copy moves {rate} GB/s"
    return f"{heading}\n(`{run.command}`):\n\n{_markdown(head, lines)}"


def _cpu_floor(runs: list[FloorRun]) -> str:
    def cell(row: dict[str, float]) -> str:
        return f"{figure(row['ms'])} ({row['ratio']:.2f})"

    head = ["ms (ms / floor)", *(threads_text(run.threads).lstrip(", ") for run in runs)]
    lines = [
        [f"`{name}`", *(cell(run.workloads[name]) for run in runs)] for name in runs[0].workloads
    ]
    lines.append(["a copy, in GB/s", *(figure(run.gigabytes_per_second) for run in runs)])
    heading = f"{runs[0].device}, n = 2^{runs[0].power}"
    return f"{heading}\n(`{runs[0].command}`, and so on):\n\n{_markdown(head, lines)}"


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
    "headline": headline,
    "gpu": lambda results: _device_section(results, "cuda"),
    "sweep": _sweep_section,
    "cpu": lambda results: _device_section(results, "cpu"),
    "images": _images_section,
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
