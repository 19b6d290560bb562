"""With carry=True, a signal in uneven pieces gives what NumPy and SciPy give for all of it."""

import numpy as np
import perch
import pytest
from scipy import signal

RANDOM = np.random.default_rng(61)
TAPS = RANDOM.integers(-4, 5, 21) / 4
B, A = signal.butter(3, 0.2)
SOS = signal.butter(18, 0.3, output="sos")
PIECES = [0, 3, 1, 0, 40, 7, 19, 2]

CALLS = {
    "fir(x, taps, {})": lambda x, axis: signal.lfilter(TAPS, 1, x, axis),
    "fir(x, [2], {})": lambda x, axis: 2 * x,
    "lfilter(b, a, x, {})": lambda x, axis: signal.lfilter(B, A, x, axis),
    "lfilter(taps, a, x, {})": lambda x, axis: signal.lfilter(TAPS, A, x, axis),
    "sosfilt(sos, x, {})": lambda x, axis: signal.sosfilt(SOS, x, axis),
    "cumsum(x, {})": np.cumsum,
    "nancumsum(where(x > 5, nan, x), {})": lambda x, axis: np.cumsum(x * (x <= 5), axis),
    "cumprod(1 + x / 64, {})": lambda x, axis: np.cumprod(1 + x / 64, axis),
    "cummax(x - 9, {})": lambda x, axis: np.maximum.accumulate(x - 9, axis),
    "cummin(x + 9, {})": lambda x, axis: np.minimum.accumulate(x + 9, axis),
}


def load(device, formulas, x="f64", more=""):
    names = [f"y{at}" for at in range(len(formulas))]
    text = f"[pipeline]\noutputs = {names}\n[inputs]\nx = '{x}'\n[nodes]\n"
    text += "".join(f"{name} = '{each}'\n" for name, each in zip(names, formulas, strict=True))
    text += f"{more}\n[tables]\n"
    for name, table in {"taps": TAPS, "b": B, "a": A, "sos": SOS}.items():
        text += f"{name} = {{ values = {table.tolist()}, type = 'f64' }}\n"
    return perch.loads(text, device=device)


def in_pieces(p, x, pieces=PIECES, axis=0):
    runs = [p(x=piece) for piece in np.split(x, np.cumsum(pieces)[:-1], axis)]
    return [np.concatenate([run[name] for run in runs], axis) for name in p.outputs]


@pytest.mark.parametrize(("shape", "axis"), [((-1,), 0), ((5, -1), -1), ((2, -1, 3), 1)])
def test_pieces_give_the_result_of_one_run(device, shape, axis):
    shape = [sum(PIECES) if extent < 0 else extent for extent in shape]
    x = np.float64(RANDOM.integers(-8, 9, shape))
    p = load(device, [call.format(f"axis={axis}, carry=True") for call in CALLS])
    for call, actual in zip(CALLS, in_pieces(p, x, axis=axis), strict=True):
        np.testing.assert_allclose(actual, CALLS[call](x, axis), 1e-11, 1e-11, err_msg=call)
    p.reset()
    for call, actual in zip(CALLS, p(x=x).values(), strict=True):
        np.testing.assert_allclose(actual, CALLS[call](x, axis), 1e-11, 1e-11, err_msg=call)


@pytest.mark.parametrize("series", [(), (64,)])
def test_history_survives_a_change_of_size_class(device, series):
    pieces = [5, 4099 if series else 2**18 + 3, 2, 3000]
    x = np.float64(RANDOM.integers(-8, 9, (sum(pieces), *series)))
    calls = ["fir(x, taps, {})", "lfilter(b, a, x, {})", "cumsum(x, {})"]
    p = load(device, [call.format("axis=0, carry=True") for call in calls])
    for call, actual in zip(calls, in_pieces(p, x, pieces), strict=True):
        np.testing.assert_allclose(actual, CALLS[call](x, 0), 1e-11, 1e-11, err_msg=call)


def test_totals_keep_their_digits(device):
    x = np.float32([2**24, 1, 1, 1, 1, -(2**24)])
    (sums,) = in_pieces(load(device, ["cumsum(x, carry=True)"], "f32"), x, [1] * 6)
    np.testing.assert_array_equal(sums, np.float32(np.cumsum(np.float64(x))), strict=True)


def test_integers_bools_and_nested_calls_have_a_history_each(device):
    x = RANDOM.integers(0, 256, sum(PIECES), np.uint8)
    formulas = {
        "cumsum(cumsum(x, carry=True), carry=True)": np.cumsum(np.cumsum(x)),
        "cummax(x, carry=True)": np.maximum.accumulate(x),
        "cummax(x > 200, carry=True)": np.maximum.accumulate(x > 200),
        "f64(x) + fir(x > 99, [1, 0.5], carry=True)": x + signal.lfilter([1, 0.5], 1, x > 99),
        "total(x) - total(x // 2)": np.cumsum(x) - np.cumsum(x // 2),
        "cumsum(compress(x > 99, x), carry=True)": np.cumsum(x[x > 99]),
        "fir(compress(x > 99, x), taps, carry=True)": signal.lfilter(TAPS, 1, x[x > 99]),
    }
    total = "[ops.total]\ninputs = ['v']\nbody = 'cumsum(v, carry=True)'"
    results = in_pieces(load(device, formulas, "u8", total), x)
    for formula, actual in zip(formulas, results, strict=True):
        np.testing.assert_array_equal(actual, formulas[formula], formula, strict=True)


def test_without_carry_each_run_starts_again(device):
    p = load(device, ["cumsum(x)", "fir(x, [1, 1], carry=False)"])
    assert [each.tolist() for each in in_pieces(p, np.ones(4), [2, 2])] == [[1, 2, 1, 2]] * 2


def test_new_taps_go_on_unless_their_count_differs(device):
    p = load(device, ["fir(x, taps, carry=True)"])
    p(x=np.float64([1, 2]), taps=np.ones(3))
    assert p(x=np.float64([3]), taps=np.float64([100, 10, 1]))["y0"].tolist() == [321]
    with pytest.raises(perch.Error, match=r'"y0.carry" is f64\(2,\) .* needs f64\(3,\)'):
        p(x=np.float64([3]), taps=np.ones(4))


def test_is_refused_in_a_loop():
    loop = "[ops.f]\ninputs = ['v']\nbody = 's'\n[ops.f.loop]\nrounds = '2'\nstart = { s = 'v' }\n"
    loop += "next = { s = 's + cumsum(v, carry=True)' }"
    with pytest.raises(perch.Error, match='"carry" of "cumsum" cannot be used in a loop'):
        load("cpu", ["f(x)"], more=loop)(x=np.ones(3))
