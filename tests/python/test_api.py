"""The Python interface, on the CPU."""

import copy
import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import perch
import pytest
from numpy.testing import assert_allclose, assert_array_equal

EXAMPLES = Path(__file__).parents[2] / "examples"
X = np.arange(6, dtype="f4")


def of_x(formula, sections="", dtype="f32", **options):
    text = f"pipeline.outputs = ['y']\ninputs.x = '{dtype}'\nnodes.y = '{formula}'\n{sections}"
    return perch.loads(text, device="cpu", **options)


def scaled():
    return of_x("x * gain", "uniforms.gain = { value = 2.0, max = 100 }")


def test_a_file_agrees_with_numpy():
    raw = np.arange(-500, 30000, 97, dtype="i2")
    p = perch.load(EXAMPLES / "minimal/calibrate.toml", device="cpu")
    expected = np.interp((raw - 100.0) * 2 / 32768, np.linspace(0, 1, 5), [0, 20, 45, 80, 120])
    results = p(raw=raw, gain=2.0)
    assert list(results) == p.outputs == ["celsius", "average"]
    assert_allclose(results["celsius"], expected, rtol=1e-5)
    assert_allclose(results["average"], expected.mean(), rtol=1e-6)
    assert p.inputs["raw"] == perch.Description("raw", "i16", None, "")
    assert p.tables["response"].shape == (5,)
    assert p.uniforms["gain"].type == "f32"
    assert p.device == "cpu"


def test_the_example(capsys):
    runpy.run_path(str(EXAMPLES / "python/calibrate.py"))
    assert capsys.readouterr().out.startswith("0 20 45 80 average 36.25\n")


def test_keywords_last_one_call_even_if_it_fails():
    p = scaled()
    for gain in (3, 3.0, np.float32(3), np.array(3)):
        assert_array_equal(p(x=X, gain=gain)["y"], X * 3)
    with pytest.raises(perch.Error, match='input "x" must be f32'):
        p(gain=5, x=X.astype("f8"))
    assert_array_equal(p(x=X)["y"], X * 2)


def test_inputs_go_by_name():
    with pytest.raises(TypeError, match="by name"):
        scaled()(X)


def test_set_is_all_or_nothing():
    p = of_x("t[x] * a", "uniforms.a = 1\ntables.t = { values = [1, 2], type = 'i32' }", "u8")
    with pytest.raises(perch.Error, match='"a"'):
        p.set(t=[5, 6, 7], a=0.5)
    assert p(x=[2])["y"] == 2
    p.set(t=[5, 6, 7], a=2)
    assert p(x=[2])["y"] == 14
    assert p(x=[2], t=np.arange(9))["y"] == 4
    assert_array_equal(p.get("t"), np.array([5, 6, 7], "i4"), strict=True)


@pytest.mark.parametrize("name", "bool i8 u8 i16 u16 i32 u32 i64 u64 f32 f64".split())  # noqa: SIM905
def test_every_type_in_every_layout(name):
    dtype = np.dtype(name if name == "bool" else f"{name[0]}{int(name[1:]) // 8}")
    p = of_x("maximum(x, x)", dtype=name)
    x = np.arange(24).reshape(4, 6).astype(dtype)
    packed = np.zeros(4, [("pad", "u1"), ("field", dtype)])
    packed["field"] = x[1, :4]
    swapped = x.astype(dtype.newbyteorder())
    repeated = np.broadcast_to(x[1], (3, 6))
    for array in (x, x.T, x[::-1, 1::2], x[:0], x[1, 1], packed["field"], swapped, repeated):
        assert_array_equal(p(x=array)["y"], np.asarray(array, dtype), strict=True)


def test_out():
    p = scaled()
    x = X.copy()
    assert p(x=x, out=x)["y"] is x
    assert_array_equal(x, X * 2)
    wide = np.zeros(12, "f4")
    p(x=X, out={"y": wide[::-2]})
    assert_array_equal(wide, [0, 10, 0, 8, 0, 6, 0, 4, 0, 2, 0, 0])


