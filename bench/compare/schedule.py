"""Compiles what is slow to compile on all cores, then times one peer at a time."""

from __future__ import annotations

import itertools
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from .cases import FULL_POWER, Case
from .measure import Row
from .peers import Jax, Peer, Perch, TorchCompile, Variant
from .worker import CONTEXT, Setting, Worker

MOST_WORKERS = 14  # each holds a case's arrays on the GPU


@dataclass
class Job:
    peer: type[Peer]
    case: Case
    variant: Variant = Variant()
    is_warmed: bool = False  # its first call is then not timed
    worker: Worker | None = None  # which holds its compiled code
    failure: Row | None = None
    row: Row | None = None  # if it was measured beside others

    def compiles_slowly(self, setting: Setting) -> bool:
        """Alone, or with the rest of the sweep."""
        if self.peer is TorchCompile or self.variant.launcher == "thrust":
            return True
        is_compiler = self.peer is Jax or self.peer is Perch and setting.device == "cuda"
        return is_compiler and self.case.work.part == "sweep" and not setting.quick


def prepare(folder: Path, uses_torch: bool) -> None:
    """Gives the workers empty kernel caches. Call it before the first one starts."""
    for cache in ("PERCH", "TORCHINDUCTOR", "TRITON", "CUPY", "JAX_COMPILATION"):
        os.environ[f"{cache}_CACHE_DIR"] = f"{folder}/{cache}"
    os.environ |= {
        "CUDA_CACHE_DISABLE": "1",
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "OPENBLAS_NUM_THREADS": "1",
    }
    os.environ.setdefault("NUMEXPR_MAX_THREADS", "1024")
    if uses_torch:  # its import takes seconds, and does not start CUDA
        CONTEXT.set_forkserver_preload([Worker.__module__, "torch"])


def _warm(jobs: list[Job], workers: list[Worker]) -> None:
    waiting = list(jobs)  # the last are the slowest, and are taken first

    def drain(worker: Worker) -> None:
        worker.wait_until_ready()
        while True:
            try:
                job = waiting.pop()
            except IndexError:
                return
            failure = worker.warm(job.case, job.variant)
            if "out of memory" not in failure.get("error", "").lower():  # it may fit alone
                job.failure = failure
            # The others find their kernels on the disk, in far less time than torch.compile does.
            job.worker = worker if job.peer is TorchCompile else None

    with ThreadPoolExecutor(len(workers)) as threads:
        list(threads.map(drain, workers))


def _row(job: Job, worker: Worker, rate: float | None) -> Row:
    case, work = job.case, job.case.work
    row: Row = {"peer": job.peer.name + job.variant.suffix, "version": worker.version}
    row |= {"device": worker.setting.device} | asdict(case) | {"source": Path(case.source).name}
    row |= job.failure or worker.measure(case, job.variant)
    if job.is_warmed:
        row.pop("first_ms", None)
    if job.peer is Perch:
        types = [type for type, _ in case.inputs().values()] or ["paths"]
        row |= {"kind": work.kind, "shape": f"{types[0]} " + "x".join(map(str, case.shape))}
        if work.target and worker.setting.device == "cuda":
            row["target"] = work.target
        if rate and "bytes" in row and case.inputs():
            row["floor_ms"] = row["bytes"] / rate * 1e3
    if work.part != "workloads":
        row[work.part] = True
    return row | {key: float(f"{row[key]:.5g}") for key in row if key.endswith("ms")}


def _side_by_side(jobs: list[Job], setting: Setting, rate: float | None, lanes: int) -> None:
    """Measures the jobs, some cases at a time. One lane takes all the peers of a case."""
    waiting = iter([list(same) for _, same in itertools.groupby(jobs, lambda job: job.case)])

    def drain(_: int) -> None:
        workers = {peer: Worker(peer, setting) for peer in {job.peer for job in jobs}}
        try:
            for worker in workers.values():
                worker.wait_until_ready()
            for job in itertools.chain.from_iterable(waiting):
                job.row = _row(job, workers[job.peer], rate) | {"side_by_side": lanes}
        finally:
            for worker in workers.values():
                worker.stop()

    with ThreadPoolExecutor(lanes) as threads:
        list(threads.map(drain, range(lanes)))


def run(jobs: list[Job], setting: Setting, lanes: int = 1) -> Iterator[Row]:
    """The jobs' rows, in order. `lanes` cases of one thread run at once."""
    start = time.perf_counter()

    def note(text: str) -> None:
        print(f"{time.perf_counter() - start:.0f} s: {text}", file=sys.stderr, flush=True)

    for job in jobs:  # larger arrays might not fit a GPU together
        job.is_warmed &= job.case.power <= FULL_POWER
    first = {peer: Worker(peer, setting) for peer in dict.fromkeys(job.peer for job in jobs)}
    kept = list(first.values())
    try:
        for peer, worker in first.items():
            if slow := [job for job in jobs if job.peer is peer and job.is_warmed]:
                count = min(len(slow), len(os.sched_getaffinity(0)), MOST_WORKERS)
                more = [Worker(peer, setting) for _ in range(count - 1)]
                _warm(slow, [worker, *more])
                for job in jobs:  # another case may have the same kernels, which are now cached
                    job.is_warmed |= job.peer is peer
                note(f"{peer.name} compiled {len(slow)} cases in {count} processes")
                for extra in more:
                    if peer is TorchCompile:
                        kept.append(extra)
                    else:
                        extra.stop()
        for worker in kept:
            worker.wait_until_ready()
        if rate := first[Perch].copy_rate(jobs[0].case.power):
            note(f"a copy on {setting.device} moves {rate / 1e9:,.1f} GB/s")
        if lanes > 1 and (single := [j for j in jobs if j.case.threads == 1 and not j.worker]):
            _side_by_side(single, setting, rate, lanes)
            note(f"measured the cases of one thread, {lanes} at a time")
        for job in jobs:
            worker = job.worker or first[job.peer]
            worker.wait_until_ready()
            yield job.row or _row(job, worker, rate)
        note("done")
    finally:
        for worker in kept:
            worker.stop()
