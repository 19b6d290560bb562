"""The peers that take CUDA C++, for the workloads that are written in it."""

from __future__ import annotations

import ctypes
import os
import shutil
import subprocess
from importlib import import_module
from pathlib import Path
from typing import Any

from .arrays import Arrays
from .cases import Case
from .formulas import Outputs
from .images.routines import cupy_functions
from .namespaces import BINS
from .peers import Function, Peer, Variant

HERE = Path(__file__).parent


class CuPy(Peer):
    """One ElementwiseKernel for each workload, and CuPy's reductions and filters."""

    name = "CuPy"
    devices = ("cuda",)
    modules = ("cupy",)
    filters = ("unsharp", "harris", "conv7", "median3", "letterbox")
    kernels = {
        "scale": ("float32 x, float32 p", "float32 y", "y = x * sqrtf(p + 3.14159265f)"),
        "curve": ("float32 x, raw float32 t, float32 p", "float32 y", "y = curve_of(x * p, &t[0])"),
        "tone": ("uint8 x, raw uint8 t", "uint8 y", "y = (&t[0])[x]"),
        "calibrate": (
            "int16 x, raw float32 t, float32 p",
            "float32 y",
            "y = calibrated(x, &t[0], p)",
        ),
        "stats": ("float32 x, float32 p", "float32 y", "y = x * p"),
        "options": (
            "float32 spot, float32 strike, float32 years, float32 p",
            "float32 call, float32 put",
            "float2 both = prices_of(spot, strike, years, p); call = both.x; put = both.y",
        ),
        "cube": (
            "raw float32 x, raw float32 t, float32 p",
            "raw float32 y",
            "((float3*)&y[0])[i] = cube_of(((const float3*)&x[0])[i], &t[0], p)",
        ),
    }

    @classmethod
    def covers(cls, case: Case) -> bool:
        return case.workload in (*cls.kernels, *cls.filters, "sosfilt")

    def adopt(self, array: Any) -> Any:
        return self.library.from_dlpack(array)

    def release(self, keep: int) -> None:
        super().release(keep)
        self.library.get_default_memory_pool().free_all_blocks()

    def function(self, case: Case, variant: Variant) -> Function:
        cupy = self.library
        if case.workload in self.filters:
            return cupy_functions(cupy)[case.workload]
        if case.workload == "sosfilt":
            sosfilt = import_module("cupyx.scipy.signal").sosfilt
            return lambda x, sos: (sosfilt(sos, x),)
        preamble = (HERE / "device_formulas.cuh").read_text()
        kernel = cupy.ElementwiseKernel(
            *self.kernels[case.workload], case.workload, preamble=preamble
        )
        squared = cupy.ElementwiseKernel("T y, T m", "T z", "z = (y - m) * (y - m)", "squared")

        def call(**named: Any) -> Outputs:
            if case.workload == "cube":
                x = named["x"]
                return (kernel(*named.values(), cupy.empty_like(x), size=len(x)),)
            y = kernel(*named.values())
            if case.workload not in ("stats", "calibrate"):
                return y if isinstance(y, tuple) else (y,)
            mean = y.sum() / y.size
            four = mean, squared(y, mean).sum() / y.size, y.min(), y.max()
            if case.workload == "stats":
                return four
            return (y, *four, cupy.histogram(y, BINS, (0, 1))[0])

        return call


class Thrust(CuPy):
    """thrust_peer.cu, with outputs that CuPy allocates."""

    name = "Thrust and CUB"

    @classmethod
    def is_installed(cls) -> bool:
        return super().is_installed() and shutil.which("nvcc") is not None

    @classmethod
    def covers(cls, case: Case) -> bool:
        return case.workload in cls.kernels

    def __init__(self, device: str, arrays: Arrays, folder: Path) -> None:
        super().__init__(device, arrays, folder)
        built = folder / "thrust_peer.so"
        flags = ["-O3", "-arch=native", "--extended-lambda", "-shared", "-Xcompiler=-fPIC"]
        if not built.exists():
            subprocess.run(["nvcc", *flags, HERE / "thrust_peer.cu", "-o", built], check=True)
        self.compiled = ctypes.CDLL(os.fspath(built))
        banner = subprocess.run(["nvcc", "--version"], capture_output=True, text=True).stdout
        self.version = "of CUDA " + banner.partition("release ")[2].partition(",")[0]

    def function(self, case: Case, variant: Variant) -> Function:
        cupy, queue, shape = self.library, getattr(self.compiled, case.workload), case.shape
        arrays = {"stats": 0, "options": 2}.get(case.workload, 1)
        small = [((), "f4")] * 4 if case.workload in ("stats", "calibrate") else []
        counts = [((BINS,), "i4")] if case.workload == "calibrate" else []
        shapes = [*[(shape, "u1" if case.workload == "tone" else "f4")] * arrays, *small, *counts]

        def call(t: Any = None, p: float = 0, **inputs: Any) -> Outputs:
            outputs = tuple(cupy.empty(*each) for each in shapes)
            table = ctypes.c_void_p(None if t is None else t.data.ptr)
            pointers = [ctypes.c_void_p(a.data.ptr) for a in (*inputs.values(), *outputs)]
            queue(shape[0], ctypes.c_float(p), table, *pointers)
            return outputs

        return call
