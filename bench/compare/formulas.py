"""The workloads as array code, written once for the reference and for every peer that has arrays.

Each takes a library's functions, then the pipeline's inputs, tables and uniforms by name, and
returns its outputs in order. `xp.keep` marks a value that numexpr should store.
"""

from __future__ import annotations

import math
from typing import Any

Outputs = tuple[Any, ...]
VOLATILITY = 0.3


def _cell(xp: Any, x: Any, knots: int) -> tuple[Any, Any]:
    position = xp.keep(xp.clip(x * (knots - 1), 0, knots - 1))
    lower = xp.index(xp.clip(position, 0, knots - 2))
    return lower, position - xp.real(lower)


def _lerp(low: Any, high: Any, fraction: Any) -> Any:
    return low + fraction * (high - low)


def lookup(xp: Any, x: Any, t: Any) -> Any:
    lower, fraction = _cell(xp, x, len(t))
    return xp.keep(_lerp(xp.take(t, lower), xp.take(t[1:], lower), fraction))


def _srgb_decode(xp: Any, coded: Any) -> Any:
    return xp.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


def along(x: Any, axis: int, start: int, stop: int | None) -> Any:
    return x[(slice(None),) * (axis % x.ndim) + (slice(start, stop),)]


def scale(xp: Any, x: Any, p: Any) -> Outputs:
    return (x * (p + math.pi) ** 0.5,)


def curve(xp: Any, x: Any, t: Any, p: Any) -> Outputs:
    return (lookup(xp, x * p, t),)


def tone(xp: Any, x: Any, p: Any) -> Outputs:
    light = _srgb_decode(xp, xp.real(x) / 255) * p
    filmic = light * (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14)
    return (xp.round_to_byte(xp.clip(filmic, 0, 1) ** 0.45 * 255),)


def look_up(xp: Any, x: Any, t: Any) -> Outputs:
    return (xp.take(t, xp.index(x)),)


def calibrate(xp: Any, raw: Any, t: Any, p: Any) -> Outputs:
    y = lookup(xp, (xp.real(raw) - 100) * p / 32768, t)
    return (y, *xp.statistics(y), xp.histogram(y))


def stats(xp: Any, x: Any, p: Any) -> Outputs:
    return (*xp.statistics(xp.keep(x * p)),)


def options(xp: Any, spot: Any, strike: Any, years: Any, p: Any) -> Outputs:
    rate = 0.02 * p
    spread = VOLATILITY * xp.sqrt(years)
    d1 = xp.keep((xp.log(spot / strike) + (rate + 0.5 * VOLATILITY**2) * years) / spread)
    discounted = xp.keep(strike * xp.exp(-rate * years))
    n1, n2 = (0.5 + 0.5 * xp.erf(d * 0.5**0.5) for d in (d1, d1 - spread))
    call = xp.keep(spot * n1 - discounted * n2)
    return call, call - spot + discounted


