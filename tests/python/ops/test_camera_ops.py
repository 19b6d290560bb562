"""Mosaics, packed samples and NV12 against their definitions, and against OpenCV."""

import cv2
import numpy as np
import perch
import pytest
import resampling_model as model
from harness import assert_same, check, compiled, compute, pipeline_text
from PIL import Image

# OpenCV names a pattern from its second row and column.
PATTERNS = {"RGGB": "BG", "BGGR": "RG", "GRBG": "GB", "GBRG": "GR"}
PLANES = [(1, 1), (1, 2), (2, 1), (2, 2), (3, 3), (7, 10), (2, 3, 6, 5)]
ENCODINGS = [f"'{each}', {full}" for each in model.LUMA_SHARES for full in (False, True)]


def noise(shape, bits=8):
    dtype = np.uint8 if bits == 8 else np.uint16
    return np.random.default_rng(0).integers(0, 2**bits, shape, dtype)


@pytest.fixture
def photo(data):
    return np.asarray(Image.open(data / "images/coffee.png"))


@pytest.mark.parametrize("shape", PLANES)
def test_demosaic_is_exact_for_integers(device, shape):
    methods = ["bilinear", "malvar"]
    expressions = [f"demosaic(x, '{each}', '{method}')" for each in PATTERNS for method in methods]
    check(device, expressions, {"x": noise(shape, 16)}, ["whole"], reference=vars(model))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_demosaic_of_a_photograph(device, photo, pattern):
    row, column = np.indices(photo.shape[:2])
    channel = np.array(["RGB".index(letter) for letter in pattern])[row % 2 * 2 + column % 2]
    x = photo[row, column, channel]
    expressions = [f"demosaic(x, '{pattern}')", f"demosaic(x, '{pattern}', 'malvar')"]
    bilinear, malvar = compute(device, expressions, x=x)
    opencv = cv2.cvtColor(x, getattr(cv2, f"COLOR_Bayer{PATTERNS[pattern]}2RGB"))
    assert np.abs(bilinear - opencv)[1:-1, 1:-1].max() <= 0.5
    assert_same(malvar, model.demosaic(x, pattern, "malvar"))
    assert np.mean((malvar - photo) ** 2) < np.mean((bilinear - photo) ** 2) / 2


@pytest.mark.parametrize(
    ("bits", "packed", "samples"),
    [
        (10, [0x12, 0x34, 0x56, 0xFF, 0b11_10_00_01], [0x049, 0x0D0, 0x15A, 0x3FF]),
        (12, [0xAB, 0x12, 0x3C], [0xABC, 0x123]),
        (14, [1, 2, 3, 4, 0b10_000001, 0b0011_1100, 0b111111_01], [65, 178, 211, 319]),
    ],
)
def test_unpack_mipi(device, bits, packed, samples):
    run = compiled(device, [f"unpack_mipi(x, {bits})"], {"x": np.uint8(packed)})
    assert_same(run({"x": np.uint8(packed)})[0], np.uint16(samples))
    assert run({"x": np.zeros((3, 0), np.uint8)})[0].shape == (3, 0)
    for shape in [(1, 4), (5, 12), (2, 3, 260), (4000,)]:
        expected = noise(shape, bits)
        assert_same(run({"x": model.pack_mipi(expected, bits)})[0], expected)


@pytest.mark.parametrize("shape", PLANES)
def test_nv12_in_each_standard_and_range(device, shape):
    x = noise((*shape, 3))
    planes = [f"rgb_to_nv12(x, {each}).{plane}" for each in ENCODINGS for plane in ("y", "uv")]
    expected = [plane for each in ENCODINGS for plane in model.nv12_codes(x, *eval(each))]
    for actual, unrounded in zip(compute(device, planes, x=x), expected, strict=True):
        assert (actual.dtype, actual.shape) == (np.uint8, unrounded.shape)
        assert np.abs(actual - unrounded).max() < 0.501

    values = {"y": noise(shape), "uv": noise(expected[1].shape)}
    expressions = [f"nv12_to_rgb(y, uv, {each})" for each in ENCODINGS]
    check(device, expressions, values, ["whole", "strided"], atol=1e-4, reference=vars(model))


def test_nv12_of_a_photograph(device, photo):
    planes = ["rgb_to_nv12(x, 'bt601').y", "rgb_to_nv12(x, 'bt601').uv"]
    y, uv = compute(device, planes, x=photo)
    assert np.abs(np.int16(y) - cv2.cvtColor(photo, cv2.COLOR_RGB2YUV_I420)[: len(y)]).max() <= 1
    frame = np.concatenate([y, uv.reshape(len(uv), -1)])
    rgb = compute(device, f"nv12_to_rgb(frame[:{len(y)}], frame[{len(y)}:], 'bt601')", frame=frame)
    assert np.abs(rgb - cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)).max() < 1


def test_the_kernel_of_a_stored_image_also_stores_its_luma(device):
    """Both planes need the resized image, which is too costly to compute for each."""
    nodes = {"frame": "rgb_to_nv12(resize(x, [5, 7], 'area'))", "y": "frame.y", "uv": "frame.uv"}
    x = noise((15, 21, 3))
    pipeline = perch.loads(pipeline_text(nodes, {"x": x}, ["y", "uv"]), device=device)
    assert len(pipeline.plan("sm_90", {"x": x.shape}).to_dict()["kernels"]) == 2
    results = pipeline(x=x)
    planes = model.nv12_codes(model.resize(x, [5, 7], "area"))
    for name, expected in zip(["y", "uv"], planes, strict=True):
        assert np.abs(results[name] - expected).max() < 0.501


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("demosaic(x[0])", "a mosaic needs rows and columns"),
        ("demosaic(x, 'RGBG')", 'cannot be "RGBG"'),
        ("unpack_mipi(x, 10)", "RAW10 must hold whole groups of 5 bytes"),
        ("unpack_mipi(x, 11)", "must be 10, 12 or 14"),
        ("unpack_mipi(u16(x), 12)", "must be u8, not u16"),
        ("nv12_to_rgb(x, x)", r"must have the shape \(2, 3, 2\) or \(2, 6\)"),
        ("nv12_to_rgb(x[0], x[0])", "needs rows and columns"),
        ("rgb_to_nv12(x).y", "3 or 4 channels"),
    ],
)
def test_refusals(expression, message):
    with pytest.raises(perch.Error, match=message):
        compute("cpu", expression, x=noise((4, 6)))
