"""TIFF files, against tifffile and Pillow."""

import struct
from pathlib import Path

import numpy as np
import perch
import pytest
import tifffile
from PIL import Image

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
GREY = {"photometric": "minisblack"}
STORAGES = [
    {},
    {"rowsperstrip": 5},
    {"byteorder": ">"},
    {"bigtiff": True},
    {"tile": (16, 32)},
    {"compression": "zlib", "rowsperstrip": 8, "byteorder": ">"},
    {"compression": "lzma", "tile": (32, 16), "bigtiff": True},
]


def patch(file, page=0, **tags):
    with tifffile.TiffFile(file, mode="r+") as tiff:
        for name, value in tags.items():
            tiff.pages[page].tags[name].overwrite(value)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_storage_is_read(dtype, noise, reads_as):
    for storage in STORAGES:
        for shape in [(37, 45), (3, 17, 33), (1, 1)]:
            x = noise(shape, dtype)
            tifffile.imwrite("a.tif", x, metadata=None, **GREY, **storage)
            reads_as("a.tif", x)


@pytest.mark.parametrize("shape", [(19, 35, 3), (2, 19, 35, 4)])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_colours_come_last_however_they_are_stored(shape, dtype, noise, reads_as):
    x = noise(shape, dtype)
    for storage in STORAGES:
        tifffile.imwrite("a.TIFF", x, photometric="rgb", **storage)
        reads_as("a.TIFF", x)
        planes = np.moveaxis(x, -1, -3)
        storage = storage | {"photometric": "rgb", "planarconfig": "separate"}
        tifffile.imwrite("a.tif", planes, **storage | {"metadata": None})
        reads_as("a.tif", x)
        # By default, tifffile also saves a stack of three or four frames in this way.
        tifffile.imwrite("a.tif", planes, **storage)
        reads_as("a.tif", planes)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        ("L", "tiff_lzw"),
        ("RGB", "packbits"),
        ("RGBA", "tiff_adobe_deflate"),
        ("LA", None),
        ("CMYK", None),
        ("1", "group4"),
        ("1", None),
    ],
)
def test_what_pillow_writes(mode, compression, noise, reads_as):
    pages = [Image.fromarray(noise((21, 43, 3), "u1")).convert(mode) for _ in range(2)]
    pages[0].save("a.tif", compression=compression, save_all=True, append_images=pages[1:])
    reads_as("a.tif", np.stack(pages).astype(bool if mode == "1" else "u1"))


def test_a_predictor_jpeg_and_a_palette(noise, reads_as):
    x = noise((40, 50), "u2")
    tifffile.imwrite("a.tif", x, compression="zlib", predictor=True)
    reads_as("a.tif", x)
    photo = Image.fromarray(noise((5, 6, 3), "u1")).resize((50, 40))
    photo.convert("YCbCr").save("a.tif", compression="jpeg")
    reads_as("a.tif", np.asarray(Image.open("a.tif").convert("RGB")))
    photo.quantize(16).save("a.tif")
    reads_as("a.tif", np.asarray(Image.open("a.tif").convert("RGB")))


@pytest.mark.parametrize("bits", [2, 4, 10, 12, 14])
def test_packed_samples_keep_their_values(bits, noise, reads_as):
    x = noise((7, 13), "u2") >> (16 - bits)
    digits = (x[..., None] >> np.arange(bits)[::-1] & 1).astype("u1")
    tifffile.imwrite("a.tif", np.packbits(digits.reshape(7, -1), axis=1), metadata=None)
    patch("a.tif", ImageWidth=13, BitsPerSample=bits)
    reads_as("a.tif", x.astype("u1" if bits < 8 else "u2"))


@pytest.mark.parametrize("truncate", [False, True])
@pytest.mark.parametrize("shape", [(6, 9, 11), (5, 3, 2, 9, 11)])
def test_imagej_stacks(shape, truncate, noise, reads_as, refusal):
    x = noise(shape, "u2")
    axes = "TZCYX" if len(shape) == 5 else "ZYX"
    options = {"imagej": True, "byteorder": ">", "truncate": truncate, "metadata": {"axes": axes}}
    tifffile.imwrite("a.tif", x, **options)
    reads_as("a.tif", x)
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[: x.nbytes - 50])
    refusal("a.tif")


def test_imagej_keeps_values_under_a_colour_table(noise, reads_as):
    x = noise((9, 11), "u1")
    tifffile.imwrite("a.tif", x, imagej=True, colormap=noise((3, 256), "u2"))
    reads_as("a.tif", x)


def test_previews_are_left_out_and_other_pages_must_be_alike(noise, reads_as, refusal):
    x = noise((2, 8, 9), "u2")
    with tifffile.TiffWriter("a.tif") as tiff:
        for page in x:
            tiff.write(page, metadata=None)
            tiff.write(page[::2, ::2], subfiletype=1, metadata=None)
    reads_as("a.tif", x)
    tifffile.imwrite("a.tif", x[0].astype("f4"), append=True)
    assert "page 5 has 9 by 8 pixels of f32, but page 1" in refusal("a.tif")


