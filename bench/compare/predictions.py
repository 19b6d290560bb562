"""Holds what the plans predicted against what a GPU did."""

from __future__ import annotations

import math
import statistics

from .comparison import Row, distinct, figure, part_of

MEAN_TIME_ERROR = 1.25
WORST_TIME_ERROR = 2
MEMORY_SHARE = 0.1
MEMORY_SLACK = 4 << 20


def time_ratio(row: Row) -> float:
    return float(row["planned_microseconds"] / (row["ms"] * 1e3))


def time_error(row: Row) -> float:
    """A factor of at least 1, so that too long and too short cannot cancel."""
    return math.exp(abs(math.log(time_ratio(row))))


def memory_agrees(row: Row) -> bool:
    used = row["used_device_bytes"]
    return bool(abs(row["planned_device_bytes"] - used) <= max(MEMORY_SHARE * used, MEMORY_SLACK))


def _line(row: Row) -> str:
    planned, used = (row[f"{key}_device_bytes"] / 2**20 for key in ("planned", "used"))
    return (
        f"{row['workload']:34}{figure(row['planned_microseconds']):>9}{figure(row['ms'] * 1e3):>9}"
        f"{time_ratio(row):7.2f}{' !'[time_error(row) > WORST_TIME_ERROR]}"
        f"{planned:11.1f}{used:9.1f}{' !' * (not memory_agrees(row))}"
    )


def _verdict(rows: list[Row]) -> str:
    mean = statistics.geometric_mean(map(time_error, rows))
    worst = max(rows, key=time_error)
    apart = [row["workload"] for row in rows if not memory_agrees(row)]
    return (
        f"time is off by {mean:.2f}x in the geometric mean (aim {MEAN_TIME_ERROR}), and at most"
        f" {time_error(worst):.2f}x, for {worst['workload']} (aim {WORST_TIME_ERROR}); memory is"
        f" within {MEMORY_SHARE:.0%} or {MEMORY_SLACK >> 20} MB for {len(rows) - len(apart)} of"
        f" {len(rows)}{': not ' * bool(apart)}{' '.join(apart)}"
    )


def report(rows: list[Row]) -> list[str]:
    """A table and a verdict for each part and size that Perch ran on a GPU with random data."""
    known = [
        row | {"group": f"{part_of(row)} at size {row['power']}"}
        for row in rows
        if row["peer"] == "Perch"
        and {"planned_microseconds", "used_device_bytes"} <= row.keys()
        and not (row["source"] or "error" in row)
    ]
    lines = []
    for group in distinct(known, "group"):
        same = [row for row in known if row["group"] == group]
        lines += [
            f"{'':34}{'plan us':>9}{'run us':>9}{'ratio':>7}{'plan MB':>12}{'run MB':>9}",
            *map(_line, same),
            f"Plans of {group}: {_verdict(same)}",
        ]
    return lines
