"""A case is a workload at one size, on one kind of data."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import numpy as np
import tomllib

from .images.points import IMAGES
from .sweep import SWEEP
from .workloads import WORKLOADS, Shape, Workload

BY_NAME = {workload.name: workload for workload in WORKLOADS + SWEEP + IMAGES}
FULL_POWER = 27
FRAME_POWER = 20
FEWEST_ELEMENTS = 4096
P_VALUES = [0.9 + 0.01 * k for k in range(8)]


def select(workloads: list[Workload], patterns: Iterable[str]) -> list[Workload]:
    """Those whose name, kind or form a pattern matches; all of them if there is no pattern."""
    chosen: set[str] = set()
    for pattern in list(patterns) or ["*"]:
        matches = {
            workload.name
            for workload in workloads
            for word in (workload.name, workload.kind, workload.name.partition(".")[0])
            if fnmatchcase(word, pattern)
        }
        if not matches:
            raise ValueError(f"no name or kind matches {pattern!r}; --list shows them")
        chosen |= matches
    return [workload for workload in workloads if workload.name in chosen]


@cache
def _section(workload: str, name: str) -> dict[str, Any]:
    return dict(tomllib.loads(BY_NAME[workload].text).get(name, {}))


def _encode(light: Any) -> Any:
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


@dataclass(frozen=True)
class Case:
    workload: str
    power: int = FULL_POWER  # each one less halves the longest axis, and each one more doubles it
    source: str = ""  # a file of real data; random numbers without it
    threads: int = 0

    @property
    def work(self) -> Workload:
        return BY_NAME[self.workload]

    @property
    def is_thumbnail(self) -> bool:
        """A frame at a twentieth of its height and width."""
        return self.work.is_frame and self.power < FRAME_POWER

    @property
    def text(self) -> str:
        text = self.work.text
        if self.source:
            return text.replace(", smooth = false", "")
        if self.work.noise:
            return text.replace(str(self.work.shape[0]), str(self.shape[0]))
        return text.replace("[720, 1280]", "[36, 64]") if self.is_thumbnail else text

    @property
    def shape(self) -> Shape:
        """The first input's. An odd extent stays odd."""
        shape = list(self.work.shape)
        if self.work.is_frame:
            return tuple(n // 20 | n % 2 if self.is_thumbnail and n > 4 else n for n in shape)
        for _ in range(abs(self.power - FULL_POWER)):
            axis = shape.index(longest := max(shape))
            if self.work.is_batch and (self.power > FULL_POWER or shape[0] > 1):
                shape[0] = shape[0] * 2 if self.power > FULL_POWER else shape[0] // 2
            elif self.power > FULL_POWER:
                shape[axis] = longest * 2 | longest % 2
            elif math.prod(shape) > FEWEST_ELEMENTS:
                shape[axis] = longest // 2 | longest % 2
        return tuple(shape)

    @property
    def options(self) -> dict[str, Any]:
        """More arguments for the formula."""
        return {**self.work.options, **({"paths": self.shape[0]} if self.work.noise else {})}

    def inputs(self) -> dict[str, tuple[str, Shape]]:
        """The type and shape of each."""
        others = self.work.others(*self.shape)
        return {
            name: (about if isinstance(about, str) else about["type"], others.get(name, self.shape))
            for name, about in _section(self.workload, "inputs").items()
        }

    def constants(self) -> dict[str, Any]:
        """The tables and the vectors that the pipeline declares, worked out by NumPy."""
        values = {}
        for name, table in _section(self.workload, "tables").items():
            if isinstance(table, dict):
                table = eval(table["expr"], {"i": np.arange(table["size"]), "srgb_encode": _encode})
            values[name] = np.asarray(table, np.float32)
        uniforms = _section(self.workload, "uniforms")
        return values | {name: np.array(v) for name, v in uniforms.items() if isinstance(v, list)}

    def uniforms(self) -> list[dict[str, float]]:
        """What changes from call to call, in turn. The last is for the last call alone."""
        if self.work.noise:
            return [{"seed": seed} for seed in range(len(P_VALUES))]
        return [{"p": p} if "p" in _section(self.workload, "uniforms") else {} for p in P_VALUES]
