"""The formats that are modules: how the command finds them, and pipes, ranks and full disks."""

import io
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import wavfile
from test_streaming import mpirun, needs_mpi

X = np.random.default_rng(8).integers(0, 256, (300, 50, 3), "u1")
PACKAGES = {"tif": "libtiff", "jpg": "libjpeg", "h5": "libhdf5", "wav": "libsndfile"}


@pytest.fixture
def copier(command):
    command.pipeline('"u8"')
    np.save("x.npy", X)
    return command


def test_a_missing_module_is_named_with_its_package(copier):
    linked = subprocess.check_output(["ldd", copier.path], text=True)
    assert not re.search("|".join(PACKAGES.values()), linked)
    copier.path = shutil.copy(copier.path, copier.folder)
    for suffix, package in PACKAGES.items():
        said = copier.run("--in=x=x.npy", f"--out=y=y.{suffix}", status=1).stderr
        assert f"y.{suffix}" in said and f"install the package {package}" in said
        assert not Path(f"y.{suffix}").exists()


def test_pipes_in_and_out(copier):
    def piped(data, name):
        return io.BytesIO(
            copier.run("--in=x=-", f"--out=y=-:{name}", input=data, text=False).stdout
        )

    tifffile.imwrite("x.tif", X, compression="zlib")
    tiff = Path("x.tif").read_bytes()
    np.testing.assert_array_equal(tifffile.imread(piped(tiff, "format=tiff")), X)
    jpeg = piped(tiff, "format=jpg")
    np.testing.assert_array_equal(np.load(piped(jpeg.getvalue(), "format=npy")), Image.open(jpeg))
    wavfile.write("x.wav", 8000, X[:, 0])
    rate, samples = wavfile.read(piped(Path("x.wav").read_bytes(), "format=wav"))
    assert rate == 8000
    np.testing.assert_array_equal(samples, X[:, 0])
    assert "pipe" in copier.refusal("--in=x=x.npy", "--out=y=-:format=hdf5")


def test_chunks_go_to_a_pipe_in_order(copier):
    x = np.tile(X.reshape(15, 50, 60), (8, 1, 1))
    np.save("x.npy", x)
    done = copier.run("--in=x=x.npy", "--out=y=-:format=tiff", "--memory=100K", text=False)
    np.testing.assert_array_equal(tifffile.imread(io.BytesIO(done.stdout)), x)


def test_a_raw_pipe_of_unknown_length(command):
    x = np.random.default_rng(9).integers(-999, 999, (6001, 100), "i2")
    command.pipeline('"i16"')
    source = "--in=x=-:shape=-1x100:offset=5:endian=big"
    outputs = [f"--out=y={name}" for name in ("y.tif", "y.h5", "y.wav:rate=8000")]
    command.run(
        source, *outputs, "--memory=300K", input=b"title" + x.byteswap().tobytes(), text=False
    )
    with h5py.File("y.h5") as file:
        for y in (file["y"], tifffile.imread("y.tif"), wavfile.read("y.wav")[1]):
            np.testing.assert_array_equal(y, x)


@pytest.mark.parametrize("most", [100, 5000])
@pytest.mark.parametrize("name", ["y.tif", "y.jpg", "y.h5", "y.wav:rate=8000"])
def test_a_full_disk_is_one_error(copier, name, most):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

    np.save("x.npy", X.reshape(300, -1))
    said = copier.run("--in=x=x.npy", f"--out=y={name}", status=1, preexec_fn=fill_the_disk).stderr
    assert len(said.splitlines()) == 1 and "File too large" in said
    assert sorted(path.name for path in copier.folder.iterdir()) == ["p.toml", "x.npy"]


@needs_mpi
def test_ranks_share_each_format(command):
    x = np.random.default_rng(10).integers(0, 1 << 15, (50, 30, 40), "i2")
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=x, compression="gzip")
    command.save(
        "p.toml",
        'pipeline.outputs = ["y", "rows", "peak"]\ninputs.x = "i16"\n'
        'nodes = { y = "x // 2", rows = "max(x, axis=2)", peak = "max(x)" }',
    )
    outputs = ["y,rows,peak=a.h5:/out", "y=y.tif", "y=y/*.npy:stack=yes", "rows=r.wav:rate=8000"]
    done = mpirun(command, 3, "--in=x=a.h5:/x", *(f"--out={each}" for each in outputs))
    assert (done.returncode, done.stderr) == (0, "")
    frames = [np.load(file) for file in sorted(Path("y").iterdir())]
    with h5py.File("a.h5") as file:
        np.testing.assert_array_equal(file["x"], x)
        assert file["out/peak"][()] == x.max()
        for y in (file["out/y"], tifffile.imread("y.tif"), frames):
            np.testing.assert_array_equal(y, x // 2)
        for rows in (file["out/rows"], wavfile.read("r.wav")[1]):
            np.testing.assert_array_equal(rows, x.max(2))
