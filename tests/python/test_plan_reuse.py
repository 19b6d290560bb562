"""One pipeline over many shapes, strides, values and pins, and what its plan says of each value."""

import itertools
import warnings

import numpy as np
import perch
import pytest

TABLE = np.array([1.0, 2.0, 3.0])
DECLARATIONS = """
pipeline.outputs = ["r"]
inputs = { x = "f64", y = "f64", k = "u8" }
uniforms = { g = 2.0, lo = 0.0 }
[tables]
t = { values = [1.0, 2.0, 3.0], type = "f64" }
ramp = { expr = "i * g", size = 256, type = "f64" }
twin = { expr = "i * g", size = 256, type = "f64" }
short = { expr = "i * g", size = 4, type = "f64" }
fixed = { expr = "i * 2", size = 4, type = "f64" }
"""
ALL_PASSES = ["hoist", "fuse", "share", "vectorize", "tabulate", "layout"]


def load(expression, device="cpu", **options):
    text = f'{DECLARATIONS}[nodes]\nr = "{expression}"'
    return perch.loads(text, device=device, **options)


def plan_of(expression, **options):
    return load(expression, **options).plan("sm_90").to_dict()


def places_of(name, plan):
    return [value["placement"] for value in plan["values"] if value["name"] == name]


def in_some_layout(rng, shape):
    wide = rng.integers(0, 10, [2 * extent for extent in shape]).astype(np.float64)
    reversed_view = wide[(slice(None, None, -2),) * len(shape)]
    return [reversed_view, reversed_view.copy("C"), reversed_view.copy("F")][rng.integers(3)]


def numpy_result(expression, **arrays):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return np.asarray(eval(expression, {**vars(np), **arrays}))
        except (ValueError, IndexError):
            return None


KEPT = "compress(x > 4, x)"


@pytest.mark.parametrize(
    ("rank", "expression"),
    [
        (1, "x[::-1] + y"),
        (1, "x[..., -1] + y"),
        (1, "concatenate([x[1:], y[:-1], t])"),
        (1, "sum(x[:, None] * y, axis=1)"),
        (1, f"{KEPT}[1:] - {KEPT}[:-1]"),
        (1, f"{KEPT} + compress(x[::-1] > 4, x[::-1])"),
        (1, f"compress({KEPT} < 8, {KEPT})"),
        (1, f"sum({KEPT}[:, None] * t, axis=0) + min({KEPT})"),
        (2, "transpose(x) + y"),
        (2, "concatenate([x, y], axis=1)"),
        (2, "x - mean(x, axis=1, keepdims=True)"),
        (2, "cumsum(x, axis=0) * t"),
    ],
)
def test_one_pipeline_follows_numpy_through_shapes_and_strides(device, rank, expression):
    rng = np.random.default_rng(1)
    for passes_off in ([], ALL_PASSES):
        run = load(expression, device, passes_off=passes_off)
        for _ in range(30):
            shape, other = rng.choice([0, 1, 1, 3, 3, 7, 40], (2, rank))
            x = in_some_layout(rng, shape)
            y = in_some_layout(rng, shape if rng.integers(2) else other)
            expected = numpy_result(expression, x=x, y=y, t=TABLE)
            if expected is None:
                with pytest.raises(perch.Error):
                    run(x=x, y=y)
            else:
                np.testing.assert_allclose(run(x=x, y=y)["r"], expected, atol=1e-12, strict=True)


@pytest.mark.parametrize("launcher", ["nvrtc", "thrust"])
def test_lengths_from_two_masks_must_agree_once_both_are_known(device, launcher):
    options = {"launcher": launcher} if device == "cuda" else {}
    run = load("compress(x > 0, x) - compress(x < 0, x)", device, **options)
    assert run(x=np.array([1.0, -2, 0, -4, 3]))["r"].tolist() == [3, 7]
    with pytest.raises(perch.Error, match="does not fit"):
        run(x=np.array([1.0, 2, 0, -4, 3]))
    assert run(x=np.array([0.0, -2, 0, 0, 3]))["r"].tolist() == [5]


@pytest.mark.parametrize(
    ("expression", "name"),
    [
        ("ramp[k] + twin[k]", "twin"),
        ("x * sum(ramp)", "ramp"),
        ("short[k]", "short"),
    ],
)
def test_a_formula_table_takes_its_pin_and_follows_its_uniform(device, expression, name):
    x, k = np.arange(4.0), np.uint8([3, 0, 2, 1])
    options = {"arch": "sm_90"} if device == "cpu" else {}
    for place in ("args", "constant", "shared", "global"):
        run = load(expression, device, place={name: place}, **options)
        assert places_of(name, run.plan("sm_90").to_dict()) == [place]
        for g in (2.0, 3.0, 2.0):
            ramp = np.arange(256) * g
            expected = numpy_result(expression, x=x, k=k, ramp=ramp, twin=ramp, short=ramp[:4])
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", perch.PerchWarning)  # of what the pin costs
                np.testing.assert_array_equal(run(x=x, k=k, g=g)["r"], expected)


@pytest.mark.parametrize("expression", ["x * sum(ramp)", "cumsum(ramp)[k]", "ramp[k]"])
def test_a_table_that_the_device_fills_is_not_said_to_be_on_the_host(expression):
    plan = plan_of(expression)
    assert {value["name"] for value in plan["values"]} - {"r.0"} == {"g", "ramp"}
    assert places_of("ramp", plan) in (["global"], ["shared"])


def test_every_kernel_and_value_names_a_node():
    for expression, passes_off in itertools.product(["cumsum(t)[k]", "ramp[k]"], [[], ALL_PASSES]):
        plan = plan_of(expression, passes_off=passes_off)
        assert all(kernel["ops"] for kernel in plan["kernels"])
        assert all(value["op"] for value in plan["values"])


@pytest.mark.parametrize(
    ("expression", "pins", "cause"),
    [
        ("(t * g)[k]", {"t": "literal"}, "an index that varies"),
        ("x * short[1]", {"short": "literal"}, "values that can change"),
        ("cumsum(ramp)[k]", {"ramp": "host"}, "cannot be placed"),
        ("compress(index(ramp, 0) > g, ramp)[k]", {"ramp": "shared"}, "device-wide steps"),
        ("ramp[k] + twin[k]", {"ramp": "shared", "twin": "global"}, "same entries"),
    ],
)
def test_a_pin_that_cannot_hold_is_refused(expression, pins, cause):
    with pytest.raises(perch.Error, match=cause):
        plan_of(expression, place=pins)


def test_an_entry_of_a_fixed_formula_may_be_a_literal():
    assert places_of("fixed", plan_of("x * fixed[1]", place={"fixed": "literal"})) == ["literal"]


def test_a_pin_that_reaches_no_kernel_is_warned_of():
    with pytest.warns(perch.PerchWarning, match='the pin on "g" has no effect'):
        load("short[k]", arch="sm_90", place={"g": "constant"})(k=np.uint8([1]))


def test_inner_workings_are_described_by_what_goes_into_them():
    def origins(expression):
        return {value.get("from") for value in plan_of(expression)["values"]}

    assert "the work of r on lo, g" in origins("histogram(x, bins=10, lo=lo, hi=g)")
    assert "the work of r on constants" in origins("histogram(x, bins=300, lo=0, hi=0.7)")
    assert "sum(ramp)" in origins("x * sum(ramp)")
