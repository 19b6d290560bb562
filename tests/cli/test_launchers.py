"""Both launchers and the kernel cache, through the command."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tomllib
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PIPELINES = ROOT / "configs/pipelines"
LAUNCHERS = ["nvrtc", "thrust"]


def read_toml(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


def brings_its_inputs(path):
    inputs = read_toml(path).get("inputs", {})
    return bool(inputs) and all(isinstance(one, dict) and "file" in one for one in inputs.values())


SHIPPED = sorted(path for path in PIPELINES.glob("*.toml") if brings_its_inputs(path))


def run(command, path, folder, *flags):
    """Every output of a pipeline, by name."""
    folder.mkdir(exist_ok=True)
    files = {name: folder / f"{name}.npy" for name in read_toml(path)["pipeline"]["outputs"]}
    outs = [f"--out={name}={file}" for name, file in files.items()]
    command("run", path, *flags, *outs)
    return {name: np.load(file) for name, file in files.items()}


def on_gpu(launcher):
    return ["--device=cuda", f"--launcher={launcher}"]


def in_parallel(work, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


def small_pipeline(folder, formula, x, more=""):
    np.save(folder / "x.npy", x)
    path = folder / "small.toml"
    path.write_text(
        f'pipeline.outputs = ["y"]\ninputs.x = {{ type = "{x.dtype}", file = "x.npy" }}\n'
        f'nodes.y = "{formula}"\n{more}',
        encoding="utf-8",
    )
    return path


def entries(cache):
    """Tells a rewritten entry from one that was only read."""
    return {file.name: file.stat().st_ino for file in cache.iterdir()}


@pytest.fixture
def gpu(command):
    """The command, on a machine with a GPU."""
    if "cuda:0" not in command("devices").stdout:
        assert os.environ.get("PERCH_REQUIRE_GPU") != "1", "no GPU"
        pytest.skip("no GPU")
    return command


def nvcc(*words):
    if shutil.which("nvcc") is None:
        pytest.skip("no nvcc")
    done = subprocess.run(["nvcc", "-std=c++17", *words], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_nvcc_builds_what_is_emitted(command):
    def build(name):
        emitted = command("plan", PIPELINES / f"{name}.toml", "--emit=thrust", "--arch=sm_90")
        command.save(f"{name}.cu", emitted.stdout)
        nvcc("-arch=sm_90", "-c", f"{name}.cu")

    in_parallel(build, ["tone_curve", "equalise"])


def test_what_thrust_cannot_express_is_refused_by_its_node(command):
    tables = "".join(
        f'tables.{name} = {{ expr = "i", size = 9000, type = "i32", place = "constant" }}\n'
        for name in "tu"
    )
    nodes = 'nodes.top = "max(t[x])"\nnodes.y = "u[x + top]"'
    command.save("p.toml", f'pipeline.outputs = ["y"]\ninputs.x = "i32"\n{tables}{nodes}')
    refusal = command("plan", "p.toml", "--emit=thrust", "--arch=sm_90", status=2).stderr
    assert 'cannot express "y"' in refusal


@pytest.mark.parametrize("name", ["tone_curve", "equalise", "colour_grade", "ecg"])
def test_an_emitted_file_holds_the_kernels_of_the_default_launcher(command, name):
    cuda, thrust = (
        command("plan", PIPELINES / f"{name}.toml", f"--emit={kind}", "--arch=sm_90").stdout
        for kind in ("cuda", "thrust")
    )
    entries = re.findall(r'^extern "C" (__global__.*?^})$', cuda, re.MULTILINE | re.DOTALL)
    assert entries
    assert [entry for entry in entries if entry not in thrust] == []


@pytest.mark.parametrize("fast", ["true", "false"])
def test_an_emitted_file_says_whether_multiply_adds_may_fuse(command, fast):
    command.save(
        "p.toml", f'pipeline = {{ outputs = ["x"], fast_math = {fast} }}\ninputs.x = "f32"'
    )
    assert re.findall(r"--fmad=(\w+)", command("plan", "p.toml", "--emit=thrust").stdout) == [fast]


def test_names_stay_text_in_the_emitted_file(command):
    command.save(
        "9 lives.toml",
        'pipeline.outputs = ["class"]\ninputs."größe" = "f32"\nnodes.class = "größe + 1"',
    )
    emitted = command("plan", "9 lives.toml", "--emit=thrust").stdout
    assert emitted.isascii()
    assert "namespace n9_lives_pipeline {" in emitted


def test_a_program_uses_an_emitted_file_and_its_body(gpu):
    example = ROOT / "examples/ahead_of_time/calibrate.toml"
    emitted = gpu("plan", example, "--emit=thrust", "--place=offset=constant")
    gpu.save("calibrate.cu", emitted.stdout)
    nvcc("-arch=native", "-I.", ROOT / "tests/gpu/emitted_file_user.cu", "-o", "user")
    assert subprocess.run(["./user"], capture_output=True, text=True).stdout.splitlines() == [
        "own kernel: 30",
        "two objects: 30 -20",
        "new table: 3",
        '"gain" is not a uniform or table',
        '"response" takes 5 values',
        '"raw" must be i16',
        '"celsius" has the wrong shape',
        '"average" is missing',
        '"average" overlaps "celsius"',
    ]


def test_emitted_files_stage_tables_and_are_captured_in_one_program(command, request):
    def emit(name, text, *flags):
        command.save(f"{name}.toml", text)
        command.save(f"{name}.cu", command("plan", f"{name}.toml", "--emit=thrust", *flags).stdout)

    def lookup(entries):
        return f"""
            pipeline.outputs = ["y", "counts", "sums"]
            inputs.x = {{ type = "i32", shape = ["rows", "columns"] }}
            uniforms.gain = {{ value = 1, type = "i32" }}
            tables.t = {{ expr = "i % 251 * 5", size = {entries}, type = "i32", place = "shared" }}
            nodes.y = "t[x] * gain"
            nodes.counts = "histogram(y, bins=4, lo=0, hi=4096)"
            nodes.sums = "sum(y, axis=1)"
            """

    # No GPU has as much shared memory as this one.
    limits = "limits = { shared_bytes = 400000, shared_bytes_per_sm = 401024 }"
    command.save("large.toml", f'format = 1\nbase = "sm_75"\n{limits}')
    emit("staged", lookup(256), "--arch=sm_75", "--shape=x=3x100003", "--capturable")
    emit("roomy", lookup(70000), "--arch=large.toml", "--shape=x=3x100003")
    emit("kept", 'pipeline.outputs = ["y"]\ninputs.x = "i32"\nnodes.y = "compress(x > 0, x)"')
    emit("reversed", 'pipeline.outputs = ["y"]\ninputs.x = "i32"\nnodes.y = "x[::-1]"')
    nvcc("-arch=sm_75", "-I.", ROOT / "tests/gpu/emitted_files_together.cu", "-o", "user")
    request.getfixturevalue("gpu")

    def expected(gain):
        y = np.arange(3 * 100_003).reshape(3, -1) % 251 * 5 * gain
        return " ".join(map(str, [y[-1, -1], *np.histogram(y, 4, (0, 4096))[0], *y.sum(axis=1)]))

    assert subprocess.run(["./user"], stdout=subprocess.PIPE, text=True).stdout.splitlines() == [
        "own kernel: 35",
        f"run: {expected(1)}",
        f"updated graph: {expected(3)}",
        f"other graph: {expected(2)}",
        f"less shared memory: {expected(1)}",
        '"y" waits for its length, so no CUDA graph can capture it',
        "a CUDA graph would keep the values that this pipeline passes as arguments: "
        "export it with --capturable",
        "in place: 3 0 1 2",
    ]


def test_shipped_pipelines_agree_under_both_launchers(gpu, tmp_path):
    def compare(path):
        direct, thrust = (
            run(gpu, path, tmp_path / f"{path.stem}-{name}", *on_gpu(name)) for name in LAUNCHERS
        )
        for name, values in direct.items():
            where = f"{name} of {path.name}"
            if values.dtype.kind == "f":
                tolerance = 4 * np.finfo(values.dtype).eps + 1e-12
                np.testing.assert_allclose(thrust[name], values, tolerance, err_msg=where)
            else:
                np.testing.assert_array_equal(thrust[name], values, where)

    assert len(in_parallel(compare, SHIPPED)) >= 6


def test_each_kind_of_thrust_step_agrees_with_numpy(gpu, tmp_path):
    random = np.random.default_rng(1)
    x = random.integers(-100, 100, (300, 70)).astype(np.float64)
    cases = [
        ("x[::2, 1:] * 2", x, x[::2, 1:] * 2),
        ("x + 1", x[:0], x[:0]),
        ("sum(x)", x[:0], 0),
        ("var(x + 1e9)", x, x.var()),
        ("argmin(x)", x, x.argmin()),
        ("max(x, where=x < 50)", x, 49),
        ("mean(x, axis=0)", x, x.mean(axis=0)),
        ("argmax(x, axis=1)", x, x.argmax(axis=1)),
        ("sum(x[:, :3], axis=1)", x, x[:, :3].sum(axis=1)),
        ("cumsum(x, axis=1)", x, x.cumsum(axis=1)),
        ("sort(x, axis=1)", x, np.sort(x)),
        ("median(x)", x, np.median(x)),
        ("compress(x > 0, x) * 2", x[0], x[0][x[0] > 0] * 2),
        ("histogram(x, bins=7, lo=-70, hi=70)", x, np.histogram(x, 7, (-70, 70))[0]),
    ]

    def check(number):
        formula, given, expected = cases[number]
        folder = tmp_path / str(number)
        folder.mkdir()
        path = small_pipeline(folder, formula, given)
        y = run(gpu, path, folder, *on_gpu("thrust"))["y"]
        np.testing.assert_allclose(y, expected, 1e-9, err_msg=formula)

    in_parallel(check, range(len(cases)))


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_an_ecg_agrees_with_numpy_and_the_cpu(gpu, public_data, tmp_path, launcher):
    recording = public_data / "sensors/ecg_208.npy"
    path, given = PIPELINES / "ecg.toml", f"--in=raw={recording}"
    results = run(gpu, path, tmp_path, given, *on_gpu(launcher))
    on_cpu = run(gpu, path, tmp_path, given, "--device=cpu")
    millivolts = (np.load(recording).astype(np.float32) - 1024) / 200
    exact = {
        "millivolts": millivolts,
        "lowest": millivolts.min(),
        "highest": millivolts.max(),
        "counts": np.histogram(millivolts, 64, (-4, 4))[0],
    }
    close = {"average": millivolts.mean(dtype="f8"), "deviation": millivolts.std(dtype="f8")}
    for name, expected in (exact | close).items():
        tolerance = 2e-7 if name in close else 0
        np.testing.assert_allclose(results[name], expected, tolerance, err_msg=name)
        np.testing.assert_allclose(results[name], on_cpu[name], tolerance, err_msg=name)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_toned_photograph_agrees_with_numpy_and_the_cpu(gpu, public_data, tmp_path, launcher):
    photo = public_data / "images/astronaut.png"

    def toned(*flags):
        path, out = PIPELINES / "tone_curve.toml", tmp_path / "toned.png"
        gpu("run", path, f"--in=photo={photo}", f"--out=toned={out}", *flags)
        return np.asarray(Image.open(out), dtype=int)

    coded = np.asarray(Image.open(photo)) / 255
    light = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    film = np.clip(light * (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14), 0, 1)
    expected = 255 * np.where(film <= 0.0031308, 12.92 * film, 1.055 * film ** (1 / 2.4) - 0.055)
    result = toned(*on_gpu(launcher))
    assert np.abs(result - expected).max() <= 0.501
    np.testing.assert_array_equal(result, toned("--device=cpu"))


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_later_processes_compile_nothing_for_a_new_value(gpu, tmp_path, launcher):
    cache = tmp_path / "cache"
    more = 'uniforms.s = { value = 1.0, place = "constant" }'
    path = small_pipeline(tmp_path, "x * s + (s + 1)", np.float32([1, 2]), more)
    seen = []
    for s, expected in [(1, [3, 4]), (2, [5, 7]), (3, [7, 10]), (1, [3, 4])]:
        y = run(gpu, path, tmp_path, f"--set=s={s}", *on_gpu(launcher))["y"]
        assert y.tolist() == expected
        seen.append(entries(cache))
    assert len(seen[0]) == 1
    assert seen == [seen[0]] * 4


def test_the_cache_survives_a_crowd_damage_and_an_edit(gpu, tmp_path):
    cache = tmp_path / "cache"
    path = small_pipeline(tmp_path, "x * 2 + 1", np.float32([1, 2]))

    def result(number):
        return run(gpu, path, tmp_path / str(number), "--device=cuda")["y"].tolist()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(result, range(8))) == [[3, 5]] * 8
    before = entries(cache)
    assert result(8) == [3, 5]
    assert entries(cache) == before

    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    half = len(whole) // 2
    for damaged in (b"", whole[:half], whole[:half] + bytes([whole[half] ^ 1]) + whole[half + 1 :]):
        entry.write_bytes(damaged)
        assert result(0) == [3, 5]
        assert entry.read_bytes() != damaged

    small_pipeline(tmp_path, "x * 2 - 1", np.float32([1, 2]))
    assert result(0) == [1, 3]


def test_a_cache_that_cannot_be_made_costs_one_warning(gpu, tmp_path, monkeypatch):
    path = small_pipeline(tmp_path, "x * 2 + 1 + 0 * sum(x)", np.float32([1, 2]))
    cache, out = path / "below-a-file", tmp_path / "y.npy"
    monkeypatch.setenv("PERCH_CACHE_DIR", str(cache))
    done = gpu("run", path, "--device=cuda", f"--out=y={out}")
    assert np.load(out).tolist() == [3, 5]
    assert done.stderr.count(str(cache)) == 1


def test_profile_lists_each_step_by_its_nodes(gpu):
    done = gpu("run", PIPELINES / "equalise.toml", "--device=cuda", "--profile")
    for word in ("of copy rate", "counts", "at_or_below", "equalised"):
        assert word in done.stderr
