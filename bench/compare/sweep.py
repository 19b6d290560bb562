"""The sweep: work of the workloads' kinds, at other types, ranks, axes and extents."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from . import formulas
from .formulas import Outputs
from .workloads import WORKLOADS, Workload

# A kind, a form or a workload, a type, an axis if it takes one, and shapes. `n` fills the input
# up to 256 MB, or 2^27 elements.
POINTS = """
rows       softmax      f32  -1  nx2 nx7 nx32 nx100 nx1000 nx4097 nx32768 nx262144 nx16777216
rows       softmax      f32  -1  nx12x197
rows       softmax      f16  -1  nx128 nx1023
rows       softmax      f64  -1  nx512
rows       layernorm    f16  -1  nx64 nx768 nx5120
rows       layernorm    f32  -1  nx3 nx1025 nx65536
rows       layernorm    f64  -1  nx300
rows       rmsnorm      f16  -1  nx4096
rows       rmsnorm      f32  -1  nx96
rows       sum          f32  -1  nx2 nx3 nx8 nx33 nx256 nx5000 nx1048576 nx16777216
rows       sum          u8   -1  nx16 nx1001
rows       sum          i32  -1  nx128
rows       sum          f64  -1  nx24
rows       max          f16  -1  nx50
rows       max          i16  -1  nx2048
rows       argmax       f32  -1  nx10 nx1000
rows       std          f32  -1  nx12 nx4096
columns    sum          f32  0   2xn 17xn 1000xn nx1000 nx3
columns    sum          f32  1   nx64x64 32xnx5
columns    sum          u8   0   64xn nx255
columns    sum          f64  0   nx129
columns    max          f16  0   nx512
columns    argmax       f32  1   nx21x4096
columns    std          f32  0   nx100
columns    softmax      f32  0   10xn 4096xn
columns    softmax      f32  1   nx19x1021
columns    layernorm    f32  0   nx256
reduce     sum          u8   0   n
reduce     argmax       f32  0   n
reduce     std          f64  0   n
window     sobel        f32  -   nx4099 nx130
window     sobel        f64  -   nx4096
window     jacobi4      f32  -   nx1001
window     jacobi4      f64  -   nx2048
window     gauss17      f32  -   nx4097
window     gauss17      u8   -   nx4096
window     fir64        f32  -   nx333
window     fir5         f32  0   n nx1024
window     fir5         u16  -1  64xn
window     fir31        f32  1   nx1000 8xnx512
window     fir31        f16  0   n
window     fir31        f64  0   n
window     contrast     f32  -1  nx4096
window     contrast     u8   0   nx1921
window     box          u8   -   nx4096 nx1921x3
window     box          f16  -   nx2048
window     dilate       u8   -   nx4095
window     heat         f32  -   nx256x256
window     heat         f64  -   nx101x103
window     diff         f32  0   n
window     diff         i16  0   nx777
window     pool         f32  -   nx4096
window     pool         u8   -   nx1920x3
transpose  transpose    u8   -   nx8192
transpose  transpose    f16  -   nx4099
transpose  transpose    f32  -   nx8192 nx1001 nx3 5xn
transpose  transpose    f64  -   nx2048
transpose  swap         f32  -   nx64x64 nx33x65
transpose  hwc          f32  -   nx3x512x512
transpose  chw          u8   -   nx224x224x3 nx1081x1917x3
transpose  transposed   f32  -   nx4097
gather     flip         u8   1   nx1001
gather     nv12         u8   -   nx1918
gather     warp         f32  -   8191x8193
gather     upsample     f32  -   8192x2048x1
gather     upsample     u8   -   16384x960x3
scan       cumsum       f32  -1  nx4 nx100 nx4096 nx1048576
scan       cumsum       f32  0   16xn nx4096
scan       cumsum       f32  1   nx100x100
scan       cumsum       f16  -1  nx1000
scan       cumsum       u8   -1  nx1920
scan       cumsum       i32  0   n
scan       cumsum       f64  0   n
select     median       f32  -1  nx3 nx25 nx256 nx4097 nx1048576
select     median       f32  0   5xn 32xn
select     median       u8   0   7xn
select     median       i16  0   n
select     median       f64  0   n
select     quantile     f32  -1  n nx1000
select     sort         f32  -1  nx8 nx100 nx2048 n
select     sort         i32  -1  nx32
select     sort         u8   0   9xn
lookup     interp       f64  -   n
lookup     searchsorted f32  -   n
lookup     histogram    f32  -   n
lookup     equalise     u8   -   100000007
flat       affine       u8   -   n
flat       affine       f16  -   100000007
flat       affine       f64  -   n
flat       bias         f32  -   nx3 nx1001
flat       dequant      u8   -   nx17
frame      tone         u8   -   1080x1920x3
frame      grade        u8   -   1080x1920x3
frame      chw          u8   -   1x1080x1920x3
frame      nv12         u8   -   1080x1920
frame      box          u8   -   1080x1920x3
frame      equalise     u8   -   1080x1920
frame      sobel        f32  -   1080x1920
frame      gauss17      f32  -   1080x1920
frame      transpose    f32  -   1080x1920
frame      sum          f32  -1  1080x1920
"""

# An expression of `x`, and its formula. `v` is `x` as a float, and `T` casts to the type of `x`.
FORMS: dict[str, tuple[str, Callable[..., Outputs]]] = {
    "softmax": ("T(e / sum(e, axis=AXIS, keepdims=True))", formulas.softmax),
    "layernorm": (
        "T((v - mean(v, axis=AXIS, keepdims=True))"
        " / sqrt(var(v, axis=AXIS, keepdims=True) + 1e-5))",
        formulas.layernorm,
    ),
    "rmsnorm": ("T(v / sqrt(mean(v * v, axis=AXIS, keepdims=True) + 1e-5))", formulas.rmsnorm),
    "sum": ("sum(x, axis=AXIS)", lambda xp, x, axis: (x.sum(axis),)),
    "max": ("T(max(x, axis=AXIS))", lambda xp, x, axis: (xp.amax(x, axis),)),
    "argmax": ("argmax(x, axis=AXIS)", lambda xp, x, axis: (x.argmax(axis),)),
    "std": ("std(x, axis=AXIS, keepdims=True)", lambda xp, x, axis: (xp.sqrt(xp.var(x, axis)),)),
    "fir5": ("fir(x, t, axis=AXIS)", formulas.fir),
    "fir31": ("fir(x, t, axis=AXIS)", formulas.fir),
    "contrast": (
        "std(fir(fir(v, t, axis=1), t, axis=0), axis=AXIS, keepdims=True)",
        formulas.contrast,
    ),
    "box": ("T((three[:, :-2] + three[:, 1:-1] + three[:, 2:]) / 9)", formulas.box),
    "dilate": ("maximum(maximum(most[:, :-2], most[:, 1:-1]), most[:, 2:])", formulas.dilate),
    "heat": (
        "0.4 * x[1:-1, 1:-1, 1:-1] + 0.1 * (x[:-2, 1:-1, 1:-1] + x[2:, 1:-1, 1:-1]"
        " + x[1:-1, :-2, 1:-1] + x[1:-1, 2:, 1:-1] + x[1:-1, 1:-1, :-2] + x[1:-1, 1:-1, 2:])",
        formulas.heat,
    ),
    "diff": ("diff(x, axis=AXIS)", formulas.diff),
    "pool": (
        "T((v[:-1:2, :-1:2] + v[:-1:2, 1::2] + v[1::2, :-1:2] + v[1::2, 1::2]) * 0.25)",
        formulas.pool,
    ),
    "transpose": ("transpose(x)", lambda xp, x: (xp.permute(x, (1, 0)),)),
    "swap": ("transpose(x, [0, 2, 1])", lambda xp, x: (xp.permute(x, (0, 2, 1)),)),
    "hwc": ("transpose(x, [0, 2, 3, 1])", lambda xp, x: (xp.permute(x, (0, 2, 3, 1)),)),
    "flip": ("flip(x, axis=AXIS)", lambda xp, x, axis: (xp.flip(x, axis),)),
    "upsample": ("reshape(four, [2 * size(x, 0), 2 * size(x, 1), -1])", formulas.upsample),
    "cumsum": ("cumsum(x, axis=AXIS)", lambda xp, x, axis: (xp.cumsum(x, axis),)),
    "median": ("median(x, axis=AXIS)", formulas.median),
    "quantile": ("quantile(x, 0.9, axis=AXIS)", lambda xp, x, axis: (xp.quantile(x, 0.9, axis),)),
    "sort": ("sort(x, axis=AXIS)", lambda xp, x, axis: (xp.sort(x, axis),)),
    "searchsorted": ("i32(searchsorted(t, x))", lambda xp, x, t: (xp.searchsorted(t, x),)),
    "histogram": ("histogram(x, bins=256, lo=0, hi=1)", lambda xp, x: (xp.histogram(x),)),
    "affine": ("T(v * 0.75 + 2)", lambda xp, x: (xp.like(xp.real(x) * 0.75 + 2, x),)),
    "bias": ("maximum(x - b, 0)", lambda xp, x, b: (xp.clip(x - b, 0, None),)),
}

# What some forms need besides.
LINES = {
    "softmax": 'nodes.e = "exp(v - max(v, axis=AXIS, keepdims=True))"',
    "fir5": 'tables.t = { expr = "1 / (i + 2)", size = 5 }',
    "fir31": 'tables.t = { expr = "1 / (i + 2)", size = 31 }',
    "contrast": 'tables.t = { expr = "1 / (i + 2)", size = 7 }',
    "box": 'nodes.three = "v[:-2] + v[1:-1] + v[2:]"',
    "dilate": 'nodes.most = "maximum(maximum(x[:-2], x[1:-1]), x[2:])"',
    "upsample": 'nodes.two = "stack([x, x], axis=2)"\nnodes.four = "stack([two, two], axis=1)"',
    "searchsorted": 'tables.t = { expr = "(i / 199) ** 3", size = 200 }',
    "bias": 'inputs.b = "f32"',
}


def _from_form(name: str, type: str, axis: str) -> Workload:
    expression, formula = FORMS[name]
    text = f"""pipeline.outputs = ["y"]
