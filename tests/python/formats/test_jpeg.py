"""JPEG files, against Pillow."""

import struct
from pathlib import Path

import numpy as np
import perch
import pytest
from PIL import Image


@pytest.fixture
def photo(noise):
    return Image.fromarray(noise((6, 8, 3), "u1")).resize((83, 61))


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_what_pillow_writes(mode, photo, reads_as):
    for options in ({}, {"progressive": True}, {"subsampling": 0, "quality": 98}):
        for size in ((83, 61), (1, 1), (1100, 700)):
            photo.resize(size).convert(mode).save("a.JPEG", **options)
            reads_as("a.JPEG", np.asarray(Image.open("a.JPEG")))


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(
    ("setting", "options"),
    [("", {"quality": 95, "subsampling": 0}), (":quality=60", {"quality": 60})],
)
def test_what_perch_writes(mode, setting, options, photo):
    perch.write_array("a.jpg" + setting, np.asarray(photo.convert(mode)))
    photo.convert(mode).save("b.jpg", **options)
    np.testing.assert_array_equal(Image.open("a.jpg"), Image.open("b.jpg"))


def test_it_has_the_rules_of_an_image(photo, reads_as):
    exif = Image.Exif()
    exif[0x112] = 6
    photo.save("a.jpg", exif=exif)
    with pytest.warns(perch.PerchWarning, match="orientation 6"):
        reads_as("a.jpg", np.asarray(Image.open("a.jpg")) / 255, type="f64", normalize=True)
    photo.save("a.jpg")
    with pytest.raises(perch.Error, match="normalize = true"):
        perch.read_array("a.jpg", type="f32")


@pytest.mark.parametrize(
    ("file", "x", "cause"),
    [
        ("a.jpg", np.zeros((2, 2), "f4"), "holds u8"),
        ("a.jpg", np.zeros((2, 2, 4), "u1"), "height, width"),
        ("a.jpg", np.zeros((1, 70_000), "u1"), "65500"),
        ("a.jpg:quality=0", np.zeros((2, 2), "u1"), "from 1 to 100"),
    ],
)
def test_what_it_cannot_hold(file, x, cause):
    with pytest.raises(perch.Error, match=cause):
        perch.write_array(file, x)
    assert not Path("a.jpg").exists()


@pytest.mark.parametrize("progressive", [False, True])
def test_a_damaged_file_is_refused(progressive, photo, refusal):
    photo.save("whole.jpg", progressive=progressive)
    data = bytearray(Path("whole.jpg").read_bytes())
    for length in range(0, len(data), 61):
        Path("a.jpg").write_bytes(data[:length])
        refusal("a.jpg")
    for side in (500, 65_000):
        header = data.index(b"\xff\xc2" if progressive else b"\xff\xc0")
        struct.pack_into(">HH", data, header + 5, side, side)
        Path("a.jpg").write_bytes(data)
        refusal("a.jpg")
