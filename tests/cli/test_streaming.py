"""Chunks, pipes, batches and ranks, against NumPy and against one whole run."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROWS = 20_011
TAPS = np.array([0.5, 0.25, -0.125, 2.0, 1.0])


def filtered(x):
    return np.convolve(x, TAPS)[: len(x)]


def by_key(reduce, x, k, length):
    return np.stack([reduce(x[abs(k[:, 0]) == key], 0) for key in range(length)])


# x is f64 and k is i16 with three columns. Exact results must match bit for bit.
EXACT = {
    "tied": ("x[:, None] > k", lambda x, k: x[:, None] > k),
    "scaled": ("x * 3 + index(x, 0) / size(x)", lambda x, k: x * 3 + np.arange(ROWS) / ROWS),
    "lagged": ("x[index(x, 0) - 2]", lambda x, k: x[np.maximum(np.arange(ROWS) - 2, 0)]),
    "steps": ("diff(k, axis=0)", lambda x, k: np.diff(k, axis=0)),
    "thinned": ("x[5::4]", lambda x, k: x[5::4]),
    "odd": ("x[index(x[::2], 0) * 2 + 1]", lambda x, k: np.append(x[1::2], x[-1])),
    "rises": ("count_nonzero(x[1:] > x[:-1])", lambda x, k: (x[1:] > x[:-1]).sum()),
    "turned": ("transpose(k)", lambda x, k: k.T),
    "sorted": ("sort(k)", lambda x, k: np.sort(k)),
    "flat_sums": ("cumsum(k)", lambda x, k: np.cumsum(k)),
    "twice": ("cumsum(cumsum(k, axis=0), axis=0)", lambda x, k: k.cumsum(0).cumsum(0)),
    "totals": ("sum(k, axis=0)", lambda x, k: k.sum(0)),
    "rebased": ("k - min(k)", lambda x, k: k - k.min()),
    "peak": ("argmax(k)", lambda x, k: k.argmax()),
    "late_peak": ("argmin(transpose(k))", lambda x, k: k.T.argmin()),
    "counts": ("histogram(x, bins=7)", lambda x, k: np.histogram(x, 7)[0]),
    "seen": ("bincount(abs(k))", lambda x, k: np.bincount(abs(k).ravel())),
    "keyed": ("segment_sum(k, abs(k[:, 0]), 9)", lambda x, k: by_key(np.sum, k, k, 9)),
    "keyed_min": ("segment_min(x, abs(k[:, 0]), 9)", lambda x, k: by_key(np.min, x, k, 9)),
}
CLOSE = {
    "weighed": ("bincount(u8(abs(k[:, 0])), weights=x)", lambda x, k: np.bincount(abs(k[:, 0]), x)),
    "keyed_steps": (
        "segment_mean(diff(x), abs(k[1:, 0]), 9)",
        lambda x, k: by_key(np.mean, np.diff(x), k[1:], 9),
    ),
    "smooth": ("fir(x, taps)", lambda x, k: filtered(x)),
    "chain": ("fir(cumsum(smooth), taps)", lambda x, k: filtered(filtered(x).cumsum())),
    "smooth_mean": ("mean(smooth)", lambda x, k: filtered(x).mean()),
    "scores": ("(x - mean(x)) / std(x)", lambda x, k: (x - x.mean()) / x.std()),
    "far": ("var(x + 1e9, ddof=1)", lambda x, k: (x + 1e9 - 1e9).var(ddof=1)),
    "spreads": ("var(k * x[:, None], axis=0)", lambda x, k: (k * x[:, None]).var(0)),
    "rare": ("mean(x, where=x > 4)", lambda x, k: x[x > 4].mean()),
}

needs_mpi = pytest.mark.skipif(shutil.which("mpirun") is None, reason="no mpirun")


def mpirun(command, ranks, *arguments, program=None):
    options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    options += ["--mca", "pml", "ob1", "--mca", "btl", "self,tcp"]
    options += ["--mca", "btl_tcp_if_include", "lo"]
    # From version 5 on, Open MPI refuses this, and one machine's ranks do not use that channel.
    if "(Open MPI) 4" in subprocess.check_output(["mpirun", "--version"], text=True):
        options += ["--mca", "oob_tcp_if_include", "lo"]
    program = program or [command.path, "run", "p.toml", "--device", "cpu"]
    line = ["mpirun", *options, "-n", str(ranks), *program, *arguments]
    return subprocess.run(line, capture_output=True, text=True, timeout=120)


@pytest.fixture
def mixture(command):
    """Saves a pipeline of all the cases, and gives its flags and a check of its files."""
    random = np.random.default_rng(7)
    x = random.normal(1, 1, ROWS)
    k = random.integers(-50, 50, (ROWS, 3), dtype=np.int16)
    np.save("x.npy", x)
    np.save("k.npy", k)
    cases = EXACT | CLOSE
    nodes = "".join(f'{name} = "{formula}"\n' for name, (formula, _) in cases.items())
    command.save(
        "p.toml",
        f'[pipeline]\noutputs = {json.dumps(list(cases))}\n[inputs]\nx = "f64"\nk = "i16"\n'
        f'[tables]\ntaps = {{ values = {TAPS.tolist()}, type = "f64" }}\n[nodes]\n{nodes}',
    )

    def check():
        for name, (_, reference) in cases.items():
            expected = reference(x, k)
            slack = 0 if name in EXACT else 1e-12 * np.abs(expected).max()
            np.testing.assert_allclose(np.load(f"{name}.npy"), expected, 0, slack, err_msg=name)

    return ["--in=x=x.npy", "--in=k=k.npy", *(f"--out={n}={n}.npy" for n in cases)], check


def test_chunks_agree_with_numpy_and_with_a_whole_run(command, mixture):
    flags, check = mixture
    command.run(*flags)
    whole = np.load("smooth.npy")
    command.run(*flags, "--memory", "600K")
    check()
    assert np.load("smooth.npy").tobytes() == whole.tobytes()


def test_chunks_on_a_gpu(command, mixture):
    if "cuda:" not in command("devices").stdout:
        assert not os.environ.get("PERCH_REQUIRE_GPU")
        pytest.skip("no GPU")
    flags, check = mixture
    command("run", "p.toml", "--device", "cuda", *flags, "--memory", "1M")
    check()


@needs_mpi
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_ranks_agree_with_numpy(command, mixture, ranks):
    flags, check = mixture
    done = mpirun(command, ranks, *flags, "--memory", "1M")
    assert (done.returncode, done.stderr) == (0, "")
    check()


@needs_mpi
def test_ranks_split_a_named_axis_and_print_once(command):
    x = np.arange(40).reshape(4, 10)
    np.save("x.npy", x)
    command.pipeline('{ type = "i64", shape = ["channel", "time"] }', "cumsum(x, axis=1)")
    done = mpirun(command, 3, "--in=x=x.npy", "--split=time", "--json")
    assert (json.loads(done.stdout), done.stderr) == ({"y": x.cumsum(1).tolist()}, "")


@needs_mpi
def test_ranks_share_running_extremes_but_no_recurrence(command):
    x = np.random.default_rng(0).normal(0, 1, 3000)
    np.save("x.npy", x)
    flags = ["--in=x=x.npy", "--out=y=y.npy"]
    command.pipeline('"f64"', "cummin(x - cummax(x))")
    done = mpirun(command, 3, *flags)
    assert (done.returncode, done.stderr) == (0, "")
    np.testing.assert_array_equal(
        np.load("y.npy"), np.minimum.accumulate(x - np.maximum.accumulate(x))
    )
    command.pipeline('"f64"', "lfilter(1, [1, -1], x)")
    done = mpirun(command, 3, *flags)
    assert done.returncode == 0 and "ranks cannot share" in done.stderr
    np.testing.assert_allclose(np.load("y.npy"), x.cumsum(), atol=1e-12)


@needs_mpi
def test_one_ranks_failure_ends_the_job_and_leaves_the_old_file(command):
    np.save("x.npy", np.append(np.zeros(9999, np.int32), 70_000))
    command.pipeline('"i16"')
    command.save("y.npy", "old")
    done = mpirun(command, 3, "--in=x=x.npy", "--out=y=y.npy")
    assert done.returncode == 2 and "70000 at (9999,)" in done.stderr
    assert (command.folder / "y.npy").read_text() == "old"
    assert not list(command.folder.glob(".perch*"))


@needs_mpi
def test_the_library_takes_a_communicator(command):
    example = command.path.parent / "examples/mpi/perch_example_mpi"
    if not example.exists():
        pytest.skip("the MPI example is not built")
    done = mpirun(command, 3, program=[example])
    x = np.arange(3000.0)
    y = np.convolve(x - x.mean(), [0.5, 0.5])[:3000]
    expected = [f"rank {r}: mean 1499.5, first {y[1000 * r]:g}" for r in range(3)]
    assert sorted(done.stdout.splitlines()) == expected, done.stderr


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("bincount(x)", "a value of 65536 or more"),
        ("segment_max(x, x)[x]", "a key of 65536 or more"),
        ("max(compress(bincount(x, length=2) < 0, [1, 2]))", "empty"),
    ],
)
def test_chunks_check_lengths_that_depend_on_the_data(command, formula, message):
    np.save("x.npy", np.append(np.zeros(3_000_000, np.int32), np.int32(70_000)))
    command.pipeline('"i32"', formula)
    assert message in command.run("--in=x=x.npy", "--out=y=y.npy", "--memory=10M", status=2).stderr
    assert not (command.folder / "y.npy").exists()


def test_a_long_row_is_cut_along_its_own_axis(command):
    x = np.arange(200_000, dtype=np.int32).reshape(2, -1)
    np.save("x.npy", x)
    command.pipeline('"i64"', "cumsum(x, axis=1)")
    command.run("--in=x=x.npy", "--out=y=y.npy", "--memory=300K")
    np.testing.assert_array_equal(np.load("y.npy"), x.cumsum(1))


def test_inputs_that_share_an_axis_name_are_cut_together(command):
    x = np.arange(100_000.0).reshape(-1, 2)
    np.save("x.npy", x)
    np.save("t.npy", -x[:, 0])
    command.save(
        "p.toml",
        'pipeline.outputs = ["t", "y"]\nnodes.y = "compress(max(x, axis=0) % 2, [7, 8])"\n'
        'inputs.x = { type = "f64", shape = ["n", 2] }\n'
        'inputs.t = { type = "f64", shape = ["n"] }\n',
    )
    flags = ["--in=x=x.npy", "--in=t=t.npy", "--out=t=copy.npy", "--memory=100K"]
    assert command.results(*flags) == {"y": [8]}
    np.testing.assert_array_equal(np.load("copy.npy"), -x[:, 0])


@pytest.mark.parametrize("formula", ["sort(x)", "flip(x)", "x[-99:]", "x[i32(x)]", "x - x[0]"])
def test_a_node_that_needs_the_whole_array_is_refused(command, formula):
    np.save("x.npy", np.ones(1 << 18, np.float32))
    command.pipeline('"f32"', formula)
    error = command.refusal("--in=x=x.npy", "--out=y=y.npy", "--memory=500K")
    assert '"y" needs the whole array' in error and "MB of memory" in error


@pytest.mark.parametrize(
    ("name", "shape", "memory"), [("bayer", (601, 402), "900K"), ("ecg_filter", 200_001, "300K")]
)
def test_shipped_pipelines_with_slices_run_in_chunks(command, name, shape, memory):
    pipelines = Path(__file__).parents[2] / "configs/pipelines"
    samples = {"raw": "ecg"}
    if name == "bayer":
        samples = {part: f"bayer_{part}" for part in ("raw", "dark", "flat")}
    for part, sample in samples.items():
        np.save(part, np.resize(np.load(pipelines / f"samples/{sample}.npy"), shape))
    line = ["run", pipelines / f"{name}.toml", "--device=cpu", "--json"]
    line += [f"--in={part}={part}.npy" for part in samples]
    line += ["--out=picture=y.npy" if name == "bayer" else "--out=filtered=y.npy"]
    whole, rows = json.loads(command(*line).stdout), np.load("y.npy")
    for output, values in json.loads(command(*line, "--memory", memory).stdout).items():
        np.testing.assert_allclose(values, whole.pop(output), 1e-7, err_msg=output)
    assert not whole and np.load("y.npy").tobytes() == rows.tobytes()


def test_the_plan_shows_chunks_and_passes(command):
    command.pipeline('"f32"', "x - mean(x)")
    flags = ["plan", "p.toml", "--shape=x=100000000", "--memory=16M"]
    assert "pass 2: writes y" in command(*flags).stdout
    plans = [json.loads(command(*flags, "--json").stdout)]
    plans += json.loads(command(*flags, "--json", "--arch=sm_13,sm_50").stdout)
    for plan in (each["streaming"] for each in plans):
        assert plan["passes"] == 2 and plan["bytes"] <= 16 << 20
        assert plan["chunks"] == -(-100_000_000 // plan["chunk_rows"])


def result_and_peak(command, *flags):
    """Gives y, and the run's peak resident memory in bytes."""
    # A child's peak counts that of the process it was forked from, so a small one starts it.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [command.path, "run", "p.toml", "--device=cpu", "--json", *flags]
    result, peak = subprocess.check_output([sys.executable, "-c", script, *line]).splitlines()
    return json.loads(result)["y"], int(peak) << 10


