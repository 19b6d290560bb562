"""Resizes and warps against OpenCV, Pillow and SciPy."""

import re

import cv2
import numpy as np
import perch
import pytest
import resampling_model as model
import scipy.ndimage
from harness import assert_same, compiled, compute, pipeline_text, strided
from numpy_model import evaluate
from PIL import Image

METHODS = list(model.OPENCV_METHODS)
WARP_METHODS = ["nearest", "linear", "cubic", "lanczos"]
MODES = list(model.OPENCV_MODES)
TINY = [(1, 1), (1, 2), (2, 1), (2, 2), (3, 7), (13, 5)]


def noise(shape, dtype="f4"):
    return (np.random.default_rng(0).random(shape) * 255).astype(dtype)


def photo(data, name):
    return np.asarray(Image.open(data / f"images/{name}.png"))


def check(device, expressions, arrays, atol=2e-3, **values):
    """Compares each expression of `x` with the model, for each of the arrays."""
    run = compiled(device, expressions, {"x": arrays[0]} | values)
    for x in arrays:
        given = {"x": x} | values
        for expression, actual in zip(expressions, run(given), strict=True):
            expected = evaluate(expression, vars(model) | given)
            assert_same(actual, expected, f"{expression} of {x.shape}", atol=atol)


def plan_of(expression, shape, dtype="u1", **values):
    text = pipeline_text({"y": expression}, {"x": np.zeros(1, dtype)} | values)
    return perch.loads(text, device="cpu").plan("sm_90", {"x": shape}).to_dict()


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_resize_of_small_arrays(device, method, antialias):
    sizes = [[1, 1], [2, 19], [11, 2], [17, 23]]
    if antialias and method == "nearest":
        sizes = [[1, 1], [2, 16], [64, 2]]  # With any other, Pillow's rounding breaks the ties.
    expressions = [f"resize(x, {size}, '{method}', antialias={antialias})" for size in sizes]
    check(device, expressions, [noise(shape) for shape in [(29, 31), *TINY, (97, 3)]])


@pytest.mark.parametrize("antialias", [False, True])
def test_resize_of_a_photograph(device, data, antialias):
    # By whole ratios, by simple ones and by others, down, up and both at once.
    sizes = [[100, 225], [200, 900], [37, 61], [419, 460], [20, 18], [307, 101]]
    expressions = [
        f"resize(x, {size}, '{method}', antialias={antialias})"
        for method in METHODS
        for size in sizes
        if not (antialias and method == "nearest" and size[0] in (419, 307))
    ]
    check(device, expressions, [photo(data, "chelsea")[:, :450]], atol=0.01)


@pytest.mark.parametrize("dtype", ["u2", "i4", "f2", "f8", "?"])
def test_resize_gives_the_promoted_float(device, dtype):
    expressions = [f"resize(x, [5, 12], '{method}')" for method in METHODS]
    check(device, expressions, [noise((7, 9, 2), dtype)])


def test_resize_along_any_axes(device):
    expressions = [
        "resize(x, [5, 12], axes=[1, 2])",
        "resize(x, [3, 4], 'area', axes=[-1, -2])",
        "resize(x, [2, 9], 'cubic', axes=[0, 3], antialias=True)",
    ]
    check(device, expressions, [noise((3, 7, 9, 5), "u1"), strided(noise((2, 10, 6, 3), "u1"))])
    x = noise((4, 6, 9))
    line, volume = compute(
        device, ["resize(x[0, 0, :], 4, axes=0)", "resize(x, [7, 4, 5], axes=None)"], x=x
    )
    assert_same(line, model.resize(x[0, :1], [1, 4])[0], atol=1e-4)
    zoom = scipy.ndimage.zoom(x, [7 / 4, 4 / 6, 5 / 9], order=1, mode="nearest", grid_mode=True)
    assert_same(volume, zoom, atol=1e-4)


@pytest.mark.parametrize("antialias", [False, True])
def test_a_simple_ratio_changes_no_bit(device, antialias):
    """A plan that was made for another shape serves these too, with no use of their ratios."""
    expressions = [f"resize(x, [12, 16], '{each}', antialias={antialias})" for each in METHODS]
    for other, shape in [((37, 47), (36, 24)), ((37, 47), (180, 32)), ((7, 5), (6, 4))]:
        x = noise(shape)
        x[4, 3], x[1, 0] = np.nan, np.inf
        general = compiled(device, expressions, {"x": x})
        general({"x": noise(other)})
        special = compute(device, expressions, x=x)
        for label, actual, expected in zip(expressions, special, general({"x": x}), strict=True):
            assert_same(actual, expected, label)


