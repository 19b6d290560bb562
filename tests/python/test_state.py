"""State between runs, against the loop in NumPy that it stands for."""

import copy
import pickle

import numpy as np
import perch
import pytest

RANDOM = np.random.default_rng(16)


def load(state, nodes="", outputs='["y"]', x='"f32"', more="", **options):
    text = f"[pipeline]\noutputs = {outputs}\n[inputs]\nx = {x}\n"
    text += f"[state]\n{state}\n[nodes]\n{nodes}\n{more}"
    return perch.loads(text, **{"device": "cpu"} | options)


def summing(**options):
    return load('total = { start = 0, next = "y" }', 'y = "total + x"', **options)


def values(*numbers):
    return np.float32(numbers)


@pytest.mark.parametrize("launcher", ["nvrtc", "thrust"])
def test_the_first_run_takes_start_and_later_ones_next(device, launcher):
    p = load(
        'previous = { start = "x", next = "y" }',
        'y = "0.75 * previous + 0.25 * x"',
        outputs='["y", "previous"]',
        x='"u8"',
        device=device,
        launcher=launcher,
    )
    for shape in [(5, 7, 3), (5, 7, 3), (300,)] if launcher == "nvrtc" else [(5, 7, 3)] * 2:
        frames = RANDOM.integers(0, 256, (4, *shape), np.uint8)
        previous = np.float32(frames[0])
        for frame in frames:
            results = p(x=frame)
            np.testing.assert_array_equal(results["previous"], previous, strict=True)
            previous = 0.75 * previous + 0.25 * np.float32(frame)
            np.testing.assert_array_equal(results["y"], previous, strict=True)
        p.reset()


def test_all_states_step_at_once(device):
    p = load(
        'a = { start = 0, next = "b" }\nb = { start = 1, next = "a + b" }',
        outputs='["a"]',
        device=device,
    )
    assert [p()["a"].item() for _ in range(8)] == [0, 1, 1, 2, 3, 5, 8, 13]


def test_a_delay_line_takes_its_type_and_shape_from_what_feeds_it(device):
    p = load(
        'c = { start = 0, next = "b" }\nb = { start = 0, next = "a" }\n'
        'a = { start = 0, next = "x" }',
        'y = "c[::-1, 0]"',
        x='"i16"',
        device=device,
    )
    frames = RANDOM.integers(-99, 99, (6, 4, 5), np.int16)
    delayed = np.concatenate([np.zeros_like(frames[:3]), frames])
    for frame, expected in zip(frames, delayed, strict=False):
        np.testing.assert_array_equal(p(x=frame)["y"], expected[::-1, 0], strict=True)


def test_a_count_stays_untyped(device):
    p = load(
        'n = { start = 1, next = "n + 1" }\naverage = { start = 0, next = "y" }',
        'y = "average + (x - average) / n"',
        device=device,
    )
    frames = RANDOM.random((9, 50), np.float32)
    for count, frame in enumerate(frames, 1):
        np.testing.assert_allclose(p(x=frame)["y"], frames[:count].mean(0), 1e-6, strict=True)


@pytest.mark.parametrize("name", ["bool", "u8", "i64", "f16", "f64"])
def test_keeps_any_type(device, name):
    p = load('last = { start = "x", next = "x" }', outputs='["last"]', x=f'"{name}"', device=device)
    dtype = {"bool": bool, "u8": np.uint8, "i64": np.int64, "f16": np.float16, "f64": float}[name]
    frames = RANDOM.integers(0, 3, (3, 11)).astype(dtype)
    for frame, expected in zip(frames, frames[[0, 0, 1]], strict=True):
        np.testing.assert_array_equal(p(x=frame)["last"], expected, strict=True)


def test_survives_other_size_classes_strides_and_literals(device):
    p = load(
        'counts = { start = 0, next = "y" }',
        'y = "counts + histogram(x * gain, bins=4, lo=0, hi=4)"',
        more='[uniforms]\ngain = { value = 1, changes = "never" }',
        device=device,
    )
    expected = np.zeros(4, np.int64)
    for length, step, gain in [(9, 1, 1), (2**18 + 1, 1, 1), (0, 1, 1), (40, 2, 1), (9, 1, 2)]:
        x = np.float32(RANDOM.integers(0, 4, length))[::step]
        expected += np.histogram(x * gain, 4, (0, 4))[0]
        out = np.zeros(4 * step, np.int64)[::step]
        p(x=x, gain=gain, out=out)
        np.testing.assert_array_equal(out, expected)


def test_an_output_may_replace_the_input_that_is_kept(device):
    p = load('last = { start = 0, next = "x" }', 'y = "x[::-1] + last"', device=device)
    x = values(1, 2, 3)
    p(x=x, out=x)
    p(x=x, out=x)
    assert x.tolist() == [2, 4, 6]


