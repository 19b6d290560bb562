"""Perch and its peers behind one interface. Every one makes new output arrays in each call."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from . import formulas, idioms, lazy, namespaces
from .arrays import Arrays, Inputs
from .cases import Case
from .formulas import Outputs
from .images.routines import BY_SCIPY

Function = Callable[..., Outputs]  # of the inputs, tables and uniforms, by name


@dataclass(frozen=True)
class Variant:
    """How Perch is loaded."""

    launcher: str = "nvrtc"
    arch: str = ""  # a profile, or edits to the device's own, such as "launch.threads=128"

    @property
    def suffix(self) -> str:
        words = [self.launcher * (self.launcher != "nvrtc"), Path(self.arch).name]
        return "".join(f", {word}" for word in words if word)


class Peer:
    """NumPy, and what the others have in common with it."""

    name = "NumPy"
    modules: tuple[str, ...] = ("numpy",)
    devices: tuple[str, ...] = ("cpu",)  # where it can run
    has_threads = False
    routines: idioms.Idioms = idioms.NUMPY

    def __init__(self, device: str, arrays: Arrays, folder: Path) -> None:
        self.device, self.arrays, self.folder = device, arrays, folder
        self.library: Any = import_module(self.modules[0])
        self.version: str = self.library.__version__

    @classmethod
    def is_installed(cls) -> bool:
        return all(map(find_spec, cls.modules))

    @classmethod
    def covers(cls, case: Case) -> bool:
        return case.work.formula not in (*BY_SCIPY, formulas.sosfilt)

    def adopt(self, array: Any) -> Any:
        """One of `arrays` as this library's, with no copy."""
        return np.asarray(array)

    def number(self, value: float) -> Any:
        return value

    def wait(self, outputs: Outputs) -> None:
        self.arrays.wait()

    def release(self, keep: int) -> None:
        self.arrays.release(keep)

    def formula(self, case: Case) -> Function:
        formula = formulas.look_up if case.work.formula is formulas.tone else case.work.formula
        return self.routines.get(formula, formula)

    def function(self, case: Case, variant: Variant) -> Function:
        return partial(self.formula(case), namespaces.numpy_namespace(), **case.options)

    def values(self, case: Case) -> list[Inputs]:
        """The arguments besides the inputs, for each call in turn."""

        def array(values: Any) -> Any:
            return self.adopt(self.arrays.upload(values))

        if case.work.formula is formulas.tone:  # its 256 results for each p, made beforehand
            xp, codes = namespaces.numpy_namespace(), np.arange(256)
            return [{"t": array(formulas.tone(xp, codes, **p)[0])} for p in case.uniforms()]
        fixed = {name: array(v.astype(np.float32)) for name, v in case.constants().items()}
        return [fixed | {name: self.number(p[name]) for name in p} for p in case.uniforms()]

    def compile(self, function: Function, arguments: Inputs) -> None:
        """Does the compiling that a first call would."""
        self.wait(function(**arguments))

    def compared(self, case: Case) -> Any:
        """The slices of its results that are checked, if its borders are of another kind."""
        return None

    def describe(self, case: Case) -> dict[str, Any]:
        """How the last function runs."""
        return {}


class SciPy(Peer):
    name = "SciPy"
    modules = ("scipy",)
    routines = idioms.SCIPY

    @classmethod
    def covers(cls, case: Case) -> bool:
        return case.work.formula in cls.routines


class Numexpr(Peer):
    name = "numexpr"
    modules = ("numexpr",)
    has_threads = True

    @classmethod
    def covers(cls, case: Case) -> bool:
        return case.workload in ("scale", "curve", "calibrate", "stats", "options", "cube")

    def function(self, case: Case, variant: Variant) -> Function:
        self.library.set_num_threads(case.threads)
        formula, xp, names = self.formula(case), lazy.NumexprNamespace(), list(case.inputs())

        def call(**arguments: Any) -> Outputs:
            lazy.Lazy.restart()
            arguments |= {name: lazy.Lazy.of(arguments[name]) for name in names}
            return tuple(lazy.Lazy.of(output).force() for output in formula(xp, **arguments))

        return call


class Torch(Peer):
    name = "PyTorch"
    modules: tuple[str, ...] = ("torch",)
    devices = ("cuda", "cpu")
    has_threads = True
    routines = idioms.TORCH

    def __init__(self, device: str, arrays: Arrays, folder: Path) -> None:
        super().__init__(device, arrays, folder)
        self.xp = namespaces.TorchNamespace(self.library, device)

    @classmethod
    def covers(cls, case: Case) -> bool:
        return not case.work.needs_scipy

    def adopt(self, array: Any) -> Any:
        return self.library.as_tensor(array)

    def function(self, case: Case, variant: Variant) -> Function:
        if case.threads:
            self.library.set_num_threads(case.threads)
        return partial(self.formula(case), self.xp, **case.options)


