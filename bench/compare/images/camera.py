"""The camera pipeline as array code."""

from __future__ import annotations

from typing import Any

from ..formulas import Outputs, lookup
from . import chains

BLACK, WHITE, DEFECT, FALLOFF, SHARPNESS = 64, 1023, 160, 0.6, 0.8
SHRINK = 3
TAPS = chains.gaussian_taps(0.8, 1)
BT709 = (0.2126, 0.7152, 0.0722)


def cross_median(extended: Any, least: Any, most: Any) -> Any:
    """Of each pixel and the four nearest of its colour."""
    a, b, c, d = extended[:-4, 2:-2], extended[4:, 2:-2], extended[2:-2, :-4], extended[2:-2, 4:]
    low, high = most(least(a, b), least(c, d)), least(most(a, b), most(c, d))
    return most(least(low, high), least(most(low, high), extended[2:-2, 2:-2]))


def shading(xp: Any, like: Any) -> Any:
    down, across = (xp.arange(extent, like) * (2 / extent) - 1 for extent in like.shape)
    return 1 + FALLOFF / 2 * (down[:, None] * down[:, None] + across * across)


def _mirrored(xp: Any, x: Any, count: int) -> Any:
    return xp.reflect(xp.reflect(x, count, 0, mirrors=True), count, 1, mirrors=True)


def _demosaic(xp: Any, x: Any) -> Any:
    e = _mirrored(xp, x, 1)
    across, down = (e[1:-1, :-2] + e[1:-1, 2:]) / 2, (e[:-2, 1:-1] + e[2:, 1:-1]) / 2
    green, far = (across + down) / 2, (e[:-2, :-2] + e[:-2, 2:] + e[2:, :-2] + e[2:, 2:]) / 4
    top, left = (xp.index(xp.arange(extent, x)) % 2 == 0 for extent in x.shape)
    sites = [(x, across, down, far), (green, x, x, green), (far, down, across, x)]
    colours = [
        xp.where(top[:, None], xp.where(left, a, b), xp.where(left, c, d)) for a, b, c, d in sites
    ]
    return xp.stack(colours, -1)


def _block_means(x: Any, side: int) -> Any:
    return x.reshape(x.shape[0] // side, side, x.shape[1] // side, side, 3).mean((1, 3))


def _luma(rgb: Any) -> Any:
    return chains.weighted([rgb[..., k] for k in range(3)], BT709)


def formula(xp: Any, packed: Any, curve: Any, balance: Any, to_srgb: Any) -> Outputs:
    groups = xp.index(packed).reshape(len(packed), -1, 5)
    samples = [groups[..., k] * 4 + (groups[..., 4] >> 2 * k & 3) for k in range(4)]
    raw = xp.real(xp.stack(samples, -1)).reshape(len(packed), -1)
    usual = cross_median(_mirrored(xp, raw, 2), xp.minimum, xp.maximum)
    even = (xp.where(abs(raw - usual) > DEFECT, usual, raw) - BLACK) * shading(xp, raw)
    toned = lookup(xp, xp.mix(_demosaic(xp, even), to_srgb * balance / (WHITE - BLACK)), curve)
    rgb = _block_means(toned + SHARPNESS * (toned - chains.blur(xp, toned, TAPS, (0, 1))), SHRINK)
    half = _block_means(rgb, 2)
    chroma = xp.stack([(half[..., k] - _luma(half)) / (1 - BT709[k]) for k in (2, 0)], -1)
    codes = 16 + _luma(rgb) * (219 / 255), 128 + chroma * (112 / 255)
    return tuple(xp.round_to_byte(xp.clip(code, 0, 255)) for code in codes)
