"""perch run --frames."""

import os
import select
import subprocess

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

VIDEO = np.random.default_rng(7).integers(0, 256, (5, 6, 8), np.uint8)
TOTALS = np.cumsum(np.float32(VIDEO), 0)
STATE = '[state]\ntotal = { start = 0, next = "y" }'


@pytest.fixture
def summing(command):
    command.pipeline('{ type = "u8", shape = ["h", "w"] }', "total + f32(x)", STATE)
    np.save("x.npy", VIDEO)
    return command


@pytest.mark.parametrize(
    "source", ["x.npy", "fortran.npy", "x.tif", "x.raw:shape=-1x6x8", "in/*.png:stack=yes"]
)
def test_takes_frames_from_any_file(summing, source):
    np.save("fortran.npy", np.asfortranarray(VIDEO))
    tifffile.imwrite("x.tif", VIDEO, photometric="minisblack")
    VIDEO.tofile("x.raw")
    os.mkdir("in")
    for at, frame in enumerate(VIDEO):
        Image.fromarray(frame).save(f"in/{at}.png")
    assert summing.results("--frames", "x", "--in", f"x={source}")["y"] == TOTALS.tolist()


@pytest.mark.parametrize("source", ["x.npy", "-:shape=-1x6x8"])
@pytest.mark.parametrize("target", ["y.npy", "y.tif"])
def test_each_output_gains_the_axis(summing, source, target):
    flags = ["--frames", "x", "--in", f"x={source}", "--out", f"y={target}"]
    summing.run(*flags, input=VIDEO.tobytes(), text=False)
    read = np.load if target == "y.npy" else tifffile.imread
    np.testing.assert_array_equal(read(target), TOTALS, strict=True)


@pytest.mark.parametrize("source", ["x.npy", "-:shape=-1x6x8"])
def test_no_frames_give_empty_outputs(summing, source):
    np.save("x.npy", VIDEO[:0])
    summing.run("--frames", "x", "--in", f"x={source}", "--out", "y=y.npy", input="")
    np.testing.assert_array_equal(np.load("y.npy"), TOTALS[:0], strict=True)


def test_reductions_and_filters_see_one_frame_and_other_inputs_whole(command):
    command.save(
        "p.toml",
        'pipeline.outputs = ["y", "peak", "low"]\ninputs = { x = "u8", z = "u8", dark = "u8" }\n'
        '[nodes]\ny = "maximum_filter(x, 3) - dark"\npeak = "max(x)"\nlow = "min(z)"',
    )
    np.save("x.npy", VIDEO)
    np.save("z.npy", VIDEO[:, 0])
    np.save("dark.npy", VIDEO[0])
    flags = ["--in", "x=x.npy", "--in", "z=z.npy", "--in", "dark=dark.npy", "--frames", "x"]
    flags += ["--frames", "z", "--out", "peak,low=table.csv"]
    expected = [(ndimage.maximum_filter(frame, 3) - VIDEO[0]).tolist() for frame in VIDEO]
    assert command.results(*flags) == {"y": expected}
    table = np.loadtxt("table.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table.T, [VIDEO.max((1, 2)), VIDEO[:, 0].min(1)])
    np.save("z.npy", VIDEO[1:])
    assert '"x" has 5, "z" has 4' in command.refusal(*flags)


def test_the_rows_of_a_table_are_frames(command):
    command.pipeline('"f32"', "total + x", STATE)
    command.save("x.csv", "a,b\n1,10\n2,20\n3,30\n")
    done = command.run("--frames", "x", "--in", "x=x.csv", "--out", "y=-")
    assert done.stdout == "y_a,y_b\n1,10\n3,30\n6,60\n"


def start_on_pipes(command, shape):
    flags = ["--frames", "x", "--in", f"x=-:shape={shape}", "--out", "y=-:format=raw"]
    arguments = [command.path, "run", "p.toml", "--device", "cpu", *flags]
    return subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def exchange(process, frame):
    process.stdin.write(frame.tobytes())
    process.stdin.flush()
    assert select.select([process.stdout], [], [], 60)[0], "the frame did not come out"
    return np.frombuffer(process.stdout.read(4 * frame.size), np.float32).reshape(frame.shape)


def test_each_frame_leaves_a_pipe_before_the_next_comes(summing):
    with start_on_pipes(summing, "-1x6x8") as process:
        for frame, expected in zip(VIDEO, TOTALS, strict=True):
            np.testing.assert_array_equal(exchange(process, frame), expected)
    assert process.returncode == 0


def test_memory_does_not_grow_with_the_frames(summing):
    def peak_kilobytes():
        with open(f"/proc/{process.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))

    frame = np.ones((256, 512), np.uint8)
    with start_on_pipes(summing, "-1x256x512") as process:
        for count in range(1, 201):
            assert exchange(process, frame)[-1, -1] == count
            if count == 5:
                early = peak_kilobytes()
        assert peak_kilobytes() - early < 8000


def test_what_has_no_file_is_dropped_or_refused_if_it_is_large(summing):
    np.save("x.npy", np.zeros((40, 64, 64), np.uint8))
    flags = ["--frames", "x", "--in", "x=x.npy", "--memory", "512K"]
    assert "y is too large to keep" in summing.run(*flags).stderr
    assert 'frames of "y" must all be held' in summing.refusal(*flags, "--json")


def test_each_file_of_a_batch_starts_afresh(summing):
    for name in "abc":
        np.save(f"video_{name}.npy", VIDEO)
        np.save(f"still_{name}.npy", VIDEO[0])
    flags = ["--out", "y=out/{name}.npy", "--memory", "64M"]
    assert summing.run("--frames", "x", "--in", "x=video_*.npy", *flags).stderr == ""
    assert summing.run("--in", "x=still_*.npy", *flags).stderr.count("starts afresh") == 1
    for name in "abc":
        np.testing.assert_array_equal(np.load(f"out/video_{name}.npy"), TOTALS)
        np.testing.assert_array_equal(np.load(f"out/still_{name}.npy"), TOTALS[0])


def test_one_run_keeps_nothing_and_so_streams(command):
    state = '[state]\nlast = { start = "x", next = "x * 2" }'
    command.pipeline('"f64"', "cumsum(x, carry=True) + last", state)
    x = np.arange(300_000.0)
    np.save("x.npy", x)
    command.run("--in", "x=x.npy", "--out", "y=y.npy", "--memory", "1M")
    np.testing.assert_array_equal(np.load("y.npy"), np.cumsum(x) + x)


def test_faults_leave_the_old_file(command):
    command.pipeline('"u8"', "compress(x > 99, x)")
    np.save("x.npy", np.uint8([[1, 200], [200, 1], [200, 200]]))
    np.save("one.npy", np.uint8(1))
    command.save("y.npy", "old")
    for flags, message in [
        (["--frames", "z", "--in", "x=x.npy"], 'no input "z"'),
        (["--frames", "x", "--in", "x=one.npy"], "has no frames"),
        (["--frames", "x", "--in", "x=x.npy", "--split", "1"], "no other axis to split"),
        (["--frames", "x", "--in", "x=x.npy"], "(2,) in frame 2, but (1,)"),
    ]:
        assert message in command.refusal(*flags, "--out", "y=y.npy")
    flags = ["--frames", "x", "--in", "x=-:shape=-1x2", "--out", "y=y.npy"]
    assert "cut short" in command.run(*flags, input="abc", status=2).stderr
    assert (command.folder / "y.npy").read_text() == "old"
