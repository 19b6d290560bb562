"""Each schedule against NumPy, at extents on both sides of its tiles, teams and vectors."""

import numpy as np
import perch
import pytest
from harness import assert_same, inputs_among, pipeline_text, sample, strided
from numpy_model import Table, evaluate

FIVE = Table(np.array([0.5, -1.25, 2, 0.75, -0.5], "f4"))
LONG = Table(np.linspace(-1, 1, 33, dtype="f4"))
STEP = "({0}[1:-1, 2:] + {0}[1:-1, :-2] + {0}[2:, 1:-1] + {0}[:-2, 1:-1]) * 0.25"
TWICE = "stack([x, x], axis=2)"
ROWS = ", axis=-1, keepdims=True"
COLUMNS = ", axis=0, keepdims=True"
SOFTMAX = "exp(x - max(x{0})) / sum(exp(x - max(x{0})){0})"
NORM = "(f32(x) - mean(f32(x){0})) / sqrt(var(f32(x){0}) + 1)"
IMAGES = [(40, 256), (37, 203), (64, 1026)]
ROW_SHAPES = [(70, 5), (70, 32), (33, 100), (9, 1001), (5, 2048), (3, 20000)]
LONG_SHAPES = [(300, 3), (70, 32), (9, 1001), (2, 40004), (1, 70001), (3, 0), (0, 40)]
COLUMN_SHAPES = [(9, 260), (5, 33), (100, 64), (3001, 5), (2000, 16), (700, 130)]
WIDE_IMAGES = [(24, 960), (24, 951)]
DOWN_FIRST = "fir(fir(f32(x), five, axis=0), five, axis=1)"
SHARED_AMONG_LANES = [
    (DOWN_FIRST, "f4", [*WIDE_IMAGES, (20, 476, 3)]),
    ("fir(fir(x, five, axis=0), five, axis=1)[:, 3:] + x[:, :-3]", "i2", WIDE_IMAGES),
    ("fir(fir(x, five, axis=0), five, axis=1)", "f8", WIDE_IMAGES),
    ("fir(fir(x, five, axis=0), long, axis=1)", "f4", [(40, 1920)]),
]
GREATEST = "maximum(maximum(x[:-2], x[1:-1]), x[2:])"
EXTREMES = f"minimum(minimum({GREATEST}[:, :-2], {GREATEST}[:, 1:-1]), {GREATEST}[:, 2:])"