class TorchCompile(Torch):
    name = "torch.compile"
    routines = idioms.TORCH_COMPILE

    def __init__(self, device: str, arrays: Arrays, folder: Path) -> None:
        super().__init__(device, arrays, folder)
        config = import_module("torch._dynamo").config
        config.cache_size_limit = config.accumulated_cache_size_limit = 1024
        self.backend = self._inductor  # one object, as a new backend would compile again

    def _inductor(self, graph: Any, example: list[Any]) -> Any:
        """The default backend. A first run times its launches, so processes take turns at it."""
        compiled, has_run = import_module("torch._inductor").compile(graph, example), False

        def run(*arguments: Any) -> Any:
            nonlocal has_run
            if has_run:
                return compiled(*arguments)
            has_run = True
            with (self.folder / "turn").open("w") as turn:
                fcntl.flock(turn, fcntl.LOCK_EX)
                return compiled(*arguments)

        return run

    def number(self, value: float) -> Any:
        return self.library.tensor(value, device=self.device)

    def formula(self, case: Case) -> Function:
        plain = super().formula(case)
        compiled: Function = self.library.compile(plain, backend=self.backend, dynamic=False)
        return compiled


class Jax(Peer):
    name = "JAX"
    modules = ("jax",)
    devices = ("cuda", "cpu")
    has_threads = True
    routines: idioms.Idioms = {}

    def __init__(self, device: str, arrays: Arrays, folder: Path) -> None:
        super().__init__(device, arrays, folder)
        self.library.config.update("jax_enable_x64", True)

    @classmethod
    def covers(cls, case: Case) -> bool:
        return not case.work.needs_scipy

    def adopt(self, array: Any) -> Any:
        return self.library.numpy.from_dlpack(array)

    def number(self, value: float) -> Any:
        return self.library.numpy.float32(value)

    def wait(self, outputs: Outputs) -> None:
        self.library.block_until_ready(outputs)

    def function(self, case: Case, variant: Variant) -> Function:
        xp = namespaces.JaxNamespace(self.library.numpy, self.library.lax.erf)
        compiled: Function = self.library.jit(partial(self.formula(case), xp, **case.options))
        return compiled

    def compile(self, function: Any, arguments: Inputs) -> None:
        function.lower(**arguments).compile()  # a run would keep its memory


class Perch(Peer):
    name = "Perch"
    modules = ("perch",)
    devices = ("cuda", "cpu")
    has_threads = True

    def __init__(self, device: str, arrays: Arrays, folder: Path) -> None:
        super().__init__(device, arrays, folder)
        # The first call of all also loads the compiler's libraries, unless its kernel is cached.
        text = f'pipeline.outputs = ["y"]\ninputs.x = "f32"\nnodes.y = "x + {os.getpid()}"'
        self.pipeline: Any = self.library.loads(text, device=device)
        self.pipeline(x=arrays.upload(np.ones(8, np.float32)))
        self.own_arch = self.pipeline.plan(shapes={"x": 8}).to_dict()["arch"]

    @classmethod
    def covers(cls, case: Case) -> bool:
        return True

    def adopt(self, array: Any) -> Any:
        return array

    def values(self, case: Case) -> list[Inputs]:
        return list(case.uniforms())

    def release(self, keep: int) -> None:
        self.pipeline = None  # or the next first call would pay for freeing it
        super().release(keep)

    def _profile(self, arch: str) -> str:
        if "=" not in arch:
            return arch
        path = self.folder / f"profile{os.getpid()}.toml"
        path.write_text(f'format = 1\nbase = "{self.own_arch}"\n' + arch.replace(",", "\n"))
        return os.fspath(path)

    def function(self, case: Case, variant: Variant) -> Function:
        pipeline = self.pipeline = self.library.loads(
            case.text,
            device=self.device,
            threads=case.threads,
            launcher=variant.launcher,
            arch=self._profile(variant.arch),
        )
        return lambda **arguments: tuple(pipeline(**arguments).values())

    def describe(self, case: Case) -> dict[str, Any]:
        shapes = {name: shape for name, (_, shape) in case.inputs().items()}
        try:
            plan = self.pipeline.plan(shapes=shapes).to_dict()
        except self.library.Error as error:  # the times are still worth having
            return {"plan": f"no plan: {error}".splitlines()[0]}
        row = {"plan": summarise(plan), "kernels": len(plan["steps"])}
        if self.device == "cuda":
            row |= {f"planned_{key}": plan[key] for key in ("microseconds", "device_bytes")}
        return row


def summarise(plan: dict[str, Any]) -> str:
    """The steps in order. A GPU's kernel has its threads, elements for each, and registers."""
    kernels = {kernel["name"]: kernel for kernel in plan["kernels"]}
    words = []
    for step in plan["steps"]:
        kernel = kernels.get(step.get("kernel"), {})
        word = kernel.get("schedule") or step.get("algorithm", "step")
        if "launch" in kernel:
            word += f"[{kernel.get('threads')}x{kernel.get('elements_per_thread')}"
            word += f" r{kernel.get('registers')}" + " SPILLS" * bool(kernel.get("spill_bytes"))
            word += "]"
        words.append(word)
    return " ".join(words)
