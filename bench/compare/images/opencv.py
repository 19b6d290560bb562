"""OpenCV, through its Python package."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

import numpy as np

from ..cases import Case
from ..formulas import Outputs
from ..idioms import Idioms
from ..namespaces import numpy_namespace
from ..peers import Function, Peer, Variant
from . import camera, chains, singles


def _filter2d(cv: Any, x: Any, w: Any, flips: bool = False) -> Outputs:
    return (cv.filter2D(x, -1, w[::-1, ::-1] if flips else w, borderType=cv.BORDER_REFLECT),)


def _filter1d(cv: Any, x: Any, t: Any, axis: int, flips: bool = False) -> Outputs:
    return _filter2d(cv, x, np.expand_dims(t, 1 - axis), flips)


def _gaussian(cv: Any, x: Any, sigma: int) -> Outputs:
    return (cv.GaussianBlur(x, (8 * sigma + 1,) * 2, sigma, borderType=cv.BORDER_REFLECT),)


def _uniform(cv: Any, x: Any, size: int) -> Outputs:
    return (cv.blur(x, (size, size), borderType=cv.BORDER_REFLECT),)


def _resize(cv: Any, x: Any, percent: int, method: str, antialias: bool) -> Outputs:
    way = getattr(cv, f"INTER_{method.upper()}" + "4" * (method == "lanczos"))
    return (cv.resize(x, singles.resized_shape(x, percent)[::-1], interpolation=way),)


def _warp(cv: Any, x: Any, m: Any) -> Outputs:
    return ((cv.warpAffine if len(m) == 2 else cv.warpPerspective)(x, m, x.shape[1::-1]),)


def _encode_nv12(cv: Any, rgb: Any, weights: Any) -> Outputs:
    """Its own conversions take each block's first chroma, and not the mean."""
    luma = np.append(weights * 219 / 255, 16)[None]
    chroma = (np.eye(3)[::-2] - weights) / (1 - weights[::-2, None]) * 112 / 255
    half = cv.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv.INTER_AREA)
    return cv.transform(rgb, luma), cv.transform(half, np.c_[chroma, [128, 128]])


def _luma(cv: Any, planes: Any) -> Any:
    g = cv.addWeighted(planes[0], chains.LUMA[0], planes[1], chains.LUMA[1], 0)
    return cv.scaleAdd(planes[2], chains.LUMA[2], g, g)


def _unsharp(cv: Any, x: Any) -> Outputs:
    y, taps = np.empty_like(x), np.array(chains.UNSHARP_TAPS, np.float32)
    for planes, results in zip(x, y, strict=True):
        g = _luma(cv, planes)
        b = cv.sepFilter2D(g, -1, taps, taps, borderType=cv.BORDER_REFLECT)
        gain = cv.divide(cv.addWeighted(g, 2, b, -1, 0, b), g, b)
        for plane, result in zip(planes, results, strict=True):
            cv.multiply(plane, gain, result)
    return (y,)


def _harris(cv: Any, x: Any) -> Outputs:
    y = np.empty_like(x[:, 0])
    for planes, result in zip(x, y, strict=True):
        # It divides the gradients by 12.
        cv.cornerHarris(_luma(cv, planes), 3, 3, chains.HARRIS_K, result, cv.BORDER_REFLECT)
        result *= 12**4
    return (y,)


def _letterbox(cv: Any, x: Any) -> Outputs:
    y = np.empty((len(x), 3, chains.SIDE, chains.SIDE), np.float16)
    y[:, :, : chains.BAND] = y[:, :, -chains.BAND :] = chains.PADDING / 255
    halves = (np.arange(256) / 255).astype(np.float16).view(np.uint16)
    for image, results in zip(x, y.view(np.uint16), strict=True):
        planes = cv.split(cv.resize(image, chains.FITTED[::-1]))
        for plane, result in zip(planes, results, strict=True):
            cv.LUT(plane, halves, result[chains.BAND : -chains.BAND])
    return (y,)


@cache
def _prepared(shape: tuple[int, int], curve: bytes) -> tuple[Any, Any]:
    """The gain of each pixel, and the curve at every 16-bit level."""
    knots = np.frombuffer(curve, np.float32)
    table = np.interp(np.linspace(0, 1, 1 << 16), np.linspace(0, 1, len(knots)), knots)
    return camera.shading(numpy_namespace(), np.empty(shape, np.float32)), table.astype(np.float32)


