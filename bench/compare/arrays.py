"""Makes a case's data, and checks results, with NumPy on a CPU and eager PyTorch on a GPU."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from .cases import Case
from .formulas import Outputs
from .namespaces import BINS, TorchNamespace, numpy_namespace

Inputs = dict[str, Any]
TYPES = {"u": "uint", "i": "int", "f": "float"}
PIECE = 1 << 25  # elements that are compared at once

# The error allowed in a float of so many bytes, as a share of its magnitude plus the mean one.
TOLERANCES = {2: 2e-3, 4: 1e-4, 8: 1e-9}
PEER_TOLERANCE = 2e-2  # a peer may add long sums in f32


def _levels(source: str) -> Any:
    """A file's samples, from 0 to 1."""
    if not source.endswith(".npy"):
        return import_module("perch").read_array(source, normalize=True)[..., :3].ravel()
    samples = np.load(source).ravel()
    return (samples / 2 ** np.ceil(np.log2(samples.max() + 1.0))).astype(np.float32)


class Arrays:
    """NumPy's."""

    def __init__(self) -> None:
        self.module: Any = np
        self.xp = numpy_namespace(exact=True)

    def upload(self, array: Any) -> Any:
        return array

    def adopt(self, array: Any) -> Any:
        """Another library's array on the same device."""
        return np.asarray(array)

    def random(self, count: int, seed: int, wide: bool) -> Any:
        return np.random.default_rng(seed).random(count, np.float64 if wide else np.float32)

    def wait(self) -> None:
        """Returns when all queued work is done."""

    def release(self, keep: int) -> None:
        """Gives cached device memory back, if it is over `keep` bytes."""

    def others_bytes(self) -> int:
        """The device memory in use, but for that of this library's arrays."""
        return 0

    def device_seconds(self, work: Callable[[], object]) -> float:
        """How long the device works, without the host's time to queue it."""
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    def copy_rate(self, size: int) -> float:
        """The bytes that a copy reads and writes in a second."""
        source = self.random(size // 4, 0, wide=False)
        copy = self.module.zeros_like(source)

        def four_copies() -> None:
            for _ in range(4):
                copy[:] = source

        return 8 * size / min(self.device_seconds(four_copies) for _ in range(4))

    def inputs(self, case: Case, draw: int) -> Inputs:
        """Every peer gets the same values for a draw, and each draw differs."""
        arrays = {}
        for index, (name, (type, shape)) in enumerate(case.inputs().items()):
            count = math.prod(shape)
            if name in case.work.made:
                arrays[name] = self.upload(case.work.made[name](shape))
                continue
            if case.source:
                tile = self.upload(np.roll(_levels(case.source), 3 * draw))
                level = self.module.tile(tile, (-(-count // len(tile)),))[:count]
            else:
                level = self.random(count, 16 * draw + index, wide=type == "f64")
            if name in case.work.ranges:
                low, high = case.work.ranges[name]
                level = low + level * (high - low)
            elif type[0] != "f":
                level = self.xp.clip(level, 0, 1 - 2**-24) * (256 if type == "u8" else 32768)
            kind = getattr(self.module, TYPES[type[0]] + type[1:])
            arrays[name] = self.xp.cast(level, kind).reshape(shape)
        self.wait()
        return arrays

    def expected(self, case: Case, inputs: Inputs, call: int) -> Outputs:
        """The plain formula's results, in f64."""
        exact = {name: self.upload(v.astype(np.float64)) for name, v in case.constants().items()}
        for name, (type, _) in case.inputs().items():
            exact[name] = self.xp.real(inputs[name]) if type[0] == "f" else inputs[name]
        uniforms = case.uniforms()
        return case.work.formula(self.xp, **exact, **uniforms[call % len(uniforms)], **case.options)

    def disagreement(
        self, case: Case, got: Outputs, expected: Outputs, strict: bool, compared: Any = None
    ) -> str:
        """Says which output is wrong and where, if any is. `compared` may slice them first."""
        for index, pair in enumerate(zip(got, expected, strict=True)):
            ours, wanted = map(self.adopt, pair)
            if tuple(ours.shape) != tuple(wanted.shape):
                return (
                    f"output {index} has the shape {tuple(ours.shape)}, not {tuple(wanted.shape)}"
                )
            if compared:
                ours, wanted = ours[compared], wanted[compared]
            if fault := self._difference(case, ours.reshape(-1), wanted.reshape(-1), strict):
                return f"output {index} {fault}"
        return ""

    def _difference(self, case: Case, got: Any, wanted: Any, strict: bool) -> str:
        for start in range(0, len(got), PIECE):
            a, b = (self.xp.real(array[start : start + PIECE]) for array in (got, wanted))
            if case.work.noise:
                allowed = 8 * case.work.noise / math.sqrt(case.shape[0])
            elif case.work.rounds and got.itemsize <= 2 and "int" in str(got.dtype):
                allowed = 1.0 if strict and got.itemsize == 1 else case.work.slack
            elif case.work.rounds and len(got) == BINS:
                # A value at an edge may fall in either bin, and real data has few distinct values.
                allowed = 2 + (1e-2 if case.source else 2e-4) * float(b.sum())
            elif "float" in str(got.dtype):
                tolerance = TOLERANCES[got.itemsize] if strict else PEER_TOLERANCE
                allowed = tolerance * case.work.slack * (abs(b) + min(float(abs(b).mean()), 1))
            else:
                allowed = 0.0
            right = abs(a - b) <= allowed
            if not right.all():
                at = int(self.xp.cast(right, self.module.uint8).argmin())
                return (
                    f"is {float(a[at]):.9g}, not {float(b[at]):.9g}, at element {start + at} "
                    f"({int((~right).sum())} of {len(a)} differ)"
                )
        return ""


class TorchArrays(Arrays):
    def __init__(self, device: str) -> None:
        self.module, self.device = import_module("torch"), device
        self.xp = TorchNamespace(self.module, device, exact=True)
        self.module.set_num_threads(1)  # as NumPy's copy has

    def upload(self, array: Any) -> Any:
        return self.module.from_numpy(array).to(self.device)

    def adopt(self, array: Any) -> Any:
        if isinstance(array, self.module.Tensor | np.generic):
            return self.module.as_tensor(array, device=self.device)
        return self.module.from_dlpack(array).to(self.device)  # with no input, it is on the host

    def expected(self, case: Case, inputs: Inputs, call: int) -> Outputs:
        if not case.work.needs_scipy:
            return super().expected(case, inputs, call)
        on_host = {name: array.cpu().numpy() for name, array in inputs.items()}  # for SciPy
        return tuple(self.upload(y.copy()) for y in Arrays().expected(case, on_host, call))

    def random(self, count: int, seed: int, wide: bool) -> Any:
        torch = self.module
        generator = torch.Generator(self.device).manual_seed(seed)
        kind = torch.float64 if wide else torch.float32
        return torch.rand(count, generator=generator, dtype=kind, device=self.device)


class GpuArrays(TorchArrays):
    def wait(self) -> None:
        self.module.cuda.synchronize()

    def release(self, keep: int) -> None:
        if self.module.cuda.memory_reserved() > keep:
            self.module.cuda.empty_cache()

    def others_bytes(self) -> int:
        free, total = self.module.cuda.mem_get_info()
        return int(total - free - self.module.cuda.memory_reserved())

    def device_seconds(self, work: Callable[[], object]) -> float:
        cuda = self.module.cuda
        start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
        cuda._sleep(4_000_000)  # cycles, in which the host queues the work
        start.record()
        work()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3
