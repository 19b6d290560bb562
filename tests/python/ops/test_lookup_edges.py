"""Lookups by uniforms, in empty arrays, in what `compress` kept, and in the results of loops."""

import numpy as np
import perch
import pytest
from harness import assert_same, compute, pipeline_text
from numpy_model import Table, Vector, evaluate

NAN = np.nan
CHANGES = pytest.mark.parametrize("changes", ["often", "rarely", "never"])


def loaded(device, expressions, values, changes):
    nodes = {f"y{at}": expression for at, expression in enumerate(expressions)}
    text = pipeline_text(nodes, values, changes=dict.fromkeys(values, changes))
    return perch.loads(text, device=device)


@CHANGES
def test_a_uniform_index_clamps(device, changes):
    x = np.arange(15.0).reshape(3, 5)
    keys = ["x[..., k]", "x[k, :]", "x[:, k - 1, None]", "x[..., [k, -1]]", "x[..., u]", "x[k]"]
    pipeline = loaded(device, keys, {"x": x, "k": 0, "u": np.uint64(0)}, changes)
    for k in (-1, -9, 2, 9):
        row, column, before = np.clip(k, 0, 2), np.clip(k, 0, 4), np.clip(k - 1, 0, 4)
        expected = [x[:, column], x[row], x[:, before, None], x[:, [column, -1]], x[:, 4], x[row]]
        results = pipeline(x=x, k=k, u=2**64 - 1).values()
        for key, actual, wanted in zip(keys, results, expected, strict=True):
            assert_same(actual, wanted, f"{key} at {k}")


@CHANGES
def test_lookups_with_empty_results(device, changes):
    shapes = {
        "x[index(x, 0) - 1]": (0,),
        "x[i32(x)]": (0,),
        "x[(0 * index(x) + k)]": (0,),
        "m[index(m, 0) + 1, index(m, 1)]": (0, 5),
        "m[i32(x)]": (0, 5),
        "m[:, k]": (0,),
        "(x[:, None] + x)[k, :]": (0,),
        "interp(x, x, x)": (0,),
        "lut1d(x, x)": (0,),
        "searchsorted(x, x)": (0,),
        "digitize(m, x)": (0, 5),
    }
    values = {"x": np.zeros(0), "m": np.zeros((0, 5)), "k": 1}
    pipeline = loaded(device, shapes, values, changes)
    assert [y.shape for y in pipeline(**values).values()] == list(shapes.values())


@CHANGES
@pytest.mark.parametrize("lookup", ["x[k]", "x[..., k]", "x[i32(y)]", "interp(y, x, x)"])
def test_no_element_comes_from_an_empty_array(device, changes, lookup):
    values = {"x": np.arange(3.0), "y": np.ones(2), "k": 1}
    pipeline = loaded(device, [lookup], values, changes)
    assert np.all(pipeline(**values)["y0"] == 1)
    with pytest.raises(perch.Error, match="empty"):
        pipeline(x=np.zeros(0), y=np.ones(2))


def test_a_search_in_an_empty_table_gives_0(device):
    results = compute(device, ["searchsorted(t, x)", "digitize(x, t)"], t=np.zeros(0), x=np.ones(3))
    assert_same(results, np.zeros((2, 3), np.int64))


def test_lookups_in_what_compress_kept(device):
    xs, ys = "compress(~isnan(v), t)", "compress(~isnan(v), v)"
    calls = [f"interp(t, {xs}, {ys})", f"searchsorted({xs}, t)", f"digitize(t, flip({xs}))"]
    calls += [f"searchsorted({xs}[1:], t, 'right')", f"lut1d(t / size(t), {ys})"]
    pipeline = loaded(device, calls, {"t": np.zeros(0), "v": np.zeros(0)}, None)
    random = np.random.default_rng(0)
    signals = [[1, NAN, 3, NAN, 5], [NAN, 2, NAN], [4], [1, 2, 3, 4]]
    signals += [np.where(random.random(n) < 0.6, NAN, random.random(n)) for n in (64, 65, 5000)]
    for v in map(np.float64, signals):
        t, kept = np.arange(float(len(v))), ~np.isnan(v)
        expected = [np.interp(t, t[kept], v[kept]), np.searchsorted(t[kept], t)]
        expected += [np.digitize(t, t[kept][::-1]), np.searchsorted(t[kept][1:], t, "right")]
        expected += [np.interp(t / len(t), np.linspace(0, 1, kept.sum()), v[kept])]
        for call, actual, wanted in zip(calls, pipeline(t=t, v=v).values(), expected, strict=True):
            assert_same(actual, wanted, f"{call} of {len(v)}", atol=1e-11)
    with pytest.raises(perch.Error, match="is empty"):
        pipeline(t=np.arange(3.0), v=np.full(3, NAN))


def test_searches_in_nothing_and_histograms_between_kept_edges(device):
    x = np.array([0.0, 1, 1.5, 2, 4, 7, 9])
    calls = ["searchsorted(compress(x > 99, x), x)", "digitize(x, 2 * compress(x > 99, x))"]
    calls += ["histogram(x, compress(x % 1 == 0, x))"]
    nothing, no_bins, counts = compute(device, calls, x=x)
    assert_same([nothing, no_bins], np.zeros((2, 7), np.int64))
    assert_same(counts, np.histogram(x, x[x % 1 == 0])[0])


NESTED = [
    "fir(fir(box, p), p)",
    "fir(poly(box, p), p)",
    "poly(fir(box, p), p)",
    "fir(fir(fir(box, p), p), p)",
    "fir(box, fir(p, p))",
    "poly(poly(box, [1, 2, 3]), [1, 2, 3])",
    "fir(searchsorted(edges, box), p)",
    "searchsorted(fir(edges, p), box * 3)",
    "fir(digitize(box, edges), p)",
    "fir(interp(box, edges, fir(edges, p)), p)",
]


@CHANGES
@pytest.mark.parametrize("kind", [Table, Vector, np.asarray])
@pytest.mark.parametrize("repeats", [1, 17])
def test_a_loop_on_the_result_of_another(device, changes, kind, repeats):
    arrays = {"box": np.tile([1.0, 1, 0, 0], repeats), "p": np.ones(2), "edges": np.arange(3.0)}
    values = {name: kind(array) for name, array in arrays.items()}
    results = loaded(device, NESTED, values, changes)(**arrays)
    assert results["y0"][:4].tolist() == [1, 3, 3, 1]
    assert results["y1"][:4].tolist() == [2, 4, 3, 2]
    for expression, actual in zip(NESTED, results.values(), strict=True):
        assert_same(actual, evaluate(expression, arrays), expression)


def test_a_lookup_in_a_reshaped_table_with_sharing_off(device):
    t, x = np.arange(6.0), np.int32([1, 0, 5])
    text = pipeline_text({"y": "reshape(t, (2, 3))[x, x]"}, {"t": Table(t), "x": x})
    assert perch.loads(text, device=device, passes_off=["share"])(x=x)["y"].tolist() == [4, 0, 5]