def test_out_may_give_some_outputs_and_compress_trims_them():
    p = perch.loads(
        "pipeline.outputs = ['kept', 'total']\ninputs.x = 'f32'\n"
        "nodes = { kept = 'compress(x > 3, x)', total = 'sum(x)' }",
        device="cpu",
    )
    assert_array_equal(p(x=X)["kept"], [4, 5])
    room = np.zeros(6, "f4")
    results = p(x=X, out={"kept": room})
    assert_array_equal(results["kept"], [4, 5])
    assert np.shares_memory(results["kept"], room)
    assert results["total"] == 15


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, 'input "x" is not given'),
        ({"x": X, "gian": 1}, 'did you mean "gain"'),
        ({"x": X, "gain": 101}, '"gain"'),
        ({"x": X, "gain": 10**400}, '"gain" is too large'),
        ({"x": X, "gain": "high"}, '"gain": Perch takes arrays of real numbers, not str'),
        ({"x": None}, '"x": .* not NoneType'),
        ({"x": X.astype("c8")}, '"x": .* not complex64'),
        ({"x": np.ma.masked_less(X, 2)}, '"x": a masked array'),
        ({"x": np.zeros([1] * 9, "f4")}, '"x": .* at most 8 axes'),
        ({"x": X[:5], "out": X[1:]}, 'output "y" partly overlaps input "x"'),
        ({"x": X, "out": np.broadcast_to(X + 1, 6)}, 'output "y" is read-only'),
        ({"x": X, "out": np.zeros(5, "f4")}, 'output "y" must have the shape'),
        ({"x": X, "out": [0] * 6}, '"y": an output must be an array'),
        ({"x": X, "out": {"z": X}}, 'no output "z"'),
    ],
)
def test_wrong_calls_are_refused_by_name(keywords, message):
    p = scaled()
    with pytest.raises(perch.Error, match=message):
        p(**keywords)
    assert_array_equal(p(x=X)["y"], [0, 2, 4, 6, 8, 10])


def test_a_list_must_fit_an_integer_input():
    for numbers in ([1.5], [256], [-1]):
        with pytest.raises(perch.Error, match="do not all fit uint8"):
            of_x("x + 1", dtype="u8")(x=numbers)


def test_an_error_has_its_place_and_pickles():
    with pytest.raises(perch.Error) as caught:
        of_x("x + nothing")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.kind, error.line, error.column) == ("input", 3, 16)
    with pytest.raises(TypeError, match="devise"):
        perch.loads("", devise="cpu")


def test_options_are_taken_as_the_command_takes_them():
    with pytest.raises(perch.Error, match="may use 1 KB"):
        of_x("sort(x)", memory="1K")(x=np.ones(9999, "f4"))
    assert_array_equal(of_x("x", memory=1e9, threads=None)(x=X)["y"], X)
    with pytest.raises(perch.Error, match="memory takes a size"):
        of_x("x", memory=-1)
    with pytest.raises(TypeError, match="threads cannot be 'all'"):
        of_x("x", threads="all")
    with pytest.raises(TypeError, match=r"perch\.load\(path\)"):
        perch.Pipeline("calibrate.toml")


@pytest.mark.parametrize("number", ["10 ** 20", "(1 << 63)", "(2 ** 62 * 4 // 8)", "-(3 ** 999)"])
def test_literals_that_would_wrap_are_refused(number):
    with pytest.raises(perch.Error, match="does not fit i64"):
        of_x(f"x * {number}")


@pytest.mark.parametrize(
    ("number", "value"),
    [("2 ** 63 - 1", 2**63 - 1), ("-2 ** 63", -(2**63)), ("u64(2 ** 64 - 1)", 2**64 - 1)],
)
def test_literals_may_wrap_on_the_way(number, value):
    assert of_x(number)()["y"].item() == value


@pytest.mark.parametrize(
    "formula", ["x * {}", "{}", "x + {} // 1024", "x[..., 0] + sum([1, {}])", "x * ({} - 1)"]
)
@pytest.mark.parametrize("number", ["2 ** n", "(1 << n)", "(n * 2 ** 57)", "(2 ** 63 - 50 + n)"])
def test_uniforms_that_would_wrap_are_refused(formula, number):
    p = of_x(formula.format(number), "uniforms.n = 20", dtype="f64")
    x = np.arange(3.0)
    assert_allclose(p(x=x)["y"], eval(formula.format(number), {"x": x, "n": 20}))
    with pytest.raises(perch.Error, match="does not fit i64"):
        p(x=x, n=70)