inputs.x = "{type}"
nodes.v = "{"f64" if type == "f64" else "f32"}(x)"
nodes.y = "{expression}"
{LINES.get(name, "")}
"""
    text = text.replace("T(", f"{type}(").replace("AXIS", axis)
    options = {} if axis == "-" else {"axis": int(axis)}
    form = Workload(name, "", (), None, text, formula, options, lambda *shape: {"b": shape[-1:]})
    return replace(form, rounds=name == "box")


def _points(kind: str, name: str, type: str, axis: str, *shapes: str) -> Iterator[Workload]:
    if name in FORMS:
        base = _from_form(name, type, axis)
    else:
        base = next(workload for workload in WORKLOADS if workload.name == name)
        base = replace(base, text=re.sub(r'(?m)^x = "\w+"$', f'x = "{type}"', base.text))
    elements = min((256 << 23) // int(type[1:]), 1 << 27)
    for shape in shapes:
        extents = shape.split("x")
        n = elements // math.prod(int(extent) for extent in extents if extent != "n")
        yield replace(
            base,
            name=f"{name}.{type}.{shape}" + f".axis{axis}" * (axis[0] != "-"),
            kind=kind,
            shape=tuple(n if extent == "n" else int(extent) for extent in extents),
            target=None,
            part="sweep",
        )


SWEEP = [point for line in POINTS.strip().splitlines() for point in _points(*line.split())]
