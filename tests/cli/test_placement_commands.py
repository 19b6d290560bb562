"""perch place, bench and calibrate, and the five questions of docs/placement.md."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

QUESTIONS = Path(__file__).resolve().parents[2] / "configs/pipelines/questions"
LOOKUP = "[tables]\nt = { expr = 'i / 2', size = 256, type = 'f32' }\n[uniforms]\np = 1.0\n"


def place(command, *arguments):
    return json.loads(command("place", *arguments, "--json").stdout)


def places_in(command, question, *arguments):
    plan = json.loads(command("plan", QUESTIONS / question, "--json", *arguments).stdout)
    return {value["name"]: value["placement"] for value in plan["values"]}


def has_gpu(command):
    return "cuda:0" in command("devices").stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("f32", "args"),
        ("f32 --changes never", "literal"),
        ("f32[4096]", "shared"),
        ("f32[33,33,33,3]", "global"),
        ("f32[1000] --read warp-uniform", "constant"),
        ("f64[8] --read swept --changes often --length 4096", "args"),
    ],
)
def test_place_answers_for_one_value(command, arguments, expected):
    answer = place(command, *arguments.split(), "--arch", "sm_90")
    assert answer["placement"] == expected
    assert all(
        lost.get("microseconds", 1e99) >= answer["microseconds"] for lost in answer["rejected"]
    )


def test_place_counts_bytes_by_type_for_each_card(command):
    a100, t4 = place(command, "f64[12000]", "--arch", "a100,t4")
    assert (a100["arch"], a100["bytes"], a100["placement"]) == ("sm_80", 96000, "shared")
    assert "extern __shared__ double table[]" in a100["declaration"]
    assert (t4["arch"], t4["placement"]) == ("sm_75", "global")


@pytest.mark.parametrize(
    ("value", "size"),
    [("float[1000]", 4000), ("int", 4), ("unsigned char[3]", 3), ("long long", 8), ("__half", 2)],
)
def test_place_takes_the_types_of_cuda(command, value, size):
    assert place(command, value, "--arch=sm_90")["bytes"] == size


def test_place_calls_a_tie_a_tie(command):
    question = ["f32[1000]", "--read=warp-uniform", "--arch=sm_75"]
    assert command("place", *question).stdout.count("a tie") == 3
    timed = [lost for lost in place(command, *question)["rejected"] if "microseconds" in lost]
    assert [lost["tie"] for lost in timed] == [True] * 3
    lost = {
        lost["placement"]: lost for lost in place(command, "f32[1000]", "--arch=sm_75")["rejected"]
    }
    assert not lost["constant"]["tie"] and "one address at a time" in lost["constant"]["reason"]


def test_place_times_the_length_that_it_is_given(command):
    short, long = (place(command, "f32", "--arch=sm_90", f"--length={n}") for n in (10**8, 10**9))
    assert long["microseconds"] / short["microseconds"] == pytest.approx(10, rel=0.02)


def test_declarations_compile(command):
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        pytest.skip("no nvcc")
    questions = ["f32", "u16[4096]", "f32[40000]", "i32[1000000]", "f32[999] --read warp-uniform"]
    questions.append("f64[8] --read swept --changes often")
    answers = [place(command, *question.split(), "--arch", "sm_90") for question in questions]
    parts = [f"namespace n{k} {{\n{a['declaration']}\n}}\n" for k, a in enumerate(answers)]
    command.save("advice.cu", "#include <stdint.h>\n" + "".join(parts))
    subprocess.run([nvcc, "-arch=sm_90", "-ptx", "advice.cu"], check=True)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("f33", "f33"),
        ("f32[4", "f32[4"),
        ("f32[0]", "elements"),
        ("f32[4294967296,4294967296]", "elements"),
        ("f32[4] --read sweep", '"swept"'),
        ("f32[4] --changes seldom", "rarely"),
        ("f32[4] --length ten", "ten"),
        ("f32[4] --arch a1000", "name its architecture"),
    ],
)
def test_place_refuses_a_wrong_question(command, arguments, named):
    assert named in command("place", *arguments.split(), status=2).stderr


def bench(command, *arguments):
    done = command("bench", "p.toml", "--device", "cpu", "--json", *arguments)
    return {trial["trial"]: trial for trial in json.loads(done.stdout)["trials"]}


def test_bench_tries_each_legal_place_of_each_value(command):
    command.pipeline("'f32'", "lut1d(x, t) * sqrt(p)", LOOKUP)
    trials = bench(command, "--shape", "x=1000")
    assert trials["as planned"]["places"] == "global+args"
    assert {"t in shared", "y.0 in constant", "every value in shared"} <= trials.keys()
    assert len({trial["places"] for trial in trials.values()}) == len(trials)
    assert all(trial["microseconds"] > 0 for trial in trials.values())


def test_bench_reads_files_and_compares_passes_and_profiles(command):
    command.pipeline("'f32'", "x * sqrt(p)", LOOKUP)
    np.save("x.npy", np.arange(100, dtype="f4"))
    trials = bench(command, "--in", "x=x.npy", "--off", "hoist", "--against", "sm_13")
    assert list(trials) == ["as planned", "every pass on, no --place", "planned for sm_13"]
    both = command("bench", "p.toml", "--device=cpu", "--in=x=x.npy", "--shape=x=9", status=2)
    assert "both" in both.stderr


def test_measuring_needs_a_gpu(command):
    if has_gpu(command):
        pytest.skip("there is a GPU")
    assert "no GPU" in command("bench", QUESTIONS / "scale.toml", status=1).stderr
    assert "no GPU" in command("calibrate", status=1).stderr
    assert not Path("cache/profiles").exists()


def test_later_plans_use_a_calibration(command):
    if not has_gpu(command):
        assert os.environ.get("PERCH_REQUIRE_GPU") != "1"
        pytest.skip("no GPU")
    command("calibrate")
    (profile,) = Path("cache/profiles").iterdir()
    plan = json.loads(command("plan", QUESTIONS / "scale.toml", "--json").stdout)
    assert plan["costs"] == "measured"
    assert any(profile.name in note for note in plan["notes"])


@pytest.mark.parametrize(
    ("question", "arch", "expected"),
    [
        ("scale.toml", "sm_13", {"scale": "constant"}),
        ("scale.toml", "sm_90", {"scale": "args"}),
        ("host_or_thread.toml", "sm_90", {"param": "host", "y.0": "args"}),
        ("where_things_live.toml", "sm_90", {"factor": "literal", "offset": "args"}),
        ("add_constant.toml", "sm_90", {"a": "literal"}),
        ("table_maximum.toml", "sm_90", {"table": "constant"}),
    ],
)
def test_the_five_questions_have_their_documented_answers(command, question, arch, expected):
    assert places_in(command, question, "--arch", arch) == expected
