import shutil
import subprocess

import colour_model
import numpy as np
import perch
import pytest
from harness import assert_same, check, compute, sample
from numpy_model import Table
from PIL import Image

CURVES = ["srgb_encode", "srgb_decode", "rec709_encode", "rec709_decode"]
CURVES += ["pq_encode", "pq_decode", "hlg_encode", "hlg_decode"]
THROUGH_A_CUBE = """
pipeline.outputs = ["tetrahedral", "trilinear"]
inputs.x = "f32"
tables.look = {{ file = "{}" }}
nodes.tetrahedral = "lut3d(x, look)"
nodes.trilinear = "lut3d(x, look, method='trilinear')"
"""


def keeping_alpha(name):
    def reference(x, *args, **keywords):
        result = x.copy()
        result[..., :3] = getattr(colour_model, name)(x[..., :3].astype(float), *args, **keywords)
        return result

    return reference


REFERENCE = {name: keeping_alpha(name) for name in ("lut1d", "lut3d", "cdl", "color_matrix")}


def photograph(data):
    return np.asarray(Image.open(data / "images/chelsea.png"))[::2, ::2] / np.float32(255)


@pytest.mark.parametrize(("dtype", "documented"), [(np.float32, 2e-6), (np.float64, 1e-13)])
def test_transfer_functions(device, dtype, documented):
    def reference_for(name):
        def reference(x, *args, alpha=False):
            y = getattr(colour_model, name)(x.astype(float), *args).astype(dtype)
            return np.where(alpha & (np.arange(4) == 3), x, y)

        return reference

    x = np.append(np.linspace(0, 1, 9996), np.geomspace(1e-9, 1, 1000))
    x = np.append(x, [np.nan, np.inf, -np.inf, -0.5]).astype(dtype).reshape(-1, 4)
    expressions = [f"{name}(x)" for name in CURVES]
    expressions += ["gamma(x, 2.2)", "gamma(x, p, alpha=True)", "srgb_decode(x, alpha=True)"]
    reference = {name: reference_for(name) for name in [*CURVES, "gamma"]}
    check(device, expressions, {"x": x, "p": 0.45}, atol=documented, reference=reference)


def test_transfer_functions_against_opencolorio(device):
    ocio = pytest.importorskip("PyOpenColorIO")
    x = np.linspace(0, 1, 300, dtype=np.float32)
    results = compute(device, ["pq_decode(x) * 100", "hlg_decode(x) * 3"], x=x)
    for result, curve in zip(results, ["ST-2084_to_LINEAR", "HLG-OETF-INVERSE"], strict=True):
        expected = through_opencolorio(ocio, ocio.BuiltinTransform(f"CURVE - {curve}"), x)
        np.testing.assert_allclose(result, expected, rtol=2e-4, atol=1e-6)


def through_opencolorio(ocio, transform, x):
    processor = ocio.Config.CreateRaw().getProcessor(transform)
    pixels = np.array(x, np.float32, order="C")
    processor.getOptimizedCPUProcessor(ocio.OPTIMIZATION_NONE).applyRGB(pixels)
    return pixels


@pytest.mark.parametrize("channels", [3, 4])
def test_ops_on_pixels(device, channels):
    x = sample(np.float32, (50, 7, channels)) / 6 + 0.5
    x[1, :3, :3] = np.where(np.eye(3), np.nan, 0.5)
    x[2, 0, 0], x[2, 1, 1] = np.inf, -np.inf
    x[3] = np.round(x[3] * 4) / 4  # ties, and points on the table's faces
    values = {
        "x": x,
        "cube": Table(sample(np.float32, (5, 4, 6, 3), 1) / 6),
        "curves": Table(sample(np.float32, (9, 3), 2) / 6),
        "m": Table(sample(np.float32, (3, 3), 3) / 6),
        "p": 1.3,
    }
    expressions = [
        "lut3d(x, cube)",
        "lut3d(x, cube, 'trilinear')",
        "lut3d(x, cube, lo=[-1, 0, 0.25], hi=p)",
        "lut1d(x, curves)",
        "lut1d(x, curves, 0, [1, 2, p])",
        "color_matrix(x, m)",
        "color_matrix(x, [0, 1, 0, 0.5, 0, 0.5, 1, -1, 0], [0.1, 0, p])",
        "cdl(x)",
        "cdl(x, [1.1, 0.9, p], -0.05, [1.2, 1, 2], saturation=p)",
        "cdl(x, p, [0.1, 0, -0.3], 1.5, 0.5, clamp=False)",
    ]
    check(device, expressions, values, atol=4e-6, reference=REFERENCE)


def test_cdl_against_opencolorio(device):
    ocio = pytest.importorskip("PyOpenColorIO")
    x = sample(np.float32, (500, 3)) / 6 + 0.5
    grade = [[1.1, 0.9, 1.3], [0.1, 0, -0.2], [1.2, 1, 2], 1.4]
    results = compute(device, [f"cdl(x, {str(grade)[1:-1]}, {c})" for c in (True, False)], x=x)
    for result, style in zip(results, [ocio.CDL_ASC, ocio.CDL_NO_CLAMP], strict=True):
        transform = ocio.CDLTransform(*grade)
        transform.setStyle(style)
        assert_same(result, through_opencolorio(ocio, transform, x), ulp=8, atol=1e-5)


