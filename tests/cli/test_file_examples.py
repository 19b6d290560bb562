"""The C++ and C programs of examples/files, against NumPy."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SCORES = Path(__file__).parents[2] / "examples/files/scores.toml"


@pytest.fixture(params=["example_files", "example_files_c"])
def program(command, request):
    command.path = command.path.parent / "examples/files" / request.param
    if not command.path.exists():
        pytest.skip("the examples are not built")
    return command


def scores(x):
    return (x - x.mean()) / x.std()


def test_arrays_are_copied_between_formats(program):
    pixels = np.random.default_rng(0).integers(0, 256, (5, 4, 3), np.uint8)
    np.save("a.npy", np.asfortranarray(pixels))
    program("copy", "a.npy", "b.png")
    np.testing.assert_array_equal(Image.open("b.png"), pixels, strict=True)
    program("copy", "b.png", "c.raw")
    program("copy", "c.raw:type=u8:shape=-1x3", "d.tsv:header=no")
    np.testing.assert_array_equal(np.loadtxt("d.tsv", delimiter="\t"), pixels.reshape(-1, 3))
    program.save("log.csv", "time;volts\n1;0,1\n2;\n")
    assert "warning: log.csv:3" in program("copy", "log.csv:volts", "e.npy").stderr
    np.testing.assert_array_equal(np.load("e.npy"), np.array([0.1, np.nan]), strict=True)
    assert "u8" in program("copy", "e.npy", "b.png", status=1).stderr
    np.testing.assert_array_equal(Image.open("b.png"), pixels)


def test_a_file_larger_than_memory_is_streamed(program):
    x = np.random.default_rng(1).normal(3, 2, 500_000)
    np.save("x.npy", x)
    done = program("run", SCORES, "x.npy", "y.npy")
    np.testing.assert_allclose(np.load("y.npy"), scores(x), atol=1e-12)
    assert float(done.stdout) == pytest.approx(x.mean(), 1e-5)
    read = [int(line.split()[0]) for line in done.stderr.splitlines()]
    assert read[-1] == 2 * x.nbytes and np.diff([0, *read]).max() < 1 << 20


def test_a_full_disk_leaves_the_old_file(program):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    np.save("x.npy", np.arange(500_000.0))
    program.save("y.npy", "old")
    done = program("run", SCORES, "x.npy", "y.npy", status=1, preexec_fn=limit)
    assert "y.npy: error: cannot write" in done.stderr
    assert Path("y.npy").read_text() == "old" and sorted(os.listdir()) == ["x.npy", "y.npy"]


def test_a_batch_goes_on_past_a_bad_file(program):
    os.mkdir("in")
    arrays = {name: np.arange(4.0) ** power for power, name in enumerate("ac", 1)}
    for name, x in arrays.items():
        np.save(f"in/{name}.npy", x)
    program.save("in/b.npy", "broken")
    done = program("batch", SCORES, "in/*.npy", "out/{name}.npy", status=1)
    assert done.stdout == "in/a.npy 1.5\nin/c.npy 3.5\n"
    assert done.stderr.startswith("in/b.npy") and "1 of 3 files failed" in done.stderr
    assert sorted(os.listdir("out")) == ["a.npy", "c.npy"]
    for name, x in arrays.items():
        np.testing.assert_allclose(np.load(f"out/{name}.npy"), scores(x))


def test_what_a_program_prints_to_a_closed_descriptor_reaches_no_file(program):
    x = np.arange(500_000.0)
    np.save("x.npy", x)
    line = [program.path, "run", SCORES, "x.npy", "y.npy"]
    subprocess.run(line, check=True, preexec_fn=lambda: os.closerange(0, 3))
    np.testing.assert_allclose(np.load("y.npy"), scores(x), atol=1e-12)
