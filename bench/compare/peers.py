"""Perch and its peers behind one interface. Every one makes new output arrays in each call."""

from __future__ import annotations

import ctypes
import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from . import namespaces
from .cases import P_VALUES, PIPELINES, Array, Case, table_for
from .formulas import FORMULAS, Outputs

HERE = Path(__file__).parent
Function = Callable[..., Outputs]  # of the inputs, the table and p


class Peer:
    """NumPy, and what the others have in common with it."""

    name = "NumPy"
    devices: tuple[str, ...] = ("cpu",)
    modules: tuple[str, ...] = ("numpy", "scipy.special")
    compiles_slowly = False  # if so, it compiles beside other such peers, before any timing

    def __init__(self, device: str, folder: Path) -> None:
        self.device, self.folder = device, folder
        modules = [import_module(name) for name in self.modules]
        self.library: Any = modules[0]
        self.version: str = self.library.__version__

    @classmethod
    def is_installed(cls, device: str) -> bool:
        return device in cls.devices and all(find_spec(name.split(".")[0]) for name in cls.modules)

    def upload(self, tile: Array, repeats: int = 1) -> Any:
        return np.concatenate([tile] * repeats)

    def download(self, array: Any) -> Array:
        return np.asarray(array)

    def p_values(self) -> list[Any]:
        return P_VALUES

    def function(self, case: Case) -> Function:
        return partial(FORMULAS[case.workload], namespaces.numpy_namespace())

    def wait(self, outputs: Outputs) -> None:
        """Returns when the outputs are computed."""

    def release(self) -> None:
        """Gives cached device memory back."""

    def arrays_for(self, case: Case) -> list[Any]:
        """The inputs, then the table."""
        arrays = [self.upload(tile, case.repeats) for tile in case.tiles()]
        arrays.append(self.upload(table_for(case.workload)))
        self.wait(tuple(arrays))
        return arrays

    def bind(self, case: Case, arrays: list[Any]) -> Callable[[int], Outputs]:
        """Call k has the kth value of p."""
        function, values = self.function(case), self.p_values()
        return lambda k: function(*arrays, values[k % len(values)])


class Numexpr(Peer):
    name = "numexpr"
    modules = ("numexpr", "scipy.special")

    def function(self, case: Case) -> Function:
        self.library.set_num_threads(case.threads)
        lazy, xp = namespaces.Lazy, namespaces.NumexprNamespace()

        def call(*arguments: Any) -> Outputs:
            lazy.restart()
            *inputs, table, p = arguments
            outputs = FORMULAS[case.workload](xp, *map(lazy.of, inputs), table, p)
            return tuple(lazy.of(output).force() for output in outputs)

        return call


class Torch(Peer):
    name = "PyTorch"
    devices: tuple[str, ...] = ("cuda",)
    modules: tuple[str, ...] = ("torch",)

    def upload(self, tile: Array, repeats: int = 1) -> Any:
        return self.library.cat([self.library.from_numpy(tile).to(self.device)] * repeats)

    def download(self, array: Any) -> Array:
        return np.asarray(array.cpu())

    def function(self, case: Case) -> Function:
        xp = namespaces.TorchNamespace(self.library, self.library.erf)
        return partial(FORMULAS[case.workload], xp)

    def wait(self, outputs: Outputs) -> None:
        if self.device == "cuda":
            self.library.cuda.synchronize()

    def release(self) -> None:
        self.library.cuda.empty_cache()


class TorchCompile(Torch):
    name = "torch.compile"
    devices = ("cuda", "cpu")
    compiles_slowly = True

    def p_values(self) -> list[Any]:
        return [self.library.tensor(p, device=self.device) for p in P_VALUES]

    def function(self, case: Case) -> Function:
        if case.threads:
            self.library.set_num_threads(case.threads)
        import_module("torch._dynamo").config.cache_size_limit = 256
        xp = namespaces.TorchNamespace(self.library, self.library.erf)
        return partial(self.library.compile(FORMULAS[case.workload], dynamic=False), xp)


class Perch(Peer):
    """On NumPy arrays, or on a GPU on PyTorch's or else CuPy's."""

    name = "Perch"
    devices = ("cuda", "cpu")
    modules = ("perch",)

    def __init__(self, device: str, folder: Path) -> None:
        super().__init__(device, folder)
        holder = Peer if device == "cpu" else Torch if Torch.is_installed(device) else CuPy
        self.arrays = holder(device, folder)
        if device == "cuda":  # the first call of all also loads the compiler's libraries
            text = 'pipeline.outputs = ["y"]\ninputs.x = "f32"\nnodes.y = "sum(x)"'
            self.library.loads(text, device=device)(x=self.upload(np.ones(8, np.float32)))

    def upload(self, tile: Array, repeats: int = 1) -> Any:
        return self.arrays.upload(tile, repeats)

    def download(self, array: Any) -> Array:
        return self.arrays.download(array)

    def wait(self, outputs: Outputs) -> None:
        self.arrays.wait(outputs)

    def release(self) -> None:
        self.arrays.release()

    def function(self, case: Case) -> Function:
        smooth = "_smooth" if case.source and case.workload == "cube" else ""
        path = PIPELINES / f"{case.workload}{smooth}.toml"
        pipeline = self.library.load(path, device=self.device, threads=case.threads)
        names = list(pipeline.inputs)
        return lambda *a: tuple(pipeline(**dict(zip(names, a, strict=False)), p=a[-1]).values())


