"""A CSV column of text as the keys of a sum."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

SALES = (
    'region,code,amount\nnorth,70,1.5\n"south, far",9,2\nnorth,70,4\n,9,8\nÖst,12,16\nnorth,9,32\n'
)
TOTALS = [["north", "37.5"], ["south, far", "2"], ["", "8"], ["Öst", "16"]]


def run(command, formula, out="k,y", keys="s.csv:region", type="i32", flags=(), rest="", **more):
    if not Path("s.csv").exists():
        Path("s.csv").write_text(SALES, encoding="utf-8")
    inputs = f'inputs = {{ k = "{type}", x = "f64" }}'
    command.save("p.toml", f'pipeline.outputs = ["y"]\n{inputs}\nnodes.y = "{formula}"\n{rest}')
    files = [f"--in=k={keys}", "--in=x=s.csv:amount", f"--out={out}=y.csv"]
    return command.run(*files, *flags, **more)


def written():
    with open("y.csv", encoding="utf-8", newline="") as file:
        return [[cell.removesuffix(".0") for cell in row] for row in csv.reader(file)][1:]


@pytest.mark.parametrize("out", ["k,y", "region,y"])
@pytest.mark.parametrize(
    "formula", ["segment_sum(x, k)", "segment_sum(x, keys=k, length=4)", "bincount(k, weights=x)"]
)
def test_a_row_for_each_key(command, formula, out):
    assert run(command, formula, out).stderr == ""
    assert written() == TOTALS


def test_a_row_for_each_of_the_input(command):
    assert run(command, "x - segment_min(x, k)[k]").stderr == ""
    names = ["north", "south, far", "north", "", "Öst", "north"]
    gaps = ["0", "0", "2.5", "0", "0", "30.5"]
    assert written() == [list(row) for row in zip(names, gaps, strict=True)]


@pytest.mark.parametrize(
    "formula", ["sort(t)", "topk(t, 4)", "flip(t) * 2", "t[argsort(t)]", "roll(t, 1)"]
)
@pytest.mark.parametrize("length", [4, None])
def test_rows_that_have_left_their_keys_get_a_warning(command, formula, length):
    done = run(command, formula, rest=f'nodes.t = "segment_sum(x, k, {length})"')
    assert '"y" comes of a sort or a lookup' in done.stderr


@pytest.mark.parametrize(
    "formula",
    [
        "segment_sum(x, k, 5) + 0 * topk(t, 1)[0] + 0 * t[2] + 0 * median(t)",
        "segment_sum(stack([-x, x], 1), k, 5)[:, 1]",
        "sort(segment_sum(stack([-x, x], 1), k, 5))[:, 1]",
        "total(x, k)",
    ],
)
def test_rows_that_stay_with_their_keys_get_their_names(command, formula):
    rest = 'nodes.t = "segment_sum(x, k)"\n[ops.total]\ninputs = ["v", "g"]\n'
    rest += 'body = "segment_sum(v, where(v > 0, g, -1), 5)"'
    assert run(command, formula, rest=rest, keys="s.csv:region:key=yes").stderr == ""
    assert written() == [*TOTALS, ["", "0"]]


def test_a_share_of_the_whole_is_no_row_of_a_key(command):
    assert run(command, "x * 63.5 / sum(segment_sum(x, k))").stderr == ""
    assert [float(row[1]) for row in written()] == [1.5, 2, 4, 8, 16, 32]


def test_keys_of_a_state_frame_by_frame(command):
    rest = 'state.seen = { start = 0, next = "seen + segment_sum(x, k, 4)" }'
    assert run(command, "seen[k]", rest=rest, flags=["--frames=x,k"]).stderr == ""
    assert [row[1] for row in written()] == ["0", "0", "1.5", "0", "0", "5.5"]


def test_other_lengths(command):
    run(command, "segment_sum(x, k, 5)")
    assert written() == [*TOTALS, ["", "0"]]
    assert "written row by row" in run(command, "segment_sum(x, k, 6)").stderr
    assert "has 4 keys" in run(command, "segment_sum(x, k, 3)", status=2).stderr


def test_the_setting(command):
    run(command, "segment_sum(x, k)", keys="s.csv:code:key=yes")
    assert written() == [["70", "5.5"], ["9", "42"], ["12", "16"]]
    assert ":key=yes" in run(command, "x + k", status=2).stderr
    for keys, type, message in [
        ("s.csv:region:key=no", "i32", "is not a number"),
        ("s.csv:region:key=yes", "f32", "keys are read as integers"),
        ("s.csv:key=yes", "i32", "from one column"),
    ]:
        failed = run(command, "segment_sum(x, i32(k))", keys=keys, type=type, status=2)
        assert message in failed.stderr


def test_many_keys_whole_and_in_chunks(command):
    random, totals = np.random.default_rng(0), defaultdict(int)
    rows = [(f"station {key:05}", key % 7) for key in random.integers(0, 300, 70_000)]
    Path("s.csv").write_text("region,amount\n" + "".join(f"{k},{x}\n" for k, x in rows))
    for name, amount in rows:
        totals[name] += amount
    run(command, "segment_sum(x, k, 300)")
    assert written() == [[name, str(total)] for name, total in totals.items()]
    assert run(command, "segment_sum(x, k, 300)", "y", flags=["--memory=500K"]).stderr == ""
    assert written() == [[str(total)] for total in totals.values()]
    assert "more keys than" in run(command, "bincount(k)", type="u8", status=2).stderr
