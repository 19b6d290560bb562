"""Ops with named steps and several results."""

import pickle

import numpy as np
import perch
import pytest
from harness import assert_same

SCORES = """
[ops.scores]
inputs = ["a"]
uniforms = { ddof = 0.0 }
nodes = { spread = "std(centred, ddof=ddof)", centred = "a - centre", centre = "mean(a)" }
outputs = { value = "centred / spread", centre = "centre", ends = ["min(a)", "max(a)"] }
"""
X = np.array([1.0, 2.0, 6.0, 7.0])


def loaded(nodes, ops=SCORES, outputs=("y",), device="cpu"):
    text = f'pipeline.outputs = {list(outputs)}\ninputs.x = "f64"\n{ops}\n[nodes]\n{nodes}'
    return perch.loads(text, device=device)


def test_later_nodes_read_the_results(device):
    nodes = """
        y = "r.value"
        r = "scores(x)"
        z = "r.ends[..., 1] - r.centre + scores(2 * x).centre"
    """
    pipeline = loaded(nodes, outputs=["y", "z"], device=device)
    for each in (pipeline, pickle.loads(pickle.dumps(pipeline))):
        results = each(x=X)
        assert_same(results["y"], (X - X.mean()) / X.std(), ulp=4)
        assert_same(results["z"], X.max() + X.mean())


def test_a_node_has_both_uniforms_and_results(device):
    nodes = 'r = { op = "scores", a = "x", ddof = 0 }\ny = "r.value + `r.ddof`"'
    result = loaded(nodes, device=device)(x=X, **{"r.ddof": 1.5})["y"]
    assert_same(result, (X - X.mean()) / X.std(ddof=1.5) + 1.5, ulp=8)


def test_ops_read_and_pass_on_the_results_of_others(device):
    ops = f"""{SCORES}
        [ops]
        of_squares = {{ inputs = ["a"], body = "scores(a * a)" }}
        span = {{ inputs = ["a"], nodes = {{ r = "of_squares(a)" }}, body = "diff(r.ends)" }}
    """
    assert loaded('y = "span(x)"', ops, device=device)(x=X)["y"].tolist() == [48]


def test_a_step_that_is_used_twice_is_built_once():
    steps = ", ".join(f's{at + 1} = "s{at} + s{at}"' for at in range(200))
    ops = f'ops.grow = {{ inputs = ["s0"], nodes = {{ {steps} }}, body = "s200" }}'
    pipeline = pickle.loads(pickle.dumps(loaded('y = "grow(x)"', ops)))
    assert_same(pipeline(x=X)["y"], X * 2.0**200)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ('y = "scores(x)"', r'(?s)cannot be an output.*value = "y\.value"'),
        ('y = "scores(x) + 1"', r"add \.value or \.centre"),
        ('y = "scores(x).vlaue"', r'(?s):11:6: .*no result "vlaue".*did you mean "value"'),
        ('y = "x.T"', 'one value, so it has no result "T"'),
        ('y = "x.mean()"', r"write mean\(x\)"),
        ('y = "np.pi"', "no modules"),
        ('y = "x."', "expected the name of a result"),
        ('y = "r.ddof"\nr = { op = "scores", a = "x", ddof = 0 }', "backquotes: `r.ddof`"),
    ],
)
def test_results_that_are_misused(nodes, message):
    with pytest.raises(perch.Error, match=message):
        loaded(nodes)(x=X)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('nodes = { b = "c", c = "b" }, body = "b"', "in the cycle"),
        ('nodes = { a = "1" }, body = "a"', 'already has a parameter named "a"'),
        ('nodes = { gap = "a" }, body = "gpa"', 'did you mean "gap"'),
        ('nodes = { b = "f(a)" }, body = "a"', "calls itself"),
        ('nodes = { b = "10 ** 20" }, body = "a"', "does not fit"),
        ('outputs = { b = "a", c = "b" }', 'no parameter "b"'),
        ('outputs = { b = "a" }, body = "a"', 'both "body" and "outputs"'),
        ("outputs = {}", "has no outputs"),
    ],
)
def test_ops_that_are_wrongly_declared(keys, message):
    with pytest.raises(perch.Error, match=message):
        loaded('y = "x"', f'ops.f = {{ inputs = ["a"], {keys} }}')


def test_an_op_hides_a_built_in_one_that_the_first_release_lacked():
    op = 'ops.{} = {{ inputs = ["a"], body = "a + 1" }}\n'
    pipeline = loaded('y = "average(x)"', op.format("average"))
    for each in (pipeline, pickle.loads(pickle.dumps(pipeline))):
        assert_same(each(x=X)["y"], X + 1)
    assert loaded('y = "average(x)"')(x=X)["y"] == 4
    with pytest.raises(perch.Error, match='already an op named "mean"'):
        loaded('y = "x"', op.format("mean"))
