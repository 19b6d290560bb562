"""The functions that the formulas call, as each library spells them."""

from __future__ import annotations

import math
from importlib import import_module
from typing import Any

import numpy as np

BINS = 256


class Namespace:
    """NumPy's. An `exact` one serves the reference: it computes in f64, and rounds nothing."""

    def __init__(self, module: Any, erf: Any, exact: bool = False) -> None:
        self.module, self.erf = module, erf
        self.real_type = module.float64 if exact else module.float32
        self.half_type = module.float64 if exact else module.float16
        self.clip, self.where, self.maximum = module.clip, module.where, module.maximum
        self.sqrt, self.log, self.exp = module.sqrt, module.log, module.exp
        self.floor, self.stack, self.amax = module.floor, module.stack, module.amax
        self.searchsorted, self.minimum = module.searchsorted, module.minimum

    def keep(self, x: Any) -> Any:
        return x

    def cast(self, x: Any, kind: Any) -> Any:
        return x if x.dtype == kind else x.astype(kind)

    def real(self, x: Any) -> Any:
        return x if x.dtype == self.module.float64 else self.cast(x, self.real_type)

    def half(self, x: Any) -> Any:
        return self.cast(x, self.half_type)

    def like(self, y: Any, x: Any) -> Any:
        return self.cast(y, x.dtype)

    def index(self, x: Any) -> Any:
        return self.cast(x, self.module.int32)

    def round_to_byte(self, x: Any) -> Any:
        return self.cast(x.round(), self.module.uint8)

    def arange(self, count: int, like: Any) -> Any:
        return self.module.arange(count, dtype=like.dtype)

    def take(self, table: Any, index: Any) -> Any:
        return self.module.take(table, index, axis=0, mode="clip")

    def permute(self, x: Any, axes: tuple[int, ...]) -> Any:
        return x.transpose(axes).copy()

    def flip(self, x: Any, axis: int) -> Any:
        return self.module.flip(x, axis).copy()

    def repeat(self, x: Any, axis: int) -> Any:
        return x.repeat(2, axis)

    def pad_front(self, x: Any, count: int, axis: int) -> Any:
        return self.module.pad(x, [(count * (k == axis % x.ndim), 0) for k in range(x.ndim)])

    def pad_rows(self, x: Any, count: int, value: float) -> Any:
        return self.module.pad(x, [(0, 0), (0, 0), (count, count), (0, 0)], constant_values=value)

    def reflect(self, x: Any, count: int, axis: int, mirrors: bool = False) -> Any:
        """Extends both ends as SciPy's mode "reflect" does, or its "mirror"."""
        widths = [(count * (k == axis % x.ndim),) * 2 for k in range(x.ndim)]
        return self.module.pad(x, widths, "reflect" if mirrors else "symmetric")

    def pick(self, x: Any, index: Any, axis: int) -> Any:
        return self.module.take(x, index, axis=axis, mode="clip")

    def mix(self, colours: Any, matrix: Any) -> Any:
        return colours @ matrix.T

    def var(self, x: Any, axis: int) -> Any:
        return x.var(axis, keepdims=True)

    def statistics(self, y: Any) -> tuple[Any, ...]:
        return y.mean(), y.var(), y.min(), y.max()

    def cumsum(self, x: Any, axis: int) -> Any:
        return (self.real(x) if x.dtype == self.module.float16 else x).cumsum(axis)

    def cummax(self, x: Any, axis: int) -> Any:
        return np.maximum.accumulate(x, axis)

    def sort(self, x: Any, axis: int) -> Any:
        return self.module.sort(x, axis)

    def median(self, x: Any, axis: int) -> Any:
        return self.module.median(x, axis)

    def quantile(self, x: Any, q: float, axis: int) -> Any:
        return self.module.quantile(x, q, axis)

    def interp(self, x: Any, a: Any, b: Any) -> Any:
        return self.module.interp(x, a, b)

    def bincount(self, x: Any) -> Any:
        return np.bincount(x, minlength=BINS)

    def histogram(self, y: Any) -> Any:
        return self.bincount(self.index(y * BINS).clip(0, BINS - 1))

    def sum_by_key(self, x: Any, keys: Any, length: int) -> Any:
        return self.module.bincount(keys, x, length)

    def top(self, x: Any, k: int) -> Any:
        return np.sort(np.partition(x, -k)[:, -k:])[:, ::-1]

    def normal(self, shape: tuple[int, ...], seed: Any) -> Any:
        """From the library's own generator."""
        return np.random.default_rng(seed).standard_normal(shape, self.real_type)


def numpy_namespace(exact: bool = False) -> Namespace:
    from scipy.special import erf

    return Namespace(np, erf, exact)