def cube(xp: Any, x: Any, t: Any, p: Any) -> Outputs:
    lower, fraction = _cell(xp, x * p, 33)
    fraction = xp.keep(fraction)
    first = xp.keep((lower[:, 0] * 33 + lower[:, 1]) * 33 + lower[:, 2])
    rows = t.reshape(-1, 3)
    corners = [xp.take(rows[(k // 4 * 33 + k // 2 % 2) * 33 + k % 2 :], first) for k in range(8)]
    for axis in (2, 1, 0):
        weight = fraction[:, axis : axis + 1]
        corners = [_lerp(corners[k], corners[k + 1], weight) for k in range(0, len(corners), 2)]
    return (corners[0],)


def softmax(xp: Any, x: Any, axis: int = 1) -> Outputs:
    v = xp.real(x)
    e = xp.exp(v - xp.amax(v, axis, keepdims=True))
    return (xp.like(e / e.sum(axis, keepdims=True), x),)


def layernorm(xp: Any, x: Any, axis: int = 1) -> Outputs:
    v = xp.real(x)
    return (xp.like((v - v.mean(axis, keepdims=True)) / xp.sqrt(xp.var(v, axis) + 1e-5), x),)


def rmsnorm(xp: Any, x: Any, axis: int) -> Outputs:
    v = xp.real(x)
    return (xp.like(v / xp.sqrt((v * v).mean(axis, keepdims=True) + 1e-5), x),)


def rowsum(xp: Any, x: Any) -> Outputs:
    return ((x * x).sum(1),)


def colsum(xp: Any, x: Any) -> Outputs:
    return (x.mean(0),)


def sobel(xp: Any, x: Any) -> Outputs:
    a = (x[:-2, 2:] + 2 * x[1:-1, 2:] + x[2:, 2:]) - (x[:-2, :-2] + 2 * x[1:-1, :-2] + x[2:, :-2])
    b = (x[2:, :-2] + 2 * x[2:, 1:-1] + x[2:, 2:]) - (x[:-2, :-2] + 2 * x[:-2, 1:-1] + x[:-2, 2:])
    return (xp.sqrt(a * a + b * b),)


def jacobi4(xp: Any, x: Any) -> Outputs:
    for _ in range(4):
        x = (x[1:-1, 2:] + x[1:-1, :-2] + x[2:, 1:-1] + x[:-2, 1:-1]) * 0.25
    return (x,)


def fir(xp: Any, x: Any, t: Any, axis: int = -1) -> Outputs:
    lag, length = len(t) - 1, x.shape[axis]
    padded = xp.pad_front(xp.real(x), lag, axis)
    y = t[0] * along(padded, axis, lag, None)
    for k in range(1, lag + 1):
        y += t[k] * along(padded, axis, lag - k, lag - k + length)
    return (y,)


def gauss17(xp: Any, x: Any, t: Any) -> Outputs:
    return fir(xp, fir(xp, x, t, 1)[0], t, 0)


def contrast(xp: Any, x: Any, t: Any, axis: int) -> Outputs:
    return (xp.sqrt(xp.var(gauss17(xp, x, t)[0], axis)),)


def box(xp: Any, x: Any) -> Outputs:
    v = xp.real(x)
    v = v[:-2] + v[1:-1] + v[2:]
    return (xp.like((v[:, :-2] + v[:, 1:-1] + v[:, 2:]) / 9, x),)


def dilate(xp: Any, x: Any) -> Outputs:
    v = xp.maximum(xp.maximum(x[:-2], x[1:-1]), x[2:])
    return (xp.maximum(xp.maximum(v[:, :-2], v[:, 1:-1]), v[:, 2:]),)


def heat(xp: Any, x: Any) -> Outputs:
    m = slice(1, -1)
    around = x[:-2, m, m] + x[2:, m, m] + x[m, :-2, m] + x[m, 2:, m] + x[m, m, :-2] + x[m, m, 2:]
    return (0.4 * x[m, m, m] + 0.1 * around,)


def diff(xp: Any, x: Any, axis: int) -> Outputs:
    return (along(x, axis, 1, None) - along(x, axis, 0, -1),)


def pool(xp: Any, x: Any) -> Outputs:
    v = xp.real(x)
    total = v[:-1:2, :-1:2] + v[:-1:2, 1::2] + v[1::2, :-1:2] + v[1::2, 1::2]
    return (xp.like(total * 0.25, x),)


def transposed(xp: Any, x: Any, z: Any) -> Outputs:
    return (x + z.T,)


def chw(xp: Any, x: Any, m: Any, s: Any) -> Outputs:
    return (xp.permute(xp.half((xp.real(x) / 255 - m) / s), (0, 3, 1, 2)),)


def upsample(xp: Any, x: Any) -> Outputs:
    return (xp.repeat(xp.repeat(x, 0), 1),)


def nv12(xp: Any, l: Any, c: Any) -> Outputs:  # noqa: E741
    uv = xp.real(upsample(xp, c)[0][: l.shape[0], : l.shape[1]]) - 128
    k, u, v = (xp.real(l) - 16) * 1.164, uv[..., 0], uv[..., 1]
    rgb = xp.stack([k + 1.793 * v, k - 0.213 * u - 0.533 * v, k + 2.112 * u], -1)
    return (xp.round_to_byte(xp.clip(rgb, 0, 255)),)


def warp(xp: Any, x: Any) -> Outputs:
    height, width = x.shape
    r, c = xp.arange(height, x)[:, None], xp.arange(width, x)
    u, v = 0.75 * r + 0.25 * c, 0.75 * c - 0.25 * r + 2047.5
    a, b, i, j = u - xp.floor(u), v - xp.floor(v), xp.index(u), xp.index(v)
    top, bottom = xp.clip(i, 0, height - 1), xp.clip(i + 1, 0, height - 1)
    left, right = xp.clip(j, 0, width - 1), xp.clip(j + 1, 0, width - 1)
    upper = x[top, left] * (1 - b) + x[top, right] * b
    return (upper * (1 - a) + (x[bottom, left] * (1 - b) + x[bottom, right] * b) * a,)


def drawdown(xp: Any, x: Any) -> Outputs:
    return (1 - x / xp.cummax(x, 0),)


def sosfilt(xp: Any, x: Any, sos: Any) -> Outputs:
    """No array code will do, so this is SciPy's own."""
    from scipy import signal

    return (signal.sosfilt(sos, x),)


def cumsum(xp: Any, x: Any) -> Outputs:
    return (xp.cumsum(x * x, 0) * 0.5,)


def median(xp: Any, x: Any, axis: int = 0) -> Outputs:
    return (xp.median(x, axis),)


def interp(xp: Any, x: Any, a: Any, b: Any) -> Outputs:
    return (xp.interp(x, a, b),)


def equalise(xp: Any, x: Any) -> Outputs:
    counts = xp.cumsum(xp.bincount(x.reshape(-1)), 0)
    return look_up(xp, x, xp.like(counts * 255 // math.prod(x.shape), x))


def groupsum(xp: Any, x: Any, keys: Any) -> Outputs:
    return (xp.like(xp.sum_by_key(x, keys, 1000), x),)


def top5(xp: Any, x: Any) -> Outputs:
    return (xp.top(x, 5),)


def asian(xp: Any, seed: Any, paths: int) -> Outputs:
    steps, rate, volatility = 64, 0.03, 0.2
    drift, spread = (rate - volatility**2 / 2) / steps, volatility / math.sqrt(steps)
    total = xp.exp((drift + spread * xp.normal((paths, steps), seed)).cumsum(1)).sum(1)
    return (math.exp(-rate) * xp.clip(100 / steps * total - 100, 0, None).mean(),)


def grade(xp: Any, x: Any, m: Any) -> Outputs:
    light = _srgb_decode(xp, xp.real(x) / 255)
    mixed = xp.clip(xp.mix(light, m), 0, 1)
    coded = xp.where(mixed <= 0.0031308, mixed * 12.92, 1.055 * mixed ** (1 / 2.4) - 0.055)
    return (xp.round_to_byte(coded * 255),)


def dequant(xp: Any, q: Any, s: Any, t: Any) -> Outputs:
    return (xp.half(xp.take(t, xp.index(xp.stack([q >> 4, q & 15], -1))) * s),)


def gelu(xp: Any, x: Any) -> Outputs:
    v = xp.real(x)
    return (xp.half(0.5 * v * (1 + xp.erf(v * 0.70710678))),)
