"""Flags, printed results, exit statuses, and what a failure leaves behind."""

import io
import json
import os
import re
import resource
import subprocess

import numpy as np
import pytest

PIPELINE = """\
[pipeline]
outputs = ["y", "total"]

[inputs]
x = { type = "f32", shape = ["n"], file = "x.csv" }

[uniforms]
gain = { value = 2.0, min = 0, max = 10 }

[tables]
curve = { values = [0, 10], type = "f32" }

[nodes]
scaled = "x * gain"
y = "lut1d(scaled, curve)"
total = "sum(y)"
"""


@pytest.fixture
def perch(command):
    command.save("p.toml", PIPELINE)
    command.save("x.csv", "x\n0.125\n0.25\n")
    return command


def test_run_prints_the_outputs_that_it_does_not_write(perch):
    done = perch.run()
    assert (done.stdout, done.stderr) == ("y = [2.5, 5.0]\ntotal = 7.5\n", "")
    assert perch.run("--out", "y=y.npy").stdout == "total = 7.5\n"
    assert np.load("y.npy").tolist() == [2.5, 5]


def test_flags_replace_uniforms_tables_and_inputs(perch):
    perch.save("t.csv", "a,b\n0,100\n0,200\n")
    np.save("other.npy", [0.5])
    flags = ["--set", "gain=0.5", "--table", "curve=t.csv:b", "--in=x=other.npy", "--threads", 1]
    assert perch.results(*flags) == {"y": [125], "total": 125}
    assert json.loads(perch("run", *flags, "--json", "p.toml").stdout)["total"] == 125


@pytest.mark.parametrize("kind", ["f16", "f32", "f64"])
def test_printed_digits_read_back_as_the_same_bits(perch, kind):
    size = int(kind[1:]) // 8
    values = np.frombuffer(np.random.default_rng(1).bytes(2000 * size), f"f{size}")
    values = np.append(values, np.array([np.inf, -np.inf, np.nan], values.dtype))
    np.save("x.npy", values)
    perch.pipeline(f'"{kind}"')
    printed = np.array([float(each) for each in perch.results("--in", "x=x.npy")["y"]])
    np.testing.assert_array_equal(printed.astype(values.dtype), values)
    perch.run("--in", "x=x.npy", "--out", "y=y.csv")
    np.testing.assert_array_equal(np.loadtxt("y.csv", skiprows=1).astype(values.dtype), values)


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("uint64", [[0, 2**64 - 1]]),
        ("int64", [-(2**63), 2**53 + 1]),
        ("int8", -128),
        ("bool", [True, False]),
        ("float32", [0.1, 3.0, -0.0, 1e30]),
        ("float64", []),
    ],
)
def test_json_holds_each_value_exactly_and_in_its_own_kind(perch, dtype, values):
    np.save("x.npy", np.array(values, dtype))
    perch.pipeline(f'"{dtype}"')
    assert repr(perch.results("--in=x=x.npy")) == repr({"y": values})
    assert perch.results("--in=x=x*.npy") == {"file": "x.npy", "results": {"y": values}}


def test_a_long_array_is_abridged_for_people_only(perch):
    np.save("x.npy", np.arange(3000).reshape(1000, 3))
    perch.pipeline('"i32"')
    lines = perch.run("--in", "x=x.npy").stdout.splitlines()
    assert lines[:2] == ["y = i32 (1000, 3)", "  [[0, 1, 2],"]
    assert lines[4:] == [
        "   ...,",
        "   [2991, 2992, 2993],",
        "   [2994, 2995, 2996],",
        "   [2997, 2998, 2999]]",
    ]
    assert np.shape(perch.results("--in", "x=x.npy")["y"]) == (1000, 3)