class Jax(Peer):
    name = "JAX"
    devices = ("cuda",)
    modules = ("jax",)

    def upload(self, tile: Array, repeats: int = 1) -> Any:
        return self.library.numpy.tile(tile, (repeats,) + (1,) * (tile.ndim - 1))

    def p_values(self) -> list[Any]:
        return [self.library.numpy.float32(p) for p in P_VALUES]

    def function(self, case: Case) -> Function:
        xp = namespaces.Namespace(self.library.numpy, self.library.lax.erf)
        compiled: Function = self.library.jit(partial(FORMULAS[case.workload], xp))
        return compiled

    def wait(self, outputs: Outputs) -> None:
        self.library.block_until_ready(outputs)


class CuPy(Peer):
    """One ElementwiseKernel for each workload, and CuPy's reductions."""

    name = "CuPy"
    devices = ("cuda",)
    modules = ("cupy",)
    kernels = {
        "scale": ("float32 x", "float32 y", "y = x * sqrtf(p + 3.14159265f)"),
        "curve": ("float32 x", "float32 y", "y = curve_of(x * p, &t[0])"),
        "tone": ("uint8 x", "uint8 y", "y = tone_of(x, p)"),
        "calibrate": ("int16 x", "float32 y", "y = calibrated(x, &t[0], p)"),
        "stats": ("float32 x", "float32 y", "y = x * p"),
        "options": (
            "float32 spot, float32 strike, float32 years",
            "float32 call, float32 put",
            "float2 both = prices_of(spot, strike, years, p); call = both.x; put = both.y",
        ),
        "cube": (
            "raw float32 x",
            "raw float32 y",
            "((float3*)&y[0])[i] = cube_of(((const float3*)&x[0])[i], &t[0], p)",
        ),
    }

    def upload(self, tile: Array, repeats: int = 1) -> Any:
        return self.library.concatenate([self.library.asarray(tile)] * repeats)

    def download(self, array: Any) -> Array:
        return np.asarray(array.get())

    def wait(self, outputs: Outputs) -> None:
        self.library.cuda.runtime.deviceSynchronize()

    def release(self) -> None:
        self.library.get_default_memory_pool().free_all_blocks()

    def function(self, case: Case) -> Function:
        cupy = self.library
        inputs, outputs, body = self.kernels[case.workload]
        preamble = (HERE / "device_formulas.cuh").read_text()
        kernel = cupy.ElementwiseKernel(
            f"{inputs}, raw float32 t, float32 p", outputs, body, case.workload, preamble=preamble
        )
        squared = cupy.ElementwiseKernel("T y, T m", "T z", "z = (y - m) * (y - m)", "squared")

        def call(*arguments: Any) -> Outputs:
            if case.workload == "cube":
                return (kernel(*arguments, cupy.empty_like(arguments[0]), size=case.rows),)
            y = kernel(*arguments)
            if case.workload not in ("stats", "calibrate"):
                return y if isinstance(y, tuple) else (y,)
            mean = y.sum() / y.size
            four = mean, squared(y, mean).sum() / y.size, y.min(), y.max()
            if case.workload == "stats":
                return four
            return (y, *four, cupy.histogram(y, namespaces.BINS, (0, 1))[0])

        return call


class Thrust(CuPy):
    """thrust_peer.cu, on arrays that CuPy allocates."""

    name = "Thrust and CUB"
    compiles_slowly = True

    @classmethod
    def is_installed(cls, device: str) -> bool:
        return super().is_installed(device) and shutil.which("nvcc") is not None

    def __init__(self, device: str, folder: Path) -> None:
        super().__init__(device, folder)
        built = folder / "thrust_peer.so"
        flags = ["-O3", "-arch=native", "--extended-lambda", "-shared", "-Xcompiler=-fPIC"]
        subprocess.run(["nvcc", *flags, HERE / "thrust_peer.cu", "-o", built], check=True)
        self.compiled = ctypes.CDLL(os.fspath(built))
        banner = subprocess.run(["nvcc", "--version"], capture_output=True, text=True).stdout
        self.version = "of CUDA " + banner.partition("release ")[2].partition(",")[0]

    def function(self, case: Case) -> Function:
        cupy, queue = self.library, getattr(self.compiled, case.workload)
        arrays = {"stats": 0, "options": 2}.get(case.workload, 1)
        small = [((), "f4")] * 4 if case.workload in ("stats", "calibrate") else []
        counts = [((namespaces.BINS,), "i4")] if case.workload == "calibrate" else []
        kind = "u1" if case.workload == "tone" else "f4"

        def call(*arguments: Any) -> Outputs:
            *inputs, table, p = arguments
            shapes = [*[(inputs[0].shape, kind)] * arrays, *small, *counts]
            outputs = tuple(cupy.empty(*shape) for shape in shapes)
            pointers = [ctypes.c_void_p(a.data.ptr) for a in (table, *inputs, *outputs)]
            queue(case.rows, ctypes.c_float(p), *pointers)
            return outputs

        return call


PEERS: list[type[Peer]] = [Perch, Torch, TorchCompile, Jax, CuPy, Thrust, Peer, Numexpr]
