"""Runs perch_floor, and reads what it printed."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .workloads import ROOT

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


def run(arguments: argparse.Namespace, devices: list[str]) -> dict[str, str]:
    """What each run printed, by its command."""
    program = arguments.build.resolve() / "perch_floor"
    runs: list[list[str]] = []
    if "cuda" in devices:
        runs.append(["--sizes", str(arguments.gpu_sizes[0])])
    for threads in sorted({1, 2, max(arguments.threads)}) if "cpu" in devices else []:
        size = ["--sizes", str(arguments.cpu_sizes[0])]
        runs.append(["--device", "cpu", *size, "--threads", str(threads), "--calls", "5"])
    texts = {}
    for flags in runs if program.exists() else []:
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"PERCH_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
            answer = subprocess.run(
                [program, *flags], cwd=ROOT, env=environment, capture_output=True, text=True
            )
        shown = " ".join(Path(flag).name for flag in flags)
        texts[f"build/perch_floor {shown}"] = answer.stdout + answer.stderr
    return texts
