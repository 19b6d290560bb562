"""Runs that would use one file, pipe or descriptor for two things."""

import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from test_streaming import mpirun, needs_mpi

PIPELINE = """\
include = ["ops.toml"]
pipeline.outputs = ["y", "z", "total"]
inputs.x = "f64"
tables.t = { file = "t.csv", type = "f64" }
nodes = { y = "x * t[0]", z = "negated(x)", total = "sum(x)" }
"""


@pytest.fixture
def perch(command):
    command.save("p.toml", PIPELINE)
    command.save("ops.toml", 'ops.negated = { inputs = ["v"], body = "-v" }')
    command.save("t.csv", "2\n3\n")
    os.mkdir("in")
    command.save("in/s.csv", "1\n2\n")
    command.save("in/s_z.csv", "3\n4\n")
    return command


def tree():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def batch(*outputs):
    return ["--in=x=in/*.csv", *(f"--out={output}" for output in outputs)]


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        (["y=o/{name}.csv", "z=o/{name}_z.csv"], 'both be written to "o/s_z.csv"'),
        (["y=o/{name}.csv", "z=./new/../o//{name}_z.csv"], "the same file as"),
        (["y=o/{name}.csv", "z=to_o/{name}_z.csv"], "the same file as"),
        (["y=o/{name}.csv", "z=to_o/{name}.csv"], "named twice"),
        (["y=o/{name}/../all.csv"], "both be written"),
        (["y=in/{name}_z.csv"], 'read as the input "x" for "in/s_z.csv"'),
    ],
)
def test_a_batch_that_uses_a_path_twice_is_refused_before_any_work(perch, outputs, cause):
    os.symlink("o", "to_o")  # a folder that the batch would make
    before = tree()
    assert cause in perch.refusal(*batch(*outputs))
    assert tree() == before


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("o/s.csv", "both be written"),
        ("in/s.csv", 'read as the input "x" for "in/s.csv"'),
        ("t.csv", 'read as the table "t"'),
        ("p.toml", "read as the pipeline"),
        ("ops.toml", "read as the pipeline"),
    ],
)
def test_a_batch_sees_through_links(perch, link, target, cause):
    os.mkdir("o")
    perch.save("o/s.csv", "old")
    link(perch.folder / target, "o/s_z.csv")
    before = tree()
    assert cause in perch.refusal(*batch("y=o/{name}.csv"))
    assert tree() == before


def test_a_batch_spares_the_table_of_a_flag(perch):
    perch.save("s_z.csv", "5\n6\n")
    assert "the table" in perch.refusal(*batch("y={name}.csv"), "--table=t=s_z.csv")


@needs_mpi
def test_no_rank_starts_a_batch_that_uses_a_path_twice(perch):
    before = tree()
    done = mpirun(perch, 2, *batch("y=o/{name}.csv", "z=o/{name}_z.csv"))
    assert done.returncode == 2 and done.stderr.count("both be written") == 1
    assert tree() == before


def test_a_job_may_replace_its_own_input_and_a_single_run_its_table(perch):
    done = perch.run(*batch("y=in/{name}.csv", "z=/dev/null", "total=/dev/null"))
    assert (done.stdout, done.stderr) == ("", "")
    assert [np.loadtxt(f"in/{name}.csv", skiprows=1).tolist() for name in ("s", "s_z")] == [
        [2, 4],
        [6, 8],
    ]
    perch.run("--in=x=in/s.csv", "--out=y=t.csv")
    assert np.loadtxt("t.csv", skiprows=1).tolist() == [4, 8]


def test_a_batch_takes_turns_on_a_pipe(perch):
    done = perch.run(*batch("y=-", "z=/dev/stdout"))
    assert done.stdout == "y\n2\n4\nz\n-1\n-2\ny\n6\n8\nz\n-3\n-4\n"


def test_a_batch_warns_once_of_each_file(perch):
    perch.save("in/s.csv", "a\n1\nn/a\n")
    assert perch("run", "p.toml", *batch()).stderr.count("NaN") == 1


def test_a_pipe_is_read_only_once(command):
    command.pipeline('"f64"', "x + w", '[inputs.w]\ntype = "f64"')
    for name in "ab":
        command.save(f"{name}.csv", "1\n")
    for flags in (["--in=x=-", "--in=w=/dev/stdin"], ["--in=x=*.csv", "--in=w=-"]):
        assert "can be read only once" in command.run(*flags, input="1\n", status=2).stderr


