"""The workloads: each is a pipeline, the shapes that it is measured at, and its formula."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import formulas
from .formulas import Outputs
from .images import camera, chains

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = (ROOT / "bench" / "workloads", ROOT / "configs" / "pipelines" / "workloads")
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Workload:
    name: str
    kind: str
    shape: Shape  # of the first input
    target: float | None  # a multiple of the floor
    text: str
    formula: Callable[..., Outputs]
    options: Mapping[str, Any] = field(default_factory=dict)  # more arguments for the formula
    others: Callable[..., Mapping[str, Shape]] = lambda *shape: {}  # inputs of another shape
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # if not 0 to 1
    made: Mapping[str, Callable[[Shape], Any]] = field(default_factory=dict)  # and not random
    rounds: bool = False  # its integers come from floats, and may differ with their precision
    slack: float = 1  # multiplies the tolerances
    noise: float = 0  # the deviation of one path, if it is a mean of `shape` random ones
    read_share: float = 1  # of the inputs' bytes, that the floor counts
    is_batch: bool = False  # a smaller size has fewer images, while there are several
    is_frame: bool = False  # has one size, but for a thumbnail below FRAME_POWER
    part: str = "workloads"  # or "sweep", or "images"

    @property
    def needs_scipy(self) -> bool:
        """Whether only a library with such a routine can run its formula."""
        return self.part == "images" or self.formula is formulas.sosfilt


def _from_file(name: str, kind: str, shape: Shape, target: float | None, **more: Any) -> Workload:
    path = next(path for folder in FOLDERS if (path := folder / f"{name}.toml").exists())
    formula = more.pop("formula", None) or getattr(formulas, name)
    return Workload(name, kind, shape, target, path.read_text(), formula, **more)


def _image(name: str, shape: Shape, target: float | None, **more: Any) -> Workload:
    more |= {"formula": getattr(chains, name), "is_batch": len(shape) == 4}
    return _from_file(name, "image", shape, target, **more)


def chroma(height: int, width: int) -> dict[str, Shape]:
    return {"c": ((height + 1) // 2, (width + 1) // 2, 2)}


N = 1 << 27
PRICES = {"spot": (5, 30), "strike": (1, 100), "years": (0.25, 10)}

WORKLOADS = [
    _from_file("scale", "flat", (N,), None),
    _from_file("curve", "lookup", (N,), None),
    _from_file("tone", "lookup", (N,), None, rounds=True),
    _from_file("calibrate", "lookup", (N,), None, rounds=True),
    _from_file("stats", "reduce", (N,), None),
    _from_file("options", "flat", (N,), None, ranges=PRICES),
    _from_file("cube", "lookup", (N // 4, 3), None),
    _from_file("softmax", "rows", (32768, 4096), 1.15),
    _from_file("layernorm", "rows", (131072, 2048), 1.15),
    _from_file("rowsum", "rows", (N // 32, 32), 1.04),
    _from_file("colsum", "columns", (N // 64, 64), 1.04),
    _from_file("sobel", "window", (8192, 16384), 1.15),
    _from_file("jacobi4", "window", (8192, 16384), 1.3),
    _from_file("gauss17", "window", (8192, 16384), 1.35),
    _from_file("fir64", "window", (N,), 1.9, formula=formulas.fir),
    _from_file("transposed", "transpose", (8192, 8192), 1.04, others=lambda h, w: {"z": (w, h)}),
    _from_file("chw", "transpose", (32, 1080, 1920, 3), 1.2),
    _from_file("nv12", "gather", (17280, 3840), 1.6, others=chroma, rounds=True),
    _from_file("warp", "gather", (8192, 8192), 2.0),
    _from_file("cumsum", "scan", (N,), 2.0),
    _from_file("drawdown", "scan", (4096, 32768), 1.7, ranges={"x": (1, 2)}),
    _from_file("sosfilt", "scan", (64, N // 64), 4.0),
    _from_file("median", "select", (N,), 3.3),
    _from_file("stackmedian", "select", (9, N // 16), 1.2, formula=formulas.median),
    _from_file("interp", "lookup", (N,), 2.5),
    _from_file("equalise", "lookup", (2 * N,), 1.8),
    _from_file("groupsum", "group", (N,), 4.0, ranges={"keys": (0, 1000)}),
    _from_file("top5", "rank", (131072, 1000), 2.5),
    _from_file("asian", "random", (N // 32,), None, noise=8),
    _from_file("grade", "flat", (N // 2, 3), 7.1, rounds=True),
    _from_file("dequant", "flat", (N // 32, 32), 1.1, others=lambda n, _: {"s": (n, 1, 1)}),
    _from_file("gelu", "flat", (2 * N,), 1.13, ranges={"x": (-4, 4)}),
    _image("unsharp", (16, 3, 2560, 1536), 1.3),
    _image("harris", (16, 3, 2560, 1536), 1.6),
    _image("conv7", (8192, 16384), 1.9),
    _image("median3", (16384, 16384), 3.0),
    _image("letterbox", (64, 1080, 1920, 3), 1.7, read_share=2 / 3),
    _from_file(
        "camera", "image", (2160, 4800), None, formula=camera.formula, rounds=True, is_frame=True
    ),
]
