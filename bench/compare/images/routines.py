"""The image workloads in the routines of SciPy, CuPy and PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from scipy import ndimage

from ..formulas import Outputs
from . import chains, singles

Routines = dict[Callable[..., Outputs], Callable[..., Outputs]]
SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], np.float32)


def _scipy_unsharp(xp: Any, x: Any) -> Outputs:
    b = g = chains.luma(x)
    for axis in (1, 2):
        b = ndimage.correlate1d(b, chains.UNSHARP_TAPS, axis)
    return (x * ((2 * g - b) / g)[:, None],)


def _scipy_harris(xp: Any, x: Any) -> Outputs:
    g, ones = chains.luma(x), np.ones((1, 3, 3))
    dx, dy = (ndimage.correlate(g, kernel[None]) for kernel in (SOBEL, SOBEL.T))
    return (chains.response(*(ndimage.correlate(v, ones) for v in (dx * dx, dy * dy, dx * dy))),)


def _zoom(xp: Any, plane: Any, shape: tuple[int, int]) -> Any:
    factors = np.divide(shape, plane.shape)
    return ndimage.zoom(plane, factors, xp.real_type, order=1, mode="nearest", grid_mode=True)


def _scipy_letterbox(xp: Any, x: Any) -> Outputs:
    planes = [[_zoom(xp, image[..., k], chains.FITTED) for k in range(3)] for image in x]
    return (xp.pad_rows(xp.half(np.array(planes) / 255), chains.BAND, chains.PADDING / 255),)


# These formulas call SciPy as they are.
BY_SCIPY: list[Callable[..., Outputs]] = [singles.filter1d, singles.filter2d, singles.gaussian]
BY_SCIPY += [singles.uniform, singles.minimum, singles.maximum, singles.median, singles.resize]
BY_SCIPY += [singles.warp, singles.remap, singles.demosaic]

SCIPY: Routines = {formula: formula for formula in BY_SCIPY} | {
    chains.unsharp: _scipy_unsharp,
    chains.harris: _scipy_harris,
    chains.conv7: lambda xp, x, w: (ndimage.correlate(x, w),),
    chains.median3: lambda xp, x: (ndimage.median_filter(x, 3),),
    chains.letterbox: _scipy_letterbox,
}


def cupy_functions(cupy: Any) -> dict[str, Callable[..., Outputs]]:
    """cupyx.scipy.ndimage, with weights that stay on the device, and a kernel for each formula."""
    filters = import_module("cupyx.scipy.ndimage")

    def kernel(inputs: str, outputs: str, code: str) -> Any:
        typed = (", ".join(f"float32 {v}" for v in names.split()) for names in (inputs, outputs))
        return cupy.ElementwiseKernel(*typed, code, "_".join(outputs.split()) + "_kernel")

    luma = kernel("r g b", "luma", "luma = {}f * r + {}f * g + {}f * b".format(*chains.LUMA))
    sharpen = kernel("x g b", "sharp", "sharp = x * ((2 * g - b) / g)")
    products = kernel("dx dy", "xx yy xy", "xx = dx * dx; yy = dy * dy; xy = dx * dy")
    code = f"r = xx * yy - xy * xy - {chains.HARRIS_K}f * (xx + yy) * (xx + yy)"
    response = kernel("xx yy xy", "r", code)
    taps, ones = cupy.asarray(chains.UNSHARP_TAPS, "f4"), cupy.ones((1, 3, 3), "f4")
    sobels = [cupy.asarray(weights[None].copy()) for weights in (SOBEL, SOBEL.T)]

    def unsharp(x: Any) -> Outputs:
        g = luma(x[:, 0], x[:, 1], x[:, 2])
        b = filters.correlate1d(filters.correlate1d(g, taps, 1), taps, 2)
        return (sharpen(x, g[:, None], b[:, None]),)

    def harris(x: Any) -> Outputs:
        g = luma(x[:, 0], x[:, 1], x[:, 2])
        three = products(*(filters.correlate(g, weights) for weights in sobels))
        return (response(*(filters.correlate(v, ones) for v in three)),)

    def letterbox(x: Any) -> Outputs:
        factors = (1, chains.FITTED[0] / x.shape[1], chains.FITTED[1] / x.shape[2], 1)
        fitted = filters.zoom(x, factors, np.float32, order=1, mode="nearest", grid_mode=True)
        y = cupy.full((len(x), 3, chains.SIDE, chains.SIDE), chains.PADDING / 255, "f2")
        middle = y[:, :, chains.BAND : -chains.BAND]
        cupy.multiply(fitted.transpose(0, 3, 1, 2), np.float32(1 / 255), out=middle)
        return (y,)

    return {
        "unsharp": unsharp,
        "harris": harris,
        "conv7": lambda x, w: (filters.correlate(x, w),),
        "median3": lambda x: (filters.median_filter(x, 3),),
        "letterbox": letterbox,
    }


def _torch_conv7(xp: Any, x: Any, w: Any) -> Outputs:
    extended = xp.reflect(xp.reflect(x, 3, 0), 3, 1)
    return (xp.module.nn.functional.conv2d(extended[None], w[None, None])[0],)


def _torch_letterbox(xp: Any, x: Any) -> Outputs:
    planes = xp.real(x.permute(0, 3, 1, 2))
    fitted = xp.module.nn.functional.interpolate(planes, chains.FITTED, mode="bilinear")
    return (xp.pad_rows(xp.half(fitted / 255).contiguous(), chains.BAND, chains.PADDING / 255),)


TORCH_COMPILE: Routines = {chains.letterbox: _torch_letterbox}
TORCH: Routines = TORCH_COMPILE | {chains.conv7: _torch_conv7}
