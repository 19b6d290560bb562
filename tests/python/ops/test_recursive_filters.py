"""`lfilter` and `sosfilt` against SciPy."""

import re
from pathlib import Path

import numpy as np
import perch
import pytest
from harness import assert_same, compute, pipeline_text, sample, strided
from numpy_model import Table
from scipy import signal

SOS = signal.butter(4, [0.05, 0.2], "band", output="sos")


def assert_near(actual, expected, share):
    """Within a share of the largest result."""
    assert_same(actual, expected, atol=share * np.abs(expected).max(initial=0))


def filter_of(formula, x, options=(), **tables):
    values = {"x": x} | {name: Table(np.asarray(v).tolist()) for name, v in tables.items()}
    pipeline = perch.loads(pipeline_text({"y": formula}, values), **dict(options))
    return lambda given=x, **others: np.asarray(pipeline(x=given, **others)["y"])


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((50,), 0), ((1500,), 0), ((20_001,), -1), ((3, 777), 1), ((640, 2), 0), ((3, 600, 35), 1)],
)
def test_sections_along_any_axis(device, shape, axis):
    x = sample(np.float64, shape)
    run = filter_of(f"sosfilt(sos, x, {axis})", x, {"device": device}, sos=SOS)
    for given in (x, strided(x), x[:1]):
        assert_near(run(given), signal.sosfilt(SOS, given, axis), 1e-13)
    assert run(x[:0]).shape == x[:0].shape
    assert_same(run(), run())


@pytest.mark.parametrize(
    ("b", "a"),
    [
        ([0.1], [1, -0.9]),
        ([3], [2]),
        ([1, 2, 3], [4]),
        ([1], [1, -1]),
        ([1, 0.5], [2, 0.3, -0.2, 0.1]),
        signal.cheby1(5, 1, 0.3),
        (signal.firwin(41, 0.2), [2, -1]),
        ([1], [1] + [0] * 19 + [0.5]),
    ],
)
def test_any_orders(device, b, a):
    x = sample(np.float64, 1300)
    run = filter_of("lfilter(b, a, x)", x, {"device": device}, b=b, a=a)
    assert_near(run(), signal.lfilter(b, a, x), 1e-13)


def test_a_long_cascade(device):
    x, sos = sample(np.float64, 400), signal.butter(19, 0.3, output="sos")
    assert_near(
        filter_of("sosfilt(s, x)", x, {"device": device}, s=sos)(), signal.sosfilt(sos, x), 1e-12
    )


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.float16])
def test_a_narrow_signal_is_rounded_once(device, dtype):
    x = sample(dtype, 3000)
    expected = np.float32(signal.sosfilt(SOS, np.float64(x)))
    actual = compute(device, f"sosfilt({SOS.tolist()}, x)", x=x)
    assert_same(actual, expected, ulp=1, atol=1e-12)


@pytest.mark.parametrize(("order", "cutoff"), [(2, 1e-4), (4, 1e-3), (6, 0.01)])
def test_poles_near_the_unit_circle_cost_no_more_than_in_scipy(device, order, cutoff):
    x = sample(np.float64, 40_000) + 1
    b, a = signal.butter(order, cutoff)
    sos = signal.butter(order, cutoff, output="sos")
    for formula, tables, reference in [
        ("lfilter(b, a, x)", {"b": b, "a": a}, signal.lfilter),
        ("sosfilt(sos, x)", {"sos": sos}, signal.sosfilt),
    ]:
        exact = reference(*(np.longdouble(v) for v in (*tables.values(), x)))
        scipy_error = np.abs(reference(*tables.values(), x) - exact).max()
        actual = filter_of(formula, x, {"device": device}, **tables)()
        assert np.abs(actual - exact).max() < 10 * scipy_error, formula


def test_the_errors_that_the_manual_states():
    manual = (Path(__file__).parents[3] / "docs/sequences.md").read_text()
    rows = re.findall(r"^\| (\d+) \| (\S+) \| \S+ \| (\S+) .*\| (\S+) .*\|$", manual, re.M)
    assert len(rows) >= 10
    x = np.random.default_rng(0).normal(size=2**20) + 1
    spread = 3  # the table is rounded, and SciPy's last bits depend on its compiler
    for order, cutoff, of_sections, of_ratio in rows:
        sos = signal.butter(int(order), float(cutoff), output="sos")
        actual = filter_of("sosfilt(sos, x)", x, {"device": "cpu"}, sos=sos)()
        assert_near(actual, signal.sosfilt(sos, x), spread * float(of_sections))
        if of_ratio != "unstable" and float(of_ratio) < 1e-3:  # crowded poles have their own test
            b, a = signal.butter(int(order), float(cutoff))
            actual = filter_of("lfilter(b, a, x)", x, {"device": "cpu"}, b=b, a=a)()
            assert_near(actual, signal.lfilter(b, a, x), spread * float(of_ratio))


