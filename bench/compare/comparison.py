"""The ratios between measured rows."""

from __future__ import annotations

import statistics
from collections.abc import Iterable
from typing import Any

Row = dict[str, Any]
FRAMEWORKS = ("PyTorch", "torch.compile", "JAX")
ONE_THREAD = ("NumPy", "SciPy")


def is_perch(peer: str) -> bool:
    """Under any launcher or profile."""
    return peer.startswith("Perch")


def distinct(rows: Iterable[Row], key: str) -> list[Any]:
    return list(dict.fromkeys(row[key] for row in rows))


def where(rows: Iterable[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row.get(key) == value for key, value in wanted.items())]


def part_of(row: Row) -> str:
    return next((part for part in ("sweep", "images") if row.get(part)), "workloads")


def rows_of(results: Row, part: str, **wanted: Any) -> list[Row]:
    return [row for row in where(results["rows"], **wanted) if part_of(row) == part]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def mean(ratios: Iterable[float | None]) -> float | None:
    """The geometric mean of those that there are."""
    known = [ratio for ratio in ratios if ratio]
    return statistics.geometric_mean(known) if known else None


def threads_text(threads: int) -> str:
    return f", {threads} thread{'s' * (threads > 1)}" if threads else ""


class Comparison:
    """Rows that differ only in their peer and their workload."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = {(row["peer"], row["workload"]): row for row in rows}
        self.peers: list[str] = sorted(distinct(rows, "peer"), key=lambda p: not is_perch(p))
        self.workloads: list[str] = distinct(rows, "workload")
        self.others = [peer for peer in self.peers if not is_perch(peer)]

    def get(self, peer: str, workload: str, key: str = "ms") -> Any:
        """None if it was not measured, or failed."""
        row = self.rows.get((peer, workload), {})
        return None if "error" in row else row.get(key)

    def about(self, workload: str, key: str) -> Any:
        """What only Perch's row holds."""
        return self.rows.get(("Perch", workload), {}).get(key)

    def over_floor(self, peer: str, workload: str) -> float | None:
        ms, floor = self.get(peer, workload), self.about(workload, "floor_ms")
        return ms / floor if ms and floor else None

    def best(self, workload: str, rivals: Iterable[str]) -> float | None:
        return min((ms for peer in rivals if (ms := self.get(peer, workload))), default=None)

    def lead(self, workload: str, rivals: Iterable[str]) -> float | None:
        """How many times as fast Perch is as the fastest of `rivals`."""
        ours, theirs = self.get("Perch", workload), self.best(workload, rivals)
        return theirs / ours if ours and theirs else None

    def rivals(self) -> dict[str, list[str]]:
        """The groups of peers that a lead is given over."""
        frameworks = [peer for peer in self.others if peer in FRAMEWORKS]
        groups = {"lead over all": self.others} if self.others else {}
        if len(frameworks) > 1 and frameworks != self.others:
            groups = {f"lead over {', '.join(frameworks)}": frameworks} | groups
        return groups


def headlines(results: Row, device: str, part: str = "workloads") -> dict[int, Comparison]:
    """Random data at the main size, for each count of threads. NumPy and SciPy stand in all."""
    power = results["power"].get(device)
    rows = rows_of(results, part, device=device, power=power, source="")
    return {
        count: Comparison([r for r in rows if r["threads"] == count or r["peer"] in ONE_THREAD])
        for count in distinct(rows, "threads")
    }


def machine(results: Row, device: str, threads: int) -> str:
    rows = where(results["rows"], device=device, threads=threads)
    lanes = max((row.get("side_by_side", 1) for row in rows), default=1)
    beside = f" ({lanes} cases side by side)" * (lanes > 1)
    return f"{results['hardware'][device]}{threads_text(threads)}{beside}"


def title(results: Row, device: str, threads: int) -> str:
    return f"{machine(results, device, threads)}, n = 2^{results['power'][device]}"
