"""What a settings panel and a safe reload need: descriptions, files and checks."""

import math
import pickle
import re

import numpy as np
import perch
import pytest
from numpy.testing import assert_array_equal

SETTINGS = """
pipeline.outputs = ["y"]
inputs.x = "f32"
uniforms.gain = { value = 1.5, type = "f32", min = 0, max = 4, changes = "rarely", doc = "Louder" }
uniforms.balance = [2, 1]
tables.curve = { values = [1, 2, 4], min = 1 }
tables.ramp = { expr = "i", size = 4 }
tables.coarse = { values = [0.5], type = "bf16" }
ops.amplify = { inputs = ["a"], uniforms.by = { value = 1.0, max = 9 }, body = "a * by" }
nodes.y = { op = "amplify", a = "x * gain", by = 3 }
"""


def facts(description):
    initial = None if description.initial is None else description.initial.tolist()
    return description.min, description.max, initial, description.changes


def test_descriptions_keep_the_first_value():
    p = perch.loads(SETTINGS, device="cpu")
    p.set(gain=2, curve=[5, 6])
    p.set(gain=3)
    for each in (p, p.copy()):
        described = each.inputs | each.uniforms | each.tables
        assert {name: facts(description) for name, description in described.items()} == {
            "x": (-math.inf, math.inf, None, ""),
            "gain": (0, 4, 1.5, "rarely"),
            "balance": (-math.inf, math.inf, [2, 1], "often"),
            "y.by": (-math.inf, 9, 3, "often"),
            "curve": (1, math.inf, [1, 2, 4], "rarely"),
            "ramp": (-math.inf, math.inf, None, "rarely"),
            "coarse": (-math.inf, math.inf, [0.5], "rarely"),
        }
    with pytest.raises(ValueError, match="read-only"):
        p.tables["curve"].initial[0] = 9
    p.set(gain=p.uniforms["gain"].initial, curve=p.tables["curve"].initial)
    assert p.get("gain") == 1.5
    assert_array_equal(p.get("curve"), [1, 2, 4])


def test_descriptions_compare_and_hash_by_their_first_four_fields():
    gain = perch.loads(SETTINGS, device="cpu").uniforms["gain"]
    assert {gain} == {perch.Description("gain", "f32", (), "Louder")}


def test_files_are_those_that_were_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("own.csv", "other.csv", "later.csv", "f1.csv", "f2.csv"):
        (tmp_path / name).write_text("a,b\n1,2\n3,4\n")
    (tmp_path / "ops.toml").write_text('ops.look = { tables.t = "own.csv:a", body = "t[0]" }')
    (tmp_path / "p.toml").write_text(
        'include = "ops.toml"\npipeline.outputs = ["x"]\n'
        'inputs.x = { type = "f32", file = "data.npy" }\n'
        'tables = { again = "own.csv:b", replaced = "absent.csv", stack = "f?.csv:stack=yes" }'
    )
    p = perch.load("p.toml", device="cpu", tables={"replaced": "other.csv"})
    names = ["p.toml", "ops.toml", "own.csv", "other.csv", "f1.csv", "f2.csv"]
    assert p.files == [tmp_path / name for name in names]
    p.load_table("replaced", "later.csv")
    (tmp_path / "own.csv").unlink()
    assert p.copy().files == [tmp_path / name for name in [*names, "later.csv"]]
    assert pickle.loads(pickle.dumps(p)).files == perch.loads(SETTINGS).files == []


def pipeline(y="x * 2", inputs='x = "f32"', outputs='"y"', more=""):
    text = f'pipeline.outputs = [{outputs}]\ninputs = {{ {inputs} }}\nnodes.y = "{y}"\n{more}'
    return perch.loads(text, device="cpu")


def test_check_finds_what_loading_does_not():
    pipeline().check()
    with pytest.raises(perch.Error) as refusal:
        pipeline("x & 1").check()
    assert refusal.value.line == 3 and "f32" in str(refusal.value)
    rows = pipeline("x + [1, 2, 3, 4, 5]")
    rows.check({"x": (2, 5)})
    with pytest.raises(perch.Error, match="broadcast"):
        rows.check({"x": 4})


def test_check_finds_a_size_that_a_run_would_refuse():
    largest = pipeline("topk(x, 5)")
    largest.check()
    largest.check({"x": 5})
    with pytest.raises(perch.Error) as by_run:
        largest(x=np.zeros(4, np.float32))
    with pytest.raises(perch.Error) as by_check:
        largest.check({"x": 4})
    assert str(by_check.value) == str(by_run.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": "x & 1"}, ":3:"),
        ({"y": "f64(x)"}, 'the output "y" is f64, but f32 in the running pipeline'),
        ({"y": "x[1:]"}, 'the output "y" has the shape (5,), but (6,) in the running pipeline'),
        ({"y": "compress(x > 0, x)"}, 'the length of the output "y" follows the data'),
        ({"inputs": 'x = "i16"'}, 'the input "x" is i16, but f32 in the running pipeline'),
        ({"inputs": 'x = { type = "f32", shape = 4 }'}, "(6,)"),
        ({"y": "w", "inputs": 'w = "f32"'}, 'has the input "x", and this one does not'),
        ({"y": "x + w", "inputs": 'x = "f32", w = "f32"'}, 'this needs the input "w"'),
        ({"outputs": '"x"'}, '<pipeline>: error: the running pipeline has the output "y"'),
        ({"outputs": '"y", "x"'}, 'the running pipeline has no output "x"'),
    ],
)
def test_a_replacement_that_would_break_a_call_is_refused(change, cause):
    with pytest.raises(perch.Error, match=re.escape(cause)):
        pipeline(**change).check_replaces(pipeline(), {"x": 6})


def test_a_replacement_may_change_all_that_calls_do_not_see():
    kept = 'state.total = { start = "0", next = "y" }\nuniforms.gain = 3.0'
    running = pipeline("x + total", outputs='"x", "y"', more=kept)
    x = np.ones(2, "f4")
    running(x=x)
    pipeline("x[::-1]", 'unused = "u8", x = "f32"', '"y", "x"').check_replaces(running)
    running.check_replaces(running)
    assert_array_equal(running(x=x)["y"], [2, 2])


def test_a_length_that_follows_the_data_may_replace_another():
    running = pipeline("compress(x > 0, x)")
    pipeline("compress(x > 1, x) * 2").check_replaces(running, {"x": 6})
    pipeline("x").check_replaces(running, {"x": 6})


def test_no_size_is_refused_that_was_only_assumed():
    packed = pipeline("unpack_mipi(x, 10)", 'x = "u8"')
    packed.copy().check_replaces(packed)
    with pytest.raises(perch.Error, match="groups of 5"):
        packed.copy().check_replaces(packed, {"x": 12})


def test_a_refusal_tells_of_shapes_that_were_assumed():
    rows = pipeline("x[:, ::-1]")
    rows.check_replaces(pipeline(), {"x": (2, 3)})
    with pytest.raises(perch.Error, match='no shape for "x"'):
        rows.check_replaces(pipeline())


def test_what_was_bound_must_be_bound_again():
    running, new = (pipeline("x * flat", 'x = "f32", flat = "f32"') for _ in range(2))
    running.bind(flat=np.ones(3, "f4"))
    with pytest.raises(perch.Error, match='"flat" is bound in the running pipeline'):
        new.check_replaces(running, {"x": 3})
    new.bind(flat=np.ones(3, "f4"))
    new.check_replaces(running, {"x": 3})
    pipeline().check_replaces(running, {"x": 3})