def test_ten_times_the_memory_stays_within_it(command):
    np.lib.format.open_memmap("x.npy", "w+", np.float32, (80 << 20,))[-1] = 80 << 20
    command.pipeline('"f32"', "max(x - mean(x))")
    result, peak = result_and_peak(command, "--in=x=x.npy", "--memory=32M")
    assert result == pytest.approx(80 << 20)
    assert peak < (32 + 100) << 20


def test_a_csv_file_of_ten_times_the_memory_stays_within_it(command):
    x = np.random.default_rng(2).normal(size=1000)
    rows = "".join(f"2024-05-06 07:08:09.000,bench supply on the left,{v:.17g}\n" for v in x)
    command.pipeline('"f64"', "max(x - mean(x))")
    peaks = []
    for repeats in (10, 660):
        command.save("log.csv", "time,source,volts\n" + rows * repeats)
        result, peak = result_and_peak(command, "--in=x=log.csv:volts", "--memory=4M")
        assert result == pytest.approx(x.max() - x.mean(), 1e-12)
        peaks.append(peak)
    assert os.path.getsize("log.csv") > 40 << 20
    assert peaks[1] < peaks[0] + (12 << 20)


def save_log(note="ok", delimiter=",", newline="\n", encoding="utf-8", late="", last=""):
    """Saves a log of over 1 MB, with `late` below its row 19,000, and gives its channels."""
    x = np.random.default_rng(3).integers(-9999, 9999, (ROWS, 3)) / 8
    x[:15_000] = np.rint(x[:15_000])  # so the first rows show no decimal mark
    lines = [f"{'sensor ' * 6}\t{a:.9g}\t{b:.9g}\t{c:.9g}\t{note}\n" for a, b, c in x.tolist()]
    lines.insert(19_000, late)
    text = "".join(["# bench\nname\tch0\tch1\tch2\tnote\n", *lines, last]).replace("\t", delimiter)
    with open("log.csv", "w", encoding=encoding, newline=newline) as file:
        file.write(text.replace(".", ",") if delimiter == ";" else text)
    return x


