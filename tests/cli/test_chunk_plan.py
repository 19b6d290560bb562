"""`perch plan --memory` follows the launcher and the device as `perch run` does."""

import json

import pytest
from test_unusable_gpu import has_toolkit, with_driver

FLAGS = ["plan", "p.toml", "--json", "--memory=4G"]


@pytest.mark.parametrize("arch", ["cpu", "sm_90"])
def test_the_thrust_launcher_does_not_cut_a_run_that_fits(command, arch):
    command.pipeline('"f32"', "x * 2")
    flags = [*FLAGS, "--shape=x=100000000", f"--arch={arch}"]
    usual = json.loads(command(*flags).stdout)["streaming"]
    assert usual["chunks"] > 1 and usual["in_flight"] >= 3 and "overlaps" in usual["reason"]
    thrust = json.loads(command(*flags, "--launcher=thrust").stdout)["streaming"]
    assert (thrust["chunks"], thrust["bytes"]) == (1, 800_000_000) and "Thrust" in thrust["reason"]


def test_a_run_that_would_be_refused_has_no_plan(command):
    command.pipeline('"f32"', "sort(x)")
    done = command("plan", "p.toml", "--memory=1M", status=2)
    assert '"y" needs the whole array at once' in done.stderr


def test_split_none_leaves_the_axis_open_as_it_does_for_a_run(command):
    command.pipeline('"f32"', "sort(x, axis=0)")
    done = command("plan", "p.toml", "--json", "--shape=x=100x10000", "--memory=1M", "--split=none")
    assert json.loads(done.stdout)["streaming"]["axis"] == 1


def test_light_work_is_planned_for_the_cpu_beside_a_gpu(command):
    if not has_toolkit(command):
        pytest.skip("Perch was built without CUDA")
    environment = with_driver(command, {})

    def arch_of(formula, *flags):
        command.pipeline('"f64"', formula)
        done = command(*FLAGS, "--shape=x=10000000000", *flags, env=environment)
        return json.loads(done.stdout)["arch"]

    heavy = "fir(x, [" + ", ".join(map(str, range(200))) + "])"
    assert arch_of("x * 2") == "cpu"
    assert arch_of("x * 2", "--device=cuda") == "sm_90"
    assert arch_of(heavy) == "sm_90"
    assert arch_of(heavy, "--device=cpu") == "cpu"

    def chunks_on(device):
        flags = ["--dump=chunks", "--memory=4G", "--shape=x=10000000000", f"--device={device}"]
        return command("plan", "p.toml", *flags, env=environment).stdout

    command.pipeline('"f64"', "x * 2")
    assert chunks_on("auto") == chunks_on("cpu") != chunks_on("cuda")