def test_nan_in_one_channel_spoils_the_pixel(device):
    identity = Table(np.moveaxis(np.indices((2, 2, 2), np.float32), 0, -1))
    x = np.float32([[np.nan, 0.5, 0.5], [0.25, 0.5, 1]])
    for result in compute(device, ["lut3d(x, t)", "lut3d(x, t, 'trilinear')"], x=x, t=identity):
        assert_same(result, np.float32([[np.nan] * 3, x[1]]))


IDENTITY_ROWS = "".join(f"{r} {g} {b}\n" for b in (0, 1) for g in (0, 1) for r in (0, 1))


@pytest.mark.parametrize(
    ("op", "cube", "expected"),
    [
        ("lut3d", f"LUT_3D_SIZE 2\nDOMAIN_MAX 2 4 8\n{IDENTITY_ROWS}", [0.5, 0.25, 0.125]),
        ("lut3d", f"LUT_3D_SIZE 2\nLUT_3D_INPUT_RANGE 0 4\n{IDENTITY_ROWS}", [0.25] * 3),
        ("lut1d", "LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE 0 4\n0 0 0\n1 1 1\n", [0.25] * 3),
    ],
    ids=["domain", "range", "curves"],
)
def test_a_cube_file_brings_its_domain(device, tmp_path, op, cube, expected):
    (tmp_path / "t.cube").write_text(cube)
    text = 'pipeline.outputs = ["y"]\ninputs.x = "f32"\ntables.t.file = "t.cube"\nnodes.y = "{}"'
    x = np.ones((1, 3), np.float32)
    pipeline = perch.loads(text.format(f"{op}(x, t)"), folder=tmp_path, device=device)
    assert pipeline(x=x)["y"].tolist() == [expected]
    with pytest.raises(perch.Error, match="its own domain"):
        perch.loads(text.format(f"{op}(x, t, hi=2)"), folder=tmp_path, device=device)(x=x)


@pytest.mark.filterwarnings("ignore::perch.PerchWarning")
def test_every_cube_file(device, data):
    paths = sorted(data.glob("cube/*.cube"))
    assert len(paths) >= 13
    x = photograph(data) * 5 - 1
    for path in paths:
        result = perch.loads(THROUGH_A_CUBE.format(path), device=device)(x=x)["tetrahedral"]
        expected = colour_model.through_cube(x.astype(float), path)
        assert_same(result, np.float32(expected), path.name, ulp=64, atol=1e-5)


def test_cube_files_against_opencolorio(device, data):
    ocio = pytest.importorskip("PyOpenColorIO")
    x = photograph(data)
    methods = {"tetrahedral": ocio.INTERP_TETRAHEDRAL, "trilinear": ocio.INTERP_LINEAR}
    # OpenColorIO refuses a title beside Resolve's keywords.
    paths = [path for path in sorted(data.glob("cube/*.cube")) if "colour_resolve" not in path.name]
    assert len(paths) >= 10
    for path in paths:
        results = perch.loads(THROUGH_A_CUBE.format(path), device=device)(x=x)
        for method, interpolation in methods.items():
            transform = ocio.FileTransform(str(path), interpolation=interpolation)
            expected = through_opencolorio(ocio, transform, x)
            assert_same(results[method], expected, f"{path.name} {method}", ulp=64, atol=1e-5)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="FFmpeg is not installed")
def test_a_photograph_against_ffmpeg(device, data):
    x = photograph(data)
    name = "look_teal_supreme_32.cube"
    results = perch.loads(THROUGH_A_CUBE.format(data / "cube" / name), device=device)(x=x)
    planes = np.moveaxis(x[..., [1, 2, 0]], -1, 0)
    raw = ["-f", "rawvideo", "-pix_fmt", "gbrpf32le"]
    for method, result in results.items():
        command = ["ffmpeg", "-v", "error", *raw, "-s", f"{x.shape[1]}x{x.shape[0]}", "-i", "-"]
        command += ["-vf", f"lut3d={name}:interp={method}", *raw, "-"]
        output = subprocess.check_output(command, input=planes.tobytes(), cwd=data / "cube")
        expected = np.frombuffer(output, np.float32).reshape(planes.shape)
        assert_same(result, np.moveaxis(expected[[2, 0, 1]], 0, -1), method, atol=1e-5)


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("lut3d(x[:, :2], cube)", "3 or 4 channels"),
        ("lut3d(x, cube[0, ...])", r"shape \(n, n, n, 3\)"),
        ("lut3d(x, cube, 'cubic')", "trilinear"),
        ("lut1d(x, cube)", "use lut3d"),
        ("color_matrix(x, [1, 2, 3])", r"shape \(3, 3\)"),
        ("cdl(x, [1, 2])", "one number or three"),
        ("cdl(x, power=-1)", '"power"'),
    ],
)
def test_refusals(expression, complaint):
    with pytest.raises(perch.Error, match=complaint):
        compute(
            "cpu", expression, x=np.zeros((5, 3), np.float32), cube=Table(np.ones((2, 2, 2, 3)))
        )
