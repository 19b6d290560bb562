"""What the planner's passes decide, and that the code for each decision is right."""

import json

import numpy as np
import perch
import pytest
from scipy.ndimage import map_coordinates

LARGE = 2**23 + 1237  # in the largest size class, and no multiple of a tile


def pipeline(outputs, body, device="cpu", **options):
    """On the CPU it runs a GPU's plan, so that those plans are tested without a GPU too."""
    if device == "cpu":
        options.setdefault("arch", "sm_90")
    text = f"pipeline.outputs = {json.dumps(outputs.split())}\n{body}"
    return perch.loads(text, device=device, **options)


def plan_of(outputs, body, shapes=None, **options):
    return pipeline(outputs, body, **options).plan("sm_90", shapes=shapes or {}).to_dict()


def places(plan):
    return {value["name"]: value["placement"] for value in plan["values"]}


def ops_by_kernel(plan):
    return [kernel["ops"] for kernel in plan["kernels"]]


SCALE = 'inputs.x = "f32"\nuniforms.param = 1.0\nnodes.y = "x * sqrt(param + pi)"\n'


def test_uniform_work_is_done_on_the_host():
    plan = plan_of("y", SCALE)
    assert places(plan) == {"param": "host", "y.0": "args"}
    hoisted = next(value for value in plan["values"] if value["name"] == "y.0")
    assert (hoisted["from"], hoisted["offset"], hoisted["bytes"]) == ("sqrt(param + pi)", 24, 4)
    assert places(plan_of("y", SCALE, passes_off=["hoist"])) == {"param": "args"}


def test_a_pin_holds_through_exact_work_and_passes_through_a_function():
    pin = {"param": "constant"}
    assert places(plan_of("y", SCALE, place=pin)) == {"param": "constant"}
    through_exp = plan_of("y", SCALE.replace("sqrt", "exp"), place=pin)
    assert places(through_exp) == {"param": "host", "y.0": "constant"}


@pytest.mark.parametrize(
    ("pin", "cause"),
    [
        ({"gain": "host"}, "a kernel reads it"),
        ({"t": "literal"}, "an index that varies"),
        ({"gian": "args"}, 'did you mean "gain"'),
    ],
)
def test_an_impossible_pin_is_refused(pin, cause):
    body = 'inputs.x = "u8"\nuniforms.gain = 2.0\ntables.t.values = [1, 2]\nnodes.y = "t[x] * gain"'
    with pytest.raises(perch.Error, match=cause):
        plan_of("y", body, place=pin, passes_off=["tabulate"])


def test_dead_nodes_go_and_siblings_share_a_pass():
    body = """inputs.x = "f32"
    [nodes]
    unused = "exp(x)"
    y = "x * 2"
    middle = "mean(y)"
    spread = "std(y)"
    z = "(y - middle) / spread"
    """
    assert ops_by_kernel(plan_of("z", body)) == [["y", "middle", "spread"], ["y", "z"]]
    assert len(plan_of("z", body, passes_off=["fuse"])["kernels"]) == 4


def test_a_broadcast_that_is_reduced_is_never_stored():
    body = 'inputs.a = "f32"\ninputs.b = "f32"\nnodes.y = "sum(a[:, None] * b, axis=1)"'
    assert len(plan_of("y", body, {"a": (1000,), "b": (70000,)})["kernels"]) == 1


