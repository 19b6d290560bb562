"""Perch's filters as calls of SciPy and NumPy, under Perch's names and rules of types."""

import numpy as np
from numpy_model import float_for, promoted, widened
from scipy import ndimage

PAD_MODES = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge"}


def linear(function):
    def compute(x, weights, *rest, **keywords):
        exact = function(np.float64(x), np.float64(weights), *rest, **keywords)
        return exact.astype(float_for(x, weights))

    return compute


def on_padded(function, x, window, axes, mode="reflect", cval=0, **keywords):
    """SciPy's filters of several axes read the wrong elements where a window is several times as
    long as the array, and ignore or reorder `axes` in some releases. So they get the borders from
    NumPy, and a window with all the axes."""
    axes = [axis % x.ndim for axis in (range(x.ndim) if axes is None else np.ravel(axes))]
    window = np.asarray(window)
    window = window.reshape(window.shape + (1,) * (x.ndim - window.ndim))
    window = np.moveaxis(window, range(len(axes)), axes)
    origin = np.zeros(x.ndim, int)
    origin[axes] = keywords.pop("origin", 0)
    fill = {"constant_values": cval} if mode == "constant" else {}
    wide = np.pad(x, [(size, size) for size in window.shape], PAD_MODES.get(mode, mode), **fill)
    return function(wide, window, list(origin))[tuple(slice(n, -n) for n in window.shape)]


def weighted(function):
    def filtered(x, weights, origin):
        return function(x, weights, origin=origin)

    return linear(lambda x, weights, axes=None, **k: on_padded(filtered, x, weights, axes, **k))


def ranked(function):
    def filtered(x, footprint, origin):
        result = function(
            np.nan_to_num(x, nan=0, posinf=np.inf, neginf=-np.inf), None, footprint, origin=origin
        )
        has_nan = ndimage.maximum_filter(np.isnan(x), footprint=footprint, origin=origin)
        return np.where(has_nan, np.nan, result)

    def compute(x, size=3, axes=None, footprint=None, **keywords):
        if footprint is None:
            footprint = np.ones(np.broadcast_to(size, x.ndim if axes is None else np.size(axes)))
        exact = on_padded(filtered, np.float64(x), np.asarray(footprint) != 0, axes, **keywords)
        return exact.astype(x.dtype)

    return compute


def gaussian_filter(x, sigma, **keywords):
    return ndimage.gaussian_filter(np.float64(x), np.asarray(sigma).tolist(), **keywords).astype(
        float_for(x)
    )


def uniform_filter(x, size=3, **keywords):
    return ndimage.uniform_filter(np.float64(x), size, **keywords).astype(float_for(x))


def gradient(x, spacing=1, axis=None, edge_order=1):
    has_several = (np.ndim(x) if axis is None else np.size(axis)) > 1 and type(spacing) is list
    steps = [np.asarray(each) for each in (spacing if has_several else [spacing])]
    slopes = np.gradient(np.float64(x), *steps, axis=axis, edge_order=edge_order)
    return np.array(slopes, float_for(x))


def sequences(function):
    return lambda a, v, *rest, **k: function(*promoted(widened(a), widened(v)), *rest, **k)


FILTERS = {
    "correlate1d": linear(ndimage.correlate1d),
    "convolve1d": linear(ndimage.convolve1d),
    "correlate_nd": weighted(ndimage.correlate),
    "convolve_nd": weighted(ndimage.convolve),
    "gaussian_filter": gaussian_filter,
    "uniform_filter": uniform_filter,
    "minimum_filter": ranked(ndimage.minimum_filter),
    "maximum_filter": ranked(ndimage.maximum_filter),
    "median_filter": ranked(ndimage.median_filter),
    "pad": np.pad,
    "roll": np.roll,
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "convolve": sequences(np.convolve),
    "correlate": sequences(np.correlate),
    "gradient": gradient,
}