def test_a_nan_reaches_only_the_results_that_it_has_a_share_in(device):
    x = noise((23, 31))
    x[9, 12] = np.nan
    expressions = [f"resize(x, [7, 10], '{each}', antialias=True)" for each in METHODS[1:]]
    check(device, expressions, [x])


@pytest.mark.parametrize("method", ["linear", "area"])
def test_a_whole_ratio_is_one_window_with_no_tables(method):
    plan = plan_of(f"resize(x, [360, 640], '{method}')", (1080, 1920, 3))
    assert [kernel["schedule"] for kernel in plan["kernels"]] == ["window"]


def test_a_great_change_of_size_costs_no_more_than_its_ends(device):
    """In one pass, or with the passes in the wrong order, each would take 10^10 steps."""
    x = noise((3, 100_003))
    wide, tall = compute(
        device,
        [
            "resize(x, [100003, 3], antialias=True)",
            "resize(transpose(x), [3, 100003], antialias=True)",
        ],
        x=x,
    )
    expected = model.resize(model.resize(x, [3, 3], antialias=True), [100003, 3], antialias=True)
    assert_same(wide, expected, atol=0.01)
    assert_same(tall, expected.T, atol=0.01)


def test_a_resize_by_a_whole_ratio_runs_in_chunks():
    x = noise((1200, 300))
    for expression in ["resize(x, [400, 77], 'cubic')", "resize(x, [300, 150], antialias=True)"]:
        text = pipeline_text({"y": expression}, {"x": x})
        in_chunks = perch.loads(text, device="cpu", memory=200_000)(x=x)["y"]
        assert_same(in_chunks, compute("cpu", expression, x=x))


@pytest.mark.parametrize("mode", MODES)
def test_warps_of_small_arrays(device, mode):
    """Coordinates are multiples of 1/32, to which OpenCV rounds for some methods."""
    random = np.random.default_rng(1)
    u, v = np.float32(random.integers(-500, 900, (2, 9, 11)) / 32)
    affine = np.linalg.inv([[0.5, 0.25, -3.125], [-0.75, 0.625, 2.0625], [0, 0, 1]])[:2].tolist()
    expressions = [
        f"{call}, '{method}', '{mode}', cval=7.5)"
        for method in WARP_METHODS
        for call in ["remap(x, u, v", f"warp_affine(x, {affine}, [10, 17]"]
    ]
    check(device, expressions, [noise(shape, "u1") for shape in TINY], u=u, v=v)


@pytest.mark.parametrize("mode", MODES)
def test_coordinates_are_not_rounded(device, mode):
    x = noise((9, 12), "f8")
    matrix = np.array([[0.83, 0.31, -2.7], [-0.22, 1.13, 4.1], [0.011, -0.007, 1.05]])
    row, column = np.indices((21, 18))
    u, v, depth = np.tensordot(np.linalg.inv(matrix), [column, row, np.ones_like(row)], 1)
    scipy_mode = {"constant": "grid-constant", "wrap": "grid-wrap"}.get(mode, mode)
    expected = scipy.ndimage.map_coordinates(x, [v / depth, u / depth], None, 1, scipy_mode, -3)
    calls = [f"warp_perspective(x, {matrix.tolist()}, [21, 18]", "remap(x, u, v"]
    expressions = [f"{call}, mode='{mode}', cval=-3)" for call in calls]
    for actual in compute(device, expressions, x=x, u=u / depth, v=v / depth):
        assert_same(actual, expected, atol=1e-9)


def test_warps_of_a_photograph(device, data):
    turn = cv2.getRotationMatrix2D((200, 140), 17, 1.1).tolist()
    tilt = [[0.9, 0.1, 12], [-0.05, 1.05, -20], [3e-4, -2e-4, 1]]
    expressions = [
        f"{call}, [200, 333], '{method}', '{mode}')"
        for call in [f"warp_affine(x, {turn}", f"warp_perspective(x, {tilt}"]
        for method, mode in [("linear", "constant"), ("cubic", "mirror")]
    ]
    check(device, expressions, [photo(data, "chelsea")], atol=0.03)


