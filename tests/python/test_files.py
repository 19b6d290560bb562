"""Reading, writing and running on files, against NumPy."""

import os
import signal
import threading
import warnings
from pathlib import Path

import numpy as np
import perch
import pytest
from PIL import Image

TEXT = """
pipeline.outputs = ["y", "total"]
inputs = { x = "f64", offset = "f64" }
uniforms.gain = 1.0
nodes = { y = "x * gain + offset", total = "sum(x)" }
"""
LONG = np.arange(400_000.0).reshape(-1, 2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(device="cpu", **options):
    pipeline = perch.loads(TEXT, device=device, **options)
    pipeline.set(gain=3)
    pipeline.bind(offset=np.array([10.0, 20.0]))
    return pipeline


def expected(x):
    return x * 3 + [10, 20]


def save_batch(count):
    os.mkdir("in")
    arrays = [LONG[: index + 1] for index in range(count)]
    for index, x in enumerate(arrays):
        np.save(f"in/{index:02}.npy", x)
    return arrays


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", ">f8"])
def test_arrays_of_any_type_and_strides_are_written_and_read(dtype):
    array = np.arange(24).reshape(2, 3, 4).astype(dtype).T[::-1, 1:]
    native = array.astype(array.dtype.newbyteorder("="))
    perch.write_array(Path("a.npy"), array)
    np.testing.assert_array_equal(np.load("a.npy"), native, strict=True)
    np.save("b.npy", array)
    np.testing.assert_array_equal(perch.read_array(Path("b.npy")), native, strict=True)
    perch.write_array("c.raw", array)
    assert Path("c.raw").read_bytes() == native.tobytes()
    found = perch.read_array("c.raw:shape=-1x2x2", type=native.dtype)
    np.testing.assert_array_equal(found, native, strict=True)


def test_images_and_cubes():
    pixels = np.random.default_rng(0).integers(0, 256, (4, 5, 3), np.uint8)
    perch.write_array("a.png", pixels)
    np.testing.assert_array_equal(Image.open("a.png"), pixels, strict=True)
    found = perch.read_array("a.png", normalize=True)
    np.testing.assert_array_equal(found, pixels / np.float32(255), strict=True)
    perch.write_array("a.cube", found[0])
    np.testing.assert_array_equal(np.loadtxt("a.cube", "f4", comments=("LUT", "TITLE")), found[0])
    np.testing.assert_array_equal(perch.read_array("a.cube"), found[0], strict=True)


def test_csv_keeps_names_and_every_digit():
    times, volts = 1700000000.5 + np.arange(3), np.arange(6).reshape(3, 2)
    perch.write_columns("log.csv:delimiter=semicolon", {"time": times, "v": volts})
    table = np.genfromtxt("log.csv", delimiter=";", names=True)
    assert table.dtype.names == ("time", "v_0", "v_1")
    np.testing.assert_array_equal(table.tolist(), np.column_stack([times, volts]))
    np.testing.assert_array_equal(perch.read_array("log.csv:time"), times, strict=True)
    np.testing.assert_array_equal(perch.read_array("log.csv:v*", type="i64"), volts, strict=True)
    Path("gap.csv").write_text("a,b\n1,\n2,3\n")
    with pytest.warns(perch.PerchWarning, match="gap.csv:2"):
        np.testing.assert_array_equal(perch.read_array("gap.csv:b"), [np.nan, 3])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: perch.read_array("absent.npy"), "absent.npy"),
        (lambda: perch.read_array("old.npy", type="i32"), "0.5"),
        (lambda: perch.read_array("old.npy", type=complex), "no type"),
        (lambda: perch.read_array("old.npy", type="u8", normalize=True), "must be floats"),
        (lambda: perch.write_array("old.npy:format=png", [0.5]), "u8"),
        (lambda: perch.write_array("old.npy", [1j]), "real numbers"),
        (lambda: perch.write_columns("old.npy", {"a": [1], "b": [2]}), "only a CSV file"),
        (lambda: perch.write_columns("old.npy", {}), "no column"),
        (lambda: perch.run_files(loaded(), {}, {"y": "old.npy"}), '"x" has no file'),
        (lambda: perch.run_files(loaded(), {"gain": "old.npy"}), "a uniform"),
        (lambda: perch.run_files(loaded(), {"x": "old.npy"}, {"y": "{name}.npy"}), "a batch"),
        (lambda: perch.run_files(loaded(), {"x": "old.npy"}, split=1), "no input has an axis 1"),
        (lambda: perch.run_files(loaded(), {"x": "*.npy"}), "run a batch"),
        (lambda: perch.run_batch(loaded(), {"x": "old.npy"}), "pattern"),
        (lambda: perch.run_batch(loaded(), {"x": "*.png"}), "no file matches"),
    ],
)
def test_a_refusal_names_its_cause_and_touches_no_file(call, cause):
    np.save("old.npy", [0.5])
    with pytest.raises(perch.Error, match=cause):
        call()
    assert np.load("old.npy") == [0.5] and os.listdir() == ["old.npy"]


