import numpy as np
import perch
import pytest
import scipy.interpolate
import scipy.signal
from harness import assert_same, check, compute, sample
from numpy_model import OPS, Table

FLOATS = pytest.mark.parametrize("dtype", [np.float32, np.float64])
NAN, INF = np.nan, np.inf


def tolerance(dtype):
    return 300 * np.finfo(dtype).eps


def by_row(name):
    """The reference for `row=`: each element through its own curve."""

    def look_up(x, *tables, row):
        tables = [np.asarray(table) for table in tables]
        rows = np.broadcast_to(np.clip(row, 0, len(tables[-1]) - 1), x.shape)
        result = np.empty_like(x)
        for k in range(len(tables[-1])):
            result[rows == k] = OPS[name](
                x[rows == k], *[t[k] if t.ndim == 2 else t for t in tables]
            )
        return result

    return look_up


@FLOATS
def test_lut1d(device, dtype):
    values = {"x": sample(dtype, 999, special=0.1), "t": Table(sample(dtype, 17)), "top": 4.3}
    expressions = ["lut1d(x, t)", "lut1d(x, t, -2.5, top)", "lut1d(i16(x), t, lo=-8, hi=9)"]
    check(device, expressions, values, atol=tolerance(dtype))


def test_lut1d_at_its_edges(device):
    tables = {"t": [10, 20, 40], "one": [7], "logs": [-INF, 0, 1, INF, INF]}
    results = compute(
        device,
        ["lut1d(x, t)", "lut1d(y, one)", "lut1d(z, logs, 0, 4)"],
        x=np.float32([NAN, -INF, INF, 0.25, 1]),
        y=np.float32([-1, 0, 5, NAN, INF]),
        z=(z := np.arange(-1, 5, 0.5, np.float32)),
        **{name: Table(np.float32(entries)) for name, entries in tables.items()},
    )
    expected = [[NAN, 10, 40, 15, 40], [7, 7, 7, NAN, 7], np.interp(z, range(5), tables["logs"])]
    for result, wanted in zip(results, expected, strict=True):
        assert_same(result, np.float32(wanted))


def test_lut1d_is_exact_at_the_ends_of_any_domain(device):
    table = sample(np.float32, 4096)
    lo = sample(np.float32, 2000, 1)
    hi = lo + np.abs(sample(np.float32, 2000, 2)) + 0.01
    expressions = ["lut1d(lo, t, lo, hi)", "lut1d(hi, t, lo, hi)"]
    first, last = compute(device, expressions, lo=lo, hi=hi, t=Table(table))
    assert set(first) == {table[0]} and set(last) == {table[-1]}


@FLOATS
def test_a_curve_for_each_channel(device, dtype):
    values = {
        "x": sample(dtype, (70, 6), special=0.1),
        "r": sample(np.int8, (70, 1), 1) // 10,
        "rows": Table(sample(dtype, (6, 9))),
        "columns": Table(sample(dtype, (6, 9)).T),
        "xs": Table(np.linspace(-4, 4, 9, dtype=dtype) ** 3 / 16),
        "each_xs": Table(np.cumsum(1 + np.abs(sample(dtype, (6, 9), 3)), axis=1) - 15),
    }
    expressions = ["lut1d(x, columns)"]
    for row in ("index(x, 1)", "r"):
        calls = ["lut1d(x, rows", "poly(x, rows", "interp(x, xs, rows", "interp(x, each_xs, rows"]
        expressions += [f"{call}, row={row})" for call in calls]
    reference = {name: by_row(name) for name in ("poly", "interp")}
    reference["lut1d"] = lambda x, table, row=None: (
        by_row("lut1d")(x, np.transpose(table), row=np.arange(6))
        if row is None
        else by_row("lut1d")(x, table, row=row)
    )
    check(device, expressions, values, atol=tolerance(dtype), reference=reference)


def test_interp_gives_numpys_bits(device):
    tables = {
        "1": ([0.5], [7]),
        "2": ([-1, 2], [3, -4]),
        "steps": ([-3, -3, 0, 1, 1, 1, 4, 4], [1, 2, 3, 4, 5, 6, 7, 8]),
        "wild": ([-2, -1, 0, 1, 2, 3, 5], [-INF, 0, INF, INF, 1, NAN, 2]),
        "long": (np.sort(sample(float, 100, 1)), sample(float, 100, 2)),
    }
    values = {"x": np.append(sample(float, 500, special=0.2), np.arange(-4, 6.0))}
    expressions = []
    for name, (xs, ys) in tables.items():
        values |= {f"xs{name}": Table(np.float64(xs)), f"ys{name}": Table(np.float64(ys))}
        expressions += [f"interp(x, xs{name}, ys{name}{ends})" for ends in ("", ", -9, right=nan")]
    check(device, expressions, values)


