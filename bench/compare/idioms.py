"""Where a library has a routine for a workload, a peer calls that in place of the formula."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import ndimage, special

from . import formulas
from .formulas import Outputs
from .images import routines

Idioms = dict[Callable[..., Outputs], Callable[..., Outputs]]


def _numpy_fir(xp: Any, x: Any, t: Any, axis: int = -1) -> Outputs:
    if x.ndim > 1:
        return formulas.fir(xp, x, t, axis)
    return (np.convolve(xp.real(x), t)[: len(x)],)


def _numpy_cumsum(xp: Any, x: Any) -> Outputs:
    """In f32, a long running sum stops growing."""
    return (np.cumsum(x * x, dtype=np.float64).astype(x.dtype) * 0.5,)


NUMPY: Idioms = {
    formulas.fir: _numpy_fir,
    formulas.rowsum: lambda xp, x: (np.einsum("ij,ij->i", x, x),),
    formulas.cumsum: _numpy_cumsum,
}


def _scipy_softmax(xp: Any, x: Any, axis: int = 1) -> Outputs:
    return (xp.like(special.softmax(xp.real(x), axis), x),)


def _scipy_fir(xp: Any, x: Any, t: Any, axis: int = -1) -> Outputs:
    return (ndimage.convolve1d(xp.real(x), t, axis, mode="constant", origin=-(len(t) // 2)),)


def _scipy_sobel(xp: Any, x: Any) -> Outputs:
    a, b = ndimage.sobel(x, 0), ndimage.sobel(x, 1)
    return (np.sqrt(a * a + b * b)[1:-1, 1:-1],)


def _scipy_jacobi4(xp: Any, x: Any) -> Outputs:
    for _ in range(4):
        x = ndimage.correlate(x, np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]]) / 4)[1:-1, 1:-1]
    return (x,)


def _scipy_warp(xp: Any, x: Any) -> Outputs:
    matrix = [[0.75, 0.25], [-0.25, 0.75]]
    return (ndimage.affine_transform(x, matrix, [0, 2047.5], order=1, mode="nearest"),)


SCIPY: Idioms = routines.SCIPY | {
    formulas.softmax: _scipy_softmax,
    formulas.fir: _scipy_fir,
    formulas.gauss17: lambda xp, x, t: _scipy_fir(xp, _scipy_fir(xp, x, t, 1)[0], t, 0),
    formulas.sosfilt: formulas.sosfilt,
    formulas.sobel: _scipy_sobel,
    formulas.jacobi4: _scipy_jacobi4,
    formulas.warp: _scipy_warp,
    formulas.gelu: lambda xp, x: (xp.half((v := xp.real(x)) * special.ndtr(v)),),
}


def _torch_softmax(xp: Any, x: Any, axis: int = 1) -> Outputs:
    return (x.softmax(axis),)


def _torch_layernorm(xp: Any, x: Any, axis: int = 1) -> Outputs:
    if axis % x.ndim != x.ndim - 1:
        return formulas.layernorm(xp, x, axis)
    return (xp.module.nn.functional.layer_norm(x, x.shape[-1:]),)


def _torch_fir(xp: Any, x: Any, t: Any, axis: int = -1) -> Outputs:
    padded = xp.pad_front(xp.real(x), len(t) - 1, axis)
    image = padded.reshape(x.shape[:axis].numel(), 1, padded.shape[axis], -1)
    weights = xp.like(t.flip(0), image).reshape(1, 1, -1, 1)
    if image.shape[3] == 1:
        image, weights = image.reshape(1, 1, len(image), -1), weights.reshape(1, 1, 1, -1)
    return (xp.module.nn.functional.conv2d(image, weights).reshape(x.shape),)


# torch.compile keeps the shifted sums of `fir`, which it fuses, so both spellings are measured.
TORCH_COMPILE: Idioms = routines.TORCH_COMPILE | {
    formulas.softmax: _torch_softmax,
    formulas.layernorm: _torch_layernorm,
    formulas.gelu: lambda xp, x: (xp.module.nn.functional.gelu(x),),
}
TORCH: Idioms = {
    **TORCH_COMPILE,
    **routines.TORCH,
    formulas.rmsnorm: lambda xp, x, axis: (xp.module.rms_norm(x, x.shape[-1:], eps=1e-5),),
    formulas.fir: _torch_fir,
    formulas.gauss17: lambda xp, x, t: _torch_fir(xp, _torch_fir(xp, x, t, 1)[0], t, 0),
}