@pytest.mark.parametrize("memory", [0, "1M"])
def test_a_run_takes_the_pipelines_values_and_reports_progress(device, memory):
    np.save("x.npy", LONG)
    seen = []
    results = perch.run_files(
        loaded(device, memory=memory),
        {"x": "x.npy"},
        {"y": Path("y.npy")},
        on_progress=lambda progress: seen.append((progress, threading.get_ident())),
    )
    assert results == {"total": LONG.sum()}
    np.testing.assert_array_equal(np.load("y.npy"), expected(LONG))
    assert {thread for _, thread in seen} == {threading.get_ident()}
    fractions = [progress.fraction for progress, _ in seen]
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert len(seen) > 6 if memory else len(seen) == 1
    assert seen[-1][0].bytes == pytest.approx(LONG.nbytes, abs=16)


def test_a_result_that_is_too_large_is_refused_or_skipped():
    np.save("x.npy", LONG)
    pipeline = loaded(memory="1M")
    with pytest.raises(perch.Error, match='"y" must be whole'):
        perch.run_files(pipeline, {"x": "x.npy"})
    results = perch.run_files(pipeline, {"x": "x.npy"}, skip_large_results=True)
    assert results == {"total": LONG.sum()}


def test_a_bound_uniform_is_refused_rather_than_ignored():
    pipeline = loaded()
    pipeline.bind(gain=np.array(2.0))
    with pytest.raises(perch.Error, match='"gain" is bound'):
        perch.run_files(pipeline, {"x": "x.npy"})


@pytest.mark.parametrize("memory", [0, "1M"])
@pytest.mark.parametrize("run", [perch.run_files, perch.run_batch])
def test_an_interrupted_run_leaves_the_old_file(run, memory):
    def interrupt(progress):
        if progress.bytes > 0:
            signal.raise_signal(signal.SIGINT)

    np.save("x.npy", LONG)
    Path("y.npy").write_text("old")
    source = "x.npy" if run is perch.run_files else "x*.npy"
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(loaded(memory=memory), {"x": source}, {"y": "y.npy"}, on_progress=interrupt)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert Path("y.npy").read_text() == "old" and sorted(os.listdir()) == ["x.npy", "y.npy"]


def test_a_warning_that_is_an_error_leaves_the_old_file():
    Path("x.csv").write_text("a,b\n1,\n2,3\n")
    Path("y.npy").write_text("old")
    with warnings.catch_warnings(), pytest.raises(perch.PerchWarning, match="NaN"):
        warnings.simplefilter("error")
        perch.run_files(loaded(), {"x": "x.csv"}, {"y": "y.npy"})
    assert Path("y.npy").read_text() == "old"


def test_a_batch_reports_each_file_in_order(device):
    arrays = save_batch(12)
    Path("in/05.npy").write_text("broken")
    items = []
    files = {"x": "in/*.npy"}, {"y": "out/{name}.npy"}
    with pytest.raises(perch.Error, match="1 of 12 files failed"):
        perch.run_batch(loaded(device), *files, on_file=items.append)
    assert [item.file for item in items] == [f"in/{index:02}.npy" for index in range(12)]
    assert items.pop(5).error.file == "in/05.npy" and not os.path.exists("out/05.npy")
    del arrays[5]
    for item, x in zip(items, arrays, strict=True):
        assert (item.results, item.error) == ({"total": x.sum()}, None)
        np.testing.assert_array_equal(np.load(item.file.replace("in", "out")), expected(x))
    with pytest.raises(perch.Error, match=r"in/05\.npy"):
        perch.run_batch(loaded(device), *files)


def test_a_batch_brings_warnings_from_all_of_its_threads():
    for index in range(10):
        Path(f"{index}.csv").write_text("a,b\n1,\n2,3\n")
    with pytest.warns(perch.PerchWarning) as caught:
        perch.run_batch(loaded(), {"x": "*.csv"})
    assert sorted(str(each.message)[:5] for each in caught) == sorted(os.listdir())


def test_a_callback_may_use_the_pipeline_and_stop_the_batch():
    save_batch(60)
    pipeline = loaded()

    def on_file(item):
        assert pipeline(x=LONG[:2], gain=0)["total"] == 6
        perch.read_array("absent.npy")

    with pytest.raises(perch.Error, match=r"absent\.npy"):
        perch.run_batch(pipeline, {"x": "in/*.npy"}, {"y": "out/{name}.npy"}, on_file=on_file)
    assert len(os.listdir("out")) < 60


def test_a_batch_spares_a_table_that_was_loaded_later():
    pipeline = perch.loads(
        'pipeline.outputs = ["y"]\ninputs.x = "f64"\ntables.t = [1.0]\nnodes.y = "x * t[0]"'
    )
    save_batch(2)
    np.save("01.npy", [2.0])
    pipeline.load_table("t", "01.npy")
    with pytest.raises(perch.Error, match='read as the table "t"'):
        perch.run_batch(pipeline, {"x": "in/*.npy"}, {"y": "{name}.npy"})
