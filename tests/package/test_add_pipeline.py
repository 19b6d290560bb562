"""What perch_add_pipeline asks of nvcc, and when. examples/ahead_of_time compiles the result."""

import os
import re

import pytest
from outside import BUILD, ROOT, run

HAS_CUDA = "CUDAToolkit_NVCC_EXECUTABLE:FILEPATH=/" in (BUILD / "CMakeCache.txt").read_text()
pytestmark = pytest.mark.skipif(not HAS_CUDA, reason="no CUDA Toolkit")

# For each target: its architectures, the function's arguments, the plan's, and the code to make.
CASES = {
    "plain": ("OFF", "", "sm_75", {"sm_75"}),
    "several": (
        "90;80-real;120-virtual",
        "",
        "sm_80",
        {"sm_80", "sm_90", "compute_90", "compute_120"},
    ),
    "too_old": ("52;90a-real", "", "sm_90", {"sm_90a"}),
    "named": ("80;90-real", "ARCH sm_86", "sm_86", {"sm_86", "compute_86", "sm_90"}),
    "native": ("native", "", "sm_75", {"native"}),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipelines")
    (folder / "main.cpp").touch()
    (folder / "my curve.csv").write_text("1\n2\n")
    (folder / "ops.toml").write_text('ops.look = { inputs = "a", tables = "t", body = "t[a]" }')
    (folder / "p.toml").write_text(
        'include = "ops.toml"\npipeline.outputs = ["y"]\ninputs.x = "i32"\n'
        'tables.curve = "my curve.csv"\nnodes.y = "look(x, curve)"'
    )
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(user CXX)"]
    lines.append(f"include({ROOT}/cmake/perch_add_pipeline.cmake)")
    for name, (listed, arguments, *_) in (CASES | {"major": ("all-major", "")}).items():
        lines.append(f"set(CMAKE_CUDA_ARCHITECTURES {listed})")
        lines.append(f"add_executable({name} main.cpp)")
        lines.append(f"perch_add_pipeline({name} p.toml {arguments})")
    (folder / "CMakeLists.txt").write_text("\n".join(lines))
    options = [
        f"-DPERCH_EXECUTABLE={BUILD / 'perch'}",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_CUDA_HOST_COMPILER=/opt/other/g++",
        "-DCMAKE_CUDA_FLAGS=-lineinfo -Xcompiler=-Wall,-g",
        "-DCMAKE_CUDA_FLAGS_RELEASE=-O3",
        "-DCMAKE_CUDA_FLAGS_DEBUG=-G",
    ]
    run("cmake", "-GNinja", "-S", folder, "-B", folder / "build", *options)
    return folder


def commands(project, target):
    return run("ninja", "-C", project / "build", "-t", "commands", target)


def codes_in(text):
    return set(re.findall(r"(?:,code=| -arch=)(\w+)", text))


@pytest.mark.parametrize("target", CASES)
def test_it_plans_for_the_oldest_architecture_and_compiles_for_all(project, target):
    *_, planned, codes = CASES[target]
    text = commands(project, target)
    assert f"--arch {planned} " in text and codes_in(text) == codes


def test_all_major_architectures_start_at_the_oldest_that_perch_runs_on(project):
    codes = codes_in(commands(project, "major"))
    assert {"sm_75", "sm_80", "sm_90"} <= codes and not {"sm_70", "sm_86"} & codes
    assert sum(code.startswith("compute_") for code in codes) == 1


def test_it_takes_the_flags_and_the_host_compiler(project):
    words = re.search(r"nvcc (.*) -c ", commands(project, "plain"))[1].split()
    assert {"-ccbin=/opt/other/g++", "-lineinfo", "-Xcompiler=-Wall,-g", "-O3"} <= set(words)
    assert not {"-O2", "-G"} & set(words)


def test_a_change_to_a_table_or_an_included_file_makes_the_source_again(project):
    source = project / "build/plain_pipelines/p.cu"

    def build():
        return run("ninja", "-C", project / "build", "plain_pipelines/p.cu")

    build()
    for file, old, new in [("my curve.csv", "2", "77"), ("ops.toml", "t[a]", "t[a] + a")]:
        assert "no work to do" in build()
        before = source.read_text()
        (project / file).write_text((project / file).read_text().replace(old, new))
        os.utime(project / file)
        build()
        assert source.read_text() != before