def _mix_by_channel(colours: Any, matrix: Any) -> Any:
    """A compiler fuses this with its neighbours, as it cannot a matrix product."""
    red, green, blue = (colours[..., k : k + 1] * matrix[:, k] for k in range(3))
    return red + green + blue


class JaxNamespace(Namespace):
    def mix(self, colours: Any, matrix: Any) -> Any:
        return _mix_by_channel(colours, matrix)

    def cumsum(self, x: Any, axis: int) -> Any:
        return super().cumsum(x if x.dtype.kind == "f" else x.astype(np.int64), axis)

    def cummax(self, x: Any, axis: int) -> Any:
        return import_module("jax.lax").cummax(x, axis)

    def bincount(self, x: Any) -> Any:
        return self.module.bincount(self.index(x), length=BINS)

    def sum_by_key(self, x: Any, keys: Any, length: int) -> Any:
        return self.module.bincount(keys, x, length=length)

    def top(self, x: Any, k: int) -> Any:
        return import_module("jax.lax").top_k(x, k)[0]

    def normal(self, shape: tuple[int, ...], seed: Any) -> Any:
        random = import_module("jax.random")
        return random.normal(random.key(self.index(seed)), shape, self.real_type)


class TorchNamespace(Namespace):
    def __init__(self, module: Any, device: str, exact: bool = False) -> None:
        super().__init__(module, module.erf, exact)
        self.device = device

    def cast(self, x: Any, kind: Any) -> Any:
        return x.to(kind)

    def arange(self, count: int, like: Any) -> Any:
        return self.module.arange(count, dtype=like.dtype, device=like.device)

    def take(self, table: Any, index: Any) -> Any:
        return table[index]

    def permute(self, x: Any, axes: tuple[int, ...]) -> Any:
        return x.permute(axes).contiguous()

    def flip(self, x: Any, axis: int) -> Any:
        return x.flip(axis)

    def repeat(self, x: Any, axis: int) -> Any:
        return x.repeat_interleave(2, axis)

    def pad_front(self, x: Any, count: int, axis: int) -> Any:
        return self.module.nn.functional.pad(x, (0, 0) * (x.ndim - 1 - axis % x.ndim) + (count, 0))

    def pad_rows(self, x: Any, count: int, value: float) -> Any:
        return self.module.nn.functional.pad(x, (0, 0, count, count), value=value)

    def reflect(self, x: Any, count: int, axis: int, mirrors: bool = False) -> Any:
        # PyTorch has no such padding. Its compiler turns these indices into arithmetic.
        extent, repeated = x.shape[axis], 0 if mirrors else 1
        at = self.module.arange(-count, extent + count, device=x.device)
        at = self.minimum(self.maximum(at, -repeated - at), 2 * extent - 2 + repeated - at)
        return self.pick(x, at, axis)

    def pick(self, x: Any, index: Any, axis: int) -> Any:
        return x.index_select(axis, index)

    def mix(self, colours: Any, matrix: Any) -> Any:
        return _mix_by_channel(colours, matrix)

    def var(self, x: Any, axis: int) -> Any:
        return x.var(axis, correction=0, keepdim=True)

    def statistics(self, y: Any) -> tuple[Any, ...]:
        variance, mean = self.module.var_mean(y, correction=0)
        return (mean, variance, *self.module.aminmax(y))

    def cummax(self, x: Any, axis: int) -> Any:
        return x.cummax(axis).values

    def sort(self, x: Any, axis: int) -> Any:
        return x.sort(axis).values

    def median(self, x: Any, axis: int) -> Any:
        # PyTorch's own is the lower of two middle elements, and gives each row to one block.
        if x.shape[axis] % 2 and x.ndim > 1:
            return x.median(axis).values
        return self.quantile(x, 0.5, axis)

    def quantile(self, x: Any, q: float, axis: int) -> Any:
        # PyTorch's own sorts too, and refuses more than 2^24 elements.
        ordered, position = self.sort(x, axis), q * (x.shape[axis] - 1)
        low = self.real(ordered.select(axis, math.floor(position)))
        high = self.real(ordered.select(axis, math.ceil(position)))
        return low + (position % 1) * (high - low)

    def interp(self, x: Any, a: Any, b: Any) -> Any:
        upper = self.searchsorted(self.like(a, x), x, out_int32=True).clip(1, len(a) - 1)
        left, low = a[upper - 1], b[upper - 1]
        return low + ((x - left) / (a[upper] - left)).clip(0, 1) * (b[upper] - low)

    def bincount(self, x: Any) -> Any:
        return self.module.bincount(x, minlength=BINS)

    def histogram(self, y: Any) -> Any:
        return self.module.histc(y, BINS, 0, 1)

    def top(self, x: Any, k: int) -> Any:
        return x.topk(k).values

    def normal(self, shape: tuple[int, ...], seed: Any) -> Any:
        return self.module.randn(shape, dtype=self.real_type, device=self.device)
