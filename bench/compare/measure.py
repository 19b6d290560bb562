"""Times one peer on one case, and checks its results."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any

from .arrays import Inputs
from .cases import Case
from .formulas import Outputs
from .peers import Peer, Perch, Variant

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

    def __init__(self, peer: Peer, function: Callable[..., Outputs], values: list[Inputs]) -> None:
        self.peer, self.function, self.values = peer, function, values
        self.count = 0
        self.outputs: Outputs = ()

    def run(self, each: list[Inputs]) -> None:
        for inputs in each:
            self.outputs = ()
            self.outputs = self.function(**inputs, **self.values[self.count % len(self.values)])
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


def measure(peer: Peer, case: Case, variant: Variant, by_device: bool) -> Row:
    """The last timed call has inputs of its own, so that no stale result can pass its check."""
    arrays, is_perch = peer.arrays, isinstance(peer, Perch)
    first, last = arrays.inputs(case, 0), arrays.inputs(case, 1)
    usual, unseen, values = _adopted(peer, first), _adopted(peer, last), peer.values(case)
    arrays.wait()

    def check(which: str, inputs: Inputs) -> str:
        expected = arrays.expected(case, inputs, calls.count - 1)
        fault = arrays.disagreement(case, calls.outputs, expected, strict=is_perch)
        return f"WRONG: in the {which} call, {fault}" if fault else ""

    start = time.perf_counter()
    calls = _Calls(peer, peer.function(case, variant), values)
    calls.wall_seconds([usual])
    row: Row = {"first_ms": (time.perf_counter() - start) * 1e3}
    error = check("first", first) if is_perch else ""
    row["ms"] = _steady_seconds(calls, usual, unseen, by_device) * 1e3
    if error := error or check("last", last):
        row["error"] = error
    if is_perch:
        row["bytes"] = sum(array.nbytes for array in (*first.values(), *calls.outputs))
        row["plan"] = peer.describe(case)
    return row
