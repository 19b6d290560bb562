"""Ops with loops, against the same rounds written out with NumPy."""

import pickle
import re

import numpy as np
import perch
import pytest
from harness import assert_same, pipeline_text, sample, strided

ROOT = """
[ops.root]
inputs = ["a"]
uniforms = { most = 50 }
nodes = { gap = "x * x - a" }
outputs = { value = "x", rounds = "n", gap = "gap", round = "i" }

[ops.root.loop]
rounds = "most"
start = { x = "a", n = "i32(0)" }
next = { n = "n + 1", x = "(x + a / x) / 2" }
until = "abs(gap) < 1e-3"
"""


def newton(a, most):
    x, n = a.copy(), np.zeros(a.shape, np.int32)
    with np.errstate(all="ignore"):
        for _ in range(most):
            stays = ~(abs(x * x - a) < 1e-3)
            x, n = np.where(stays, (x + a / x) / 2, x), n + stays
    return x, n


def loaded(ops, nodes, values, outputs=None, **options):
    return perch.loads(pipeline_text(nodes, values, outputs) + ops, **options)


def op_text(name, inputs, body, loop, more=""):
    return f"[ops.{name}]\ninputs = {list(inputs)}\nbody = {body!r}\n{more}\nloop = {{ {loop} }}\n"


