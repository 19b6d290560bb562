import numpy as np
import perch
import pytest
from harness import NOT_EMPTY, SAME_SHAPE, assert_same, check, compute, pipeline_text, sample
from numpy_model import TYPES, Table


@pytest.mark.parametrize("name", ["f32", "f64", "i16", "i64"])
def test_histogram_at_and_beside_every_edge(device, name):
    dtype = TYPES[name]
    nodes = {f"h{bins}": f"histogram(x, {bins}, lo, hi)" for bins in (1, 7, 256, 1000)}
    text = pipeline_text(nodes, {"x": np.zeros(0, dtype), "lo": 0.0, "hi": 1.0})
    pipeline = perch.loads(text, device=device)
    random = np.random.default_rng(0)
    ranges = [
        (0.0, 1.0),
        (-1.0, 0.0),
        (0.1, 0.7),
        (1000.1, 1000.3),
        (5.0, 5.0),
        (-32768.0, 32767.0),
    ]
    ranges += [tuple(np.sort(random.normal(0, 10.0**k, 2)).tolist()) for k in range(-3, 4)]
    for lo, hi in ranges:
        edges = np.concatenate([np.linspace(lo, hi, int(node[1:]) + 1) for node in nodes])
        edges = edges.astype(dtype)
        if dtype.kind == "f":
            beside = [np.nextafter(edges, dtype.type(end)) for end in (-np.inf, np.inf)]
        else:
            beside = [edges - 1, edges + 1]
        x = np.concatenate([edges, *beside, sample(dtype, 100, special=0.5)])
        for node, counts in pipeline(x=x, lo=lo, hi=hi).items():
            assert_same(counts, np.histogram(x, int(node[1:]), (lo, hi))[0], f"{node} {lo} {hi}")


def test_histograms_of_whole_integer_ranges(device):
    values = {"a": np.int8([-100, -1, 0, 100, -128]), "b": np.int16([-32768, -1, 0, 20000, 32767])}
    expressions = ["histogram(a, 4, -128, 128)", "histogram(b, 4, -32768, 32767)"]
    assert np.array_equal(compute(device, expressions, **values), [[2, 1, 1, 1], [1, 1, 1, 2]])


@pytest.mark.parametrize("name", ["f32", "f64", "u8", "i32"])
def test_histogram_with_a_range_from_the_data_or_a_list_of_edges(device, name):
    values = {
        "x": sample(TYPES[name], (500, 3)),
        "edges": Table(np.float32([-3, 0, 0, 1, 2.5, 50])),
    }
    expressions = ["histogram(x)", "histogram(x, 100_000)", "histogram(x, edges)"]
    expressions += ["histogram(x * 0, 3)", "histogram(x / i8(x), 5)", "histogram(x, 9, -1, 50)"]
    check(device, expressions, values)
    edges = ["histogram_bin_edges(x, 12)", "histogram_bin_edges(x, 7, 0.1, 0.9)"]
    check(device, edges, values, NOT_EMPTY)


@pytest.mark.parametrize("name", ["bool", "u8", "i16", "u32", "i64"])
def test_bincount(device, name):
    x = sample(TYPES[name], (300, 2), special=0.1)
    x[1, 0] = np.int64(2**32 + 5).astype(x.dtype)
    check(device, ["bincount(x, length=20)"], {"x": x})
    x[x > 65535.0] = 7
    expressions = ["bincount(x)", "bincount(x, minlength=10)", "bincount(x, minlength=300)"]
    check(device, expressions, {"x": x})


@pytest.mark.parametrize("name", ["bool", "u8", "i32", "u64", "f16", "f32", "f64"])
def test_cumsum_and_sort(device, name):
    axes = ["axis=None", "axis=0", "axis=-1"]
    values = {"x": sample(TYPES[name], (150, 7), special=0.05)}
    check(device, [f"sort(x, {axis})" for axis in axes], values)

    values = {"x": sample(TYPES[name], (150, 7))}
    if name[0] == "f":
        values["x"][100, 2], values["x"][90, 4] = np.nan, np.inf
    expressions = [f"cumsum(x, {axis})" for axis in axes] + ["nancumsum(x)"]
    check(device, expressions, values, ulp=1, atol=1e-11)


def test_running_sums_are_64_bit(device):
    values = {"a": np.uint8([200, 100, 255]), "b": np.int8([100, 100, 100])}
    unsigned, signed = compute(device, ["cumsum(a)", "cumsum(b)"], **values)
    assert_same(unsigned, np.uint64([200, 300, 555]))
    assert_same(signed, np.int64([100, 200, 300]))


def test_long_arrays(device):
    expressions = ["cumsum(x)", "sort(x)", "median(x)", "compress(x > 1, x)", "histogram(x, 256)"]
    check(device, expressions, {"x": sample(np.float32, 1_000_003)}, ["whole"], ulp=1, atol=1e-6)


