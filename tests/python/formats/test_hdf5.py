"""HDF5 files, against h5py."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import perch
import pytest

TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
TWO = 'pipeline.outputs = ["y", "z"]\ninputs.x = "f64"\nnodes = { y = "x + 1", z = "sum(x)" }'


def contents(file):
    found = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = item[()].tolist()

    with h5py.File(file) as opened:
        opened.visititems(note)
    return found


@pytest.mark.parametrize("dtype", TYPES)
def test_both_directions(dtype, noise, reads_as):
    for shape in [(), (0, 3), (7,), (3, 5, 1, 4)]:
        x = noise(shape, dtype)
        with h5py.File("a.h5", "w") as file:
            file["entry/data"] = x
            file["big"] = x.astype(x.dtype.newbyteorder(">"))
        reads_as("a.h5:/entry/data", x)
        reads_as("a.h5:big", x)
        reads_as("a.h5::/entry/data", x)
        perch.write_array("b.nxs:/entry/data", x)
        with h5py.File("b.nxs") as file:
            np.testing.assert_array_equal(file["entry/data"][()], x, strict=True)


@pytest.mark.parametrize("libver", ["earliest", "v110"])
@pytest.mark.parametrize(
    "storage",
    [
        {"chunks": (2, 7, 5)},
        {"compression": "gzip", "shuffle": True, "fletcher32": True},
        {"chunks": (1, 20, 30), "maxshape": (None, 20, 30), "compression": "gzip"},
    ],
)
def test_chunks_and_compression(storage, libver, noise, reads_as):
    x = noise((5, 20, 30), "u2")
    with h5py.File("a.hdf5", "w", libver=libver, userblock_size=512) as file:
        file.create_dataset("deep/down/frames", data=x, **storage)
    reads_as("a.hdf5", x)
    perch.write_array("a.hdf5:/more", x[0])
    assert contents("a.hdf5") == {"deep/down/frames": x.tolist(), "more": x[0].tolist()}


def test_links_and_virtual_datasets(noise, reads_as, refusal):
    x = noise((2, 3, 4), "u4")
    Path("scan").mkdir()
    layout = h5py.VirtualLayout(x.shape, x.dtype)
    for at, frame in enumerate(x):
        with h5py.File(f"scan/{at}.h5", "w") as file:
            file["data"] = frame
        layout[at] = h5py.VirtualSource(f"{at}.h5", "data", frame.shape)
    with h5py.File("scan/master.h5", "w") as file:
        file.create_virtual_dataset("all", layout)
        file["one"] = h5py.ExternalLink("1.h5", "data")
        file["other"] = h5py.ExternalLink("1.h5", "/")
        file["soft"] = h5py.SoftLink("/one")
    reads_as("scan/master.h5:/all", x)
    reads_as("scan/master.h5:/soft", x[1])
    before = Path("scan/1.h5").read_bytes()
    with pytest.raises(perch.Error, match="not a group in this file"):
        perch.write_array("scan/master.h5:/other/data", x)
    assert Path("scan/1.h5").read_bytes() == before
    Path("scan/1.h5").unlink()
    assert "1.h5, which is missing" in refusal("scan/master.h5:/all")
    assert "link" in refusal("scan/master.h5:/one")


def test_no_zeros_stand_in_for_missing_parts(refusal):
    with h5py.File("source.h5", "w") as file:
        file["other"] = [1, 2, 3]
    Path("raw.bin").write_bytes(bytes(4))
    with h5py.File("a.h5", "w") as file:
        for name, source in [("lost", "source.h5"), ("data", ".")]:
            layout = h5py.VirtualLayout((3,), "i8")
            layout[:] = h5py.VirtualSource(source, "data", (3,))
            file.create_virtual_dataset(name, layout)
        file.create_dataset("raw", (8,), "u1", external=[("raw.bin", 0, 8)])
    assert "source.h5:data, which is missing" in refusal("a.h5:/lost")
    assert "leads back to itself" in refusal("a.h5:/data")
    assert "raw.bin, which is cut short" in refusal("a.h5:/raw")


def test_a_shape_beyond_the_largest_is_damage(refusal):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=np.ones((23, 29), "u2"), chunks=(1, 29))
    data, extents = Path("a.h5").read_bytes(), np.array([23, 29, 23, 29], "<u8").tobytes()
    assert data.count(extents) == 1
    Path("a.h5").write_bytes(data.replace(extents, b"\x18" + extents[1:]))
    assert "damaged" in refusal("a.h5:/x")


def test_a_wrong_name_gets_the_right_ones(refusal):
    with h5py.File("a.h5", "w") as file:
        file["entry/data"] = [1, 2]
        file["entry/title"] = "a scan"
        file["waves"] = [1j]
        file["deep"] = np.zeros([1] * 9)
    for name in ("", ":/entry", ":/entry/dat", ":/absent/data"):
        assert "/entry/data, /entry/title" in refusal("a.h5" + name)
    assert "text" in refusal("a.h5:/entry/title")
    assert "complex" in refusal("a.h5:/waves")
    assert "9 axes" in refusal("a.h5:/deep")


def test_outputs_join_what_the_file_holds():
    with h5py.File("a.h5", "w") as file:
        file.attrs["sample"] = "quartz"
        file["entry/x"] = [1.0, 2.0]
        file["entry/y"] = [9, 9, 9]
        file["entry/y"].attrs.update(units="mm", range=[0, 5])
    inputs = {"x": "a.h5:/entry/x"}
    perch.run_files(perch.loads(TWO), inputs, {"y": "a.h5:/entry/y", "z": "./a.h5:/new/total"})
    assert contents("a.h5") == {"entry/x": [1, 2], "entry/y": [2, 3], "new/total": 3}
    with h5py.File("a.h5") as file:
        assert file.attrs["sample"] == "quartz"
        assert file["entry/y"].attrs["units"] == "mm"
        assert file["entry/y"].attrs["range"].tolist() == [0, 5]
    perch.run_files(perch.loads(TWO), inputs, {"y,z": "b.h5:/both", "y": "b.h5", "z": "b.h5:in/"})
    perch.write_columns("b.h5", {"p": [1], "q": [2, 3]})
    expected = {"both/y": [2, 3], "both/z": 3, "y": [2, 3], "in/z": 3, "p": [1], "q": [2, 3]}
    assert contents("b.h5") == expected


def test_a_file_that_is_being_written_is_left_alone(refusal):
    with h5py.File("a.h5", "w", locking=True) as file:
        file["x"] = [1]
        file.flush()
        assert "open for writing" in refusal("a.h5")
        with pytest.raises(perch.Error, match="open for writing"):
            perch.write_array("a.h5:/y", [2])
    assert contents("a.h5") == {"x": [1]}


def test_an_unknown_setting_is_not_taken_for_a_name():
    perch.write_array("a.h5:/T=300/10:30", [1])
    with pytest.raises(perch.Error, match="only the settings"):
        perch.write_array("a.h5:/x:compression=gzip", [1])
    assert contents("a.h5") == {"T=300/10:30": [1]}


def test_writing_again_does_not_grow_the_file():
    for _ in range(5):
        perch.write_array("a.h5:/x", np.zeros(100_000, "u1"))
    assert Path("a.h5").stat().st_size < 120_000


@pytest.mark.parametrize(
    ("y", "z", "cause"),
    [
        ("/new", "/entry", "is a group"),
        ("/new", "/entry/x/z", "not a group"),
        ("/new", "new", "both be written"),
        ("/new", "/new/z", "not a group"),
        ("/new/y", "/new", "is a group"),
    ],
)
def test_a_refused_output_leaves_the_file_as_it_was(y, z, cause):
    with h5py.File("a.h5", "w") as file:
        file["entry/x"] = [1.0, 2.0]
    before = Path("a.h5").read_bytes()
    with pytest.raises(perch.Error, match=cause):
        perch.run_files(perch.loads(TWO), {"x": "a.h5"}, {"y": f"a.h5:{y}", "z": f"a.h5:{z}"})
    assert Path("a.h5").read_bytes() == before


def test_a_damaged_file_is_neither_read_nor_replaced(noise, refusal):
    with h5py.File("whole.h5", "w") as file:
        x = file.create_dataset("x", data=noise(2000, "u2"), compression="gzip")
        middle = x.id.get_chunk_info(0).byte_offset + 100
    data = Path("whole.h5").read_bytes()
    for length in range(1, len(data), 499):
        Path("a.h5").write_bytes(data[:length])
        refusal("a.h5:/x")
        with pytest.raises(perch.Error, match="a.h5"):
            perch.write_array("a.h5:/y", [1])
        assert Path("a.h5").read_bytes() == data[:length]
    Path("a.h5").write_bytes(data[:middle] + bytes(8) + data[middle + 8 :])
    assert "damaged" in refusal("a.h5:/x")


def test_sizes_that_the_file_does_not_hold_and_filters_that_are_missing(reads_as, refusal):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("huge", (2**30, 2**20), "f8", chunks=(1, 1024))
        file.create_dataset("blank", (4, 5), "i2", chunks=(2, 2), fillvalue=7)
        file.create_dataset("odd", (4,), "u1", compression=40_000, allow_unknown_filter=True)
    assert "oversized" in refusal("a.h5:/huge")
    reads_as("a.h5:/blank", np.full((4, 5), 7, "i2"))
    assert "filter 40000" in refusal("a.h5:/odd")


@pytest.mark.parametrize("suffix", ["h5", "tif", "wav:rate=8000"])
def test_threads_use_files_at_once(suffix, noise):
    def round_trips(number, x):
        perch.write_array(f"{number}.{suffix}", x)
        return np.array_equal(perch.read_array(f"{number}.{suffix.split(':')[0]}"), x)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(round_trips, range(40), noise((40, 100, 6), "i2")))
