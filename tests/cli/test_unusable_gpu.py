"""A machine whose GPU Perch cannot use, which a mock driver plays."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOUND = {"VERSION": 99000, "CAPABILITY": 90, "INIT_STATUS": 0, "HIDDEN": '"no such library"'}
FAULTS = {
    "the Mock GPU is sm_70, and Perch needs sm_75": {"CAPABILITY": 70},
    "the NVIDIA driver is older": {"VERSION": 12040},
    "the mock's error": {"INIT_STATUS": 803},
    "libnvrtc.so": {"HIDDEN": '"libnvrtc"'},
    "libnvJitLink.so": {"HIDDEN": '"libnvJitLink"'},
}
NO_DEVICE = 100

MISMATCHED_VERSIONS = """
int nvrtcVersion(int* major, int* minor) { return *major = 99, *minor = 2, 0; }
int nvJitLinkVersion(int* major, int* minor) { return *major = 99, *minor = 1, 0; }
"""

PYTHON_PROGRAM = """
import perch, warnings
warnings.simplefilter("always")
p = perch.load("p.toml")
print(p(x=[1, 2])["y"], p.copy()(x=[3, 4])["y"], p.device)
"""

C_PROGRAM = r"""
#include <perch/perch.h>
#include <stdio.h>
static void warn(const char* message, void* context) { puts(message); }
int main(void) {
  float x[] = {1, 2}, y = 0;
  perch_options options = {.on_warning = warn};
  perch_array in = {"x", x, PERCH_F32, 1, {2}}, out = {"y", &y, PERCH_F32};
  perch_pipeline* pipeline;
  if (perch_load("p.toml", &options, &pipeline)) return 1;
  return perch_run_into(pipeline, &in, 1, &out, 1, NULL) || y != 3;
}
"""

GPU_ARRAY_PROGRAM = """
import ctypes, numpy, perch
class OnGpu:
    def __dlpack_device__(self):
        return 2, 0
    def __dlpack__(self, **_):
        capsule = numpy.ones(2, "f4").__dlpack__()
        pointer = ctypes.pythonapi.PyCapsule_GetPointer
        pointer.restype, pointer.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
        ctypes.c_int.from_address(pointer(capsule, b"dltensor") + 8).value = 2
        return capsule
p = perch.load("p.toml")
for use in p, p.bind:
    try:
        use(x=OnGpu())
    except perch.Error as error:
        print(error)