@pytest.mark.parametrize(
    ("form", "settings"),
    [
        ({"last": "Total\t1\t2\t3\t", "late": "\n#a\t1\t2\t3\tb\n"}, ""),
        ({"note": '"é\n1,""2""\n"', "newline": "\r\n", "encoding": "utf-8-sig"}, ""),
        ({"delimiter": ";", "newline": "\r", "encoding": "cp1252", "note": "°"}, ""),
        ({"last": "the\nend\n"}, ":footer=2"),
    ],
)
def test_csv_rows_are_read_in_chunks(command, form, settings):
    x = save_log(**form)
    command.pipeline('"f64"', "fir(x - max(x), [1, -2], axis=0)")
    expected = x - x.max()
    expected[1:] -= 2 * expected[:-1]
    flags = [f"--in=x=log.csv:ch*{settings}", "--out=y=y.csv"]
    assert command.run(*flags).stderr == command.run(*flags, "--memory=300K").stderr
    table = np.loadtxt("y.csv", str, delimiter=",")
    assert table[0].tolist() == ["y_ch0", "y_ch1", "y_ch2"]
    np.testing.assert_array_equal(table[1:].astype(float), expected)


@pytest.mark.parametrize("cells", ["1\toops\t3", "1\t2", '1\t"2\t3', "1\t\t3"])
def test_a_late_fault_in_a_csv_file_names_its_line(command, cells):
    save_log(late=f"a\t{cells}\tb\n", newline="\r\n")
    command.pipeline('"f32"', "max(x)")
    status = 0 if "\t\t" in cells else 2
    said = command.run("--in=x=log.csv:ch1", "--memory=50K", status=status).stderr
    assert "log.csv:19003:" in said
    assert said == command.run("--in=x=log.csv:ch1", status=status).stderr