def test_digitize_and_searchsorted(device):
    edges = np.float32([-INF, -2.5, 0, 0, 1, 3, 7])
    values = {
        "x": sample(np.float32, 300, special=0.5),
        "up": Table(edges),
        "down": Table(edges[::-1]),
        "with_nan": Table(np.append(edges, np.float32([INF, NAN, NAN]))),
    }
    expressions = [
        f"digitize({x}, {bins}, right={right})"
        for x, bins in [("x", "up"), ("x", "down"), ("u8(x)", "[-5, 1, 300]"), ("x", "[1]")]
        for right in (False, True)
    ]
    expressions += [f"searchsorted(with_nan, x, '{side}')" for side in ("left", "right")]
    check(device, expressions, values)


@FLOATS
def test_poly(device, dtype):
    values = {"x": sample(dtype, 300, special=0.1), "c": Table(sample(dtype, 12))}
    check(device, ["poly(x, c)", "poly(u8(x), c)"], values)

    x, c = sample(dtype, 50), sample(dtype, 5, 1)
    results = compute(device, ["poly(x, c)", "poly(x, [2.5])"], x=x, c=Table(c))
    assert_same(results[0], np.polynomial.polynomial.polyval(x, c))
    assert_same(results[1], np.full_like(x, 2.5))


def test_piecewise_poly_evaluates_a_spline(device):
    breaks = np.array([-4, -1, 0, 0.5, 3])
    spline = scipy.interpolate.CubicSpline(breaks, np.sin(breaks))
    values = {
        "x": np.concatenate([sample(float, 300), breaks, [NAN]]),
        "b": Table(breaks),
        "c": Table(spline.c[::-1].T),
    }
    reference = {"piecewise_poly": lambda x, *_, local: spline(x)}
    check(device, ["piecewise_poly(x, b, c, local=True)"], values, atol=1e-12, reference=reference)

    x = np.float32([-INF, -1, 0, 1, INF])
    result = compute(device, "piecewise_poly(x, [-1, 0, 1], [[5, 1], [7, 2]])", x=x)
    assert result.tolist() == [-INF, 4, 7, 9, INF]


@FLOATS
def test_fir(device, dtype):
    def fir(x, taps, axis=-1):
        x = np.asarray(x)
        filtered = scipy.signal.lfilter(np.float64(taps), 1, x.astype(float), axis) if x.size else x
        return filtered.astype(dtype)

    x = sample(dtype, (90, 20))
    x[50, 3], x[70, 9] = NAN, INF
    values = {"x": x, "taps": Table(sample(dtype, 31, 1) / 8)}
    expressions = ["fir(x, taps)", "fir(x * 2, taps, axis=0)", "fir(ravel(i8(x)), taps)"]
    expressions.append("fir(fir(x[:, 0], [0.5]), taps)")
    check(device, expressions, values, atol=tolerance(dtype), reference={"fir": fir})


def test_type_k_thermocouple(device, data):
    celsius, millivolts = np.loadtxt(data / "sensors/type_k.csv", delimiter=",", skiprows=1).T
    text = (data / "sensors/type_k.tab").read_text(encoding="latin-1")
    rows = [line.split() for line in text.partition("Inverse coefficients")[2].splitlines()]
    inverse = np.array([row for row in rows if len(row) == 3 and "E" in row[0]], float).T
    wanted = (celsius >= 0) & (celsius <= 1300)
    values = {
        "mv": np.float32(millivolts[wanted]),
        "xs": Table(np.float32(millivolts[::10])),
        "ys": Table(np.float32(celsius[::10])),
        "d": Table(inverse),
    }
    expressions = [
        "interp(mv, xs, ys)",
        "piecewise_poly(mv, [-5.891, 0, 20.644, 54.886], d)",
        "poly(mv, d, row=digitize(mv, [0, 20.644]))",
    ]
    for expression, result in zip(expressions, compute(device, expressions, **values), strict=True):
        assert np.abs(result - celsius[wanted]).max() <= 0.06, expression


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("lut1d(x, t, 1, 1)", "lo below hi"),
        ("lut1d(x, t, hi=p)", "lo below hi"),
        ("lut1d(x, t[:0])", "is empty"),
        ("lut1d(x, t, row=0)", "two axes"),
        ("lut1d(x, [[1, 2], [3, 4]])", "one column for each channel"),
        ("lut1d(x, [[1, 2], [3, 4]], row=x)", "must be an integer"),
        ("interp(x, t, t)", "rising order"),
        ("interp(x, [1, 2], t)", "must match"),
        ("digitize(x, t)", "rising or in falling order"),
        ("poly(x, [[1, 2], [3, 4]])", "one axis"),
        ("piecewise_poly(x, [0, 1], [[1, 2], [3, 4]])", "a row of coefficients each"),
        ("fir(p, t)", "out of range"),
    ],
)
def test_refusals(expression, complaint):
    with pytest.raises(perch.Error, match=complaint):
        compute("cpu", expression, x=np.zeros(9, np.float32), t=Table([1.0, 3, 2]), p=-1.0)