# Each has the schedule of every kernel but those that fill tables, a formula, a type and shapes.
WINDOWS = [
    ("x[2:] - x[:-2] + x[1:-1]", "f4", [(1000,), (4099,)]),
    ("x[2:] - x[:-2] + x[1:-1]", "u1", [(3001,)]),
    ("fir(x, long)", "f4", [(5000,), (3, 1999)]),
    ("x[1:, 3:] - x[:-1, :-3]", "u1", IMAGES),
    ("x[1:, 3:] - x[:-1, :-3]", "i2", IMAGES),
    ("x[1:, 3:] - x[:-1, :-3]", "f8", IMAGES),
    ("x[1:, 3:] > x[:-1, :-3]", "f2", IMAGES),
    ("x[:, 1:, 1:] * x[::-1, :-1, :-1]", "i4", [(3, 21, 130), (2, 30, 67, 3)]),
    ("x[:-2, :-2] - x[2:, 2:]", "u1", [(20, 301, 3), (20, 256, 4)]),
    (STEP.format("(" + STEP.format("x") + ")"), "f4", IMAGES),
    ("fir(fir(x, five, axis=1), five, axis=0)", "f4", IMAGES),
    ("fir(f32(x) * 2, five, axis=0)[::2, ::2]", "u1", IMAGES),
    (
        "x[maximum(index(x, 0) - 1, 0), minimum(index(x, 1) + 2, 202)]"
        " - x[(index(x, 0) + 1) % 37, index(x, 1)]",
        "f4",
        [(37, 203)],
    ),
    ("x[abs(index(x, 0) - 2), abs(index(x, 1) - 1)] + index(x, 0) * index(x, 1)", "i4", IMAGES),
    (
        "x[index(x, 0) // 2, index(x, 1) >> 1] + where(index(x, 0) % 2 == index(x, 1) % 2, x, 1)",
        "u1",
        IMAGES,
    ),
    ("concatenate([x[:, :1], x[:, 1:-1] + x[:, 2:], x[:, -1:]], axis=1)", "f4", IMAGES),
    ("i32(index(x, 0) * 300000003 + index(x, 1) * 30000003) % 3 + x[::-1]", "i4", IMAGES[:1]),
    ("x[::-1, 1:] + x[:1, :-1]", "f4", IMAGES),
    ("x[i32(f32(index(x, 1)) * 0.03), i32(f32(index(x, 0)) * 3)]", "f4", IMAGES),
    ("f16(transpose(x, [0, 3, 1, 2]) / 4)", "u1", [(2, 9, 264, 3), (2, 9, 131, 3)]),
    ("stack([x[1:, 1:], x[:-1, 1:], x[1:, :-1]], axis=-1)", "u1", IMAGES),
    ("reshape(stack([x, x + 1], axis=2), [size(x, 0), -1])[1:]", "u1", IMAGES[:2]),
    (
        f"reshape(stack([{TWICE}, {TWICE} + 1], axis=1), [40, 2 * size(x, 1), -1])",
        "u1",
        [(20, 130, 3)],
    ),
    ("fir(long[(x[:-2] & 15) + (x[2:] & 15)], five, axis=0)", "u1", IMAGES[:2]),
    ("five[x[1:, 1:] & 3] + five[x[:-1, :-1] & 3]", "u1", IMAGES),
    *SHARED_AMONG_LANES,
    *((EXTREMES, dtype, IMAGES[:2]) for dtype in ("u1", "i1", "i2")),
    (f"f32({EXTREMES}) - x[2:, 2:]", "u2", [(20, 128, 3), (20, 1024)]),
]
TRANSPOSES = [
    ("transpose(x) + 1", "f4", [(128, 192), (70, 131), (9, 300)]),
    ("transpose(x)", "u1", [(70, 131)]),
    ("transpose(x[:65, :65]) - x[:65, 1:66] * transpose(x[1:66, :65])", "f8", [(70, 131)]),
    ("transpose(x, [2, 0, 1])", "i2", [(5, 60, 57)]),
    ("transpose(x, [1, 0, 2])", "u1", [(50, 70, 3)]),
]
HELD_ROWS = [
    (SOFTMAX.format(ROWS), "f4", ROW_SHAPES),
    (NORM.format(ROWS), "f2", ROW_SHAPES),
    (f"x - min(x{ROWS}) + x[0]", "u1", [*ROW_SHAPES[:5], (3, 5, 48)]),
    ("sqrt(sum(x * x, axis=-1)) + x[:, 0]", "f8", ROW_SHAPES[:5]),
    (f"where(index(x, 1) == argmax(x{ROWS}), 0, x)", "i4", ROW_SHAPES[:5]),
    ("x - max(x, axis=(1, 2), keepdims=True)", "i2", [(4, 6, 10), (3, 7, 64)]),
    (NORM.format(COLUMNS), "f4", [(100, 64), (40, 33)]),
    (f"x / std(x{ROWS}) - mean(x{ROWS}, where=x > 0)", "f8", ROW_SHAPES[2:4]),
    (SOFTMAX.format(COLUMNS), "f4", [(9, 260), (5, 33), (100, 64), (700, 130)]),
    ("x - max(x, axis=1, keepdims=True)", "i4", [(3, 10, 44), (2, 70, 9, 8)]),
]
REDUCTIONS = [
    ("sum(x * x, axis=1)", "f4", LONG_SHAPES),
    ("argmin(x, axis=1)", "u1", LONG_SHAPES[:5]),
    ("var(x, axis=0)", "f4", COLUMN_SHAPES),
    ("argmax(x, axis=0)", "i2", COLUMN_SHAPES),
    ("sum(x, axis=(0, 2))", "u1", [(5, 7, 64), (40, 9, 2)]),
    ("sum(x[:, 1:], axis=1, where=x[:, :-1] > 0)", "i4", LONG_SHAPES[:4]),
]
SCANS = [
    ("cumsum(x * x) * 0.5", "f4", [(1,), (100,), (70001,), (40004,), (0,)]),
    ("cumsum(x, axis=1) - x", "u1", LONG_SHAPES),
    ("cumsum(x, axis=0) + index(x, 1)", "i4", COLUMN_SHAPES),
    ("cumsum(x, axis=1)", "i2", [(3, 50, 12)]),
]
KINDS = {
    "window": WINDOWS,
    "transposing": TRANSPOSES,
    "rows": HELD_ROWS + REDUCTIONS,
    "march": SCANS,
}
CASES = [
    pytest.param(schedule, *case, id=f"{schedule}-{number}")
    for schedule, cases in KINDS.items()
    for number, case in enumerate(cases)
]