@pytest.mark.parametrize(("encoding", "axis"), [("utf-16", 1), ("utf-8", 0)])
def test_a_csv_file_that_cannot_be_read_in_chunks_is_held(command, encoding, axis):
    x = np.random.default_rng(4).integers(0, 1 << 60, (600, 100))
    np.savetxt("x.csv", x, "%d", ",", encoding=encoding)
    command.pipeline('"i64"', f"sort(x, axis={axis})")
    done = command.run("--in=x=x.csv", "--out=y=y.npy", "--memory=300K")
    assert "was read whole" in done.stderr
    np.testing.assert_array_equal(np.load("y.npy"), np.sort(x, axis))


@needs_mpi
def test_ranks_share_a_csv_file(command):
    x = save_log()[:, 1]
    command.pipeline('"f64"', "cumsum(x - max(x))")
    done = mpirun(command, 3, "--in=x=log.csv:ch1", "--out=y=y.npy", "--memory=150K")
    assert (done.returncode, done.stderr) == (0, "")
    np.testing.assert_array_equal(np.load("y.npy"), (x - x.max()).cumsum())


@pytest.mark.parametrize("rows", [0, 10, 400_003])
def test_raw_pipes(command, rows):
    x = np.random.default_rng(1).integers(0, 256, (rows, 3), dtype=np.uint8)
    command.pipeline('{ type = "u8", shape = ["n", 3] }', "fir(cumsum(x, axis=0), [1, -2], axis=0)")
    flags = ["--in=x=-:format=raw", "--out=y=-:format=raw", "--out=y=y.npy", "--memory=1M"]
    done = command.run(*flags, input=x.tobytes(), text=False)
    expected = x.cumsum(0).astype(float)
    expected[1:] -= 2 * expected[:-1]
    assert done.stdout == expected.tobytes()
    np.testing.assert_array_equal(np.load("y.npy"), expected)