def test_a_chain_on_a_byte_becomes_a_table_for_each_channel_that_differs(device):
    body = """inputs.x = { type = "u8", shape = ["n", 3] }
    uniforms.gains = [0.5, 1.0, 0.25]
    nodes.y = "u8(rint(255 * (x / 255 * gains) ** 0.45))"
    """
    x = np.random.default_rng(1).integers(0, 256, (LARGE // 3 + 1, 3), np.uint8)
    plan = plan_of("y", body, {"x": x.shape})
    assert sum(value["bytes"] == 256 for value in plan["values"]) == 3
    assert len(plan_of("y", body, {"x": (10, 3)})["kernels"]) == 1

    tabulated = pipeline("y", body, device)
    computed = pipeline("y", body, device, passes_off=["tabulate"])
    for gains in ([0.5, 1.0, 0.25], [1.0, 0.125, 0.75]):
        y = tabulated(x=x, gains=gains)["y"]
        assert np.array_equal(y, computed(x=x, gains=gains)["y"])
        assert np.abs(y[::97] - 255 * (x[::97] / 255 * gains) ** 0.45).max() < 0.501


@pytest.mark.parametrize("method", ["trilinear", "tetrahedral"])
@pytest.mark.parametrize(
    ("knots", "smooth", "layout"),
    [(33, ", smooth = false", "planes"), (33, "", "rows"), (9, ", smooth = false", "rows")],
)
@pytest.mark.filterwarnings("ignore:pinning")
def test_every_layout_of_a_colour_table_gives_the_same_bits(device, method, knots, smooth, layout):
    body = f"""inputs.x = {{ type = "f32", shape = ["n", 4]{smooth} }}
    tables.t.values = [0]
    nodes.y = "lut3d(x, t, method='{method}')"
    """
    random = np.random.default_rng(2)
    table = random.random((knots, knots, knots, 3), np.float32)
    x = random.random((2**18 + 77, 4), np.float32)
    laid_out = pipeline("y", body, device)
    as_given = pipeline("y", body, device, place={"t": "global"})
    laid_out.set(t=table)
    as_given.set(t=table)
    if device == "cpu":
        assert f"t.{layout}" in places(laid_out.plan("sm_90", shapes={"x": (2**20, 4)}).to_dict())
    y = laid_out(x=x)["y"]
    assert np.array_equal(y, as_given(x=x)["y"])
    assert np.array_equal(y[:, 3], x[:, 3])
    if method == "trilinear":
        expected = map_coordinates(table[..., 1], x[-999:, :3].T * (knots - 1), order=1)
        np.testing.assert_allclose(y[-999:, 1], expected, atol=1e-5)


@pytest.mark.parametrize(
    "graded",
    [
        "g * gains",
        "stack([g[..., 2], sqrt(g[..., 1]), poly(g[..., 0], c)], axis=-1)",
        "g[..., 1] + x[..., 0]",
    ],
)
@pytest.mark.filterwarnings("ignore:pinning")
def test_channels_of_a_table_in_planes_may_each_go_their_own_way(device, graded):
    body = f"""inputs.x = {{ type = "f32", shape = ["n", 3], smooth = false }}
    uniforms.gains = [0.5, 2.0, 3.0]
    tables.t.values = [0]
    tables.c = {{ expr = "1 / (i + 1)", size = 40, type = "f32" }}
    nodes.g = "lut3d(x, t)"
    nodes.y = "{graded}"
    """
    random = np.random.default_rng(4)
    table = random.random((33, 33, 33, 3), np.float32)
    x = random.random((2**20 + 77, 3), np.float32)
    results = []
    for place in ({}, {"t": "global"}):
        p = pipeline("g y", body, device, place=place)
        p.set(t=table)
        results.append(p(x=x))
    assert np.array_equal(results[0]["g"], results[1]["g"])
    assert np.array_equal(results[0]["y"], results[1]["y"])


def test_a_long_body_is_right_in_every_chunk_of_a_thread(device):
    body = """inputs.x = "f32"
    inputs.k = "i16"
    nodes.y = "sqrt(sqrt(sqrt(x + k) / 3 + x) / 5 + k) / (x + 1) + index(x, 0) % 7"
    nodes.z = "f32(y)"
    nodes.peak = "argmax(z)"
    """
    random = np.random.default_rng(5)
    x = random.random(LARGE, np.float32)
    k = random.integers(0, 999, LARGE, np.int16)
    y = np.sqrt(np.sqrt(np.sqrt(x + k) / 3 + x) / 5 + k) / (x + 1) + np.arange(LARGE) % 7
    assert np.array_equal(pipeline("y", body, device)(x=x, k=k)["y"], y)
    reduced = pipeline("z peak", body, device)(x=x, k=k)
    assert np.array_equal(reduced["z"], np.float32(y))
    assert reduced["peak"] == np.float32(y).argmax()


def test_means_are_correctly_rounded_quotients(device):
    rows = pipeline("y", 'inputs.x = "f64"\nnodes.y = "mean(x, axis=1)"', device)
    random = np.random.default_rng(6)
    for count in (7, 49, 1023):
        x = np.zeros((5000, count))
        x[:, 0] = random.standard_normal(5000) * 10.0 ** random.integers(-300, 300, 5000)
        x[:4, 0] = [np.inf, -np.inf, np.nan, np.finfo(float).max]
        np.testing.assert_array_equal(rows(x=x)["y"], x[:, 0] / count)


def test_long_loops_are_right_in_every_lane(device):
    body = """inputs.x = "f64"
    tables.c = { expr = "1 / (i + 1)", size = 70, type = "f64" }
    nodes.y = "poly(x, c) + x * poly(x / 2, c)"
    nodes.total = "sum(y)"
    """
    x = np.random.default_rng(3).random(2**18 + 5) - 0.5
    c = 1 / np.arange(1, 71)
    polyval = np.polynomial.polynomial.polyval
    expected = polyval(x, c) + x * polyval(x / 2, c)
    results = pipeline("y total", body, device)(x=x)
    np.testing.assert_allclose(results["y"], expected, rtol=1e-13)
    np.testing.assert_allclose(results["total"], expected.sum(), rtol=1e-12)


@pytest.mark.parametrize(("bins", "lo", "hi"), [(256, 0, 1), (8, -2, 2), (2, 4, 12), (100, 0, 1)])
def test_histograms_of_long_arrays_keep_every_edge(device, bins, lo, hi):
    edges = np.linspace(lo, hi, bins + 1).astype(np.float32)
    specials = np.float32([np.nan, np.inf, -np.inf, -0.0, -1e-45, 1e-45])
    near = [np.nextafter(edges, np.float32(towards)) for towards in (-np.inf, np.inf)]
    x = np.resize(np.concatenate([edges, specials, *near]), LARGE)
    body = f'inputs.x = "f32"\nnodes.y = "histogram(x, bins={bins}, lo={lo}, hi={hi})"'
    counts = pipeline("y", body, device)
    expected = np.histogram(x[~np.isnan(x)], edges)[0]
    for _ in range(2):  # the first run must leave its scratch memory clear
        assert np.array_equal(counts(x=x)["y"], expected)


def test_an_output_may_overwrite_its_input():
    x = np.arange(5, dtype=np.float32)
    pipeline("y", 'inputs.x = "f32"\nnodes.y = "x - mean(x)"')(x=x, out=x)
    assert x.tolist() == [-2, -1, 0, 1, 2]
    pipeline("y", 'inputs.x = "f32"\nnodes.y = "x[::-1]"')(x=x, out=x)
    assert x.tolist() == [2, 1, 0, -1, -2]


def test_a_heavy_body_keeps_more_loads_in_flight(pipelines):
    def source(name):
        workload = perch.load(pipelines / "workloads" / f"{name}.toml", device="cpu")
        return workload.plan("sm_90").emit("cuda")

    assert "chunks = 1;" in source("scale")
    assert "chunks = 2;" in source("options")