def test_warps_of_a_batch(device):
    u, v = np.float32(np.random.default_rng(2).integers(-32, 200, (2, 4, 6)) / 32)
    expressions = [
        "remap(x, u, v, axes=[1, 2])",
        "warp_affine(x, [[0, 2, 1], [-1, 0, 5]], [8, 9], axes=[-1, -2])",
        "warp_perspective(x, [[1, 0, 1], [0, 2, 0], [0, 0, 2]], [3, 1], 'cubic', axes=[1, 2])",
    ]
    check(device, expressions, [noise((2, 5, 7, 3)), strided(noise((3, 4, 1, 6)))], u=u, v=v)


def test_a_place_that_is_no_number_lies_outside(device):
    u = np.float32([[np.nan, np.inf, -np.inf, 1e30, -3e9, 1]])
    expressions = [f"remap(x, u, u, '{method}', cval=0.1)" for method in WARP_METHODS]
    x = noise((3, 3))
    for actual in compute(device, expressions, x=x, u=u):
        assert_same(actual, np.float32([[0.1] * 5 + [x[1, 1]]]))
    for actual in compute(device, [f"remap(x, u, u, mode='{m}')" for m in MODES[1:]], x=x, u=u):
        assert np.isin(actual, x).all()


def test_sizes_and_matrices_may_be_uniforms(device):
    pipeline = perch.loads(
        """
        pipeline.outputs = ["small", "half", "moved"]
        inputs.x = "f32"
        uniforms = { size = [5, 7], height = 4, matrix = [[1.0, 0, 0], [0, 1, 0]] }
        nodes.small = "resize(x, size, 'area')"
        nodes.half = "resize(x, [height * 2, size(x, 1) // 2], 'lanczos', antialias=True)"
        nodes.moved = "warp_affine(x, matrix, size)"
        """,
        device=device,
    )
    x = noise((24, 30))
    for size, height, shift in [([5, 7], 4, 0), ([12, 15], 7, 2.25), ([31, 2], 1, -1.5)]:
        matrix = [[1, 0, shift], [0, 0.5, 1]]
        results = pipeline(x=x, size=size, height=height, matrix=matrix)
        half = model.resize(x, [height * 2, 15], "lanczos", antialias=True)
        assert_same(results["small"], model.resize(x, size, "area"), atol=1e-3)
        assert_same(results["half"], half, atol=1e-3)
        assert_same(results["moved"], model.warp_affine(x, matrix, size), atol=1e-3)
    with pytest.raises(perch.Error, match="must be at least 1, not 0"):
        pipeline(x=x, size=[0, 3])
    with pytest.raises(perch.Error, match="matrix must have an inverse"):
        pipeline(x=x, size=[3, 3], matrix=[[1, 2, 0], [2, 4, 0]])