"""


def with_driver(command, settings):
    """The environment of a machine with such a driver."""
    command.pipeline('"f32"', "sum(x)")
    header = (ROOT / "backends/cuda/toolkit/driver.h").read_text()
    others = [
        f"__attribute__((weak)) int {name}{version}(void) {{ return 801; }}\n"
        for name in re.findall(r"X\((cu\w+)\)", header)
        for version in ("", "_v2", "_v3")
    ]
    command.save("others.c", "".join(others))
    library = command.folder / "libcuda.so.1"
    defines = [f"-D{name}={value}" for name, value in {**SOUND, **settings}.items()]
    sources = [Path(__file__).with_name("mock_driver.c"), "others.c"]
    link = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", library]
    subprocess.run(["cc", *defines, *sources, *link], check=True)
    python = command.path.parent / "python"
    return {**os.environ, "LD_PRELOAD": str(library), "PYTHONPATH": str(python)}


def run(environment, *words):
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def has_toolkit(command):
    return "built without CUDA" not in command("devices").stderr


@pytest.fixture
def cuda_command(command):
    if not has_toolkit(command):
        pytest.skip("Perch was built without CUDA")
    return command


@pytest.mark.parametrize("cause", FAULTS)
def test_auto_gives_the_cpu_and_one_warning(cuda_command, cause):
    environment = with_driver(cuda_command, FAULTS[cause])

    def check(text):
        assert text.count("running on the CPU") == 1 and cause in text

    check(cuda_command("plan", "p.toml", env=environment).stderr)

    done = run(environment, sys.executable, "-c", PYTHON_PROGRAM)
    assert done.stdout == "3.0 7.0 cpu\n"
    check(done.stderr)

    cuda_command.save("main.c", C_PROGRAM)
    build = cuda_command.path.parent
    link = [f"-L{build}", f"-Wl,-rpath,{build}", "-lperch"]
    run(None, "cc", f"-I{ROOT / 'include'}", "main.c", *link)
    check(run(environment, "./a.out").stdout)


def why_not_usable(command, environment):
    (_, gpu) = json.loads(command("devices", "--json", env=environment).stdout)
    assert gpu["usable"] == (gpu["reason"] == "")
    return gpu["reason"]


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({"CAPABILITY": 87}, "  usable$"),
        ({"CAPABILITY": 70}, "not usable: the Mock GPU is sm_70, and Perch needs sm_75"),
        ({"CAPABILITY": 990}, "not usable: NVRTC .* does not know sm_990; use a later CUDA"),
        ({"HIDDEN": '"libnvrtc"'}, "not usable: .*libnvrtc.so.* was not found; install"),
        ({"HIDDEN": '"libnvJitLink"'}, "not usable: .*libnvJitLink.so.* was not found with /"),
    ],
)
def test_devices_says_whether_a_card_can_be_used(cuda_command, settings, verdict):
    listing = cuda_command("devices", env=with_driver(cuda_command, settings)).stdout
    assert re.search(verdict, listing.splitlines()[-1])


def with_mock_toolkit(command, *libraries):
    """A sound GPU, and a CUDA_HOME that has only these libraries."""
    folder = command.folder / "toolkit/lib"
    folder.mkdir(parents=True)
    loader = (ROOT / "backends/cuda/toolkit/nvrtc.cpp").read_text()
    others = [
        f"__attribute__((weak)) int {name}(void) {{ return {int('Link' in name)}; }}\n"
        for name in re.findall(r"PERCH_LOADED\((nv\w+)\)", loader)
    ]
    command.save("stubs.c", "".join(others))
    command.save("versions.c", MISMATCHED_VERSIONS)
    run(None, "cc", "-shared", "-fPIC", "versions.c", "stubs.c", "-o", folder / "mock.so")
    for name in libraries:
        for major in (12, 13):
            (folder / f"{name}.so.{major}").symlink_to("mock.so")
    return with_driver(command, {}) | {"CUDA_HOME": str(folder.parent)}


def test_a_linker_that_is_too_old_is_named(cuda_command):
    environment = with_mock_toolkit(cuda_command, "libnvrtc", "libnvJitLink")
    reason = why_not_usable(cuda_command, environment)
    assert re.match(r"nvJitLink 99.1 \(.*toolkit/lib.*\) is older than NVRTC 99.2; install", reason)


@pytest.mark.parametrize("library", ["libnvrtc", "libnvJitLink"])
def test_a_place_with_half_of_the_compiler_is_passed_over(cuda_command, library):
    assert why_not_usable(cuda_command, with_mock_toolkit(cuda_command, library)) == ""


def test_a_run_of_the_command_that_asks_for_a_gpu(cuda_command):
    environment = with_driver(cuda_command, {"CAPABILITY": 70})
    cuda_command.save("x.csv", "1\n2\n")
    words = ["run", "p.toml", "--in", "x=x.csv", "--out", "y=y.csv"]
    done = cuda_command(*words, "--launcher", "thrust", env=environment)
    assert done.stderr.count("running on the CPU") == 1
    assert float(Path("y.csv").read_text().split()[-1]) == 3
    done = cuda_command(*words, "--device", "cuda", env=environment, status=1)
    assert "cannot run on cuda:0: the Mock GPU is sm_70" in done.stderr


@pytest.mark.parametrize(
    ("settings", "target"), [({}, "sm_90"), ({"INIT_STATUS": NO_DEVICE}, "cpu")]
)
def test_a_sound_gpu_or_none_brings_no_warning(cuda_command, settings, target):
    done = cuda_command("plan", "p.toml", env=with_driver(cuda_command, settings))
    assert done.stderr == "" and target in done.stdout.splitlines()[0]


def test_a_gpu_array_is_refused_with_the_cause(command):
    environment = with_driver(command, {"CAPABILITY": 70})
    cause = "the Mock GPU is sm_70" if has_toolkit(command) else "Perch was built without CUDA"
    output = run(environment, sys.executable, "-c", GPU_ARRAY_PROGRAM).stdout
    assert output.count(f"the pipeline runs on the CPU: {cause}") == 2
