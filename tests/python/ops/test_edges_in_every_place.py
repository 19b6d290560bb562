"""Edge cases give the same values wherever their operands are placed, the host included."""

import re

import numpy as np
import pytest
from harness import assert_same, compiled
from numpy_model import Table

NAN, INF = np.nan, np.inf
LOWEST, HIGHEST = -(2**31), 2**31 - 1
f32, i32 = np.float32, np.int32

TABLES = {
    "curve": f32([10, 20, 40]),
    "one": f32([7]),
    "steps": f32([10, 20, 30]),
    "identity": np.moveaxis(np.indices((2, 2, 2), f32), 0, -1),
}
OPERANDS = {
    "positions": f32([NAN, -INF, INF, 0.25, 1]),
    "anywhere": f32([-1, 0, 5, NAN]),
    "pixel": f32([[NAN, 0.5, 0.5]]),
    "indices": i32([-1, 0, 2, 3, HIGHEST]),
    "dividends": i32([-7, 7, -7, -6, 5, -5, 0, LOWEST]),
    "divisors": i32([3, -3, -3, 3, 0, 0, 0, -1]),
    "wild": f32([NAN, INF, -INF, 3e9, 300.7, -1.9]),
    "left": f32([NAN, 1]),
    "right": f32([0, NAN]),
    "high": f32([NAN, 2]),
    "gap": f32([1, NAN, 3]),
    "top": f32([INF] * 3),
    "bottom": f32([-INF] * 3),
    "bytes": np.uint8([200, 100, 255]),
    "hundreds": np.int8([100, 100, 100]),
    "near": f32([4097, 4098, 4099, 4100]),
    "narrow": np.int8([-100, -1, 0, 100, -128]),
    "wide": np.int16([-32768, -1, 0, 20000, 32767]),
}
ELEMENTWISE = {
    "lut1d(positions, curve)": f32([NAN, 10, 40, 15, 40]),
    "lut1d(anywhere, one)": f32([7, 7, 7, NAN]),
    "lut3d(pixel, identity)": f32([[NAN] * 3]),
    "steps[indices]": f32([10, 10, 30, 30, 30]),
    "dividends // divisors": i32([-3, -3, 2, -2, 0, 0, 0, LOWEST]),
    "dividends % divisors": i32([2, -2, -1, 0, 0, 0, 0, 0]),
    "i32(wild)": i32([0, HIGHEST, LOWEST, HIGHEST, 300, -1]),
    "u8(wild)": np.uint8([0, 255, 0, 255, 255, 0]),
    "maximum(left, right)": f32([NAN, NAN]),
    "clip(high, 0, 1)": f32([NAN, 1]),
}
REDUCING = {
    "min(gap)": f32(NAN),
    "max(gap)": f32(NAN),
    "min(top)": f32(INF),
    "max(bottom)": f32(-INF),
    "cumsum(bytes)": np.uint64([200, 300, 555]),
    "cumsum(hundreds)": np.int64([100, 200, 300]),
    "var(near)": f32(1.25),
    "histogram(narrow, 4, -128, 128)": np.int64([2, 1, 1, 1]),
    "histogram(wide, 4, -32768, 32767)": np.int64([1, 1, 1, 2]),
}
PLACES = ["args", "constant", "shared", "global"]

pytestmark = pytest.mark.filterwarnings("ignore::perch.PerchWarning")  # some pins are slow


def check_cases(device, cases, values, pinned=(), place=None):
    """Adds an input of zero to each result, so that a kernel has to take part."""
    options = {"arch": "sm_90"} if device == "cpu" else {}
    if place:
        options["place"] = {name: place for name in pinned if any(name in case for case in cases)}
    values = values | {"zero": np.array(False)}
    run = compiled(device, [f"({case}) + zero" for case in cases], values, **options)
    for (case, expected), found in zip(cases.items(), run(values), strict=True):
        assert_same(found, expected, case)


def as_tables(values):
    return {name: Table(entries) for name, entries in values.items()}


@pytest.mark.parametrize("place", PLACES)
def test_lookups_in_a_pinned_table(device, place):
    lookups = {
        case: result for case, result in ELEMENTWISE.items() if case.startswith(("lut", "st"))
    }
    check_cases(device, lookups, OPERANDS | as_tables(TABLES), TABLES, place)


@pytest.mark.parametrize("place", [None, *PLACES])
def test_operands_that_are_tables(device, place):
    values = as_tables(OPERANDS | TABLES)
    check_cases(device, ELEMENTWISE, values, values, place)


@pytest.mark.parametrize("place", [None, "host", "literal", *PLACES])
def test_operands_that_are_scalars(device, place):
    scalars = {
        f"{name}{at}": value
        for name, values in OPERANDS.items()
        for at, value in enumerate(values)
        if values.ndim == 1
    }
    cases = {
        re.sub(rf"\b({'|'.join(OPERANDS)})\b", rf"\g<1>{at}", case): result
        for case, results in ELEMENTWISE.items()
        for at, result in enumerate(results)
        if results.ndim == 1
    }
    check_cases(device, cases, scalars | as_tables(TABLES), scalars, place)


@pytest.mark.parametrize("place", [None, *PLACES])
def test_reductions_of_tables(device, place):
    check_cases(device, REDUCING, as_tables(OPERANDS), OPERANDS, place)
