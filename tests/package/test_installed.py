"""What `cmake --install` and the Debian package give."""

import os
import re
import shutil

import pytest
from outside import BUILD, CONSUMER, PIPELINE, ROOT, check_consumer, configure_consumer, run

ONLY_PERCH = [
    f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON"
    for name in ("CUDAToolkit", "tomlplusplus", "nlohmann_json", "fmt", "CLI11")
]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_shared_library_needs_nothing_else(prefix, tmp_path):
    no_png = "-DCMAKE_DISABLE_FIND_PACKAGE_PNG=ON"
    build = check_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", no_png, *ONLY_PERCH)
    assert "libperch.so" in run("readelf", "-d", build / "consumer")


def test_static_library(prefix, tmp_path):
    static = "-DCOMPONENTS=static"
    build = check_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", static, *ONLY_PERCH)
    assert not re.search("perch|toml|cuda|nvrtc", run("readelf", "-d", build / "consumer"))


def check_c_program(program, prefix):
    version = run(prefix / "bin/perch", "--version").split()[1]
    assert run(program, PIPELINE) == f"{version} {version}\ngain 1\n"


def test_static_library_in_a_project_without_cxx(prefix, tmp_path):
    options = ["-DLANGUAGE=C", "-DCOMPONENTS=static"]
    build = configure_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", *options)
    run("cmake", "--build", build)
    check_c_program(build / "consumer", prefix)


@pytest.mark.parametrize("is_static", [False, True])
def test_pkg_config(prefix, tmp_path, is_static):
    (file,) = prefix.rglob("perch.pc")
    environment = os.environ | {"PKG_CONFIG_PATH": str(file.parent)}
    query = ["pkg-config", "--cflags", "--libs", "perch >= 0.1", *["--static"] * is_static]
    flags = run(*query, env=environment).split()
    if is_static:
        flags[flags.index("-lperch")] = "-l:libperch.a"
    else:
        flags.append(f"-Wl,-rpath,{file.parents[1]}")
    run("cc", "-std=c99", "-Wall", "-Werror", CONSUMER / "main.c", *flags, "-o", tmp_path / "a")
    check_c_program(tmp_path / "a", prefix)


def test_shared_library_exports_only_its_interface(prefix):
    (library,) = prefix.rglob("libperch.so")
    symbols = run("nm", "-D", "-C", "--defined-only", library).splitlines()
    assert any("perch::Pipeline::load" in symbol for symbol in symbols)
    assert [symbol for symbol in symbols if "perch" not in symbol or "make_plan" in symbol] == []
    assert not re.search("toml|cuda|nvrtc", run("readelf", "-d", library))
    assert not re.search("libtiff|libjpeg|libhdf5|libsndfile", run("ldd", library))


def test_the_command_finds_its_modules(prefix, tmp_path):
    (tmp_path / "raw.csv").write_text("100\n200\n600\n")
    command = [prefix / "bin/perch", "run", PIPELINE, "--device=cpu", "--set=gain=2.0"]
    run(*command, "--in=raw=raw.csv", "--out=raw=raw.wav:rate=8000", cwd=tmp_path)
    assert "600" in run(*command, "--in=raw=raw.wav", cwd=tmp_path)


def test_package_files_do_not_point_into_the_checkout(prefix):
    files = [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]
    assert files
    assert [path.name for path in files if str(ROOT) in path.read_text()] == []


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="not a Debian system")
def test_debian_package(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("perch_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert "libpng" in depends
    assert not re.search("toml|cuda", depends)
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    check_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={tmp_path / 'root/usr'}", *ONLY_PERCH)
    assert "gain" in run(tmp_path / "root/usr/bin/perch", "plan", PIPELINE, "--arch", "sm_90")


def test_subdirectory_adds_the_library_alone(tmp_path):
    build = configure_consumer(tmp_path, f"-DSOURCE_FOLDER={ROOT}")
    targets = run("ninja", "-C", build, "-t", "targets", "all")
    assert "libperch.so" in targets
    assert not re.search(r"core_tests|perch_command", targets)
    lines = run("ninja", "-C", build, "-t", "commands", "perch_planner").splitlines()
    assert any("planner.dir" in line and " -O2 " in line for line in lines)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()


def test_subdirectory_of_a_project_without_cxx(tmp_path):
    options = ["-DLANGUAGE=C", "-DCOMPONENTS=static", "-DPERCH_CUDA=OFF"]
    build = configure_consumer(tmp_path, f"-DSOURCE_FOLDER={ROOT}", *options)
    link = run("ninja", "-C", build, "-t", "commands", "consumer").splitlines()[-1]
    assert "libperch.a" in link and re.search(r"-l(std)?c\+\+", link)