def test_pipes_carry_inputs_and_outputs(perch):
    done = perch.run("--in", "x=-", "--out", "y=/dev/stdout", input="0.5\n0\n")
    assert (done.stdout, done.stderr) == ("y\n10\n0\n", "total = 10.0\n")
    sent = io.BytesIO()
    np.save(sent, np.full(100_000, 0.25))
    done = perch.run(
        "--in", "x=/dev/stdin", "--out", "y=-:format=npy", input=sent.getvalue(), text=False
    )
    assert np.array_equal(np.load(io.BytesIO(done.stdout)), np.full(100_000, 5))


def test_standard_output_may_be_a_file_to_append_to(perch):
    perch.save("log", "before\n")
    with open("log", "a") as log:
        perch.run("--out", "y=/dev/stdout:header=no", stdout=log)
    assert (perch.folder / "log").read_text() == "before\n2.5\n5\n"


@pytest.mark.parametrize(
    ("right", "wrong", "line", "hint"),
    [
        ("[nodes]", "[nodes", 13, ""),
        ("value =", "vaule =", 8, '"value"'),
        ("lut1d", "lut1b", 15, '"lut1d"'),
        ("x * gain", "x * gian", 14, '"gain"'),
        ("x * gain", "y * gain", "1[45]", "scaled"),
        ('"f32", shape', '"f33", shape', 5, '"f32"'),
        ("x * gain", "x & 1", 14, "f32"),
        ('["n"]', "[3]", 5, "3"),
        ("x.csv", "absent.csv", 5, "absent.csv"),
        ("values = [0, 10]", 'file = "absent.csv"', 11, "absent.csv"),
        ("2.0", "11.0", 8, "10"),
        (', file = "x.csv"', "", 5, "--in x="),
    ],
)
def test_a_bad_pipeline_is_shown_at_its_line_and_touches_no_output(perch, right, wrong, line, hint):
    text = PIPELINE.replace(right, wrong)
    perch.save("p.toml", text)
    perch.save("y.csv", "kept")
    message = perch.refusal("--out", "y=y.csv", "--out", "total=total.npy")
    place = re.match(rf"p\.toml:({line}):\d+: error: ", message)
    assert place, message
    assert text.splitlines()[int(place[1]) - 1] in message
    assert hint in message
    assert (perch.folder / "y.csv").read_text() == "kept"
    assert sorted(os.listdir()) == ["p.toml", "x.csv", "y.csv"]


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        ("--set gian=1", '"gain"'),
        ("--set gain=11", "10"),
        ("--set gain=big", "big"),
        ("--set gain", "NAME="),
        ("--in z=x.csv", '"x"'),
        ("--in gain=x.csv", "--set"),
        ("--in x=absent.npy", "absent.npy"),
        ("--in x=.", "directory"),
        ("--in x=x.csv --in x=x.csv", "twice"),
        ("--table curv=x.csv", '"curve"'),
        ("--place gain=konstant", '"constant"'),
        ("--off hoisting", '"hoist"'),
        ("--device gpus", "cuda"),
        ("--threads many", "whole number"),
        ("--set", "--set needs a value"),
        ("--jsno", '"--json"'),
        ("extra.toml", "extra.toml"),
        ("--out totl=t.csv", '"total"'),
        ("--out scaled=t.csv", "not an output"),
        ("--out total=t.xyz", ".npy"),
        ("--out total=t.png", "u8"),
        ("--out total=absent/t.csv", "absent/t.csv"),
        ("--out total=./y.csv", "twice"),
        ("--out y,total=t.csv", "rows"),
        ("--out x,y=t.npy", "CSV"),
    ],
)
def test_a_bad_flag_is_named_and_touches_no_output(perch, flags, hint):
    assert hint in perch.refusal("--out", "y=y.csv", *flags.split())
    assert sorted(os.listdir()) == ["p.toml", "x.csv"]


