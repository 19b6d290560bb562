"""No setting of a file, and nothing that changes how an image looks, is ignored in silence."""

import numpy as np
import pytest
from PIL import Image, ImageCms

PIXELS = np.arange(6, dtype="u1").reshape(2, 3)


@pytest.fixture
def files(command):
    command.pipeline('"u8"')
    PIXELS.tofile("a.wav")
    np.save("a.npy", PIXELS)
    Image.fromarray(PIXELS).save("a.png")
    command.save("a.cube", "LUT_1D_SIZE 2\n0 1 2\n3 4 5\n")
    return command


SPECS = ["a.wav:format=raw", "a.npy", "a.png", "a.cube"]


@pytest.mark.parametrize("spec", SPECS)
def test_a_setting_that_would_change_the_data_is_refused(files, spec):
    for setting in ("skip=44", "header=1", "footer=2"):
        assert f"no setting {setting.split('=')[0]}" in files.refusal(f"--in=x={spec}:{setting}")
    files.save("t.toml", 'pipeline.outputs = ["t"]\ntables.t = { values = [1], type = "u8" }')
    said = files("run", "t.toml", f"--table=t={spec}:skip=1", status=2).stderr
    assert "no setting skip" in said


@pytest.mark.parametrize("spec", SPECS)
def test_any_other_setting_gets_a_warning(files, spec):
    for setting in ("delimiter=tab", "decimal=comma", "skip=0", "header=no"):
        said = files.run(f"--in=x={spec}:{setting}", "--out=y=y.npy").stderr
        assert said.count(f"{setting.split('=')[0]} has no effect") == 1
        assert np.load("y.npy").ravel().tolist() == list(range(6))
    said = files.run(f"--in=x={spec}:encoding=latin1").stderr
    assert ("encoding has no effect" in said) == (spec != "a.cube")


def test_what_follows_a_setting_does_not_hide_it(files):
    files.save("a.wav", "\1" * 50)
    assert 'no setting "start=44"' in files.refusal("--in=x=a.wav:format=raw:start=44")
    files.save("a.csv", "Title\nv\n1\n")
    assert "columns come before" in files.refusal("--in=x=a.csv:skip=1:v")


def test_a_format_that_the_file_belies(files):
    assert "this is a .npy file" in files.run("--in=x=a.npy:format=csv").stderr
    assert files.run("--in=x=a.npy:format=npy").stderr == ""


@pytest.mark.parametrize(
    ("spec", "status"),
    [
        ("y.npy:header=no", 2),
        ("y.png:header=no", 2),
        ("y.raw:header=yes", 2),
        ("y.cube:delimiter=comma", 2),
        ("y.csv:encoding=utf-16", 2),
        ("y.npy:delimiter=tab", 0),
        ("y.raw:header=no", 0),
        ("y.png:encoding=latin1", 0),
    ],
)
def test_settings_of_an_output(files, spec, status):
    said = files.run("--in=x=a.npy", f"--out=y={spec}", status=status).stderr
    assert said.count("has no effect" if status == 0 else "error") == 1
    assert (files.folder / spec.split(":")[0]).exists() == (status == 0)


def test_an_animated_image(files):
    Image.fromarray(PIXELS).save("a.png", save_all=True, append_images=[Image.fromarray(~PIXELS)])
    assert "only its first frame" in files.run("--in=x=a.png", "--out=y=y.npy").stderr
    np.testing.assert_array_equal(np.load("y.npy"), PIXELS)


@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize("orientation", [1, 2, 6])
def test_a_rotated_image(files, orientation, endian):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({0x10F: "a camera", 0x112: orientation})
    Image.fromarray(PIXELS).save("a.png", exif=exif)
    said = files.run("--in=x=a.png", "--out=y=y.npy").stderr
    assert (f"orientation {orientation}" in said) == bool(said) == (orientation != 1)
    np.testing.assert_array_equal(np.load("y.npy"), PIXELS)


def test_a_colour_profile_that_an_image_loses(files):
    assert files.run("--in=x=a.png", "--out=y=y.png").stderr == ""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(PIXELS).convert("RGB").save("a.png", icc_profile=profile)
    assert "colour profile" in files.run("--in=x=a.png", "--out=y=y.png").stderr
    assert files.run("--in=x=a.png", "--out=y=y.npy").stderr == ""
