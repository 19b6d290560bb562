"""Each of these rebuilds the last commit, so only `./dev test-packages` runs them."""

import sys
import zipfile

from outside import PIPELINE, ROOT, check_consumer, run

COMMIT = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
PROGRAM = """
import sys, numpy, perch
p = perch.load(sys.argv[1])
perch.write_array("raw.h5", numpy.array([100, 200, 600], "i2"))
print(float(p(raw=perch.read_array("raw.h5"), gain=2.0)["average"]))
"""


def check_pip_install(folder, requirement):
    run(sys.executable, "-m", "venv", folder / "venv")
    programs = folder / "venv/bin"
    run(programs / "pip", "install", requirement)
    assert run(programs / "python", "-c", PROGRAM, PIPELINE, cwd=folder) == "600.0\n"
    assert "gain" in run(programs / "perch", "plan", PIPELINE, "--arch", "sm_90")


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