def test_a_full_disk_leaves_every_earlier_file_whole(perch):
    np.save("x.npy", np.zeros(10_000))
    for name in ("y.npy", "total.npy"):
        perch.save(name, "kept")
    done = perch.run(
        *["--in", "x=x.npy", "--out", "total=total.npy", "--out", "y=y.npy"],
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert done.stderr.startswith("y.npy: error: cannot write")
    assert [(perch.folder / name).read_text() for name in ("y.npy", "total.npy")] == ["kept"] * 2
    assert len(os.listdir()) == 5
    with open("/dev/full", "w") as full:
        assert "No space left" in perch.run(status=1, stdout=full).stderr


def test_a_killed_run_leaves_nothing_behind(perch):
    os.mkfifo("pipe")
    perch.save("y.npy", "kept")
    flags = ["--device", "cpu", "--in", "x=pipe", "--out", "y=y.npy"]
    # The pipe opens once the command reads it, which is after it has begun its outputs.
    with subprocess.Popen([perch.path, "run", "p.toml", *flags]) as process, open("pipe", "w"):
        process.kill()
        process.wait()
    assert (perch.folder / "y.npy").read_text() == "kept"
    assert sorted(os.listdir()) == ["p.toml", "pipe", "x.csv", "y.npy"]


def test_plan_needs_no_input_file(perch):
    os.remove("x.csv")
    assert "gain" in perch("plan", "p.toml", "--arch", "sm_13").stdout
    flags = ["--json", "--shape", "x=1000", "--place", "curve=global", "--arch"]
    plan = json.loads(perch("plan", "p.toml", *flags, "sm_60").stdout)
    assert (plan["format"], plan["arch"]) == (1, "sm_60")
    assert {each["placement"] for each in plan["values"] if each["name"] == "curve"} == {"global"}
    plans = json.loads(perch("plan", "p.toml", *flags, "sm_13,sm_35", "--arch", "cpu").stdout)
    assert [each["arch"] for each in plans] == ["sm_13", "sm_35", "cpu"]


@pytest.mark.parametrize(
    ("kind", "mark"), [("cuda", "__global__"), ("dot", "digraph"), ("html", "<html")]
)
def test_plan_emits(perch, kind, mark):
    assert mark in perch("plan", "p.toml", "--arch", "sm_60", "--emit", kind).stdout


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        ("--emit pxt", '"ptx"'),
        ("--emit dot --json", "together"),
        ("--emit thrust --arch sm_80,sm_90", "one architecture"),
        ("--shape x=3x", "not a shape"),
        ("--shape z=3", '"x"'),
        ("--arch a1000", "a100"),
    ],
)
def test_plan_refuses_bad_flags(perch, flags, hint):
    assert hint in perch("plan", "p.toml", *flags.split(), status=2).stderr


def test_run_takes_an_architecture(command):
    command.pipeline('"f32"', "x + t[i32(x)]", '[tables]\nt = { expr = "i", size = 9999 }')
    command.save("x.csv", "1\n2\n")
    flags = ["--in=x=x.csv", "--place=t=shared"]
    assert command.results(*flags, "--arch=a100") == {"y": [2, 4]}
    assert "shared" in command.refusal(*flags, "--arch=sm_13")


def test_the_other_commands(command):
    assert re.fullmatch(r"perch \d+\.\d+\.\d+\n", command("--version").stdout)
    assert "--table" in command("run", "--help").stdout
    assert "plan" in command(status=2).stderr
    assert 'did you mean "run"' in command("rnu", status=2).stderr
    assert "perch run p.toml" in command("p.toml", status=2).stderr
    assert "histogram" in command("ops").stdout
    assert "lut1d(x, table" in command("ops", "lut1d").stdout
    assert '"lut1d"' in command("ops", "lut1", status=2).stderr
    assert command("devices").stdout.startswith("cpu")
    cpu = json.loads(command("devices", "--json").stdout)[0]
    assert (cpu["format"], cpu["device"]) == (1, "cpu")
    assert str(command.folder / "cache") in command("cache").stdout
    assert command("cache", "clear").stdout.startswith("removed 0 entries")
