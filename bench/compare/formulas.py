"""The workloads as array code, written once for every peer that has arrays.

Each takes a library's functions, its inputs, the table and `p`, and returns the outputs in the
pipeline's order. `xp.keep` marks a value that a library which cannot fuse it should store.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

Outputs = tuple[Any, ...]
VOLATILITY = 0.3


def _cell(xp: Any, x: Any, knots: int) -> tuple[Any, Any]:
    position = xp.keep(xp.clip(x * (knots - 1), 0, knots - 1))
    lower = xp.index(xp.clip(position, 0, knots - 2))
    return lower, position - xp.real(lower)


def _lerp(low: Any, high: Any, fraction: Any) -> Any:
    return low + fraction * (high - low)


def _lookup(xp: Any, x: Any, t: Any) -> Any:
    lower, fraction = _cell(xp, x, len(t))
    return xp.keep(_lerp(xp.take(t, lower), xp.take(t[1:], lower), fraction))


def scale(xp: Any, x: Any, t: Any, p: Any) -> Outputs:
    return (x * (p + math.pi) ** 0.5,)


def curve(xp: Any, x: Any, t: Any, p: Any) -> Outputs:
    return (_lookup(xp, x * p, t),)


def tone(xp: Any, x: Any, t: Any, p: Any) -> Outputs:
    coded = xp.real(x) / 255
    light = xp.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4) * p
    filmic = light * (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14)
    return (xp.round_to_byte(xp.clip(filmic, 0, 1) ** 0.45 * 255),)


def calibrate(xp: Any, raw: Any, t: Any, p: Any) -> Outputs:
    y = _lookup(xp, (xp.real(raw) - 100) * p / 32768, t)
    return (y, *xp.statistics(y), xp.histogram(y))


def stats(xp: Any, x: Any, t: Any, p: Any) -> Outputs:
    return (*xp.statistics(xp.keep(x * p)),)


def options(xp: Any, spot: Any, strike: Any, years: Any, t: Any, p: Any) -> Outputs:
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


FORMULAS: dict[str, Callable[..., Outputs]] = {
    "scale": scale,
    "curve": curve,
    "tone": tone,
    "calibrate": calibrate,
    "stats": stats,
    "options": options,
    "cube": cube,
}