def test_a_size_may_follow_both_shapes_and_uniforms(device):
    expression = "resize(x, [i64(size(x, 0) * scale), size(x, 1) // step])"
    pipeline = perch.loads(
        pipeline_text({"y": expression}, {"x": noise(1), "scale": 1.0, "step": 1}), device=device
    )
    for shape, scale, step in [((10, 12), 0.55, 5), ((7, 30), 0.55, 5), ((7, 30), 2.0, 1)]:
        expected = model.resize(noise(shape), [int(shape[0] * scale), shape[1] // step])
        assert_same(pipeline(x=noise(shape), scale=scale, step=step)["y"], expected, atol=1e-3)


@pytest.mark.parametrize(
    "expression",
    [
        "warp_affine(x, matrix, size)",
        "resize(x, size)",
        "resize(x, size, 'area')",
        "resize(x, size, 'cubic', antialias=True)",
    ],
)
def test_a_new_matrix_or_size_compiles_nothing(device, expression, tmp_path, monkeypatch):
    monkeypatch.setenv("PERCH_CACHE_DIR", str(tmp_path))
    text = pipeline_text({"y": expression}, {"x": noise(1)})
    text += "uniforms.size = [9, 9]\nuniforms.matrix = [[1.0, 0, 0], [0, 1, 0]]"
    pipeline = perch.loads(text, device=device)
    x = noise((60, 80))
    sources, cached = [], []
    for size, shift in [([30, 40], 0), ([47, 33], 2.5), ([36, 36], -7)]:
        values = {"size": size, "matrix": [[1, 0, shift], [0, 2, 1]]}
        expected = evaluate(expression, vars(model) | values | {"x": x})
        pipeline.set(**values)
        assert_same(pipeline(x=x)["y"], expected, atol=1e-3)
        emitted = pipeline.plan("sm_90", {"x": x.shape}).emit("cuda")
        sources.append(emitted.partition("// On the host")[0])
        cached.append(sorted(tmp_path.rglob("*")))
    assert len(set(sources)) == 1
    assert cached[0] == cached[1] == cached[2]


def test_the_kernels_of_a_large_image_serve_other_sizes():
    text = pipeline_text({"y": "resize(x, size)"}, {"x": noise(1)}) + "uniforms.size = [9, 9]"
    pipeline = perch.loads(text, device="cpu")
    sources = set()
    for size in [[540, 960], [600, 811], [900, 1500], [1300, 2400]]:
        pipeline.set(size=size)
        sources.add(pipeline.plan("sm_90", {"x": (1080, 1920)}).emit("cuda"))
    assert len(sources) == 1


def test_a_size_that_is_a_uniform_changes_no_bit(device):
    x = noise((36, 24, 3))
    expressions = [f"resize(x, [{{}}, 16], '{each}')" for each in METHODS]
    built_in = compute(device, [each.format(12) for each in expressions], x=x)
    given = compute(device, [each.format("rows") for each in expressions], x=x, rows=12)
    for actual, expected in zip(given, built_in, strict=True):
        assert_same(actual, expected)


def test_calls_as_tables_and_empty_batches(device):
    pipeline = perch.loads(
        """
        pipeline.outputs = ["y"]
        inputs.x = "f32"
        nodes.small = { op = "resize", x = "x", size = [4, 5], method = "cubic", axes = [1, 2] }
        [nodes.y]
        op = "warp_affine"
        x = "small"
        matrix = [[1, 0, 0], [0, 1, 0]]
        size = [3, 6]
        mode = "wrap"
        axes = [1, 2]
        """,
        device=device,
    )
    x, matrix = noise((2, 7, 9)), [[1, 0, 1.5], [0, 1, -2]]
    small = model.resize(x, [4, 5], "cubic", (1, 2))
    expected = model.warp_affine(small, matrix, [3, 6], mode="wrap", axes=(1, 2))
    assert_same(pipeline(x=x, **{"y.matrix": matrix})["y"], expected, atol=1e-3)
    assert pipeline(x=x[:0])["y"].shape == (0, 3, 6)


def test_weights_and_inverses_are_made_ahead():
    made = plan_of("resize(x, [416, 740], 'cubic')", (1080, 1920, 3))["kernels"]
    assert [kernel["setup"] for kernel in made].count(False) == 2 < len(made)
    text = pipeline_text({"y": "warp_affine(x, matrix, [300, 400])"}, {"x": noise(1)})
    pipeline = perch.loads(text + "uniforms.matrix = [[1.0, 0, 0], [0, 1, 0]]", device="cpu")
    assert re.search(r"matrix +host", str(pipeline.plan("sm_90", {"x": (500, 600)})))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("resize(x, [4])", "one extent for each axis"),
        ("resize(x, [4, 2.5])", "must list integers, not a float"),
        ("resize(x, [4, -1])", "must be at least 1, not -1"),
        ("resize(x, [4, i32(x[0, 0])])", "must be known before the run"),
        ("resize(x, [2 ** 40, 2 ** 40])", "too large"),
        ("resize(x, [4, 4], 'bicubic')", 'cannot be "bicubic"'),
        ("resize(x, [4, 4], axes=[0, 2])", "axis 2 is out of range"),
        ("resize(x[:0], [4, 4])", "nothing to resample along axis 0"),
        ("warp_affine(x, [[1, 0], [0, 1]], [4, 4])", r"must have the shape \(2, 3\)"),
        ("warp_affine(x, [[1, 0, 0], [2, 0, 0]], [4, 4])", "must have an inverse"),
        ("remap(x, x[0], x[1])", "the maps must have the shape"),
        ("remap(x, x, x, axes=[0])", "must list two axes"),
    ],
)
def test_refusals(expression, message):
    with pytest.raises(perch.Error, match=message):
        compute("cpu", expression, x=noise((3, 5)))
