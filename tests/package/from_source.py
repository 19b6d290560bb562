"""Each of these rebuilds the last commit, so only `./dev test-packages` runs them."""

import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from outside import PIPELINE, ROOT, check_consumer, run

COMMIT = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
PROGRAM = """
import sys, numpy, perch
p = perch.load(sys.argv[1])
perch.write_array("raw.h5", numpy.array([100, 200, 600], "i2"))
print(float(p(raw=perch.read_array("raw.h5"), gain=2.0)["average"]))
"""
COMPILING_PROGRAM = """
import sys, perch
assert "registers" in repr(perch.load(sys.argv[1]).plan("sm_90"))
print(*{line.split()[-1] for line in open("/proc/self/maps") if "/libnv" in line})
"""


def without_toolkit():
    """The start of a command that sees no CUDA Toolkit, in a mount namespace of its own."""
    unshare = ["unshare", "--mount", "--map-root-user"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("hiding the toolkit needs a mount namespace")
    toolkits = {path.resolve() for path in Path("/usr/local").glob("cuda*")}
    mounts = "".join(f"mount -t tmpfs none {shlex.quote(str(path))} && " for path in toolkits)
    unset = [f"--unset={name}" for name in ("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT")]
    return [*unshare, "sh", "-c", mounts + 'exec "$@"', "sh", "env", *unset]


def check_pip_install(folder, requirement, start=()):
    run(sys.executable, "-m", "venv", folder / "venv")
    programs = folder / "venv/bin"
    # The user's cache may hold another build of this commit.
    run(*start, programs / "pip", "install", "--cache-dir", folder / "cache", requirement)
    assert run(*start, programs / "python", "-c", PROGRAM, PIPELINE, cwd=folder) == "600.0\n"
    assert "gain" in run(*start, programs / "perch", "plan", PIPELINE, "--arch", "sm_90")


def test_fetch_content(tmp_path):
    check_consumer(tmp_path, f"-DGIT_URL={ROOT.as_uri()}", f"-DGIT_TAG={COMMIT}")


def test_wheel(tmp_path):
    run("git", "clone", ROOT, tmp_path / "clone")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, tmp_path / "clone")
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        for library in ("png", "tomlplusplus", "cli11", "nlohmann-json", "fmt", "hwy", "nanobind"):
            assert archive.read(f"perch/licences/{library}.txt")
    check_pip_install(tmp_path, wheel)


def test_pip_from_git_url(tmp_path):
    check_pip_install(tmp_path, f"git+{ROOT.as_uri()}@{COMMIT}")


def test_pip_with_no_toolkit(tmp_path, monkeypatch):
    start = without_toolkit()
    check_pip_install(tmp_path, f"git+{ROOT.as_uri()}@{COMMIT}", start)
    programs = tmp_path / "venv/bin"
    (wheels,) = tmp_path.glob("venv/lib/*/site-packages/nvidia")

    def check_compiles_with(folder, cache):
        monkeypatch.setenv("PERCH_CACHE_DIR", str(tmp_path / cache / "python"))
        loaded = run(*start, programs / "python", "-c", COMPILING_PROGRAM, PIPELINE).split()
        assert {"libnvrtc.so.13", "libnvJitLink.so.13"} <= {Path(path).name for path in loaded}
        assert {Path(path).parent for path in loaded} == {folder / "cu13/lib"}
        monkeypatch.setenv("PERCH_CACHE_DIR", str(tmp_path / cache / "command"))
        for arch in ("sm_75", "sm_87", "sm_89", "sm_120"):
            run(*start, programs / "perch", "plan", PIPELINE, "--verify", "--arch", arch)

    check_compiles_with(wheels, "beside")
    # As when PyTorch and its copies are in the system's packages.
    (tmp_path / "other").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "other"))
    check_compiles_with(wheels.rename(tmp_path / "other/nvidia"), "apart")