def test_a_run_that_fails_leaves_the_state(device):
    p = load(
        'total = { start = 0, next = "total + x" }',
        'y = "total + compress(x > 0, x)"',
        device=device,
    )
    with pytest.raises(perch.Error, match="kept 2"):
        p(x=values(9, 9, -9))
    assert p(x=values(1, 2, 3))["y"].tolist() == [1, 2, 3]
    with pytest.raises(perch.Error, match="kept 2"):
        p(x=values(9, 9, -9))
    with pytest.raises(perch.Error, match=r'"total" is f32\(3,\) .* needs f32\(2,\)') as raised:
        p(x=values(9, 9))
    assert raised.value.line == 6
    assert "reset()" in str(raised.value)
    assert p(x=values(1, 1, 1))["y"].tolist() == [2, 3, 4]


@pytest.mark.parametrize("clone", [copy.copy, lambda p: pickle.loads(pickle.dumps(p))])
def test_a_copy_goes_on_by_itself(device, clone):
    p = summing(device=device)
    fresh = clone(p)
    p(x=values(1, 2))
    after_one = clone(p)
    p(x=values(1, 2))
    after_two = clone(p)
    p.reset()
    after_reset = clone(p)
    for each, expected in [(after_one, [11, 22]), (after_two, [12, 24]), (p, [10, 20])]:
        assert each(x=values(10, 20))["y"].tolist() == expected
    for each in (fresh, after_reset):
        assert each(x=values(1, 2, 3))["y"].tolist() == [1, 2, 3]
    with pytest.raises(perch.Error, match="from the last run"):
        clone(after_one)(x=values(1, 2, 3))


def test_an_input_that_only_a_later_run_shows_is_needed():
    p = load('y = { start = 0, next = "x" }')
    with pytest.raises(perch.Error, match='"x" is not given'):
        p()


def test_a_state_that_no_output_needs_is_dropped():
    p = load('unused = { start = 0, next = "unused + x" }', 'y = "x"\nz = "unused[1:]"')
    assert [p(x=np.ones(n, np.float32))["y"].size for n in (2, 3)] == [2, 3]
    assert "the state" not in str(p.plan())


def test_shows_in_the_plan():
    plan = summing().plan("sm_90", shapes={"x": (100, 300)}).to_dict()
    assert [step["writes"] for step in plan["steps"]] == [["y", "total.next"]]
    assert any('the state "total", f32(100, 300)' in note for note in plan["notes"])


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ("y = 0", "must be a table"),
        ("y = { start = 0 }", '"next"'),
        ('y = { start = 0, nxt = "x" }', 'did you mean "next"'),
        ('y = { start = 0, next = "z" }', 'unknown name "z"'),
        ('y = { start = 0, next = "nope(x)" }', '"nope"'),
        ('y = { start = "y", next = "x" }', "depends on itself"),
        ('x = { start = 0, next = "x" }', "already taken"),
        ('y = { start = "x", next = "concatenate([y, x])" }', r"\(3,\), but its next .* \(6,\)"),
        ('y = { start = "x", next = "x[:1]" }', r"\(3,\), but its next .* \(1,\)"),
        ('y = { start = 0, next = "compress(x > 0, x)" }', "cannot depend on the data"),
        ("\n".join(f"s{n} = {{ start = 0, next = 0 }}" for n in range(257)), "more than 256"),
    ],
    ids=range(11),
)
def test_faults_have_a_place(state, message):
    with pytest.raises(perch.Error, match=message) as raised:
        load(state)(x=values(1, 2, 3))
    assert raised.value.line >= 6


def test_says_where_it_cannot_be_kept():
    with pytest.raises(perch.Error, match='"total" is kept between runs.*Thrust'):
        summing().plan().emit("thrust")
    p = load('total = { start = 0, next = "y" }', 'y = "total + cumsum(x * 2) * x"', memory="64K")
    assert p(x=values(1, 2))["y"].tolist() == [2, 12]
    p.reset()
    with pytest.raises(perch.Error, match='"total" is kept between runs.*memory'):
        p(x=np.ones(1 << 20, np.float32))


def test_a_run_on_files_starts_afresh_and_leaves_the_state(tmp_path):
    p = summing()
    p(x=values(5, 5))
    np.save(tmp_path / "x.npy", np.float32([[1, 2], [3, 4]]))
    files = {"x": tmp_path / "x.npy"}
    assert perch.run_files(p, files)["y"].tolist() == [[1, 2], [3, 4]]
    assert perch.run_files(p, files, frames="x")["y"].tolist() == [[1, 2], [4, 6]]
    assert p(x=values(1, 1))["y"].tolist() == [6, 6]
