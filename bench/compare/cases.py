"""What is measured: the data of each case, and the results that NumPy gives for it in f64."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from .formulas import FORMULAS
from .namespaces import BINS, numpy_namespace

Array = npt.NDArray[Any]
ROOT = Path(__file__).resolve().parents[2]
PIPELINES = ROOT / "configs" / "pipelines" / "workloads"
TILE = 1 << 20  # rows; longer inputs repeat them
SAMPLE = 1024  # rows that are checked at each end of an array
P_VALUES = [0.9 + 0.01 * k for k in range(8)]


@dataclass(frozen=True)
class Case:
    workload: str
    power: int
    source: str = ""  # a file of real data; random numbers without it
    threads: int = 0

    @property
    def rows(self) -> int:
        return (1 << self.power) // (4 if self.workload == "cube" else 1)

    @property
    def repeats(self) -> int:
        return max(self.rows // TILE, 1)

    def tiles(self) -> list[Array]:
        """The inputs, or what they repeat."""
        return [tile[: self.rows] for tile in _tiles(self.workload, self.source)]


def table_for(workload: str) -> Array:
    """The table in the workload's pipeline file."""
    if workload != "cube":
        return (np.linspace(0, 1, 4096) ** 0.8).astype(np.float32)
    red, green, blue, channel = np.indices((33, 33, 33, 3))
    table: Array = ((3 * red + 2 * green + blue) / 192) ** (0.8 + 0.2 * channel)
    return table.astype(np.float32).ravel()


@cache
def _tiles(workload: str, source: str) -> list[Array]:
    shape = (TILE, 3) if workload == "cube" else (TILE,)
    random = np.random.default_rng(0)
    if workload == "options":
        ranges = [(5, 30), (1, 100), (0.25, 10)]
        return [random.uniform(*bounds, shape).astype(np.float32) for bounds in ranges]
    if not source:
        level = random.random(shape)
    elif source.endswith(".npy"):
        samples = np.load(source).astype(np.float64)
        level = np.resize(samples / 2 ** np.ceil(np.log2(samples.max() + 1)), shape)
    else:
        from matplotlib.image import imread

        level = np.resize(imread(source)[..., :3], shape)
    if workload == "tone":
        return [np.rint(level * 255).astype(np.uint8)]
    return [(level * 32768).astype(np.int16) if workload == "calibrate" else level.astype("f4")]


@cache
def _reference(case: Case) -> list[Array]:
    inputs = [tile.astype(np.float64) for tile in case.tiles()]
    table = table_for(case.workload).astype(np.float64)
    outputs = FORMULAS[case.workload](numpy_namespace(np.float64), *inputs, table, P_VALUES[0])
    return [np.asarray(output) for output in outputs]


def sample_of(output: Any, download: Any) -> Array:
    """The two ends of an array, or all of a statistic."""
    if output.ndim == 0 or output.shape == (BINS,):
        return np.asarray(download(output), np.float64)
    return np.concatenate([download(output[:SAMPLE]), download(output[-SAMPLE:])], dtype="f8")


def disagreement(case: Case, samples: list[Array]) -> str:
    """Says which output of a call with the first `p` is wrong, if any is."""
    one_tile = Case(
        case.workload, min(case.power, 22 if case.workload == "cube" else 20), case.source
    )
    for index, (got, output) in enumerate(zip(samples, _reference(one_tile), strict=True)):
        wanted = sample_of(output, np.asarray)
        if wanted.shape == (BINS,):
            # A value within rounding of an edge may fall on either side of it.
            wanted = wanted * case.repeats
            close = np.abs(got - wanted).sum() <= 4 + 0.01 * wanted.sum()
        else:
            tolerance = 1 if case.workload == "tone" else 1e-4
            close = got.shape == wanted.shape and np.allclose(got, wanted, 1e-4, tolerance)
        if not close:
            return f"output {index} differs from NumPy's"
    return ""
