"""Runs each peer in a process of its own. Only one of them is ever being timed."""

from __future__ import annotations

import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from .cases import Case, disagreement, sample_of
from .formulas import Outputs
from .peers import Peer, TorchCompile

Row = dict[str, Any]
LARGEST_SHARED_POWER = 27  # beyond it, the peers' arrays might not fit a GPU together
BURST_SECONDS = 0.01


def _seconds(peer: Peer, call: Callable[[int], Outputs], calls: range) -> float:
    start = time.perf_counter()
    for k in calls[:-1]:
        call(k)
    peer.wait(call(calls[-1]))
    return (time.perf_counter() - start) / len(calls)


def _steady_seconds(peer: Peer, call: Callable[[int], Outputs], first: float) -> float:
    """The median of bursts of calls, each of which ends with one wait."""
    one = _seconds(peer, call, range(1, 2))
    if one > 0.3:
        return min(one, first)
    burst = max(1, min(int(BURST_SECONDS / one), 200))
    bursts = 3 if one > 0.03 else 7
    return statistics.median(
        _seconds(peer, call, range(2 + k * burst, 2 + (k + 1) * burst)) for k in range(bursts)
    )


def _measure(peer: Peer, case: Case, steady: bool) -> Row:
    try:
        arrays = peer.arrays_for(case)
        start = time.perf_counter()
        call = peer.bind(case, arrays)
        outputs = call(0)
        peer.wait(outputs)
        first = time.perf_counter() - start
        row: Row = {"first_ms": first * 1e3}
        if steady:
            row["samples"] = [sample_of(output, peer.download) for output in outputs]
            del outputs
            row["ms"] = _steady_seconds(peer, call, first) * 1e3
        return row
    except Exception as error:  # a peer that fails is a result too
        return {"error": f"{type(error).__name__}: {error}"[:400]}


def _serve(
    kind: type[Peer], device: str, cases: list[Case], folder: Path, pipe: Connection
) -> None:
    peer = kind(device, folder)
    early = {}
    for case in cases:
        if kind.compiles_slowly and case.power <= LARGEST_SHARED_POWER and not case.source:
            early[case] = _measure(peer, case, steady=False)
            peer.release()
    pipe.send(peer.version)
    pipe.recv()
    for case in cases:
        pipe.send(_measure(peer, case, steady=True) | early.get(case, {}))
        peer.release()
    os._exit(0)  # some libraries take seconds to shut down


class _Worker:
    def __init__(self, kind: type[Peer], device: str, cases: list[Case], folder: Path) -> None:
        self.kind, self.device, self.cases = kind, device, cases
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(kind, device, cases, folder, theirs))
        self.process.start()
        theirs.close()
        self.version = ""

    def wait_until_ready(self) -> None:
        try:
            self.version = self.pipe.recv()
        except EOFError:
            print(f"{self.kind.name} did not start on {self.device}", file=sys.stderr)

    def measure(self) -> list[Row]:
        if not self.version:
            return []
        self.pipe.send("go")
        results: list[Row] = []
        try:
            while len(results) < len(self.cases):
                results.append(self.pipe.recv())
        except EOFError:
            results += [{"error": "its process died"}] * (len(self.cases) - len(results))
        self.process.join()
        return [self._row(*pair) for pair in zip(self.cases, results, strict=True)]

    def _row(self, case: Case, result: Row) -> Row:
        row = {"peer": self.kind.name, "version": self.version, "device": self.device}
        row |= asdict(case) | {"source": Path(case.source).name} | result
        if "samples" in row and (error := disagreement(case, result["samples"])):
            row["error"] = error
        row.pop("samples", None)
        if "error" in row:
            print(f"{self.kind.name}, {case}: {row['error']}", file=sys.stderr)
        return row


def measure_all(
    peers: list[type[Peer]], cases: dict[str, list[Case]], record: Callable[[list[Row]], None]
) -> None:
    """Measures every case on its device, with empty kernel caches."""
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("PERCH", "TORCHINDUCTOR", "TRITON", "CUPY"):
            os.environ[f"{cache}_CACHE_DIR"] = f"{folder}/{cache}"
        os.environ["CUDA_CACHE_DISABLE"] = "1"
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        os.environ.setdefault("NUMEXPR_MAX_THREADS", "1024")
        workers = []
        for device, listed in cases.items():
            workloads = list(dict.fromkeys(case.workload for case in listed))
            for kind in (kind for kind in peers if kind.is_installed(device)):
                own = [
                    case for case in listed if kind is not Peer or case.threads == listed[0].threads
                ]
                parts = min(len(workloads), len(os.sched_getaffinity(0)) // 2 or 1)
                parts = parts if kind is TorchCompile else 1
                for part in range(parts):
                    share = [case for case in own if case.workload in workloads[part::parts]]
                    workers.append(_Worker(kind, device, share, Path(folder)))
        start = time.perf_counter()
        for worker in workers:
            worker.wait_until_ready()
        for worker in workers:
            elapsed = time.perf_counter() - start
            print(f"{elapsed:4.0f} s: {worker.kind.name} on {worker.device}", file=sys.stderr)
            record(worker.measure())
