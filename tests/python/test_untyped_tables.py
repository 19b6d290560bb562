"""A table with no type is f32. Where that would cost digits, Perch says how to keep them."""

import re
import warnings

import numpy as np
import perch
import pytest

FILES = {
    "times.csv": "1700000000.5\n1700000060.5\n",
    "levels.csv": "0\n10\n",
    "edges.csv": "edge;n\n0,1;1\n0,2;2\n0,3;3\n",
    "curve.cube": "LUT_1D_SIZE 2\n0.1 0.1 0.1\n0.2 0.2 0.3\n",
}
EDGES = [0.1, 0.2, 0.3]


@pytest.fixture
def run(tmp_path):
    """Gives the output y, and the warnings."""
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def run(lines, x, file=None):
        text = f'pipeline.outputs = ["y"]\ninputs.x = "{x.dtype.name}"\n{lines}'
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            pipeline = perch.loads(text, folder=tmp_path, device="cpu")
            if file:
                pipeline(x=x)
                pipeline.load_table("t", tmp_path / file)
            return pipeline(x=x)["y"], [str(each.message) for each in said]

    return run


INTERP = "tables.v.file = 'levels.csv'\nnodes.y = 'interp(x, t, v)'"
DIGITIZE = "nodes.y = 'digitize(x, t)'"


@pytest.mark.parametrize(
    ("source", "rest", "x", "right"),
    [
        ("file = 'times.csv'", INTERP, [1700000030.5], [5]),
        ("values = [1700000000.5, 1700000060.5]", INTERP, [1700000000], [0]),
        ("expr = '1700000000 + 60 * i', size = 2", INTERP, [1700000030], [5]),
        ("values = [0.1, 0.2, 0.3]", DIGITIZE, EDGES, [1, 2, 3]),
        ("file = 'edges.csv:edge'", DIGITIZE, EDGES, [1, 2, 3]),
        ("expr = '(i + 1) / 10', size = 3", DIGITIZE, EDGES, [1, 2, 3]),
        ("values = [0.1, 0.2]", "nodes.y = 'x + 2 * t[i32(x)]'", [1.0], [1.4]),
        ("values = [0.1, 0.2]", "nodes.y = 'f64(t)'", [1.0], [0.1, 0.2]),
        ("file = 'curve.cube'", "nodes.y = 'x * t[1]'", [1.0], [0.2, 0.2, 0.3]),
    ],
)
def test_the_advice_gives_the_right_value(run, source, rest, x, right):
    [said] = run(f"tables.t = {{ {source} }}\n{rest}", np.array(x))[1]
    assert 'table "t" has no type' in said
    advice = re.search(r'type = "\w+"', said)[0]
    y, said = run(f"tables.t = {{ {source}, {advice} }}\n{rest}", np.array(x))
    assert (y.tolist(), said) == (right, [])
    assert run(f'tables.t = {{ {source}, type = "f32" }}\n{rest}', np.array(x))[1] == []


def test_a_table_in_place(run):
    node = "nodes.y = { op = 'digitize', x = 'x', bins = { values = [0.1, 0.2, 0.3]@ } }"
    [said] = run(node.replace("@", ""), np.array(EDGES))[1]
    assert "y.bins" in said
    y, said = run(node.replace("@", ", type = 'f64'"), np.array(EDGES))
    assert (y.tolist(), said) == ([1, 2, 3], [])


def test_a_table_that_is_loaded_later(run, tmp_path):
    np.save(tmp_path / "edges.npy", EDGES)
    for file in ("edges.csv:edge", "edges.npy"):
        [said] = run(f"tables.t = [1, 2, 3]\n{DIGITIZE}", np.array(EDGES), file)[1]
        assert 'type = "f64"' in said


@pytest.mark.parametrize(
    ("table", "formula", "dtype"),
    [
        ("[0.1, 0.2]", "sum(f64(fir(x, t)))", "f4"),
        ("[0.1, 1e12]", "digitize(x * 0.1, t)", "f4"),
        ("[0.1, 0.2]", "t[x] * 2", "i8"),
        ("[0.1, 0.2]", "lut1d(x, t)", "u1"),
        ("[0.25, 3]", "fir(x, t)", "f8"),
    ],
)
def test_no_warning_where_no_digit_is_missed(run, table, formula, dtype):
    assert run(f"tables.t = {table}\nnodes.y = '{formula}'", np.ones(3, dtype))[1] == []