def test_an_unstable_filter_rests_until_its_signal_starts(device):
    x = np.float64(np.arange(20_000) == 19_950)
    run = filter_of("lfilter([1], a, x)", x, {"device": device}, a=[1, -0.5])
    for a in ([1, -0.5], [1, -2.0], [1, -3, 2.0], [1, 0, 4.0]):
        assert_near(run(a=a), signal.lfilter([1], a, x), 1e-13)


def test_with_no_poles_a_nan_spoils_only_as_far_as_the_taps_reach(device):
    x = sample(np.float64, 3000)
    x[127::500] = np.nan
    actual = compute(device, "lfilter([1, 2, 3], [2], x)", x=x)
    assert_same(actual, signal.lfilter([1, 2, 3], [2], x), atol=1e-12)


def test_a_denominator_with_crowded_poles_is_not_split(device):
    """SciPy itself keeps only three digits with the second, and powers of its matrix keep none."""
    x = sample(np.float64, 20_000) + 1
    b, a = signal.butter(8, 0.2)
    run = filter_of("lfilter(b, a, x)", x, {"device": device}, b=b, a=a)
    assert_near(run(), signal.lfilter(b, a, x), 1e-11)
    b, a = signal.butter(8, 0.01)
    assert_near(run(b=b, a=a), signal.lfilter(b, a, x), 6e-3)


def test_the_tuned_cascade_has_the_bits_of_any_other_loop():
    x = sample(np.float64, (40, 300))
    b0, b1, b2, _, a1, a2 = SOS[0].tolist()
    op = f"""
        [ops.plain]
        inputs = ["x"]
        nodes.y = "fma({b0}, x, near)"
        body = "last"
        [ops.plain.loop]
        along = 1
        start = {{ last = "0.0", near = "0.0", far = "0.0" }}
        next.last = "y"
        next.near = "fma({-a1}, y, fma({b1}, x, far))"
        next.far = "fma({-a2}, y, {b2} * x)"
    """
    nodes = {"tuned": f"sosfilt({SOS[0].tolist()}, x) - x", "other": "plain(x) - x"}
    assert_same(*perch.loads(pipeline_text(nodes, {"x": x}) + op, device="cpu")(x=x).values())


def test_a_nan_spoils_only_what_follows_it_in_its_own_series(device):
    x = sample(np.float64, (2, 2000))
    x[0, 1111] = np.nan
    actual = filter_of("sosfilt(sos, x)", x, {"device": device}, sos=SOS)()
    assert_same(actual, signal.sosfilt(SOS, x), atol=1e-12)


def test_coefficients_follow_uniforms_and_data(device):
    x = sample(np.float64, 2000)
    text = pipeline_text({"y": "lfilter(p, [1, p - 1], x * 2) - x"}, {"x": x, "p": 0.5})
    pipeline = perch.loads(text, device=device)
    for p in (0.5, 0.001):
        assert_near(pipeline(x=x, p=p)["y"], signal.lfilter([p], [1, p - 1], x * 2) - x, 1e-13)
    b, a = signal.butter(2, 0.1)
    assert_near(compute(device, "lfilter(b, a, x)", b=b, a=a, x=x), signal.lfilter(b, a, x), 1e-13)


@pytest.mark.parametrize("off", ["fuse", "hoist", "share"])
def test_no_optimisation_changes_a_bit(off):
    x = sample(np.float64, 17_000)
    results = [
        filter_of("sosfilt(s, x)", x, options, s=SOS[:2])()
        for options in ({}, {"passes_off": [off]})
    ]
    assert_same(*results)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("lfilter([1], [0, 1], x)", 'the first entry of "a" must not be 0'),
        ("lfilter([[1, 2]], [1], x)", "must be a list of coefficients, but its shape is (1, 2)"),
        ("lfilter([1], x, x)", "may have up to 257 entries, not 300"),
        ("sosfilt([1, 2, 3], x)", "must have a row of 6 for each section"),
        ("sosfilt([1, 0, 0, 2, 0, 0], x)", 'the fourth entry of each row of "sos" must be 1'),
        ("sosfilt([1, 0, 0, 1, 0, 0], x, 1)", "axis 1 is out of range"),
    ],
)
def test_faults_are_named(formula, message):
    with pytest.raises(perch.Error, match=re.escape(message)):
        compute("cpu", formula, x=np.ones(300))
