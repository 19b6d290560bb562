"""What perch plan says a run would move, take and hold, at the shapes that it is given."""

import json
import re
from pathlib import Path

import pytest

QUESTIONS = Path(__file__).resolve().parents[2] / "configs/pipelines/questions"
N = 1 << 26
# The peak rates on NVIDIA's data sheets, in bytes a microsecond.
PEAKS = {"sm_90": 4.8e6, "orin": 204.8e3}


def plan_of(command, formula, shape, *flags, type="f32", arch="sm_90"):
    command.pipeline(f'"{type}"', formula)
    flags = ["--json", f"--shape=x={shape}", f"--arch={arch}", *flags]
    return json.loads(command("plan", "p.toml", *flags).stdout)


@pytest.mark.parametrize("arch", ["sm_90", "cpu"])
@pytest.mark.parametrize(
    ("formula", "shape", "elements"),
    [
        ("sum(x[:, None, :] * x[:, :, None], axis=2)", "8000000x8", 2 * 64_000_000),
        ("x[:, None] * x[None, :]", 10_000, 10_000 + 10_000**2),
        ("x[2:] + x[1:-1] + x[:-2]", N, 2 * N),
        ("x[:1000000] + x[-1000000:]", N, 3_000_000),
        ("x[::2]", N, N + N // 2),  # what is skipped is in the same sectors of 32 bytes
        ("x[:, 0]", "1000000x64", 8_000_000 + 1_000_000),
        ("max(x, axis=0)", f"4x{N // 4}", N + N // 4),
    ],
)
def test_a_kernel_moves_what_it_reads_and_writes(command, arch, formula, shape, elements):
    (kernel,) = plan_of(command, formula, shape, arch=arch)["kernels"]
    assert kernel["bytes_moved"] == pytest.approx(4 * elements, rel=0.01)
    assert kernel["microseconds"] > 4 * elements / PEAKS["sm_90"]


@pytest.mark.parametrize("arch", PEAKS)
@pytest.mark.parametrize("length", [10_000_000, 2_000_000_000])
def test_times_are_for_the_given_length(command, arch, length):
    plan = plan_of(command, "x * 3", length, arch=arch)
    assert 1 < plan["microseconds"] / (8 * length / PEAKS[arch]) < 1.5
    (kernel,) = plan["kernels"]
    assert kernel["typical_elements"] == kernel["elements"] == length
    assert kernel["microseconds"] == pytest.approx(plan["microseconds"], rel=0.01)
    assert plan["device_bytes"] == 8 * length


def test_text_has_the_totals_for_each_card(command):
    flags = ["plan", QUESTIONS / "scale.toml", "--shape=x=2000000000"]
    one = command(*flags, "--arch=t4").stdout
    assert re.search(r"Whole run: predicted \d\d\.?\d? ms, in 14.9 GB of device memory", one)
    assert "warning" not in one
    both = command(*flags, "--arch=sm_90,rtx3080").stdout
    assert re.search(r"whole run +\d\.\d+ ms +\d\d\.?\d? ms", both)
    assert "warning: (sm_86) the run needs 14.9 GB of device memory" in both


def test_a_run_in_chunks_holds_only_those(command):
    whole, cut = (plan_of(command, "x + 1", 1 << 32, *f, arch="t4") for f in ([], ["--memory=1G"]))
    assert len(whole["warnings"]) == 1 and cut["warnings"] == []
    assert cut["device_bytes"] <= 1 << 30
    assert cut["microseconds"] >= whole["microseconds"]


def test_accumulators_count_as_f64_work(command):
    # A T4 has 40 SMs at 1,590 MHz, which each do two f64 operations a cycle. A variance takes a
    # conversion, a subtraction, an addition and a multiply-add, and a mean another addition.
    least = 5 * N / (40 * 2 * 1590)
    time = plan_of(command, "mean(x) + var(x)", N, arch="t4")["microseconds"]
    assert least < time < 1.5 * least
    assert plan_of(command, "max(x)", N, arch="t4")["microseconds"] < least / 2


@pytest.mark.parametrize(
    ("formula", "shape", "algorithm", "passes"),
    [
        ("sort(x)", N, "sort", 8),  # reads and writes for each of four digits
        ("sort(x, axis=-1)", "65536x1024", "sort", 2),
        ("sort(x, axis=-1)", "4096x16384", "sort", 8),
        ("median(x, axis=-1)", "8192x8192", "select", 1),
        ("argtopk(x, 5)", N, "top", 1),
        ("compress(x > 0, x)", N, "compress", 2),
    ],
)
def test_device_steps_are_in_the_total(command, formula, shape, algorithm, passes):
    plan = plan_of(command, formula, shape)
    (step,) = (step for step in plan["steps"] if step.get("algorithm") == algorithm)
    assert step["bytes_moved"] >= passes * 4 * N
    assert step["microseconds"] > step["bytes_moved"] / PEAKS["sm_90"]
    total = sum(step["microseconds"] for step in plan["steps"])
    assert plan["microseconds"] == pytest.approx(total, rel=0.02)
    assert plan_of(command, formula, shape, arch="cpu")["microseconds"] > plan["microseconds"]


def test_a_long_sort_holds_a_second_copy_and_a_long_scan_reads_twice(command):
    assert 3 <= plan_of(command, "sort(x)", N, type="u32")["device_bytes"] / (4 * N) < 3.1
    (step,) = plan_of(command, "cumsum(x)", N)["steps"]
    assert step["bytes_moved"] == pytest.approx(12 * N, rel=0.01)


@pytest.mark.parametrize("formula", ["x + 1", "sum(x, axis=0)", "cumsum(x)", "sort(x, axis=-1)"])
@pytest.mark.parametrize("shape", ["0x5", "5x0", "1x1"])
def test_tiny_arrays_take_little_time(command, formula, shape):
    assert 0 <= plan_of(command, formula, shape)["microseconds"] < 50


def test_an_upload_is_a_tie_only_where_it_is_a_small_part(command):
    def ties(length):
        flags = ["--json", "--arch=sm_90", f"--shape=x={length}"]
        plan = json.loads(command("plan", QUESTIONS / "host_or_thread.toml", *flags).stdout)
        return {lost["tie"] for lost in plan["values"][-1]["rejected"] if "tie" in lost}

    assert (ties(10_000_000), ties(2_000_000_000)) == ({False}, {True})


def test_cuda_source_shows_the_work_of_the_host(command):
    source = command("plan", QUESTIONS / "host_or_thread.toml", "--emit=cuda").stdout
    kernel, host = source.split("// On the host")
    assert "sqrt" not in kernel
    assert re.search(r"is_new\(param_\).*= sqrt\(.*y_0_ = ", host, re.DOTALL)
    assert all(line.startswith("//") for line in host.splitlines()[1:])


def test_spills_are_those_of_the_code_that_runs(command):
    (kernel,) = plan_of(command, "sum(x)", N, arch="sm_80")["kernels"]
    if "registers" not in kernel:
        pytest.skip("no NVRTC")
    assert kernel["spill_bytes"] == 0


LOOP = """
[uniforms]
count = {{ value = {count}, changes = "{changes}" }}
[tables]
t = {{ expr = "i", size = 4000 }}
[ops.again]
inputs = ["a"]
uniforms = ["n"]
tables = ["t"]
body = "v"
loop = {{ rounds = "2 * n", start = {{ v = "a" }}, next = {{ v = "{step}" }} }}
"""


@pytest.mark.parametrize("step", ["sin(v) + a", "t[i32(v)] + a"])
@pytest.mark.parametrize(
    "flags", [["--arch=sm_90"], ["--arch=cpu"], ["--arch=sm_90", "--memory=64M"]], ids=" ".join
)
def test_a_count_that_is_a_uniform_takes_as_long_as_a_fixed_one(command, step, flags):
    def time(count, changes, *more):
        text = LOOP.format(count=count, changes=changes, step=step)
        command.pipeline('"f32"', "again(x, t, count)", text)
        done = command("plan", "p.toml", "--json", f"--shape=x={N}", *flags, *more)
        return json.loads(done.stdout)["microseconds"]

    fixed = time(5000, "never")
    assert time(5000, "often") == pytest.approx(fixed, rel=0.25)
    assert time(1, "often", "--set=count=5000") == pytest.approx(fixed, rel=0.25)