def schedules_of(pipeline, x):
    kernels = pipeline.plan(shapes={"x": x.shape}).to_dict()["kernels"]
    return [kernel["schedule"] for kernel in kernels if not kernel["setup"]]


def check(pipeline, formula, values):
    expected = evaluate(formula, values)
    # Sums are in another order, and the filter's products are not rounded.
    scale = 1e-6 if expected.dtype == "f4" else 1e-14 if expected.dtype == "f8" else 0
    bound = scale * np.abs(expected).max(initial=0) if scale else 0
    assert_same(pipeline(**inputs_among(values))["y"], expected, str(values["x"].shape), 4, bound)


def load(formula, values, **options):
    return perch.loads(pipeline_text({"y": formula}, values), **options)


@pytest.mark.parametrize(("schedule", "formula", "dtype", "shapes"), CASES)
def test_one_kernel_agrees_with_numpy(device, eager_profile, schedule, formula, dtype, shapes):
    tables = {"five": FIVE, "long": LONG}
    for shape in shapes:
        values = tables | {"x": sample(dtype, shape)}
        pipeline = load(formula, values, device=device, arch=eager_profile)
        assert schedules_of(pipeline, values["x"]) == [schedule], shape
        check(pipeline, formula, values)


@pytest.mark.parametrize(("schedule", "formula", "dtype", "shapes"), CASES[::3])
def test_a_plan_gives_way_to_other_layouts(device, eager_profile, schedule, formula, dtype, shapes):
    values = {"five": FIVE, "long": LONG, "x": sample(dtype, shapes[0])}
    pipeline = load(formula, values, device=device, arch=eager_profile)
    for shape in shapes:
        check(pipeline, formula, values | {"x": sample(dtype, shape)})
    check(pipeline, formula, values | {"x": strided(values["x"])})


@pytest.mark.parametrize(("formula", "dtype", "shapes"), SHARED_AMONG_LANES)
def test_lanes_share_what_goes_down_first(eager_profile, formula, dtype, shapes):
    values = {"five": FIVE, "long": LONG, "x": sample(dtype, shapes[0])}
    pipeline = load(formula, values, device="cpu", arch=eager_profile)
    assert "shuffles" in str(pipeline.plan(shapes={"x": shapes[0]}))


@pytest.mark.parametrize(
    ("formula", "schedules"),
    [
        (f"max(abs({DOWN_FIRST}), axis=1)", ["window", "rows"]),
        (f"max({DOWN_FIRST} * 2, axis=1) - min({DOWN_FIRST}, axis=1)", ["window", "rows"]),
        ("cumsum(i32(fir(x, long) > 0), axis=1)", ["window", "march"]),
        ("max(fir(x, five), axis=1)", ["rows"]),
    ],
)
def test_a_wide_filter_is_stored_for_a_reduction(device, eager_profile, formula, schedules):
    values = {"five": FIVE, "long": LONG, "x": sample("i2", (300, 1000))}
    pipeline = load(formula, values, device=device, arch=eager_profile)
    assert schedules_of(pipeline, values["x"]) == schedules
    check(pipeline, formula, values)


@pytest.mark.parametrize("arch", ["sm_90", "cpu"])
def test_a_filter_that_gives_channels_is_stored_for_their_means(arch):
    pipeline = load("mean(demosaic(x), axis=[0, 1])", {"x": sample("u2", (2, 2))}, device="cpu")
    (stored,) = pipeline.plan(arch, shapes={"x": (1024, 1024)}).to_dict()["intermediates"][-1:]
    assert stored["place"] == "memory" and "many neighbours" in stored["reason"]


def test_an_outer_product_of_filters_is_not_stored():
    formula = "sum(fir(x, long, axis=0) * fir(transpose(x), long, axis=1))"
    pipeline = load(formula, {"x": sample("f4", (2, 1)), "long": LONG}, device="cpu")
    assert pipeline.plan("sm_90", shapes={"x": (1 << 20, 1)}).to_dict()["device_bytes"] < 1 << 26


def test_narrow_extremes_go_in_pairs_where_there_is_an_instruction_for_it():
    pipeline = load(EXTREMES, {"x": sample("u1", (2, 2))}, device="cpu")
    for arch, is_paired in ("sm_90", True), ("sm_80", False):
        source = pipeline.plan(arch, shapes={"x": (4096, 4096)}).emit("cuda")
        assert ("perch_max_halves" in source) == is_paired


