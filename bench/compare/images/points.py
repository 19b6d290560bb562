"""The single image ops, each on whole frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..formulas import Outputs
from ..workloads import Shape, Workload, chroma
from . import singles

# A kind, a form, a type, and shapes.
POINTS = """
filter    correlate1d     f32  1080x1920
filter    convolve1d      u8   1080x1920x3
filter    correlate5x5    f32  1080x1920
filter    correlate5x5    u8   1080x1920x3
filter    convolve5x5     u16  1081x1921
filter    gaussian1       u8   1080x1920x3 1081x1921
filter    gaussian1       f32  2160x3840
filter    gaussian4       u16  1080x1920
filter    gaussian4       f32  1080x1920x3
filter    uniform5        u8   1080x1920x3
filter    uniform31       f32  1080x1920
rank      minimum3        u8   2160x3840
rank      minimum15       u16  1080x1920
rank      maximum3        f32  1081x1921
rank      maximum7        u8   1080x1920x3
rank      median3         u8   1080x1920 1081x1921x3
rank      median3         f32  1080x1920
rank      median5         u8   1080x1920
rank      median5         u16  1080x1920
numpy     pad             u8   1080x1920x3
numpy     roll            f32  1081x1921
numpy     patches         u8   1080x1920
numpy     convolve        f32  2073600
numpy     correlate       f32  2073601
numpy     gradient        f32  1080x1920
resize    nearest50       u8   2160x3840x3
resize    linear60        u8   1080x1920x3
resize    linear150       f32  1081x1921
resize    cubic150        u8   1080x1920x3
resize    cubic60         u16  1080x1920
resize    area50          u8   1080x1920x3
resize    area30          f32  2160x3840
resize    lanczos60       u8   1080x1920x3
resize    antialias30     u8   1080x1920x3
warp      affine          u8   1080x1920x3
warp      affine          f32  1081x1921
warp      perspective     u8   1080x1920
warp      remap           u8   1080x1920x3
warp      remap           f32  1080x1920
camera    bilinear        u8   1080x1920
camera    bilinear        u16  2160x3840
camera    malvar          u16  1080x1920
camera    raw10           u8   2160x4800
camera    raw12           u8   2160x5760
camera    raw14           u8   1080x3360
camera    nv12_to_rgb     u8   1080x1920
camera    rgb_to_nv12     u8   1080x1920x3
"""

Form = tuple[str, Callable[..., Outputs], dict[str, Any]]  # with the formula's options


def _filter(op: str, formula: Callable[..., Outputs], key: str, *values: int) -> dict[str, Form]:
    call = f"{op}_filter(x, {{}}, axes=[0, 1]" + ', mode="nearest"' * (op == "median") + ")"
    call = f"T({call})" if op in ("gaussian", "uniform") else call
    return {f"{op}{value}": (call.format(value), formula, {key: value}) for value in values}


def _resize(method: str, percent: int, antialias: bool = False) -> Form:
    size = ", ".join(f"size(x, {axis}) * {percent} // 100" for axis in (0, 1))
    call = f'T(resize(x, [{size}], method="{method}", antialias={antialias}))'
    return call, singles.resize, {"percent": percent, "method": method, "antialias": antialias}


# An expression of `x`, in which `T` rounds to the type of `x`.
FORMS: dict[str, Form] = {
    "correlate1d": ("T(correlate1d(x, t, axis=1))", singles.filter1d, {"axis": 1}),
    "convolve1d": ("T(convolve1d(x, t, axis=0))", singles.filter1d, {"axis": 0, "flips": True}),
    "correlate5x5": ("T(correlate_nd(x, w, axes=[0, 1]))", singles.filter2d, {}),
    "convolve5x5": ("T(convolve_nd(x, w, axes=[0, 1]))", singles.filter2d, {"flips": True}),
    **_filter("gaussian", singles.gaussian, "sigma", 1, 4),
    **_filter("uniform", singles.uniform, "size", 5, 31),
    **_filter("minimum", singles.minimum, "size", 3, 15),
    **_filter("maximum", singles.maximum, "size", 3, 7),
    **_filter("median", singles.median, "size", 3, 5),
    "pad": ('pad(x, [[16, 16], [16, 16], [0, 0]], mode="reflect")', singles.pad, {}),
    "roll": ("roll(x, [100, -7], axis=[0, 1])", singles.roll, {}),
    "patches": ("sliding_window_view(x, [3, 3])", singles.patches, {}),
    "convolve": ('convolve(x, t, mode="same")', singles.signal, {"flips": True}),
    "correlate": ('correlate(x, t, mode="same")', singles.signal, {}),
    "gradient": ("gradient(x, axis=1)", singles.gradient, {"axis": 1}),
    "nearest50": _resize("nearest", 50),
    "linear60": _resize("linear", 60),
    "linear150": _resize("linear", 150),
    "cubic60": _resize("cubic", 60),
    "cubic150": _resize("cubic", 150),
    "area30": _resize("area", 30),
    "area50": _resize("area", 50),
    "lanczos60": _resize("lanczos", 60),
    "antialias30": _resize("linear", 30, antialias=True),
    "affine": ("T(warp_affine(x, m, [size(x, 0), size(x, 1)]))", singles.warp, {}),
    "perspective": ("T(warp_perspective(x, m, [size(x, 0), size(x, 1)]))", singles.warp, {}),
    "remap": ("T(remap(x, map_x, map_y))", singles.remap, {}),
    "bilinear": ("T(demosaic(x))", singles.demosaic, {"method": "bilinear"}),
    "malvar": ('T(demosaic(x, method="malvar"))', singles.demosaic, {"method": "malvar"}),
    **{f"raw{n}": (f"unpack_mipi(x, {n})", singles.unpack, {"bits": n}) for n in (10, 12, 14)},
    "nv12_to_rgb": ('T(nv12_to_rgb(x, c, standard="bt601"))', singles.from_nv12, {}),
    "rgb_to_nv12": ("T(both.y)", singles.to_nv12, {}),
}

TAPS = 'tables.t = { expr = "(i + 1) / 45", size = 9 }'
WEIGHTS = f"uniforms.w = {(np.arange(1, 26).reshape(5, 5) / 512).tolist()}"
AFFINE = [[0.9375, 0.25, -8.0], [-0.25, 0.9375, 24.0]]

# What some forms need besides.
LINES = {
    **dict.fromkeys(["correlate1d", "convolve1d", "convolve", "correlate"], TAPS),
    **dict.fromkeys(["correlate5x5", "convolve5x5"], WEIGHTS),
    "affine": f"uniforms.m = {AFFINE}",
    "perspective": f"uniforms.m = {[*AFFINE, [2**-15, -(2**-14), 1.0]]}",
    "remap": 'inputs.map_x = "f32"\ninputs.map_y = "f32"',
    "nv12_to_rgb": 'inputs.c = "u8"',
    "rgb_to_nv12": 'nodes.both = \'rgb_to_nv12(x, standard="bt601")\'\nnodes.uv = "u8(both.uv)"',
}


def _lens(axis: int) -> Callable[[Shape], Any]:
    """One coordinate of a barrel distortion."""

    def make(shape: Shape) -> Any:
        offsets = [at - extent / 2 for at, extent in zip(np.indices(shape), shape, strict=True)]
        bulge = 1 + 0.2 * (offsets[0] ** 2 + offsets[1] ** 2) / shape[1] ** 2
        return (offsets[axis] * bulge + shape[axis] / 2).astype(np.float32)

    return make


def _other_inputs(*shape: int) -> dict[str, Shape]:
    return {"map_x": shape[:2], "map_y": shape[:2]} | (chroma(*shape) if len(shape) == 2 else {})


def _points(kind: str, name: str, type: str, *shapes: str) -> Iterator[Workload]:
    expression, formula, options = FORMS[name]
    if rounds := expression.startswith("T("):
        expression = f"{type}({'rint' * (type != 'f32')}{expression[1:]})"
    text = f"""pipeline.outputs = {["y", "uv"] if name == "rgb_to_nv12" else ["y"]}
inputs.x = "{type}"
nodes.y = '{expression}'
{LINES.get(name, "")}
"""
    for shape in shapes:
        yield Workload(
            f"{name}.{type}.{shape}",
            kind,
            tuple(map(int, shape.split("x"))),
            None,
            text,
            formula,
            options,
            _other_inputs,
            ranges={"x": (16, 236)} if name == "nv12_to_rgb" else {},
            made={"map_x": _lens(1), "map_y": _lens(0)},
            rounds=rounds,
            # A coordinate in f32 is off by 1e-4 of a pixel, and OpenCV may round one to 1/32.
            slack=10 if kind in ("warp", "resize") else 1,
            is_frame=True,
            part="images",
        )


IMAGES = [point for line in POINTS.strip().splitlines() for point in _points(*line.split())]
