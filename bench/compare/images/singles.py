"""What each single op gives, by SciPy and NumPy. A filter's result has the type of its input."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import ndimage, sparse

from ..formulas import Outputs

PLANE = (0, 1)


def rounded(y: Any, x: Any) -> Any:
    if x.dtype.kind == "f":
        return y.astype(x.dtype, copy=False)
    return np.rint(y).clip(0, np.iinfo(x.dtype).max).astype(x.dtype)


def by_plane(function: Any, x: Any) -> Any:
    if x.ndim == 2:
        return function(x)
    return np.stack([function(x[..., k]) for k in range(x.shape[2])], -1)


def filter1d(xp: Any, x: Any, t: Any, axis: int, flips: bool = False) -> Outputs:
    return (rounded(ndimage.correlate1d(xp.real(x), t[::-1] if flips else t, axis), x),)


def filter2d(xp: Any, x: Any, w: Any, flips: bool = False) -> Outputs:
    function = ndimage.convolve if flips else ndimage.correlate
    return (rounded(by_plane(lambda plane: function(plane, w), xp.real(x)), x),)


def gaussian(xp: Any, x: Any, sigma: int) -> Outputs:
    return (rounded(ndimage.gaussian_filter(xp.real(x), sigma, axes=PLANE), x),)


def uniform(xp: Any, x: Any, size: int) -> Outputs:
    return (rounded(ndimage.uniform_filter(xp.real(x), size, axes=PLANE), x),)


def minimum(xp: Any, x: Any, size: int) -> Outputs:
    return (ndimage.minimum_filter(x, size, axes=PLANE),)


def maximum(xp: Any, x: Any, size: int) -> Outputs:
    return (ndimage.maximum_filter(x, size, axes=PLANE),)


def median(xp: Any, x: Any, size: int) -> Outputs:
    return (ndimage.median_filter(x, size, mode="nearest", axes=PLANE),)


def pad(xp: Any, x: Any) -> Outputs:
    return (np.pad(x, [(16, 16), (16, 16), (0, 0)], "reflect"),)


def roll(xp: Any, x: Any) -> Outputs:
    return (np.roll(x, (100, -7), PLANE),)


def patches(xp: Any, x: Any) -> Outputs:
    return (np.lib.stride_tricks.sliding_window_view(x, (3, 3)).copy(),)


def signal(xp: Any, x: Any, t: Any, flips: bool = False) -> Outputs:
    return ((np.convolve if flips else np.correlate)(x, t, "same"),)


def gradient(xp: Any, x: Any, axis: int) -> Outputs:
    return (np.gradient(x, axis=axis),)


def _cubic(d: Any, a: float = -0.75) -> Any:
    return np.where(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4))


# How far each reaches, and its weight at a distance.
KERNELS: dict[str, tuple[int, Any]] = {
    "linear": (1, lambda d: 1 - d),
    "cubic": (2, _cubic),
    "lanczos": (4, lambda d: np.sinc(d) * np.sinc(d / 4)),
}


def _resize_matrix(extent: int, count: int, method: str, antialias: bool) -> Any:
    """A row for each result. OpenCV repeats the edges, and Pillow leaves them out."""
    scale, place = extent / count, np.arange(count)[:, None]
    if method == "nearest":
        at, weights = place * extent // count, np.ones((count, 1))
    elif method == "area":
        at = np.floor(place * scale) + np.arange(np.ceil(scale) + 1)
        weights = (np.minimum(at + 1, (place + 1) * scale) - np.maximum(at, place * scale)).clip(0)
    else:
        reach, kernel = KERNELS[method]
        stretch, centre = max(scale, 1) if antialias else 1, (place + 0.5) * scale - 0.5
        at = np.floor(centre) + np.arange(
            1 - np.ceil(reach * stretch), np.ceil(reach * stretch) + 1
        )
        distance = abs(at - centre) / stretch
        counts = (distance < reach) & ((at >= 0) & (at < extent) | (not antialias))
        weights = np.where(counts, kernel(distance), 0)
    weights = weights / weights.sum(1, keepdims=True)
    where = (np.broadcast_to(place, at.shape).ravel(), at.clip(0, extent - 1).astype(int).ravel())
    return sparse.csr_array((weights.ravel(), where), (count, extent))


def resized_shape(x: Any, percent: int) -> tuple[int, int]:
    return x.shape[0] * percent // 100, x.shape[1] * percent // 100


def resize(xp: Any, x: Any, percent: int, method: str, antialias: bool = False) -> Outputs:
    y = xp.real(x)
    for count in resized_shape(x, percent):
        matrix = _resize_matrix(len(y), count, method, antialias).astype(y.dtype)
        y = (matrix @ y.reshape(len(y), -1)).reshape(count, *y.shape[1:]).swapaxes(0, 1)
    return (np.ascontiguousarray(rounded(y, x)),)


def remap(xp: Any, x: Any, map_x: Any, map_y: Any) -> Outputs:
    at = np.stack([map_y, map_x])

    def sample(plane: Any) -> Any:
        return ndimage.map_coordinates(plane, at, order=1, mode="grid-constant")

    return (rounded(by_plane(sample, xp.real(x)), x),)


def warp(xp: Any, x: Any, m: Any) -> Outputs:
    inverse = np.linalg.inv(np.vstack([m, [0, 0, 1]])[:3])
    row, column = np.ogrid[: x.shape[0], : x.shape[1]]
    u, v, w = (a * column + (b * row + c) for a, b, c in inverse)
    return remap(xp, x, u / w, v / w)


def _around(centre: float, row: list[float], column: list[float], corner: float) -> Any:
    """A 5x5 kernel, from its weights at one and two steps."""
    kernel = np.zeros((5, 5))
    kernel[2], kernel[:, 2] = [*row[::-1], 0, *row], [*column[::-1], centre, *column]
    kernel[1::2, 1::2] = corner
    return kernel


# For green at red or blue; for a colour beside green; and for one across the diagonals.
DEMOSAIC_KERNELS = {
    "bilinear": [
        _around(0, [1, 0], [1, 0], 0) / 4,
        _around(0, [1, 0], [0, 0], 0) / 2,
        _around(0, [0, 0], [0, 0], 1) / 4,
    ],
    "malvar": [
        _around(4, [2, -1], [2, -1], 0) / 8,
        _around(5, [4, -1], [0, 0.5], -1) / 8,
        _around(6, [0, -1.5], [0, -1.5], 2) / 8,
    ],
}


def interpolate_rggb(v: Any, method: str) -> Any:
    cross, beside, diagonal = DEMOSAIC_KERNELS[method]
    green, across, down, far = (
        ndimage.correlate(v, kernel, mode="mirror")
        for kernel in (cross, beside, beside.T, diagonal)
    )
    sites = [(v, green, far), (across, v, down), (down, v, across), (far, green, v)]
    y = np.empty((*v.shape, 3), v.dtype)
    for (i, j), colours in zip(np.ndindex(2, 2), sites, strict=True):
        for channel, colour in enumerate(colours):
            y[i::2, j::2, channel] = colour[i::2, j::2]
    return y


def demosaic(xp: Any, x: Any, method: str) -> Outputs:
    return (rounded(interpolate_rggb(xp.real(x), method), x),)


def unpack(xp: Any, x: Any, bits: int) -> Outputs:
    """Each group has its samples' high bytes, and then their low bits from the lowest up."""
    samples, spare = 2 if bits == 12 else 4, bits - 8
    groups = x.reshape(len(x), -1, samples * bits // 8)
    tail = groups[..., samples].astype(np.uint32 if bits == 14 else np.uint8)
    for k in range(1, groups.shape[2] - samples):
        tail |= groups[..., samples + k].astype(np.uint32) << 8 * k
    y = groups[..., :samples].astype(np.uint16) << spare
    for k in range(samples):
        y[..., k] |= (tail >> spare * k) & (1 << spare) - 1
    return (y.reshape(len(x), -1),)


BT601 = np.array([0.299, 0.587, 0.114])  # the one that OpenCV has


def from_nv12(xp: Any, x: Any, c: Any) -> Outputs:
    r, g, b = BT601.tolist()
    light = (xp.real(x) - 16) * (255 / 219)
    chroma = ((xp.real(c) - 128) * (255 / 112)).repeat(2, 0).repeat(2, 1)
    blue, red = chroma[..., 0] * (1 - b), chroma[..., 1] * (1 - r)
    rgb = np.stack([light + red, light - (r * red + b * blue) / g, light + blue], -1)
    return (rounded(rgb, x),)


def to_nv12(xp: Any, x: Any) -> Outputs:
    v = xp.real(x)
    weights = BT601.astype(v.dtype)
    mean = (v[::2, ::2] + v[::2, 1::2] + v[1::2, ::2] + v[1::2, 1::2]) / 4
    chroma = (mean[..., ::-2] - (mean @ weights)[..., None]) / (1 - weights[::-2])
    return rounded(16 + v @ weights * (219 / 255), x), rounded(128 + chroma * (112 / 255), x)