def _camera(cv: Any, packed: Any, curve: Any, balance: Any, to_srgb: Any) -> Outputs:
    """NumPy unpacks. OpenCV demosaics only integers, so the mosaic is raised and scaled first."""
    raised, scale = 128, 32
    raw = singles.unpack(None, packed, 10)[0]
    gains, table = _prepared(raw.shape, curve.tobytes())
    usual = camera.cross_median(
        cv.copyMakeBorder(raw, 2, 2, 2, 2, cv.BORDER_REFLECT_101), cv.min, cv.max
    )
    cv.copyTo(usual, cv.compare(cv.absdiff(raw, usual), camera.DEFECT, cv.CMP_GT), raw)
    even = cv.multiply(cv.subtract(raw, camera.BLACK, dtype=cv.CV_32F), gains, scale=scale)
    rgb = cv.cvtColor(cv.add(even, raised * scale, dtype=cv.CV_16U), cv.COLOR_BayerRGGB2RGB)
    matrix = to_srgb * balance * (65535 / (camera.WHITE - camera.BLACK))
    linear = cv.transform(rgb, np.c_[matrix / scale, -raised * matrix.sum(1)])
    has_wide_tables = (cv.getVersionMajor(), cv.getVersionMinor()) >= (4, 13)
    toned = cv.LUT(linear, table) if has_wide_tables else table[linear]
    kernel = -camera.SHARPNESS * np.outer(camera.TAPS, camera.TAPS)
    kernel[1, 1] += 1 + camera.SHARPNESS
    sharp = cv.filter2D(toned, -1, kernel, borderType=cv.BORDER_REFLECT)
    size = (raw.shape[1] // camera.SHRINK, raw.shape[0] // camera.SHRINK)
    codes = _encode_nv12(
        cv, cv.resize(sharp, size, interpolation=cv.INTER_AREA), np.array(camera.BT709)
    )
    return tuple(cv.add(code, (0,) * 4, dtype=cv.CV_8U) for code in codes)


ROUTINES: Idioms = {
    singles.filter1d: _filter1d,
    singles.filter2d: _filter2d,
    singles.gaussian: _gaussian,
    singles.uniform: _uniform,
    singles.minimum: lambda cv, x, size: (cv.erode(x, np.ones((size, size), np.uint8)),),
    singles.maximum: lambda cv, x, size: (cv.dilate(x, np.ones((size, size), np.uint8)),),
    singles.median: lambda cv, x, size: (cv.medianBlur(x, size),),
    singles.pad: lambda cv, x: (cv.copyMakeBorder(x, 16, 16, 16, 16, cv.BORDER_REFLECT_101),),
    singles.resize: _resize,
    singles.warp: _warp,
    singles.remap: lambda cv, x, map_x, map_y: (cv.remap(x, map_x, map_y, cv.INTER_LINEAR),),
    singles.demosaic: lambda cv, x, method: (cv.cvtColor(x, cv.COLOR_BayerRGGB2RGB),),
    singles.from_nv12: lambda cv, x, c: (cv.cvtColorTwoPlane(x, c, cv.COLOR_YUV2RGB_NV12),),
    singles.to_nv12: lambda cv, x: _encode_nv12(cv, x, singles.BT601),
    chains.unsharp: _unsharp,
    chains.harris: _harris,
    chains.conv7: _filter2d,
    chains.median3: lambda cv, x: (cv.medianBlur(x, 3),),
    chains.letterbox: _letterbox,
    camera.formula: _camera,
}


class OpenCV(Peer):
    name = "OpenCV"
    modules = ("cv2",)
    has_threads = True
    routines = ROUTINES

    @classmethod
    def covers(cls, case: Case) -> bool:
        options = case.work.options
        lacks = options.get("antialias") or options.get("method") == "malvar"
        return case.work.formula in ROUTINES and not lacks

    def compared(self, case: Case) -> Any:
        """Its demosaic copies the pixels next to the edges."""
        return (
            np.s_[1:-1, 1:-1] if case.work.formula in (singles.demosaic, camera.formula) else None
        )

    def function(self, case: Case, variant: Variant) -> Function:
        self.library.setNumThreads(case.threads)
        return partial(self.formula(case), self.library, **case.work.options)