def test_powers_of_a_vector_must_be_whole_and_fit():
    p = of_x("2 ** n", "uniforms.n = [3, 62]")
    assert p()["y"].tolist() == [8, 2**62]
    with pytest.raises(perch.Error, match="does not fit i64"):
        p(n=[3, 63])
    with pytest.raises(perch.Error, match="negative integer"):
        p(n=[-2, 1])


@pytest.mark.parametrize(
    ("number", "n", "value"),
    [
        ("(1 << n) - 1", 63, 2**63 - 1),
        ("-2 ** n", 63, -(2**63)),
        ("u64(2 ** n - 1)", 64, 2**64 - 1),
        ("0 << n", 5000, 0),
        ("i64(n) * n", 2**32, 0),
    ],
)
def test_uniforms_may_wrap_on_the_way_or_with_a_type(number, n, value):
    assert of_x(number, f"uniforms.n = {n}")()["y"].item() == value


def test_a_lookup_from_the_end_gets_a_warning(recwarn):
    assert of_x("x[..., -1]")(x=X)["y"] == X[-1]
    assert not recwarn
    with pytest.warns(perch.PerchWarning, match=r":3:14: .* first entry"):
        assert of_x("x[-1]")(x=X)["y"] == X[0]


def test_a_warning_points_at_the_caller(tmp_path):
    (tmp_path / "gap.csv").write_text("a,b\n1,2\n3,\n5,6\n")
    with pytest.warns(perch.PerchWarning, match="gap.csv") as caught:
        of_x("lut1d(x, t)", "tables.t.file = 'gap.csv:b'", folder=tmp_path)
    assert caught[0].filename == __file__


def test_any_dlpack_array_is_read_where_it_lies():
    class Foreign:
        def __init__(self, array):
            self.__dlpack_device__ = array.__dlpack_device__
            self.array = array

        def __dlpack__(self, stream=None):
            return self.array.__dlpack__()

    assert_array_equal(np.from_dlpack(scaled()(x=Foreign(X[::2]))["y"]), [0, 4, 8])


def test_a_pickle_needs_none_of_its_files(tmp_path):
    files = {
        "curve.csv": "0\n10\n",
        "shared.toml": "[ops.twice]\ninputs = ['v']\nbody = 'v * 2'",
        "main.toml": "include = 'shared.toml'\npipeline.outputs = ['y']\n"
        "inputs = { x = 'f32', flat = 'f32' }\nuniforms.gain = 1.0\ntables.t.file = 'curve.csv'\n"
        "nodes.y = 'twice(lut1d(x, t)) * gain + flat'",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    p = perch.load(tmp_path / "main.toml", device="cpu", arch="sm_90", place={"t": "constant"})
    p.set(gain=3)
    p.bind(flat=[1, 2])
    pickled = pickle.dumps(p)
    for name in files:
        (tmp_path / name).unlink()

    again = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert_array_equal(again(x=[0.5, 1])["y"], [31, 62])
    assert again.plan().emit("cuda") == p.plan().emit("cuda")
    with pytest.raises(perch.Error, match="main.toml:6:"):
        again(x=[1, 2, 3])


def test_a_cube_file_brings_its_domain_and_takes_it_away(tmp_path):
    (tmp_path / "ramp.cube").write_text("LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE 0 4\n0 0 0\n1 1 1\n")
    (tmp_path / "ramp.csv").write_text("0\n8\n")
    p = of_x("lut1d(x, t)", "tables.t = { values = [0, 2], type = 'f32' }")
    for name, expected in [("ramp.cube", 0.25), ("ramp.csv", 8), ("ramp.cube", 0.25)]:
        p.load_table("t", tmp_path / name)
        assert_array_equal(p(x=[[1, 1, 1]])["y"], [[expected] * 3])


def test_copies_are_independent_and_threads_may_share_one():
    p = scaled()
    other = copy.copy(p)
    other.set(gain=7)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda gain: p(x=X, gain=gain)["y"][1], [*range(100)] * 5)
    assert list(results) == [*range(100)] * 5
    assert (p.get("gain"), other.get("gain")) == (2, 7)


def test_plan():
    plan = of_x("x * sqrt(p + pi)", "uniforms.p = 1.0").plan("sm_13", shapes={"x": 4096})
    places = {value["name"]: value["placement"] for value in plan.to_dict()["values"]}
    assert places["p"] == "host"
    assert "sm_13" in str(plan)
    assert "__global__" in plan.emit("cuda")
    assert plan._repr_html_().startswith("<iframe") and "<script" not in plan._repr_html_()