def test_one_kernel_turns_many_bytes_in_large_tiles(device):
    values = {"x": sample("u1", (2900, 2949))}
    pipeline = load("transpose(x)", values, device=device, arch="sm_90")
    assert "side = 128" in pipeline.plan(shapes={"x": values["x"].shape}).emit("cuda")
    check(pipeline, "transpose(x)", values)


def test_one_kernel_negates_the_lowest_i32_in_64_bits(device, eager_profile):
    values = {"x": np.tile(np.int32([-(2**31), 5, -7]), (8, 64))}
    formula = "(0 - i64(x)) + 4 * (i64(x) * where(x < 0, i64(-1), i64(1)))"
    check(load(formula, values, device=device, arch=eager_profile), formula, values)


def test_one_kernel_looks_nothing_up_before_its_rows_are_there(device, eager_profile):
    lookup = "z[index(x[1:], 1) + ((i32({0}) - 1000000000) + (i32({1}) + 1000000000))]"
    formula = f"{lookup.format('x[1:]', 'x[:-1]')} - 2 * {lookup.format('x[:-1]', 'x[1:]')}"
    values = {"x": sample("u1", (40, 256)), "z": sample("f4", 766)}
    check(load(formula, values, device=device, arch=eager_profile), formula, values)


@pytest.mark.parametrize(("dtype", "length"), [("f4", 7), ("f2", 11), ("f8", 5), ("u1", 18)])
def test_one_kernel_stores_many_short_rows_together(device, tmp_path, dtype, length):
    values = {"x": sample(dtype, (270_001 // length + 1, length))}
    formula = f"x - min(x{ROWS})"
    few = 'format = 1\nbase = "sm_90"\nname = "few"\ndevice.multiprocessors = 1\n'
    (profile := tmp_path / "few.toml").write_text(few)
    pipeline = load(formula, values, device=device, arch=str(profile))
    assert "own_exchange" in pipeline.plan(shapes={"x": values["x"].shape}).emit("cuda")
    check(pipeline, formula, values)


@pytest.mark.parametrize("axis", [0, 1])
def test_one_kernel_stores_a_total_that_it_uses(device, axis):
    values = {"x": sample("f4", (64, 64))}
    nodes = {"top": f"max(x, axis={axis})", "y": "x - top" + ("[:, None]" if axis else "")}
    pipeline = perch.loads(pipeline_text(nodes, values), device=device, arch="sm_90")
    assert schedules_of(pipeline, values["x"]) == ["rows"]
    results = pipeline(**values)
    assert_same(results["top"], values["x"].max(axis))
    assert_same(results["y"], values["x"] - values["x"].max(axis, keepdims=True))


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4"])
def test_long_arrays_take_vectors(device, dtype):
    formulas = [
        "max(x, axis=1)",
        "sum(i32(x), axis=0)",
        "cumsum(i32(x), axis=0)",
        "cumsum(i32(x), axis=1)",
    ]
    for shape in (8192, 32), (64, 4112), (4, 66000):
        values = {"x": sample(dtype, shape)}
        nodes = {f"y{number}": formula for number, formula in enumerate(formulas)}
        results = perch.loads(pipeline_text(nodes, values), device=device, arch="sm_90")(**values)
        for name, formula in nodes.items():
            assert_same(results[name], evaluate(formula, values), f"{formula} at {shape}")


@pytest.mark.parametrize(("formula", "dtype", "shapes"), WINDOWS[9:12])
def test_a_window_has_the_bits_of_the_flat_schedule(device, eager_profile, formula, dtype, shapes):
    values = {"five": FIVE, "x": sample(dtype, shapes[1], special=0.01)}
    tiled, flat = (
        load(formula, values, device=device, arch=eager_profile, passes_off=off)(x=values["x"])["y"]
        for off in ([], ["vectorize"])
    )
    assert_same(tiled, flat)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_divisor_that_elements_share_divides_to_the_bit(device, dtype):
    exponents = np.random.default_rng(0).uniform(-1, 1, (2100, 128)) ** 5 * np.finfo(dtype).maxexp
    with np.errstate(all="ignore"):
        x = sample(dtype, exponents.shape, special=0.1) * np.exp2(exponents).astype(dtype)
        expected = x / x[:, :1]
    formula = f"x / max(x{ROWS}, where=index(x, 1) == 0)"
    actual = load(formula, {"x": x}, device=device, arch="sm_90")(x=x)["y"]
    assert_same(actual, expected)
    assert (np.signbit(actual) == np.signbit(expected))[expected == 0].all()