def test_what_a_viewer_would_show_otherwise_gets_a_warning(noise, reads_as):
    x = noise((8, 9), "u1")
    tifffile.imwrite("a.tif", x, photometric="miniswhite", extratags=[(274, "H", 1, 3, True)])
    with pytest.warns(perch.PerchWarning) as heard:
        reads_as("a.tif", x)
    assert "white" in str(heard[0].message) and "orientation 3" in str(heard[1].message)


def test_counts_convert_to_the_declared_type(noise, reads_as):
    x = noise((8, 9), "u2")
    tifffile.imwrite("detector.dat", x)
    reads_as("detector.dat", x.astype("f4"), type="f32")
    reads_as("detector.dat", x / 65535, type="f64", normalize=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_what_perch_writes(dtype, noise, reads_as):
    shapes = [(1, 1), (301, 907), (1, 5, 7), (6, 5, 7), (2, 3, 5, 7), (2, 5, 7, 3)]
    for shape in [*shapes, *((5, 7, channels) for channels in (1, 2, 3, 4))]:
        x = noise(shape, dtype)
        perch.write_array("a.tif", x)
        np.testing.assert_array_equal(tifffile.imread("a.tif"), x, strict=True)
        reads_as("a.tif", x)


def test_pillow_reads_what_perch_writes(noise):
    for x in (noise((5, 7, 3), "u1"), noise((5, 7, 4), "u1"), noise((5, 7), "f4")):
        perch.write_array("a.tif", x)
        np.testing.assert_array_equal(Image.open("a.tif"), x)
    mask = noise((3, 5, 7), bool)
    perch.write_array("a.tif", mask)
    with Image.open("a.tif") as pages:
        pages.seek(2)
        np.testing.assert_array_equal(pages, mask[2] * 255)
    for x in (np.zeros(5), np.zeros((0, 5))):
        with pytest.raises(perch.Error, match="two axes or more"):
            perch.write_array("a.tif", x)


@pytest.mark.parametrize("storage", STORAGES)
def test_a_file_that_is_cut_short_is_refused(storage, noise, refusal):
    tifffile.imwrite("whole.tif", noise((5, 20, 30), "u2"), **GREY, **storage)
    data = Path("whole.tif").read_bytes()
    for length in range(0, len(data) - 40, 97):
        Path("a.tif").write_bytes(data[:length])
        refusal("a.tif")


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_sizes_that_the_file_cannot_hold(compression, noise, refusal):
    for side in (40, 200_000, 2**31):
        tifffile.imwrite("a.tif", noise((8, 9), "u2"), compression=compression)
        patch("a.tif", ImageWidth=side, ImageLength=side, RowsPerStrip=side)
        refusal("a.tif")
    tifffile.imwrite("a.tif", noise((8, 9), "u2"), compression=compression, tile=(16, 16))
    patch("a.tif", TileWidth=2**20, TileLength=2**20)
    refusal("a.tif")


@pytest.mark.parametrize("back_to", [0, 2])
def test_pages_that_form_a_loop(back_to, noise, refusal):
    tifffile.imwrite("a.tif", noise((3, 8, 9), "u1"), **GREY)
    with tifffile.TiffFile("a.tif") as tiff:
        link, target = tiff.pages.next_page_offset, tiff.pages[back_to].offset
    data = bytearray(Path("a.tif").read_bytes())
    struct.pack_into("<I", data, link, target)
    Path("a.tif").write_bytes(data)
    assert "loop" in refusal("a.tif")


def test_other_contents_are_refused(refusal):
    Path("a.tif").write_text("1,2,3\n")
    assert "not a TIFF file" in refusal("a.tif")
    tifffile.imwrite("a.tif", np.zeros((2, 2), "c8"))
    assert "complex" in refusal("a.tif")


@pytest.mark.parametrize(
    ("axes", "shape"),
    [("TCYX", (3, 2, 5, 6)), ("CZTYX", (2, 5, 6, 7, 8)), ("TZYXS", (2, 5, 6, 7, 3))],
)
def test_ome_keeps_its_axes(axes, shape, noise, reads_as):
    x = noise(shape, "u1")
    photometric = "rgb" if "S" in axes else "minisblack"
    tifffile.imwrite("a.ome.tif", x, metadata={"axes": axes}, photometric=photometric)
    reads_as("a.ome.tif", x)


def test_a_preview_in_place_of_the_image_is_told_of(noise, reads_as):
    preview = noise((4, 4, 3), "u1")
    with tifffile.TiffWriter("a.tif") as file:
        file.write(preview, subifds=1, subfiletype=1)
        file.write(noise((19, 23), "u2"))
    with pytest.warns(perch.PerchWarning, match="marked as a preview"):
        reads_as("a.tif", preview)
