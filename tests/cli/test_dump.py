"""`perch plan --dump`, which also runs the checker of every form."""

import pytest
from conftest import ROOT

SHIPPED = sorted((ROOT / "configs" / "pipelines").rglob("*.toml"))


def dump(command, stage, *flags):
    return command("plan", "p.toml", "--arch", "sm_90", "--dump", stage, *flags).stdout


@pytest.mark.parametrize("arch", ["cpu", "sm_13", "sm_90"])
def test_every_form_of_a_shipped_pipeline_passes_its_checker(command, arch):
    for pipeline in SHIPPED:
        assert "k0" in command("plan", pipeline, "--arch", arch, "--dump", "launch").stdout


def test_each_stage_shows_its_own_work(command):
    command.pipeline('"u8"', "exp(x * sqrt(p)) ** p + sum(x)", "[uniforms]\np = 0.01")
    assert 'input "x"' in dump(command, "ir")
    assert dump(command, "arrays").count("kernel over") == 2
    assert dump(command, "lower").count("kernel over") == 2
    assert "kernel over (256,)" not in dump(command, "lower")
    assert "kernel over (256,)" in dump(command, "tabulate")
    assert "host task" not in dump(command, "layout")
    assert "host task" in dump(command, "hoist")
    assert "exp" in dump(command, "kernels")
    assert "args" in dump(command, "placement")


@pytest.mark.parametrize("formula", ["x[1:]", "x[index(x, 0) + 1]", "x[abs(index(x, 0) - 1)]"])
def test_slices_and_index_arithmetic_are_windows(command, formula):
    command.pipeline('"f32"', formula)
    assert dump(command, "ir").count("= window") == 1
    assert "pass" in dump(command, "chunks", "--memory", "16M")


def test_the_layout_of_tables_has_its_own_switch(command):
    cube = ROOT / "configs" / "pipelines" / "workloads" / "cube.toml"

    def has_planes(off):
        done = command("plan", cube, "--arch", "sm_90", "--dump", "layout", "--off", off)
        return ".planes" in done.stdout

    assert has_planes("vectorize")
    assert not has_planes("layout")


def test_an_unknown_stage_is_refused_with_the_names(command):
    command.pipeline('"f32"')
    message = command("plan", "p.toml", "--dump", "parse", status=2).stderr
    assert '"parse"' in message
    assert '"schedule"' in message
