"""Reads what perch_floor printed."""

from __future__ import annotations

import re
from dataclasses import dataclass

COLUMNS = ("ms", "floor_ms", "ratio", "first_ms", "cached_ms", "extra_mb")
ROW = re.compile(r"^(\w+)" + r" +([\d.]+)" * len(COLUMNS) + r" ", re.MULTILINE)


@dataclass
class FloorRun:
    command: str
    device: str  # the card's name, or "CPU (avx2)"
    threads: int  # 0 on a GPU
    power: int
    gigabytes_per_second: float
    workloads: dict[str, dict[str, float]]  # by the names in COLUMNS
    call_us: float  # of `scale` on a short array
    bare_launch_us: float | None


def read_run(command: str, text: str) -> FloorRun | None:
    """None for a run that did not finish."""
    head = re.match(r"(.+?)(?:;.*|, threads: (\d+))?\n+n = 2\^(\d+); a copy moves ([\d.]+)", text)
    call = re.search(r"([\d.]+) us a call(?:, a bare launch ([\d.]+) us)?", text)
    if not head or not call:
        return None
    return FloorRun(
        command=command,
        device=head[1],
        threads=int(head[2] or 0),
        power=int(head[3]),
        gigabytes_per_second=float(head[4]),
        workloads={
            name: dict(zip(COLUMNS, map(float, figures), strict=True))
            for name, *figures in ROW.findall(text)
        },
        call_us=float(call[1]),
        bare_launch_us=float(call[2]) if call[2] else None,
    )