@pytest.mark.parametrize("name", ["u8", "i64", "f32", "f64"])
def test_quantiles(device, name):
    x = sample(TYPES[name], (12, 5, 7))
    if name[0] == "f":
        x[3, 1, 2], x[5, 2, :] = np.nan, np.nan
    expressions = [
        "median(x)",
        "median(x, axis=0)",
        "nanmedian(x, axis=-1, keepdims=True)",
        "quantile(x, q, axis=1)",
        "quantile(x, [0, 0.37, 1], axis=(0, 2), keepdims=True)",
        "nanquantile(x, q)",
        "percentile(x, 90, axis=2)",
        "nanpercentile(x, [5, 95], axis=2)",
    ]
    atol = 5e-6 if name == "f32" else 1e-12
    check(device, expressions, {"x": x, "q": 0.3}, NOT_EMPTY, atol=atol)


def test_quantiles_of_infinities_and_of_nothing(device):
    x = np.float32(
        [[1, np.inf, np.inf, np.inf], [-np.inf, 1, 2, np.inf], [-np.inf] * 2 + [np.inf] * 2]
    )
    expressions = ["median(x, axis=1)", "median(x, axis=0)"]
    expressions += ["median(x[:0])", "median(compress(x == 5, x))"]
    check(device, expressions, {"x": x}, SAME_SHAPE, ulp=2)
    between = compute(device, "quantile(x, 0.4, axis=1)", x=x)
    assert_same(between, np.float32([np.inf, 1.2, np.nan]), ulp=2)
    assert np.isnan(compute(device, "quantile(x, 0.5)", x=np.float32([])))


def test_compress(device):
    expressions = [
        "compress(x > p, x)",
        "compress(x > p, index(x, 0)) + i64(compress(x > p, x) > 3)",
        "compress(x != x, i8(x))",
        "compress(x > inf, x)",
        "compress(x[:, 0] > p, x, axis=0)",
        "compress([True, False, True], x, axis=1)",
        "sum(compress(abs(x) < 9, i32(x)))",
        "sort(compress(x > p, x))",
        "cumsum(compress(x > p, u8(x)))",
        "diff(compress(x > p, x))",
        "concatenate((compress(x > inf, x), compress(x > p, x)))",
    ]
    check(device, expressions, {"x": sample(np.float32, (200, 3), special=0.1), "p": 0.5})


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("histogram(x, 0)", "from 1 to"),
        ("histogram(x, 4, 1, 0)", "lo no higher than hi"),
        ("histogram(x, 4, 0, p * inf)", "must be finite"),
        ("histogram(x, 1000, 1e6, 1e6 + p)", "too narrow"),
        ("histogram(x, [0, 2, 1])", "rising order"),
        ("histogram(x, [0, 1], lo=0)", "do not go with"),
        ("histogram(x, range=(0, 1), hi=2)", "not both"),
        ("histogram(x, range=1)", "must be a pair"),
        ("max(x, 0.5)", "write maximum"),
        ("min(x, x)", "write minimum"),
        ("bincount(x)", "counts integers"),
        ("quantile(x, p)", '"q"'),
        ("compress(x[1:] > 0, x)", "cannot select"),
        ("sort(x, 1)", "out of range"),
        ("sum(x, axis=(0, -1))", "listed twice"),
        ("dot(x, x[1:])", "cannot multiply"),
    ],
)
def test_refusals(expression, complaint):
    with pytest.raises(perch.Error, match=complaint):
        compute("cpu", expression, x=np.zeros(9, np.float32), p=2.0)


@pytest.mark.parametrize("name", ["u8", "u16", "i8"])
def test_counts_that_are_only_looked_up_or_reduced_need_no_wait(device, name):
    x = abs(sample(TYPES[name], 3000)) % 90
    uses = {
        "u8(cumsum(bincount(x)) * 255 // size(x))[x]": True,
        "(cumsum(bincount(x)) - min(bincount(x)))[x]": True,
        "mean(bincount(x)) + size(bincount(x)) + argmin(bincount(x))": True,
        "sum(bincount(x, minlength=120) + 1, where=bincount(x, minlength=120) < 30)": True,
        "sum(bincount(x)[::-1] * index(bincount(x)))": False,
        "sort(bincount(x))[x]": False,
    }
    for formula, is_free in uses.items():
        check(device, [formula], {"x": x}, ["whole"])
        plan = perch.loads(pipeline_text({"y": formula}, {"x": x}), device="cpu").plan()
        if name != "i8":  # whose counts may be empty
            assert ("waits" not in str(plan)) == is_free, formula
    beyond = compute(device, "cumsum(bincount(x))[i32(x) + 50]", x=x)
    assert_same(beyond, np.bincount(x).cumsum().take(x.astype(int) + 50, mode="clip"))


def test_bincount_refuses_a_value_that_it_has_no_bin_for(device):
    x = np.int32([3, 70000, 65535])
    with pytest.raises(perch.Error, match="a value of 65536 or more"):
        compute(device, "bincount(x)", x=x)
    check(device, ["bincount(x[::2])", "bincount(x, minlength=70001)"], {"x": x})
