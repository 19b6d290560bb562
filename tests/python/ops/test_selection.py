"""Quantiles, sorts and searches, on both sides of each length at which their method changes."""

import numpy as np
import perch
import pytest
from harness import SAME_SHAPE, assert_same, check, compiled, compute, pipeline_text, sample
from numpy_model import TYPES, Table

LONG = 2**18
INF, NAN = np.inf, np.nan


def sorts(expression, x):
    """Whether the plan has a step that sorts."""
    pipeline = perch.loads(pipeline_text({"y": expression}, {"x": x}), device="cpu")
    return "sort" in str(pipeline.plan(shapes={"x": x.shape}))


def any_bits(dtype, shape, seed=0):
    """Values from the whole range of a type, but no NaN."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return sample(dtype, shape, seed)
    raw = np.random.default_rng(seed).bytes(int(np.prod(shape)) * dtype.itemsize)
    x = np.frombuffer(raw, dtype).reshape(shape)
    return np.where(x == x, x, dtype.type(1))


@pytest.mark.parametrize(
    ("expression", "shape", "expected"),
    [
        ("median(x, axis=0)", (32, 100), False),
        ("median(x, axis=0)", (33, 100), True),
        ("sort(x)", (100, 4), False),
        ("sort(x)", (100, 5), True),
        ("median(x)", (LONG - 1,), True),
        ("median(x)", (LONG,), False),
        ("quantile(x, [0.1, 0.9], axis=0)", (LONG, 4), False),
        ("quantile(x, [0.1, 0.9], axis=0)", (LONG, 5), True),
        ("median(x, axis=1)", (8, 4096), True),
        ("median(x, axis=1)", (7, 4097), True),
        ("median(x, axis=1)", (8, 4097), False),
    ],
)
def test_where_sorting_ends(expression, shape, expected):
    assert sorts(expression, np.zeros(shape, np.float32)) == expected


def test_every_short_length(device):
    """The ranks are not known when planning, so no comparison can be left out."""
    lengths = range(1, 35) if device == "cpu" else (1, 2, 3, 7, 17, 32, 33)
    x = sample(np.int32, (max(lengths), 300))
    nodes = {f"y{n}": f"quantile(x[:{n}], q, axis=0)" for n in lengths}
    pipeline = perch.loads(pipeline_text(nodes, {"x": x, "q": 0.0}), device=device)
    for q in np.linspace(0, 1, 35).tolist():
        results = pipeline(x=x, q=q)
        for n in lengths:
            assert_same(results[f"y{n}"], np.quantile(x[:n], q, axis=0), f"{n} {q}", atol=1e-12)


@pytest.mark.parametrize("name", ["bool", "u8", "i16", "u64", "f16", "f32", "f64"])
def test_short_rows(device, name):
    x = sample(TYPES[name], (9, 41, 4))
    if name[0] == "f":
        x[3, 1, 2], x[:, 2, 0], x[5, 7], x[4, 9, 1] = NAN, NAN, -NAN, -0.0
    expressions = [
        "median(x, axis=0)",
        "median(x[1:], axis=(2, 0), keepdims=True)",
        "nanmedian(x, axis=0)",
        "percentile(x, [0, 30, 100], axis=-1)",
        "nanquantile(x, [[0.2], [0.75]], axis=0)",
        "median(abs(f32(x) - median(f32(x), axis=0)), axis=0)",
    ]
    check(device, expressions, {"x": x}, SAME_SHAPE, atol=1e-12 if name == "f64" else 5e-6)


@pytest.mark.parametrize("name", ["bool", "i8", "u16", "i64", "f16", "f32", "f64"])
def test_sort_of_channels(device, name):
    x = sample(TYPES[name], (3, 50, 5), special=0.3)
    expressions = [f"sort(x[..., :{n}])" for n in range(1, 6)] + ["sort(x, axis=0)"]
    check(device, expressions, {"x": x})


@pytest.mark.parametrize("name", ["u32", "i32", "i64", "f32", "f64"])
def test_sort_of_rows_around_each_power_of_two(device, name):
    run = compiled(device, ["sort(x)"], {"x": np.zeros(0, TYPES[name])})
    for length in (2**bits + more for bits in range(3, 13) for more in (-3, 0, 1)):
        for rows in (1, 9001 // length + 1):
            x = any_bits(TYPES[name], (rows, length), length)
            x[:, ::3] = sample(x.dtype, x[:, ::3].shape, special=0.5)
            assert_same(run({"x": x})[0], np.sort(x), f"{rows} x {length}")


@pytest.mark.parametrize("name", ["i32", "f32", "f64"])
def test_short_rows_are_sorted_in_one_step(device, name):
    x = sample(TYPES[name], (1030, 8), special=0.5)
    pipeline = perch.loads(pipeline_text({"y": "sort(x)"}, {"x": x}), device=device)
    assert len(pipeline.plan(shapes={"x": x.shape}).to_dict()["steps"]) == 1
    expected = np.sort(x)
    assert_same(pipeline(x=x)["y"], expected)
    pipeline(x=x, out={"y": x})
    assert_same(x, expected)


@pytest.mark.parametrize("name", ["f32", "f64"])
@pytest.mark.parametrize("length", [8, 4097])
def test_sorted_zeros_keep_their_signs_and_nans_become_one(device, name, length):
    x = np.zeros((9, length), TYPES[name])
    x[:, 1::2], x[:, :2] = -0.0, (NAN, -NAN)
    ordered, least = compute(device, ["sort(x)", "nanquantile(x, 0, axis=1)"], x=x)
    assert (np.signbit(ordered) == (np.arange(length) < length // 2 - 1)).all()
    bits = np.dtype(f"i{x.itemsize}")
    assert (ordered[:, -2:].view(bits) == np.iinfo(bits).max).all() and (least == 0).all()


@pytest.mark.parametrize("name", TYPES)
def test_many_long_rows(device, name):
    dtype = np.dtype(TYPES[name])
    expressions = ["median(x, axis=1)", "quantile(x, [1, 0.25, 0], axis=1)"]
    run = compiled(device, expressions, {"x": np.zeros((0, 0), dtype)})
    for length in (4097, 5000):
        x = any_bits(dtype, (24, length))
        if dtype.kind == "f":
            x = np.clip(x, np.finfo(dtype).min / 2, np.finfo(dtype).max / 2)
        # The middle two differ in their first digit, in a later one, or not at all.
        x[:8] = sample(dtype, (8, length))
        x[8], x[9], x[10] = np.resize([x.min(), x.max()], length), x.max(), np.sort(x[0])
        middle, quartiles = run({"x": x})
        wide = x.astype(middle.dtype)
        shares = np.array([1, 0.25, 0], wide.dtype)
        assert_same(middle, np.median(wide, axis=1), name)
        assert_same(quartiles, np.quantile(wide, shares, axis=1), name, ulp=1)


@pytest.mark.parametrize("name", ["f16", "f32", "f64"])
def test_nan_in_many_long_rows(device, name):
    x = sample(TYPES[name], (2, 4100, 16))
    x[0, 5, 1], x[1, :3000, 2], x[:, :, 3], x[:, 1:, 4] = NAN, -NAN, NAN, NAN
    expressions = [
        "median(x, axis=1)",
        "nanmedian(x, axis=(1, 0), keepdims=True)",
        "nanquantile(x, [[0.1, 0.9], [0.5, 1]], axis=1)",
    ]
    check(device, expressions, {"x": x}, SAME_SHAPE, atol=1e-12 if name == "f64" else 5e-6)


def test_ranks_follow_the_share_and_the_length(device):
    values = {"x": np.zeros((0, 0), np.int32), "q": 0.0}
    pipeline = perch.loads(pipeline_text({"y": "quantile(x, q, axis=1)"}, values), device=device)
    for q, length in ((0.0, 4200), (0.3, 4200), (0.3, 4300), (1.0, 4300)):
        x = sample(np.int32, (9, length))
        assert_same(pipeline(x=x, q=q)["y"], np.quantile(x, q, axis=1), f"{q}", atol=1e-9)


def test_negative_zero_sorts_first(device):
    x = np.float32([[0.0, -0.0, 0.0], [-0.0, 0.0, -0.0]])
    ordered, middle = compute(device, ["sort(x)", "median(x, axis=1)"], x=x)
    assert np.signbit(ordered).tolist() == [[True, False, False], [True, True, False]]
    assert np.signbit(middle).tolist() == [False, True]


@pytest.mark.parametrize("name", TYPES)
def test_one_long_row(device, name):
    dtype = np.dtype(TYPES[name])
    expressions = ["median(x)", "quantile(x, [0, 0.25, 1])"]
    run = compiled(device, expressions, {"x": np.zeros(0, dtype)})
    spread = any_bits(dtype, LONG + 1)
    if dtype.kind == "f":
        spread = np.clip(spread, np.finfo(dtype).min / 2, np.finfo(dtype).max / 2)
    # The middle two differ in their first digit, in a later one, or not at all.
    ends = np.tile([spread.min(), spread.max()], LONG // 2)
    for x in (spread, spread[1:], spread[2:], sample(dtype, LONG), ends, np.full(LONG, ends[1])):
        middle, quartiles = run({"x": x})
        wide = x.astype(middle.dtype)
        assert_same(middle, np.median(wide), name)
        assert_same(quartiles, np.quantile(wide, np.array([0, 0.25, 1], wide.dtype)), name, ulp=1)


@pytest.mark.parametrize("name", ["f16", "f32", "f64"])
def test_nan_and_infinity_in_a_long_row(device, name):
    x = sample(TYPES[name], LONG + 7)
    run = compiled(device, ["median(x)", "nanmedian(x)", "nanquantile(x, [0, 1])"], {"x": x})
    bits = x.view(f"u{x.itemsize}")
    x[:3] = -INF, INF, INF
    x[5:3000:2], x[6:3000:4] = NAN, -NAN
    bits[3:5] = bits[:2] + 1  # the NaNs that are next to the infinities
    with np.errstate(invalid="ignore"):
        middle = np.median(x[x == x].astype(np.promote_types(x.dtype, np.float32)))
    spoilt, skipping, ends = run({"x": x})
    assert np.isnan(spoilt) and skipping == middle and ends.tolist() == [-INF, INF]
    assert all(np.isnan(result).all() for result in run({"x": np.full_like(x, NAN)}))


def test_a_few_long_rows_and_quantiles(device):
    x = sample(np.float32, (512, 513, 3))
    x[5, 5, 1] = NAN
    expressions = [
        "median(x, axis=(0, 1))",
        "nanquantile(x, [0.01, 0.99], axis=(0, 1), keepdims=True)",
        "nanpercentile(x[..., 1], [1, 5, 25, 50, 50, 75, 95, 99])",
        "nanpercentile(x[..., 1], [1, 5, 25, 40, 50, 60, 75, 95, 99])",
        "median(compress(x > 1, x))",
        "median(compress(x > inf, x))",
    ]
    check(device, expressions, {"x": x}, ["whole"], atol=5e-6)


CURVES = {
    "even": np.linspace(-5, 5, 32),
    "squares": np.linspace(0, 3, 1024) ** 2,
    "geometric": np.geomspace(1e-20, 1e20, 300),
    "crowded_last": -np.geomspace(9, 1e-9, 100),
    "repeated": np.repeat(np.arange(-3.0, 4), 9),
    "open_ended": np.r_[-INF, np.linspace(-1, 1, 40), INF],
    "mostly_infinite": np.r_[[-INF] * 20, 0, 1, [INF] * 20],
    "all_equal": np.full(40, 0.5),
    "widest": np.r_[-3e38, np.linspace(-1, 1, 40), 3e38],
    "narrowest": np.arange(40) * 1.5e-45,
}


def around(entries, length):
    """Each entry and the floats beside it, among others."""
    beside = [np.nextafter(entries, entries.dtype.type(end)) for end in (-INF, INF)]
    near = np.concatenate([entries, *beside, -entries[:1] * NAN])
    return np.append(near, sample(entries.dtype, length - near.size, special=0.02))


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_searches_of_long_inputs(device, dtype, curve):
    xs = CURVES[curve].astype(dtype)
    with np.errstate(invalid="ignore"):
        values = {"x": around(xs, LONG), "up": Table(xs), "down": Table(xs[::-1])}
    values["with_nan"] = Table(np.append(xs, dtype([NAN, NAN])))
    expressions = ["searchsorted(up, x)", "searchsorted(with_nan, x)", "digitize(x, up)"]
    expressions += ["searchsorted(with_nan, x, 'right')", "digitize(x, down, right=True)"]
    expressions += ["digitize(x, down)", "histogram(x, up)"]
    counts = {"histogram": lambda x, edges: np.histogram(x[x == x], np.asarray(edges))[0]}
    check(device, expressions, values, ["whole"], reference=counts)


@pytest.mark.parametrize("length", [LONG - 1, LONG])
def test_interp_of_a_long_input_gives_numpys_bits(device, length):
    names = ["even", "squares", "geometric", "repeated", "all_equal"]
    values = {"x": around(np.concatenate([CURVES[name] for name in names]), length)}
    for name in names:
        ys = np.round(sample(float, CURVES[name].size))  # some segments are level
        values |= {name: Table(CURVES[name]), f"{name}_ys": Table(ys)}
    expressions = [f"interp(x, {name}, {name}_ys, -9, 9)" for name in names]
    expressions += ["searchsorted(squares, compress(x > 1, x))"]
    check(device, [*expressions, "interp(x, squares, squares_ys)"], values, ["whole"])


@pytest.mark.parametrize(("entries", "name"), [("i64", "u64"), ("i32", "i64"), ("u8", "i16")])
def test_long_searches_of_integers(device, entries, name):
    table = np.sort(np.append(any_bits(TYPES[entries], 100), sample(TYPES[entries], 100)))
    x = np.append(any_bits(TYPES[name], LONG), [table.astype(TYPES[name]) + k for k in (0, 1)])
    expressions = ["searchsorted(t, x)", "searchsorted(t, x, 'right')"]
    check(device, expressions, {"x": x, "t": Table(table)}, ["whole"])


@pytest.mark.parametrize("changes", ["rarely", "often"])
def test_a_guide_follows_its_table(device, changes):
    x = sample(np.float32, LONG)
    values = {"x": x, "t": Table(np.zeros(500, np.float32))}
    text = pipeline_text({"y": "searchsorted(t, x)"}, values, changes={"t": changes})
    pipeline = perch.loads(text, device=device)
    for seed in range(3):
        table = np.sort(sample(np.float32, 500, seed)) ** (2 * seed + 1)
        assert_same(pipeline(x=x, t=table)["y"], np.searchsorted(table, x))
