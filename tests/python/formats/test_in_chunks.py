"""Files of several times the memory, cut along each axis, in and out."""

from pathlib import Path

import h5py
import numpy as np
import perch
import pytest
import tifffile
from scipy.io import wavfile


def save_hdf5(x, **storage):
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", data=x, **storage)


def load_hdf5():
    with h5py.File("y.h5") as file:
        return file["entry/y"][()]


def save_frames(x):
    for number, frame in enumerate(x):
        tifffile.imwrite(f"x{number}.tif", frame, compression="zlib")


def save_raw(x):
    Path("x.raw").write_bytes(b"odd" + x.byteswap().tobytes())


SHAPE = (40, 61, 67)
TILES = {"tile": (16, 32), "compression": "zlib", "photometric": "minisblack"}
INPUTS = {
    "strips": ("x.tif", lambda x: tifffile.imwrite("x.tif", x, byteorder=">")),
    "imagej": ("x.tif", lambda x: tifffile.imwrite("x.tif", x, imagej=True, truncate=True)),
    "tiles": ("x.tif", lambda x: tifffile.imwrite("x.tif", x, **TILES)),
    "hdf5": ("x.h5:/x", save_hdf5),
    "chunks": ("x.h5", lambda x: save_hdf5(x, chunks=(3, 20, 16), compression="gzip")),
    "frames": ("x*.tif:stack=yes", save_frames),
    "raw": ("x.raw:type=u16:shape=-1x61x67:offset=3:endian=big", save_raw),
}
OUTPUTS = {
    "y.tif": lambda: tifffile.imread("y.tif"),
    "y.h5:/entry/y": load_hdf5,
    "y.raw:endian=big": lambda: np.fromfile("y.raw", ">i4").reshape(SHAPE),
}


def run(formula, source, target, split=0):
    """Checks that the run was cut. Reading a file whole would also give a warning."""
    text = f'pipeline.outputs = ["y"]\ninputs.x = "i32"\nnodes.y = "{formula}"'
    seen = []
    pipeline = perch.loads(text, device="cpu", memory="300K")
    perch.run_files(pipeline, {"x": source}, {"y": target}, split=split, on_progress=seen.append)
    assert len(seen) > 4


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("axis", [0, 1])
def test_inputs(kind, axis, noise):
    x = noise(SHAPE, "u2")
    source, save = INPUTS[kind]
    save(x)
    run(f"diff(x, axis={axis})", source, "y.npy", axis)
    np.testing.assert_array_equal(np.load("y.npy"), np.diff(x.astype("i4"), axis=axis))


@pytest.mark.parametrize("target", OUTPUTS)
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_outputs(target, axis, noise):
    x = noise(SHAPE, "i4")
    np.save("x.npy", x)
    run("x // 3", "x.npy", target, axis)
    np.testing.assert_array_equal(OUTPUTS[target](), x // 3)


def test_runs_that_end_within_rows(noise):
    x = noise((3, 5, 6001), "u2")
    for source, save in (INPUTS["tiles"], INPUTS["hdf5"]):
        save(x)
        run("x", source, "y.npy", 2)
        np.testing.assert_array_equal(np.load("y.npy"), x)


def test_frames_out(noise):
    x = noise(SHAPE, "i4")
    np.save("x.npy", x)
    run("x // 3", "x.npy", "out/*.tif:stack=yes")
    frames = [tifffile.imread(file) for file in sorted(Path("out").iterdir())]
    np.testing.assert_array_equal(frames, x // 3)


def test_a_late_fault_leaves_no_frame(noise):
    x = noise(SHAPE, "u2").astype("f4")
    x[-1, -1, -1] = 0.5
    tifffile.imwrite("x.tif", x)
    with pytest.raises(perch.Error, match=r"x.tif.* 0.5 at \(39, 60, 66\)"):
        run("x", "x.tif", "out/*.tif:stack=yes")
    assert list(Path("out").iterdir()) == []


@pytest.mark.parametrize("dtype", ["u1", "i2"])
def test_sound(dtype, noise):
    x = noise((70_001, 3), dtype)
    wavfile.write("x.wav", 11025, x)
    run("diff(x, axis=0)", "x.wav", "y.wav")
    rate, y = wavfile.read("y.wav")
    assert rate == 11025
    np.testing.assert_array_equal(y, np.diff(x.astype("i4"), axis=0))
