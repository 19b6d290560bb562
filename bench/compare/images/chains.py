"""The image workloads as array code, in the manner of `..formulas`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..formulas import Outputs, along

LUMA = (0.299, 0.587, 0.114)
HARRIS_K = 0.04
FITTED, SIDE, PADDING = (360, 640), 640, 114  # the letterbox
BAND = (SIDE - FITTED[0]) // 2


def gaussian_taps(sigma: float, radius: int) -> list[float]:
    taps = [math.exp(-0.5 * (k / sigma) ** 2) for k in range(-radius, radius + 1)]
    return [tap / sum(taps) for tap in taps]


UNSHARP_TAPS = gaussian_taps(1.5, 3)


def luma(x: Any) -> Any:
    return LUMA[0] * x[:, 0] + LUMA[1] * x[:, 1] + LUMA[2] * x[:, 2]


def shifts(xp: Any, x: Any, count: int, axis: int) -> list[Any]:
    """The `count` neighbours of each element along an axis."""
    extended = xp.reflect(x, count // 2, axis)
    return [along(extended, axis, k, k + x.shape[axis]) for k in range(count)]


def weighted(arrays: Sequence[Any], weights: Sequence[Any]) -> Any:
    total = weights[0] * arrays[0]
    for array, weight in zip(arrays[1:], weights[1:], strict=True):
        total = total + weight * array
    return total


def blur(xp: Any, x: Any, taps: Sequence[float], axes: tuple[int, int] = (-2, -1)) -> Any:
    for axis in axes:
        x = weighted(shifts(xp, x, len(taps), axis), taps)
    return x


def window(xp: Any, x: Any, size: int) -> list[Any]:
    """The neighbours in a square on the last two axes, row by row."""
    height, width = x.shape[-2:]
    extended = xp.reflect(xp.reflect(x, size // 2, -2), size // 2, -1)
    return [extended[..., i : i + height, j : j + width] for i in range(size) for j in range(size)]


def resize_linear(xp: Any, x: Any, count: int, axis: int) -> Any:
    last = x.shape[axis] - 1
    centres = xp.arange(count, xp.real(x[:0])) + 0.5
    position = xp.clip(centres * (x.shape[axis] / count) - 0.5, 0, last)
    fraction = (position - xp.floor(position)).reshape(-1, *[1] * (x.ndim - 1 - axis))
    lower = xp.index(position)
    low, high = (xp.real(xp.pick(x, at, axis)) for at in (lower, xp.clip(lower + 1, 0, last)))
    return low + fraction * (high - low)


def unsharp(xp: Any, x: Any) -> Outputs:
    g = luma(x)
    return (x * ((2 * g - blur(xp, g, UNSHARP_TAPS)) / g)[:, None],)


def response(xx: Any, yy: Any, xy: Any) -> Any:
    return xx * yy - xy * xy - HARRIS_K * (xx + yy) * (xx + yy)


def harris(xp: Any, x: Any) -> Outputs:
    a, b, c, d, _, f, g, h, i = window(xp, luma(x), 3)
    dx, dy = (c + 2 * f + i) - (a + 2 * d + g), (g + 2 * h + i) - (a + 2 * b + c)
    return (response(*(weighted(window(xp, v, 3), [1] * 9) for v in (dx * dx, dy * dy, dx * dy))),)


def conv7(xp: Any, x: Any, w: Any) -> Outputs:
    return (weighted(window(xp, x, 7), [w[k // 7, k % 7] for k in range(49)]),)


def median3(xp: Any, x: Any) -> Outputs:
    """The middle one of the rows' largest minimum, middle median and smallest maximum."""
    least, most = xp.minimum, xp.maximum

    def ordered(a: Any, b: Any, c: Any) -> tuple[Any, Any, Any]:
        low, high = least(a, b), most(a, b)
        return least(low, c), most(low, least(high, c)), most(high, c)

    nine = window(xp, x, 3)
    lows, middles, highs = zip(*(ordered(*nine[k : k + 3]) for k in (0, 3, 6)), strict=True)
    return (ordered(ordered(*lows)[2], ordered(*middles)[1], ordered(*highs)[0])[1],)


def letterbox(xp: Any, x: Any) -> Outputs:
    fitted = resize_linear(xp, resize_linear(xp, x, FITTED[0], 1), FITTED[1], 2)
    planes = xp.permute(xp.half(fitted / 255), (0, 3, 1, 2))
    return (xp.pad_rows(planes, BAND, PADDING / 255),)
