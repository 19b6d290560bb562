"""Times one peer on one case, and checks its results."""

from __future__ import annotations

import os
import pickle
import statistics
import time
from typing import Any

from .arrays import Arrays, Inputs
from .cases import Case
from .formulas import Outputs
from .peers import Function, Peer, Perch, Variant

Row = dict[str, Any]
BURST_SECONDS = 0.01
MOST_QUEUED = 20  # calls that the host can queue before the device starts on them


def _adopted(peer: Peer, inputs: Inputs) -> Inputs:
    return {name: peer.adopt(array) for name, array in inputs.items()}


def warm(peer: Peer, case: Case, variant: Variant) -> None:
    inputs = _adopted(peer, peer.arrays.inputs(case, 0))
    peer.compile(peer.function(case, variant), inputs | peer.values(case)[0])
    peer.describe(case)  # which may compile too


class _Calls:
    """Numbered calls of one function. Each has the next values of the uniforms."""

    def __init__(self, peer: Peer, function: Function, values: list[Inputs], last: Inputs) -> None:
        self.peer, self.function, self.values, self.last = peer, function, values, last
        self.count = 0
        self.outputs: Outputs = ()

    def run(self, each: list[Inputs]) -> None:
        for inputs in each:
            self.outputs = ()
            turn = -1 if inputs is self.last else self.count % (len(self.values) - 1)
            self.outputs = self.function(**inputs, **self.values[turn])
            self.count += 1

    def wall_seconds(self, each: list[Inputs]) -> float:
        start = time.perf_counter()
        self.run(each)
        self.peer.wait(self.outputs)
        return (time.perf_counter() - start) / len(each)

    def device_seconds(self, each: list[Inputs]) -> float:
        return self.peer.arrays.device_seconds(lambda: self.run(each)) / len(each)


def _steady_seconds(calls: _Calls, usual: Inputs, last: Inputs, by_device: bool) -> float:
    """The median of bursts of calls. Only the very last call gets `last`."""
    clock = calls.device_seconds if by_device else calls.wall_seconds
    one = clock([usual])
    if one > 0.03:
        return min(one, *map(clock, [[usual]] * (one < 0.1) + [[last]]))
    burst = [usual] * max(1, min(int(BURST_SECONDS / one), MOST_QUEUED if by_device else 200))
    return statistics.median(map(clock, [burst] * 4 + [[*burst[1:], last]]))


def _expected(peer: Peer, case: Case, inputs: Inputs, call: int) -> Outputs:
    """On a CPU this takes far longer than the timing, so a workload's peers share it in a file."""
    if peer.device != "cpu" or case.work.part != "workloads" or type(peer.arrays) is not Arrays:
        return peer.arrays.expected(case, inputs, call)
    path = peer.folder / f"{case.workload}.{case.power}.{bool(case.source)}.{call}"
    if path.exists():
        return tuple(pickle.loads(path.read_bytes()))
    exact = peer.arrays.expected(case, inputs, call)
    expected = tuple(y.astype("f4") if y.dtype == "f8" else y for y in exact)
    (partial := peer.folder / f"partial{os.getpid()}").write_bytes(pickle.dumps(expected, 5))
    partial.rename(path)
    return expected


def measure(peer: Peer, case: Case, variant: Variant, by_device: bool) -> Row:
    """The last timed call has inputs and uniforms of its own, so that no stale result can pass."""
    arrays, is_perch = peer.arrays, isinstance(peer, Perch)
    first, last = arrays.inputs(case, 0), arrays.inputs(case, 1)
    usual, unseen, values = _adopted(peer, first), _adopted(peer, last), peer.values(case)
    arrays.wait()

    def check(which: str, inputs: Inputs, call: int) -> str:
        expected = _expected(peer, case, inputs, call)
        fault = arrays.disagreement(case, calls.outputs, expected, is_perch, peer.compared(case))
        return f"WRONG: in the {which} call, {fault}" if fault else ""

    held = arrays.others_bytes()
    start = time.perf_counter()
    calls = _Calls(peer, peer.function(case, variant), values, unseen)
    calls.wall_seconds([usual])
    row: Row = {"first_ms": (time.perf_counter() - start) * 1e3}
    if is_perch and peer.device == "cuda":
        ports = sum(array.nbytes for array in (*first.values(), *calls.outputs))
        row["used_device_bytes"] = ports + arrays.others_bytes() - held
    error = check("first", first, 0) if is_perch else ""
    row["ms"] = _steady_seconds(calls, usual, unseen, by_device) * 1e3
    if error := error or check("last", last, -1):
        row["error"] = error
    if is_perch:
        read = round(sum(array.nbytes for array in first.values()) * case.work.read_share)
        row["bytes"] = read + sum(array.nbytes for array in calls.outputs)
        row |= peer.describe(case)
    return row
