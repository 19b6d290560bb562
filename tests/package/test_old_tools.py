"""Building with a compiler or a CMake that is too old, which small scripts stand in for."""

import os
import shutil
import subprocess

import pytest
from outside import ROOT


@pytest.fixture
def dev(tmp_path):
    """Runs `./dev build` with these versions of tools, none of which installs or builds."""

    def script(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    def run(versions):
        script("dpkg-query", "echo installed")
        script("apt-get", "exit 1")
        absent = dict.fromkeys(["g++-12", "g++-13", "g++-14"], "")
        for name, version in (absent | versions).items():
            script(name, f'[ "$1" = --version ] && echo "{name} {version}" || echo "$CXX $*"')
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        return subprocess.run(
            [ROOT / "dev", "build"], env=environment, capture_output=True, text=True
        )

    return run


@pytest.mark.parametrize(
    ("gcc", "cmake", "advice"),
    [
        ("(Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0", "version 3.22.1", [True, True]),
        ("9.5.0", "version 3.25.0", [True, False]),
        ("12.2.0", "version 3.9.6", [False, True]),
    ],
)
def test_dev_says_what_to_do_before_it_builds(dev, gcc, cmake, advice):
    done = dev({"g++": gcc, "cmake": cmake})
    assert (done.returncode, done.stdout) == (1, "")
    assert ["install g++-12" in done.stderr, "install --user cmake" in done.stderr] == advice


@pytest.mark.parametrize(("gcc", "chosen"), [("11.4.0", "g++-12"), ("14.2.0", "")])
def test_dev_takes_a_newer_compiler_only_if_it_must(dev, gcc, chosen):
    done = dev({"g++": gcc, "g++-12": "12.3.0", "cmake": "version 4.1.0"})
    assert done.returncode == 0 and done.stdout.startswith(f"{chosen} --preset release")


def test_cmake_refuses_an_old_compiler(tmp_path):
    compiler = tmp_path / "old-g++"
    compiler.write_text(f'#!/bin/sh\nexec {shutil.which("g++")} -U__GNUC__ -D__GNUC__=11 "$@"\n')
    compiler.chmod(0o755)
    words = ["cmake", "-GNinja", "-S", ROOT, "-B", tmp_path, f"-DCMAKE_CXX_COMPILER={compiler}"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode != 0 and "Perch needs GCC 12" in done.stderr
