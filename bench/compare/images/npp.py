"""NVIDIA's NPP, through ctypes. It takes one plane at a time, and keeps its scratch planes."""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
from collections.abc import Callable
from ctypes import c_double, c_float, c_int, c_size_t, c_uint, c_uint16, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Arrays
from ..cases import Case
from ..cuda_peers import CuPy
from ..formulas import Outputs
from ..peers import Function, Variant
from . import chains

PARTS = ("c", "ial", "idei", "if", "ig")  # the first serves the others
REPLICATE, LINEAR, NEAREST_EVEN = 2, 2, 0


class Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = [("x", c_int), ("y", c_int)]


class Rect(ctypes.Structure):
    _fields_ = [("corner", Pair), ("size", Pair)]


class StreamContext(ctypes.Structure):
    _fields_ = [
        ("stream", c_void_p),
        ("device", c_int),
        ("multiProcessorCount", c_int),
        ("maxThreadsPerMultiProcessor", c_int),
        ("maxThreadsPerBlock", c_int),
        ("sharedMemPerBlock", c_size_t),
        ("major", c_int),
        ("minor", c_int),
        ("flags", c_uint),
        ("reserved", c_int),
    ]


ORIGIN = Pair(0, 0)


def _folder() -> Path | None:
    """The toolkit's libraries, or those of the nvidia-npp wheel."""
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    folders = [toolkit / "lib64", *(Path(path, "nvidia", "cu13", "lib") for path in sys.path)]
    return next((folder for folder in folders if (folder / "libnppif.so.13").exists()), None)


def _at(array: Any, offset: int = 0) -> c_void_p:
    return c_void_p(array.data.ptr + offset * array.itemsize)


class Planes:
    """NPP's functions on f32 planes of one size."""

    def __init__(self, npp: Npp, height: int, width: int, scratch: int) -> None:
        self.call, self.size, self.step = npp.call, Pair(width, height), 4 * width
        self.kept = npp.library.empty((scratch, height, width), "f4")
        self.scratch = self.of(self.kept)

    def of(self, array: Any) -> list[tuple[c_void_p, int]]:
        """Each plane's address and step."""
        area = self.size.x * self.size.y
        return [(_at(array, start), self.step) for start in range(0, array.size, area)]

    def each(self, name: str, *arguments: Any, last: tuple[Any, ...] = ()) -> None:
        self.call(name, *arguments, self.size, *last)

    def filter(self, name: str, source: Any, result: Any, *kernel: Any) -> None:
        arguments = (*source, self.size, ORIGIN, *result, self.size, *kernel, REPLICATE)
        self.call(f"Filter{name}Border_32f_C1R", *arguments)

    def luma(self, red: Any, green: Any, blue: Any, result: Any) -> None:
        r, g, b = chains.LUMA  # which add up to 1, as AddWeighted's two do
        self.each("Copy_32f_C1R", *red, *result)
        self.each("AddWeighted_32f_C1IR", *green, *result, last=(c_float(g / (r + g)),))
        self.each("AddWeighted_32f_C1IR", *blue, *result, last=(c_float(b),))


def _unsharp(npp: Npp, case: Case) -> Function:
    planes = Planes(npp, case.shape[2], case.shape[3], scratch=3)
    taps = npp.library.asarray(np.outer([1, -1], chains.UNSHARP_TAPS), "f4")  # for 2 - b / g

    def call(x: Any) -> Outputs:
        y = npp.library.empty_like(x)
        (g, rows, gain), sources, results = planes.scratch, planes.of(x), planes.of(y)
        for first in range(0, len(sources), 3):
            planes.luma(sources[first], sources[first + 1], sources[first + 2], g)
            planes.filter("Row", g, rows, _at(taps), 7, 3)
            planes.filter("Column", rows, gain, _at(taps, 7), 7, 3)
            planes.each("Div_32f_C1IR", *g, *gain)
            planes.each("AddC_32f_C1IR", c_float(2), *gain)
            for k in range(first, first + 3):
                planes.each("Mul_32f_C1R", *sources[k], *gain, *results[k])
        return (y,)

    return call


def _harris(npp: Npp, case: Case) -> Function:
    """NPP's own Harris filter takes only bytes."""
    planes = Planes(npp, case.shape[2], case.shape[3], scratch=4)
    ones = npp.library.ones(9, "f4")

    def call(x: Any) -> Outputs:
        y = npp.library.empty((len(x), *x.shape[2:]), "f4")
        (a, b, c, d), sources = planes.scratch, planes.of(x)
        for k, result in enumerate(planes.of(y)):
            planes.luma(sources[3 * k], sources[3 * k + 1], sources[3 * k + 2], a)
            planes.filter("SobelHoriz", a, b)
            planes.filter("SobelVert", a, c)
            planes.each("Mul_32f_C1R", *b, *c, *a)
            planes.each("Sqr_32f_C1IR", *b)
            planes.each("Sqr_32f_C1IR", *c)
            for product, total in ((a, d), (b, a), (c, b)):
                planes.filter("", product, total, _at(ones), Pair(3, 3), Pair(1, 1))
            planes.each("Mul_32f_C1R", *a, *b, *result)
            planes.each("Sqr_32f_C1IR", *d)
            planes.each("Sub_32f_C1IR", *d, *result)
            planes.each("Add_32f_C1IR", *a, *b)
            planes.each("Sqr_32f_C1IR", *b)
            planes.each("MulC_32f_C1IR", c_float(chains.HARRIS_K), *b)
            planes.each("Sub_32f_C1IR", *b, *result)
        return (y,)

    return call