def computed(device, ops, formula, **values):
    inputs = {name: x for name, x in values.items() if isinstance(x, np.ndarray)}
    return np.asarray(loaded(ops, {"y": formula}, values, device=device)(**inputs)["y"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_element_has_its_own_exit(device, dtype):
    a = np.abs(sample(dtype, 1500)) ** 4
    a[::100] = -1  # these never meet the exit
    names = ["value", "rounds", "gap", "round"]
    nodes = {"r": "root(a, most)"} | {name: f"r.{name}" for name in names}
    pipeline = loaded(ROOT, nodes, {"a": a, "most": 0}, names, device=device)
    for most, given in [(0, a), (1, a), (30, a), (7, strided(a)), (7, a[1:2]), (7, a[:0])]:
        results = pipeline(a=given, most=most)
        x, n = newton(given, most)
        for name, expected in zip(names, [x, n, x * x - given, np.int64(n)], strict=True):
            assert_same(results[name], expected, f"{name} after {most}")
    assert_same(pickle.loads(pickle.dumps(pipeline))(a=a, most=9)["value"], newton(a, 9)[0])


def test_the_count_is_no_part_of_the_kernel_unless_it_never_changes():
    def source(ops, most):
        text = 'pipeline.outputs = ["y"]\ninputs.a = "f32"\nnodes.y = "r.value"\n'
        pipeline = perch.loads(text + 'nodes.r = { op = "root", a = "a", most = 50 }\n' + ops)
        pipeline.set(**{"r.most": most})
        return pipeline.plan("sm_90").emit("cuda")

    assert source(ROOT, 12345) == source(ROOT, 7)
    never = ROOT.replace("most = 50", 'most = { value = 50, changes = "never" }')
    assert "12345" in source(never, 12345)


def test_uniform_work_leaves_the_kernel():
    loop = 'rounds = 40, start = { x = "a" }, next = { x = "x * exp(-rate) + sqrt(a)" }'
    ops = op_text("decay", ["a", "rate"], "x", loop)
    pipeline = loaded(ops, {"y": "decay(a, k)"}, {"a": np.float32([1]), "k": 0.5})
    body = pipeline.plan("sm_90").emit("cuda").partition("k0_body(")[2].partition("return out")[0]
    assert "expf(" not in body
    assert body.index("sqrtf(") < body.index("for (")


def test_long_rounds_are_not_unrolled():
    loop = 'rounds = 30, start = { x = "a" }, next = { x = "x - sin(x) ** a / (erf(x) + exp(x))" }'
    pipeline = loaded(op_text("f", "a", "x", loop), {"y": "f(a)"}, {"a": np.float32([1])})
    assert re.search(r"#pragma unroll [12]\s+for \(i32 v", pipeline.plan("sm_90").emit("cuda"))


def test_untyped_starts_take_the_type_and_shape_that_they_meet(device):
    loop = """rounds = 60, start = { x = 0, y = 0.0 }, until = "x * x + y * y > 4", \
              next = { x = "x * x - y * y + cx", y = "2 * x * y + cy" }"""
    cx, cy = np.float32(np.linspace(-2, 1, 67)), np.float32(np.linspace(-1, 1, 9))[:, None]
    x, y, n = np.float32(0), np.float32(0), np.zeros((9, 67), np.int64)
    for _ in range(60):
        stays = ~(x * x + y * y > 4)
        x, y = np.where(stays, x * x - y * y + cx, x), np.where(stays, 2 * x * y + cy, y)
        n += stays
    ops = op_text("escape", ["cx", "cy"], "i", loop) + op_text("last", ["cx", "cy"], "x", loop)
    assert_same(computed(device, ops, "escape(cx, cy)", cx=cx, cy=cy), n)
    assert_same(computed(device, ops, "last(cx, cy)", cx=cx, cy=cy), x)


@pytest.mark.parametrize(
    ("dtype", "start", "following"),
    [
        ("u1", "a", "x * 3 + 1"),
        ("i4", "a", "x / 2 + i"),
        ("f4", "1", "x * a / (i + 1)"),
        ("f4", "False", "x | (a > i)"),
        ("f4", "0", "x + (a > i)"),
        ("f8", "0.5", "a"),
        ("i2", "a", "a * i - x"),
    ],
)
@pytest.mark.parametrize("rounds", [3, 70])
def test_types_are_those_of_a_python_loop(device, dtype, start, following, rounds):
    a = sample(dtype, (5, 3))
    x = eval(start)
    for i in range(rounds):
        x = eval(following, {"x": x, "a": a, "i": i})
    loop = f'rounds = {rounds}, start = {{ x = "{start}" }}, next = {{ x = "{following}" }}'
    assert_same(computed(device, op_text("f", "a", "x", loop), "f(a)", a=a), x)


@pytest.mark.parametrize("rounds", ["5", "50", "k"])
def test_all_values_come_from_before_the_round(device, rounds):
    loop = (
        'rounds = "n", start = { p = "a", q = 1, r = 0 }, next = { p = "q", q = "r", r = "p + q" }'
    )
    a = p = sample(np.int64, 40)
    q, r = 1, 0
    for _ in range(eval(rounds, {"k": 11})):
        p, q, r = q, r, p + q
    ops = op_text("f", "an", "[p, q, r]", loop)
    assert_same(computed(device, ops, f"f(a, {rounds})", a=a, k=11), np.stack([p, q, r]))


def test_a_round_reads_tables_rows_and_other_ops(device):
    following = "s + t[i] * a[i] + poly(s / 8, t) + t[i32(s)] + interp(s, t, t)"
    loop = f'rounds = "size(a, 0)", start = {{ s = 0 }}, next = {{ s = "({following}) % 5" }}'
    a, t, s = np.float64(sample(np.int8, (4, 600))), np.array([0.0, 1, 2, 4]), np.zeros(600)
    for i in range(4):
        looked_up = t[np.minimum(np.int32(s), 3)]
        s = (s + t[i] * a[i] + np.polyval(t[::-1], s / 8) + looked_up + np.interp(s, t, t)) % 5
    assert_same(computed(device, op_text("f", "at", "s", loop), "f(a, t)", a=a, t=t), s, atol=1e-9)


def test_loops_within_loops(device):
    loop = 'rounds = "n", start = { s = 0 }, next = { s = "s + root(s + a, i).value" }'
    ops = ROOT + op_text("f", "an", "s", loop + ', until = "s > 40"')
    a, s = np.abs(sample(np.float32, 700)), np.float32(0)
    for i in range(6):
        s = np.where(s > 40, s, s + newton(s + a, i)[0])
    assert_same(computed(device, ops, "f(a, n)", a=a, n=6), s)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("diff(f(a + b))", lambda f, a, b: np.diff(f(a + b))),
        ("transpose(f(a + b))", lambda f, a, b: f(a + b).T),
        ("f(a + b)[i8(b[:, 0]), 2]", lambda f, a, b: f(a + b)[np.minimum(np.int8(b[:, 0]), 4), 2]),
        ("max(f(a), axis=1)", lambda f, a, b: f(a).max(axis=1)),
        ("f(a / max(a, 1, True))", lambda f, a, b: f(a / a.max(axis=1, keepdims=True))),
        ("f(a) / max(f(a))", lambda f, a, b: f(a) / f(a).max()),
        ("f(max(a)) + b", lambda f, a, b: f(a.max()) + b),
        ("f(compress(a > 1, a))", lambda f, a, b: f(a[a > 1])),
        ("f(f32(u8(a)) + 1)", lambda f, a, b: f(np.float32(np.uint8(a)) + 1)),
        ("f(f32([2, 9]))[1] * a", lambda f, a, b: f(np.float32(9)) * a),
    ],
)
def test_a_loop_among_other_ops(device, formula, expected):
    ops = ROOT + '[ops.f]\ninputs = ["a"]\nbody = "root(a).value"'
    a, b = (np.abs(sample(np.float32, (5, 70), seed)) for seed in (1, 2))
    actual = computed(device, ops, formula, a=a, b=b)
    assert_same(actual, expected(lambda x: newton(np.asarray(x), 50)[0], a, b))