def test_standard_output_may_be_a_file_that_the_run_names(perch):
    def run(*outputs, status):
        with open("log.csv", "a") as log:
            flags = [f"--out={output}" for output in outputs]
            return perch.run("--in=x=in/s.csv", *flags, stdout=log, status=status).stderr

    assert "named twice" in run("y=-", "z=log.csv", status=2)
    assert run("y,z=log.csv", status=0) == "total = 3.0\n"


def test_a_run_does_not_append_to_its_input(perch):
    with open("in/s.csv", "a") as file:
        assert "read as" in perch.run("--in=x=in/s.csv", "--out=y=-", stdout=file, status=2).stderr


def without(*descriptors):
    return {"preexec_fn": lambda: [os.close(number) for number in descriptors]}


@pytest.mark.parametrize("closed", [(0,), (1,), (2,), (0, 2), (0, 1, 2)])
def test_no_file_takes_the_place_of_a_closed_descriptor(perch, closed):
    perch.save("x.csv", "a,b\n1,\n2,3\n")  # which gets a warning
    perch.run(
        "--in=x=x.csv:b",
        "--out=y=y.csv",
        "--out=z=z.csv",
        "--out=total=sum.csv",
        **without(*closed),
    )
    written = [Path(f"{name}.csv").read_text() for name in ("y", "z", "sum")]
    assert written == ["y\nnan\n6\n", "z\nnan\n-3\n", "total\nnan\n"]


@pytest.mark.parametrize(
    ("closed", "source", "destination"),
    [
        ((0,), "-", "z.csv"),
        ((0,), "/dev/stdin", "z.csv"),
        ((1,), "in/s.csv", "-"),
        ((1,), "in/s.csv", "/dev/stdout"),
        ((), "in/s.csv", "/dev/fd/3"),
    ],
)
def test_a_closed_descriptor_is_refused_as_a_file(perch, closed, source, destination):
    flags = [f"--in=x={source}", "--out=y=y.csv", f"--out=z={destination}"]
    assert "descriptor is closed" in perch.run(*flags, status=2, **without(*closed)).stderr
    assert not os.path.exists("y.csv")


def test_a_setting_of_an_output_that_has_no_effect_gets_one_warning(perch):
    assert perch.run(*batch("y={name}.npy:delimiter=tab")).stderr.count("delimiter") == 1


@needs_mpi
def test_a_file_that_fails_on_a_later_rank_fails_the_batch(perch):
    perch.save("in/s_z.csv", "1\noops\n3\n")
    done = mpirun(perch, 2, *batch("y=o/{name}.csv"))
    assert done.returncode == 2 and "oops" in done.stderr and "1 of 2 files" in done.stderr
    assert os.listdir("o") == ["s.csv"]


def npy_bytes(*arrays):
    file = io.BytesIO()
    for array in arrays:
        np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("names", [("-", "-"), ("-", "/dev/stdout"), ("fifo", "./fifo")])
def test_two_large_outputs_to_one_pipe_are_not_interleaved(perch, names):
    x = np.arange(1e6)
    np.save("x.npy", x)
    os.mkfifo("fifo")
    flags = [
        "--in=x=x.npy",
        *(f"--out={n}={name}:format=npy" for n, name in zip("yz", names, strict=True)),
    ]

    def received(memory, status):
        if names[0] == "-":
            done = perch.run(*flags, memory, status=status, text=False)
            return done.stdout, done.stderr
        with open("received", "wb") as file, subprocess.Popen(["cat", "fifo"], stdout=file):
            done = perch.run(*flags, memory, status=status, text=False)
        return Path("received").read_bytes(), done.stderr

    data, message = received("--memory=2M", 2)
    assert data == b"" and b'"z" must wait' in message
    assert received("--memory=20M", 0)[0] == npy_bytes(x * 2, -x)


def test_outputs_reach_a_pipe_in_the_order_of_their_flags(perch):
    x = np.arange(1e6)
    np.save("x.npy", x)
    y, total = "--out=y=-:format=npy", "--out=total=-:format=npy"
    flags = ["--in=x=x.npy", "--out=z=z.npy"]
    done = perch.run(*flags, y, total, "--memory=2M", text=False)
    assert done.stdout == npy_bytes(x * 2, x.sum())
    done = perch.run(*flags, total, y, "--memory=20M", text=False)
    assert done.stdout == npy_bytes(x.sum(), x * 2)