def _conv7(npp: Npp, case: Case) -> Function:
    planes = Planes(npp, case.shape[0], case.shape[1], scratch=0)
    flipped = npp.library.asarray(case.constants()["w"][::-1, ::-1].copy(), "f4")

    def call(x: Any, w: Any) -> Outputs:
        y = npp.library.empty_like(x)
        planes.filter("", planes.of(x)[0], planes.of(y)[0], _at(flipped), Pair(7, 7), Pair(3, 3))
        return (y,)

    return call


def _median3(npp: Npp, case: Case) -> Function:
    size, mask, needed = Pair(*case.shape[::-1]), Pair(3, 3), c_uint()
    npp.call("FilterMedianBorderGetBufferSize_8u_C1R", size, mask, ctypes.byref(needed), REPLICATE)
    buffer = npp.library.empty(max(needed.value, 1), "u1")

    def call(x: Any) -> Outputs:
        y = npp.library.empty_like(x)
        images = (_at(x), size.x, size, ORIGIN, _at(y), size.x, size)
        npp.call("FilterMedianBorder_8u_C1R", *images, mask, Pair(1, 1), _at(buffer), REPLICATE)
        return (y,)

    return call


def _letterbox(npp: Npp, case: Case) -> Function:
    """The batch is resized as one tall image. After that, a whole plane counts as one row."""
    (count, height, width, _), (rows, columns) = case.shape, chains.FITTED
    area, whole, band = rows * columns, chains.SIDE**2, chains.BAND * chains.SIDE
    fitted, split, scaled = (npp.library.empty(count * 3 * area, t) for t in ("u1", "u1", "f4"))
    tall, shrunk, flat = Pair(width, count * height), Pair(columns, count * rows), 3 * count
    factors = [c_double(factor) for factor in (columns / width, rows / height, 0, 0)]
    channels = (c_void_p * 3)(*(_at(split, k * area) for k in range(3)))
    grey = c_uint16(np.array(chains.PADDING / 255, np.float16).view(np.uint16).item())

    def call(x: Any) -> Outputs:
        y = npp.library.empty((count, 3, chains.SIDE, chains.SIDE), "f2")
        source = (_at(x), tall, 3 * width, Rect(ORIGIN, tall))
        result = (_at(fitted), 3 * columns, Rect(ORIGIN, shrunk))
        npp.call("ResizeSqrPixel_8u_C3R", *source, *result, *factors, LINEAR)
        npp.call("Copy_8u_C3P3R", _at(fitted), 3 * area, channels, 3 * area, Pair(area, count))
        floats, size = (_at(scaled), 4 * area), Pair(area, flat)
        npp.call("Scale_8u32f_C1R", _at(split), area, *floats, size, c_float(0), c_float(1))
        npp.call("Convert_32f16f_C1R", *floats, _at(y, band), 2 * whole, size, NEAREST_EVEN)
        for start in (0, band + area):
            npp.call("Set_16u_C1R", grey, _at(y, start), 2 * whole, Pair(band, flat))
        return (y,)

    return call


FUNCTIONS: dict[str, Callable[[Npp, Case], Function]] = {
    "unsharp": _unsharp,
    "harris": _harris,
    "conv7": _conv7,
    "median3": _median3,
    "letterbox": _letterbox,
}


class Npp(CuPy):
    """With arrays that CuPy allocates."""

    name = "NPP"

    @classmethod
    def is_installed(cls) -> bool:
        return super().is_installed() and _folder() is not None

    @classmethod
    def covers(cls, case: Case) -> bool:
        return case.workload in FUNCTIONS

    def __init__(self, device: str, arrays: Arrays, folder: Path) -> None:
        super().__init__(device, arrays, folder)
        paths = [f"{_folder()}{os.sep}libnpp{part}.so.13" for part in PARTS]
        self.parts = [ctypes.CDLL(path, ctypes.RTLD_GLOBAL) for path in paths]
        self.parts[0].nppGetLibVersion.restype = ctypes.POINTER(c_int)
        self.version = ".".join(map(str, self.parts[0].nppGetLibVersion()[:3]))
        about = self.library.cuda.runtime.getDeviceProperties(0)
        self.context = StreamContext(*(about.get(key, 0) for key, *_ in StreamContext._fields_))
        self.found: dict[str, Any] = {}

    def call(self, name: str, *arguments: Any) -> None:
        if name not in self.found:
            symbol = f"nppi{name}_Ctx"
            self.found[name] = next(getattr(p, symbol) for p in self.parts if hasattr(p, symbol))
        if (status := self.found[name](*arguments, self.context)) < 0:
            raise RuntimeError(f"nppi{name}_Ctx gave the status {status}")

    def compared(self, case: Case) -> Any:
        """Its only border repeats the edge, which past one element is not a reflection."""
        return np.s_[..., 3:-3, 3:-3] if case.workload in ("unsharp", "conv7") else None

    def function(self, case: Case, variant: Variant) -> Function:
        return FUNCTIONS[case.workload](self, case)