def test_a_pipe_that_cannot_be_cut_is_held_or_refused(command):
    x = np.arange(300_000.0)
    command.pipeline('"f64"', "x - max(x)")
    flags = ["--in=x=-:format=raw", "--out=y=y.raw"]
    command.run(*flags, input=x.tobytes(), text=False)
    np.testing.assert_array_equal(np.fromfile("y.raw"), x - x.max())
    done = command.run(*flags, "--memory=1M", input=x.tobytes(), text=False, status=2)
    assert b"read only once" in done.stderr
    command.pipeline('"f64"', "diff(x)")
    command.run(*flags, input=x.tobytes(), text=False)
    np.testing.assert_array_equal(np.fromfile("y.raw"), np.diff(x))
    done = command.run(*flags, "--memory=1M", input=x.tobytes(), text=False, status=2)
    assert b"too long to hold within 1 MB" in done.stderr
    command.pipeline('"f64"')
    done = command.run(*flags, input=x.tobytes()[:-1], text=False, status=2)
    assert b"cut short" in done.stderr


def test_csv_columns_are_written_in_chunks(command):
    x = np.arange(30_000)
    np.save("x.npy", x)
    command.save(
        "p.toml",
        '[pipeline]\noutputs = ["a", "b"]\n[inputs]\nx = "i64"\n'
        '[nodes]\na = "x * 2"\nb = "max(x) - x"\n',
    )
    command.run("--in=x=x.npy", "--out=a,b=y.csv", "--memory=100K")
    table = np.loadtxt("y.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table, np.stack([x * 2, x[::-1]], 1))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_in_mid_run_leaves_the_old_file(command, ending):
    command.pipeline('"u8"', "x + 1")
    command.save("y.npy", "old")
    line = [command.path, "run", "p.toml", "--device=cpu", "--in=x=-:format=raw", "--memory=1M"]
    with subprocess.Popen(
        [*line, "--out=y=y.npy"],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(bytes(8 << 20))  # returns once most of it has been worked on
        process.send_signal(ending)
        assert process.wait() == -ending
    assert (command.folder / "y.npy").read_text() == "old"
    assert not list(command.folder.glob(".perch*"))


def test_a_full_disk_in_mid_run_leaves_the_old_file(command):
    np.save("x.npy", np.zeros(1 << 20, np.float32))
    command.pipeline('"f32"', "x + 1")
    command.save("y.npy", "old")
    done = command.run(
        *["--in=x=x.npy", "--out=y=y.npy", "--memory=1M"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 21, 1 << 21)),
        status=1,
    )
    assert "y.npy" in done.stderr and (command.folder / "y.npy").read_text() == "old"


@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=needs_mpi)])
def test_a_batch_reports_a_bad_file_and_goes_on(command, ranks):
    os.mkdir("shots")
    for index in range(5):
        np.save(f"shots/{index}.npy", np.arange(index + 1))
    command.save("shots/2.npy", "broken")
    command.pipeline('"i64"', "x * 2")
    flags = ["--in=x=shots/*.npy", "--out=y=out/{name}.npy"]
    done = command.run(*flags, status=2) if ranks == 1 else mpirun(command, ranks, *flags)
    assert done.returncode == 2 and "shots/2.npy" in done.stderr and "1 of 5" in done.stderr
    assert sorted(os.listdir("out")) == ["0.npy", "1.npy", "3.npy", "4.npy"]
    np.testing.assert_array_equal(np.load("out/4.npy"), np.arange(5) * 2)
    assert "both be written" in command.refusal(flags[0], "--out=y=one.npy")
    assert command.refusal(flags[0], "--out=z=new/{name}.npy").count("no output") == 1
    assert "no --in is a pattern" in command.refusal("--in=x=shots/0.npy", flags[1])
    assert "no input has an axis 1" in command.refusal("--in=x=shots/0.npy", "--split=1")
    assert not os.path.exists("new")


def test_progress_shows_only_on_a_terminal(command):
    np.save("x.npy", np.zeros(1 << 18, np.float32))
    command.pipeline('"f32"', "sum(x)")
    flags = ["--in=x=x.npy", "--memory=200K"]
    assert command.run(*flags).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([command.path, "run", "p.toml", *flags], stderr=terminal, check=True)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"B/s" in shown and b"left" in shown


def test_a_small_job_never_looks_for_the_driver(command):
    np.save("x.npy", np.zeros(1000, np.float32))
    command.pipeline('"f32"', "sum(x)")
    done = command("run", "p.toml", "--in=x=x.npy", env=os.environ | {"LD_DEBUG": "libs"})
    assert "libc.so" in done.stderr and "libcuda" not in done.stderr