def test_a_carried_value_that_is_broadcast_under_a_lookup():
    loop = 'rounds = 3, start = { x = "a" }, next = { x = "b + x" }'
    a, b, k = np.arange(9.0), np.ones(9), np.int8([3, 0, 8])
    pipeline = loaded(op_text("f", "ab", "x", loop), {"y": "f(a, b)[k]"}, {"a": a, "b": b, "k": k})
    assert_same(pipeline(a=a, b=b, k=k)["y"], a[k] + 3)


GOOD = {"rounds": "3", "start": '{ x = "a" }', "next": '{ x = "x + 1" }'}


@pytest.mark.parametrize(
    ("changed", "line", "message"),
    [
        ({"rounds": None}, 8, 'needs "rounds"'),
        ({"next": None}, 8, '"next"'),
        ({"untill": '"x > 1"'}, 12, 'did you mean "until"'),
        ({"start": "{}"}, 8, "must start from 1 to 256 values"),
        ({"start": '{ x = "a", z = 0 }'}, 10, '"z" has a start, but no next value'),
        ({"next": '{ x = "x", z = 0 }'}, 11, '"z" has a next value, but no start'),
        ({"next": '{ x = "x + z" }'}, 11, 'no parameter, node or carried value "z"'),
        ({"start": '{ a = "1" }'}, 10, 'already has the name "a"'),
        ({"start": '{ i = "1" }'}, 10, '"i" is the round'),
        ({"start": '{ x = "twice" }'}, 10, 'the start of "x" cannot use "twice"'),
        ({"rounds": '"i + 1"'}, 9, '"rounds" cannot use "i"'),
        ({"rounds": "1e3"}, 9, "must be an integer, not f64"),
        ({"rounds": '"i32(a)"'}, 9, "does not depend on the data"),
        ({"rounds": "-1"}, 9, "must be from 0 to 1073741824"),
        ({"rounds": '"2 ** 30 + 1"'}, 9, "must be from 0 to 1073741824"),
        ({"until": '"x - 1"'}, 12, '"until" must be a bool'),
        ({"next": '{ x = "x - mean(x)" }'}, 11, "cannot reduce, scan or sort"),
        ({"next": '{ x = "x + cumsum(a * i)" }'}, 11, "cannot reduce, scan or sort"),
        ({"next": '{ x = "flip(twice)" }'}, 11, "cannot index, shift or reshape"),
        ({"next": '{ x = "x[0] + a" }'}, 11, "cannot index, shift or reshape"),
        ({"next": '{ x = "fir(x, [1, 1])" }'}, 11, "cannot index, shift or reshape"),
        ({"next": '{ x = "a[1:]" }'}, 11, "do not broadcast"),
        ({"next": '{ x = "f(x)" }'}, 7, "calls itself"),
    ],
)
def test_mistakes(changed, line, message):
    keys = "".join(f"{key} = {value}\n" for key, value in (GOOD | changed).items() if value)
    ops = '[ops.f]\ninputs = ["a"]\nnodes.twice = "2 * x"\nbody = "x"\n[ops.f.loop]\n' + keys
    with pytest.raises(perch.Error, match=rf"(?s):{line}:\d+.*{message}"):
        computed("cpu", ops, "f(a)", a=np.arange(4.0))


def test_a_count_past_the_limit_is_refused_and_the_next_run_works():
    a = np.array([4.0])
    pipeline = loaded(ROOT, {"y": "root(a, most).value"}, {"a": a, "most": 1}, device="cpu")
    for most in (-1, 2**30 + 1, 2**32):
        with pytest.raises(perch.Error, match='the rounds of "root" must be from 0'):
            pipeline(a=a, most=most)
    assert_same(pipeline(a=a, most=2**30)["y"], newton(a, 9)[0])


def test_the_limit_of_nesting():
    ops = 'ops.f0 = { inputs = ["a"], body = "a + 1" }\n'
    for depth in range(1, 6):
        loop = f'rounds = 2, start = {{ x = "a" }}, next = {{ x = "f{depth - 1}(x)" }}'
        ops += op_text(f"f{depth}", "a", "x", loop)
    assert computed("cpu", ops, "f4(a)", a=np.zeros(2)).tolist() == [16, 16]
    with pytest.raises(perch.Error, match="more than 4 deep"):
        computed("cpu", ops, "f5(a)", a=np.zeros(2))
