import subprocess

import colour_model
import numpy as np
import resampling_model
from documented import PAGE, ROOT, signatures
from filter_model import FILTERS
from harness import compute
from numpy_model import OPS, TYPES, evaluate
from random_model import RANDOM_OPS
from scipy import signal

RANDOM = np.random.default_rng(0)
VALUES = {
    "a": RANDOM.random((4, 3)),
    "b": RANDOM.random((4, 3)) + 1,
    "k": np.int32([5, 0, 2, 2]),
    "n": np.int32([1, 3, 0, 2]),
    "e": np.array([0, 0.3, 0.5, 1]),
    "m": RANDOM.random((3, 3)),
    "cube": RANDOM.random((2, 2, 2, 3)),
    "bytes": np.uint8([1, 250, 37]),
}
# What to give each parameter that has no default, by its name; and the ops that need others.
USUAL = {"x": "a", "y": "b", "z": "a", "condition": "a > 0.5", "arrays": "[a, b]", "q": "0.3"}
USUAL |= {"shape": "[2, 6]", "exponent": "2.2", "matrix": "m", "breaks": "e", "ys": "e * e"}
USUAL |= dict.fromkeys(["table", "bins", "xs", "taps", "coefficients"], "e")
ON_INTEGERS = (
    "bincount bitwise_and bitwise_not bitwise_or bitwise_xor invert left_shift right_shift"
)
OWN = {name: {"x": "k", "y": "n"} for name in ON_INTEGERS.split()}
OWN |= {"acosh": {"x": "b"}, "arccosh": {"x": "b"}, "dot": {"y": "m"}, "lut3d": {"table": "cube"}}
OWN |= {"piecewise_poly": {"coefficients": "m"}, "subscript": {"key": "[1, 2]"}}
# OpenCV is exact in f64 where the coordinates are simple.
OWN |= {"resize": {"size": "[8, 6]"}, "remap": {"map_x": "floor(a * 8) / 4", "map_y": "rint(b)"}}
OWN |= {"warp_affine": {"matrix": "[[2, 0, 1], [0, 1, -0.5]]", "size": "[5, 4]"}}
OWN |= {"warp_perspective": {"matrix": "[[2, 0, 1], [0, 1, -1], [0, 0, 2]]", "size": "[5, 4]"}}
OWN |= {"unpack_mipi": {"x": "bytes", "bits": "12"}, "rgb_to_nv12": {"x": "cube * 255"}}
OWN |= {"nv12_to_rgb": {"y": "a * 255", "uv": "cube[..., 0] * 255"}}
RESULTS = {"rgb_to_nv12": ".uv"}
USUAL |= {"weights": "e", "sigma": "0.8", "pad_width": "1", "shift": "2", "window_shape": "[2, 2]"}
OWN |= {name: {"weights": "m"} for name in ("correlate_nd", "convolve_nd")}
OWN |= {name: {"a": "e", "v": "a[0]"} for name in ("correlate", "convolve")}
USUAL |= {"seed": "7", "fill_value": "2", "start": "1", "stop": "3", "repeats": "2", "reps": "2"}
USUAL |= {"axis": "1", "source": "0", "destination": "1", "indices": "n", "p": "e", "type": "'i64'"}
OWN |= {"broadcast_to": {"shape": "[2, 4, 3]"}, "take_along_axis": {"x": "e"}}
OWN |= {"select": {"condlist": "[a > 0.5, b > 1.5]", "choicelist": "[a, b]"}}
USUAL |= {"keys": "n % 3", "k": "2"}
# These have tests of their own: one needs an optional parameter, and the others round.
LEFT_OUT = {"arange", "bf16", "random_normal"}
OWN |= {"lfilter": {"b": "e", "a": "[2, 1]"}, "sosfilt": {"sos": "[[1, 2, 3, 1, 0.5, 0.25]]"}}


def piecewise_poly(x, breaks, coefficients):
    pieces = coefficients[np.digitize(x, breaks) - 1]
    return np.polynomial.polynomial.polyval(x, np.moveaxis(pieces, -1, 0), tensor=False)


REFERENCES = vars(np) | vars(colour_model) | OPS
REFERENCES |= vars(resampling_model) | FILTERS | RANDOM_OPS
REFERENCES |= {"bitcast": lambda x, type: x.view(TYPES[type])}
REFERENCES |= {"affine": lambda x: x, "fma": lambda x, y, z: x * y + z}
REFERENCES |= {"piecewise_poly": piecewise_poly, "subscript": lambda x, key: x[tuple(key)]}
REFERENCES |= {"lfilter": signal.lfilter, "sosfilt": signal.sosfilt}
REFERENCES |= {"cummax": lambda x: np.maximum.accumulate(x.ravel())}
REFERENCES |= {"cummin": lambda x: np.minimum.accumulate(x.ravel())}


def test_the_reference_is_up_to_date():
    command = [ROOT / "build" / "perch", "ops", "--markdown"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert PAGE.read_text() == printed, "run: build/perch ops --markdown > docs/ops.md"


def test_each_op_called_as_documented_agrees_with_an_independent_one(device):
    """Perch gets every parameter by its name, and each default spelled out. The reference gets only
    the others, so its defaults must be the same. An op with no reference fails here."""
    calls = {}
    for name, parameters in signatures().items():
        if name in LEFT_OUT:
            continue
        given = USUAL | OWN.get(name, {})
        by_name = [each if "=" in each else f"{each}={given[each]}" for each in parameters]
        required = [given[each] for each in parameters if "=" not in each]
        result = RESULTS.get(name, "")
        calls[f"{name}({', '.join(by_name)}){result}"] = f"{name}({', '.join(required)}){result}"
    assert len(calls) > 150
    for call, actual in zip(calls, compute(device, list(calls), **VALUES), strict=True):
        expected = evaluate(calls[call], REFERENCES | VALUES)
        assert actual.shape == expected.shape, call
        np.testing.assert_allclose(
            np.float64(actual), np.float64(expected), 1e-10, 1e-13, False, call
        )
