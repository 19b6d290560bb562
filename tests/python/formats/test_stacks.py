"""Folders of frames as one array, and raw files with a header or in another byte order."""

from pathlib import Path

import h5py
import numpy as np
import perch
import pytest
import tifffile
from PIL import Image


def save_hdf5(file, frame):
    with h5py.File(file, "w") as opened:
        opened["entry/data"] = frame


KINDS = {
    "tif": (tifffile.imwrite, ""),
    "png": (lambda file, frame: Image.fromarray(frame).save(file), ""),
    "npy": (lambda file, frame: np.save(file, np.asfortranarray(frame)), ""),
    "h5": (save_hdf5, ":/entry/data"),
    "csv": (lambda file, frame: np.savetxt(file, frame, "%d", ","), ""),
    "raw": (lambda file, frame: frame.byteswap().tofile(file), ":type=u16:shape=6x7:endian=big"),
}


def pipeline(declaration, formula="x", more="", **options):
    text = f'pipeline.outputs = ["y"]\ninputs.x = {declaration}\nnodes.y = "{formula}"\n{more}'
    return perch.loads(text, device="cpu", **options)


@pytest.mark.parametrize("kind", KINDS)
def test_frames_of_any_format_in_natural_order(kind, noise, reads_as):
    save, settings = KINDS[kind]
    x = noise((6, 6, 7), "u2")
    Path("run [1]").mkdir()
    for name, frame in zip(["a2", "a09", "a10", "a10b1", "a100", "b1"], x, strict=True):
        save(f"run [1]/{name}.{kind}", frame)
    expected = x.astype("f8") if kind == "csv" else x
    reads_as(f"run [1]/*.{kind}{settings}:stack=yes", expected)
    reads_as(f"run [1]/a2.{kind}{settings}:stack=yes", expected[:1])
    if kind != "h5":
        reads_as(f"run [1]{settings}:stack=yes", expected)


@pytest.mark.parametrize("kind", ["tif", "png", "npy"])
def test_a_frame_that_differs_is_named(kind, noise):
    x = noise((6, 7), "u2")
    for odd in (x[1:], x.astype("u1")):
        for number, frame in enumerate([x, x, odd, x]):
            KINDS[kind][0](f"f{number}.{kind}", frame)
        with pytest.raises(perch.Error, match=f"f2.{kind}: .*this frame is .*f0.{kind}"):
            perch.read_array(f"f*.{kind}:stack=yes")
    with pytest.raises(perch.Error, match="no file matches"):
        perch.read_array(f"g*.{kind}:stack=yes")


def test_a_first_file_with_no_elements_hides_no_frames(noise):
    Path("frames").mkdir()
    Path("frames/A.db").write_text("thumbnails\n")
    np.save("frames/b.npy", noise((6, 7), "u2"))
    with (
        pytest.warns(perch.PerchWarning, match="A.db: the file has no rows"),
        pytest.raises(perch.Error, match=r"b.npy: .*this frame is .*A.db"),
    ):
        perch.read_array("frames:stack=yes")


def test_a_pipeline_names_its_own_files(noise):
    x = noise((3, 4, 5), "u2")
    Path("data").mkdir()
    for number, frame in enumerate(x):
        frame.tofile(f"data/{number}.raw")
        tifffile.imwrite(f"data/dark{number}.tif", frame // 2)
    save_hdf5("data/flat.h5", x[0])
    Path("data/p.toml").write_text("""
        pipeline.outputs = ["y"]
        inputs.x = { type = "u16", shape = ["n", 4, 5], file = "*.raw:stack=yes" }
        tables.dark = { file = "dark*.tif:stack=yes", type = "f64" }
        tables.flat = "flat.h5:/entry/data"
        nodes.y = "x - dark + flat"
    """)
    y = perch.run_files(perch.load("data/p.toml", device="cpu"), {})["y"]
    np.testing.assert_array_equal(y, x - (x // 2).astype("f8") + x[0])


def test_a_batch_does_not_write_over_a_stack_that_it_reads(noise):
    for name in ("a.npy", "b.npy", "dark_a.npy"):
        np.save(name, noise(3, "f8"))
    both = pipeline('"f64"', "x - dark", 'inputs.dark = "f64"')
    with pytest.raises(perch.Error, match="which is read as"):
        perch.run_batch(both, {"x": "?.npy", "dark": "d*.npy:stack=yes"}, {"y": "dark_{name}.npy"})


def test_writing_frames(noise, reads_as):
    x = noise((3, 6, 7), "u2")
    perch.write_array("out/f_*.png:stack=yes", x)
    np.testing.assert_array_equal([Image.open(f"out/f_00000{at}.png") for at in range(3)], x)
    with pytest.warns(perch.PerchWarning, match="1 older file"):
        perch.write_array("out/f_*.png:stack=yes", ~x[:2])
    with pytest.raises(perch.Error, match="holds u8 or u16"):
        perch.write_array("out/f_*.png:stack=yes", x / 2)
    reads_as("out/f_*.png:stack=yes", np.concatenate([~x[:2], x[2:]]))
    with pytest.raises(perch.Error, match="needs one"):
        perch.write_array("out/f.png:stack=yes", x)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32", "uint64"])
def test_raw_files_with_an_offset_in_either_order(dtype, noise, reads_as):
    x = noise((5, 3), dtype)
    big = x.byteswap().tobytes()
    Path("a.img").write_bytes(b"\x93NUMPY header" + big)
    reads_as(f"a.img:type={dtype}:shape=-1x3:offset=13:endian=big", x)
    reads_as("a.img:offset=0xD:endian=little", np.frombuffer(big, dtype), type=dtype)
    perch.write_array("b.raw:endian=big", x)
    assert Path("b.raw").read_bytes() == big


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("a.raw:type=u16:offset=11", "the offset is 11, but the file has 10 bytes"),
        ("a.raw:type=u16:offset=3", "7 bytes after the offset"),
        ("a.raw:type=u16:offset=-2", "offset must be"),
        ("a.raw:type=u16:endian=middle", "endian cannot be"),
        ("a.npy:offset=2", "only a raw file"),
        ("a.tif:endian=big", "only a raw file"),
    ],
)
def test_wrong_settings_of_a_raw_file(spec, cause, refusal):
    Path("a.raw").write_bytes(bytes(10))
    assert cause in refusal(spec)


def test_a_type_still_makes_any_other_file_raw(reads_as):
    Path("a.wav").write_bytes(b"RIFF")
    with pytest.warns(perch.PerchWarning, match="as raw bytes"):
        reads_as("a.wav:type=u8", np.frombuffer(b"RIFF", "u1"))


def test_frames_that_only_look_alike():
    for name, text, rate in [("1", "a,b\n1,2\n", 8000), ("2", "b,a\n4,3\n", 48000)]:
        Path(f"{name}.csv").write_text(text)
        perch.write_array(f"{name}.wav:rate={rate}", np.zeros(3, "i2"))
    with pytest.raises(perch.Error, match=r"2\.wav.* 48000 samples a second"):
        perch.read_array("*.wav:stack=yes")
    with pytest.raises(perch.Error, match=r"2\.csv.* another order"):
        perch.read_array("*.csv:stack=yes")
    assert perch.read_array("*.csv:a,b:stack=yes").tolist() == [[[1, 2]], [[3, 4]]]


def test_a_folder_that_windows_has_seen(reads_as):
    Path("shots").mkdir()
    np.save("shots/1.npy", [1, 2])
    Path("shots/Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0")
    reads_as("shots:stack=yes", np.array([[1, 2]]))
