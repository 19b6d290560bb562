"""Colour ops as their standards write them, in f64."""

import numpy as np
import scipy.interpolate

PQ_M1, PQ_M2, PQ_C1, PQ_C2, PQ_C3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875
HLG_A, HLG_B, HLG_C = 0.17883277, 0.28466892, 0.55991073


def srgb_encode(x):
    return np.where(x <= 0.0031308, 12.92 * x, 1.055 * np.abs(x) ** (1 / 2.4) - 0.055)


def srgb_decode(x):
    return np.where(x <= 0.04045, x / 12.92, np.abs((x + 0.055) / 1.055) ** 2.4)


def rec709_encode(x):
    return np.where(x < 0.018, 4.5 * x, 1.099 * x**0.45 - 0.099)


def rec709_decode(x):
    return np.where(x < 0.081, x / 4.5, ((x + 0.099) / 1.099) ** (1 / 0.45))


def pq_encode(x):
    y = np.clip(x, 0, 1).astype(np.longdouble) ** PQ_M1
    return ((PQ_C1 + PQ_C2 * y) / (1 + PQ_C3 * y)) ** PQ_M2


def pq_decode(x):
    y = np.clip(x, 0, 1).astype(np.longdouble) ** (1 / np.longdouble(PQ_M2))
    return (np.maximum(y - PQ_C1, 0) / (PQ_C2 - PQ_C3 * y)) ** (1 / PQ_M1)


def hlg_encode(x):
    dark = np.sqrt(3 * np.maximum(x, 0))
    return np.where(x <= 1 / 12, dark, HLG_A * np.log(12 * x - HLG_B) + HLG_C)


def hlg_decode(x):
    return np.where(x <= 0.5, np.maximum(x, 0) ** 2 / 3, (np.exp((x - HLG_C) / HLG_A) + HLG_B) / 12)


def gamma(x, exponent):
    return np.maximum(x, 0) ** exponent


def color_matrix(x, matrix, offset=0):
    return np.sum(x[..., None, :] * np.reshape(matrix, (3, 3)), axis=-1) + offset


def cdl(x, slope=1, offset=0, power=1, saturation=1, clamp=True):
    limit = (lambda y: np.clip(y, 0, 1)) if clamp else (lambda y: y)
    x = limit(x * slope + offset)
    x = np.where(x < 0, x, np.abs(x) ** power)
    luma = np.sum(x * [0.2126, 0.7152, 0.0722], axis=-1, keepdims=True)
    return limit(luma + saturation * (x - luma))


def lut1d(x, table, lo=0, hi=1):
    knots = np.linspace(np.broadcast_to(lo, 3), hi, len(np.asarray(table)))
    return np.stack(
        [np.interp(x[..., c], knots[:, c], np.asarray(table)[:, c]) for c in range(3)], -1
    )


def lut3d(x, table, method="tetrahedral", lo=0, hi=1):
    table = np.asarray(table, float)
    last = np.array(table.shape[:3]) - 1
    position = (np.clip((np.nan_to_num(x) - lo) / np.subtract(hi, lo), 0, 1) * last).reshape(-1, 3)
    if method == "trilinear":
        grid = [np.arange(extent + 1) for extent in last]
        result = scipy.interpolate.RegularGridInterpolator(grid, table)(position)
    else:
        node = np.minimum(position.astype(int), last - 1)
        fraction = position - node
        pixels = np.arange(len(node))
        result = table[tuple(node.T)]
        for axis in np.argsort(-fraction).T:
            before = table[tuple(node.T)]
            node[pixels, axis] += 1
            result += fraction[pixels, axis, None] * (table[tuple(node.T)] - before)
    return np.where(np.isnan(x).any(-1, keepdims=True), np.nan, result.reshape(x.shape))


def through_cube(x, path):
    """Applies a .cube file of either dialect."""
    keys, rows = {}, []
    for words in map(str.split, path.read_text(encoding="latin-1").splitlines()):
        if words and words[0].startswith(("LUT_", "DOMAIN_")):
            keys[words[0]] = np.array(words[1:], float)
        elif words and words[0][0] in "+-.0123456789":
            rows.append(words)
    rows = np.array(rows, float)
    domain = keys.get("LUT_1D_INPUT_RANGE", (keys.get("DOMAIN_MIN", 0), keys.get("DOMAIN_MAX", 1)))
    curve_size, size = (int(keys.get(f"LUT_{rank}D_SIZE", [0])[0]) for rank in (1, 3))
    if curve_size:
        x, domain = lut1d(x, rows[:curve_size], *domain), (0, 1)
    if size:
        table = rows[curve_size:].reshape(size, size, size, 3).transpose(2, 1, 0, 3)
        x = lut3d(x, table, "tetrahedral", *keys.get("LUT_3D_INPUT_RANGE", domain))
    return x
