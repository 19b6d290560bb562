"""What a run prints as it goes."""

from __future__ import annotations

import math
import statistics
from pathlib import Path

from .comparison import Row, figure, is_perch, part_of


def _ratio(row: Row) -> float | None:
    return row["ms"] / row["floor_ms"] if "floor_ms" in row else None


def _verdict(row: Row) -> str:
    error = " ".join(row.get("error", "").split())[:200]
    return "ok" if not error else error if error.startswith("WRONG") else f"FAILED: {error}"


def _title(row: Row) -> str:
    notes = [Path(row["source"]).stem, f"{row['threads']}t" * bool(row["threads"])]
    return " ".join(filter(None, [row["workload"], *notes, row["peer"].partition(", ")[2]]))


def _line(row: Row, first: Row, peers: list[Row]) -> str:
    is_point = part_of(row) != "workloads"
    words = [f"{_title(row):{30 if is_point else 18}}"]
    if not is_point:  # a point's name holds its shape
        words.append(f"{row['shape']:19}")
    if ratio := _ratio(row):
        words.append(f"{figure(row['ms']):>7} ms {figure(ratio):>5}x floor")
        if "target" in row:
            words.append(f"{'<=' if ratio <= row['target'] else '> '}{row['target']:<4}")
        elif not is_point:
            words.append(" " * 6)
    if row is not first and "ms" in row and "ms" in first:
        words.append(f"{row['ms'] / first['ms']:.2f}x the top line")
    if "first_ms" in row:
        words.append(f"first {row['first_ms'] / 1e3:.2f} s")
    if peers and "ms" in row:
        best = min(peers, key=lambda peer: peer["ms"])
        words.append(f"lead {best['ms'] / row['ms']:.2f} ({best['peer']})")
    return " ".join([*words, _verdict(row), row.get("plan", "")]).rstrip()


def lines(rows: list[Row]) -> str:
    """A line for each variant of Perch on one case, and one for each peer that failed."""
    peers = [row for row in rows if not is_perch(row["peer"])]
    ours = [
        _line(row, rows[0], [peer for peer in peers if "error" not in peer])
        for row in rows
        if is_perch(row["peer"])
    ]
    failed = [f"  {peer['peer']} {_verdict(peer)}" for peer in peers if "error" in peer]
    return "\n".join(ours + failed)


def summary(rows: list[Row]) -> str:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if is_perch(row["peer"]):
            threads = f", {row['threads']}t" * bool(row["threads"])
            part = part_of(row)
            groups.setdefault(f"{row['peer']}, {row['device']}{threads}, {part}", []).append(row)
    texts = []
    for title, group in groups.items():
        ratios = [ratio for row in group if "error" not in row and (ratio := _ratio(row))]
        text = f"{title}: {len(group)} cases"
        if ratios:
            text += f", {statistics.geometric_mean(ratios):.2f}x floor in the geometric mean"
        if targets := [row for row in group if "target" in row]:
            met = sum("error" not in r and (_ratio(r) or math.inf) <= r["target"] for r in targets)
            text += f", {met} of {len(targets)} within target"
        failed = [row["workload"] for row in group if "error" in row]
        texts.append(text + (f"; wrong or failed: {' '.join(failed)}" if failed else "; all ok"))
    return "\n".join(texts)
