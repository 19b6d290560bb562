"""Files in and out of the command, against NumPy and Pillow."""

import csv
import itertools
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def read_through(command, spec, dtype):
    command.pipeline(f'"{np.dtype(dtype).name}"')
    command.run("--in", f"x={spec}", "--out", "y=y.npy")
    return np.load("y.npy")


@pytest.mark.parametrize(("number", "dtype"), list(enumerate(DTYPES)))
def test_npy_in_every_version_and_order(command, number, dtype):
    shape = [(2, 3), (35, 2, 3, 37), (), (0, 4), (5,)][number % 5]
    values = np.asarray(np.random.default_rng(number).integers(0, 100, shape)).astype(dtype)
    for version, byte_order, order in [(1, "<", "F"), (2, ">", "C"), (3, ">", "F")]:
        stored = np.array(values, values.dtype.newbyteorder(byte_order), order=order)
        with open("x.NPY", "wb") as file:
            np.lib.format.write_array(file, stored, (version, 0))
        np.testing.assert_array_equal(read_through(command, "x.NPY", dtype), values, strict=True)


@pytest.mark.parametrize(
    ("dtype", "order", "version"),
    [("<f4", "F", 1), (">f4", "C", 1), ("<f4", "C", 2), ("<f4", "C", 3)],
)
def test_npy_that_differs_in_one_way(command, dtype, order, version):
    with open("x.npy", "wb") as file:
        stored = np.array([[1, 2, 3], [4, 5, 6]], dtype, order=order)
        np.lib.format.write_array(file, stored, (version, 0))
    assert read_through(command, "x.npy", "f4").tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
def test_public_npy_files(command, public_data):
    refused = {"REFUSE": "pickled", "example_c64": "complex", "stable-loc": "named fields"}
    paths = sorted(public_data.glob("npy/*.npy"))
    assert paths
    for path in paths:
        reason = next((why for start, why in refused.items() if path.name.startswith(start)), None)
        if reason:
            command.pipeline('"f64"')
            assert reason in command.refusal("--in", f"x={path}")
        else:
            expected = np.load(path)
            np.testing.assert_array_equal(read_through(command, path, expected.dtype), expected)


def png_chunks(data):
    at = 8
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        yield kind, data[at + 8 : at + 8 + length]
        at += length + 12


def deep_png(data):
    """Decodes a 16-bit PNG that is not interlaced; Pillow would drop its low bytes."""
    chunks = list(png_chunks(data))
    width, height, _, colour = struct.unpack_from(">IIBB", chunks[0][1])
    step = 2 * {0: 1, 2: 3, 4: 2, 6: 4}[colour]
    packed = zlib.decompress(b"".join(body for kind, body in chunks if kind == b"IDAT"))
    rows = [[0] * (step + width * step)]
    for method, *deltas in np.frombuffer(packed, "u1").reshape(height, -1).tolist():
        row = [0] * step
        for at, delta in enumerate(deltas):
            left, up, corner = row[at], rows[-1][at + step], rows[-1][at]
            paeth = min((left, up, corner), key=lambda each: abs(left + up - corner - each))  # noqa: B023
            row.append((delta + [0, left, up, (left + up) // 2, paeth][method]) % 256)
        rows.append(row)
    return np.array(rows, "u1")[1:, step:].copy().view(">u2").reshape(height, width, -1)


def reference_image(path):
    data = path.read_bytes()
    depth, colour, interlaced = data[24], data[25], data[28]
    key = dict(png_chunks(data)).get(b"tRNS")
    if depth == 16 and interlaced:  # PngSuite has the same picture without interlacing
        return reference_image(path.with_name(path.name[1:]))
    if depth == 16:
        pixels = deep_png(data).astype("u2")
    else:
        mode = {0: "L", 2: "RGB", 3: "RGBA" if key else "RGB", 4: "LA", 6: "RGBA"}[colour]
        pixels = np.atleast_3d(Image.open(path).convert(mode))
    if key and colour != 3:
        white = np.iinfo(pixels.dtype).max
        opaque = (pixels != np.frombuffer(key, ">u2") * (white // (2**depth - 1))).any(2)
        pixels = np.dstack([pixels, (opaque * white).astype(pixels.dtype)])
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def test_public_images_are_read_and_written_back(command, public_data):
    paths = sorted(public_data.glob("images/**/*.png"))
    assert paths
    for path in paths:
        expected = reference_image(path)
        command.pipeline(f'"{expected.dtype.name}"')
        command.run("--in", f"x={path}", "--out", "y=y.npy", "--out", "y=y.png")
        for found in (np.load("y.npy"), reference_image(command.folder / "y.png")):
            np.testing.assert_array_equal(found, expected, err_msg=path.name, strict=True)


def test_a_deep_grey_image_keeps_its_low_bytes(command):
    pixels = np.uint16([[1, 256, 65535]])
    Image.fromarray(pixels).save("x.png")
    np.testing.assert_array_equal(read_through(command, "x.png", "u2"), pixels, strict=True)


def test_normalize_and_masks(command):
    pixels = np.arange(256, dtype="u1").reshape(16, 16)
    Image.fromarray(pixels).save("x.png")
    command.pipeline('{ type = "f32", normalize = true, file = "x.png" }')
    command.run("--out", "y=y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), pixels / np.float32(255), strict=True)
    command.pipeline('{ type = "u8", file = "x.png" }', "x > 100")
    command.run("--out", "y=y.png")
    np.testing.assert_array_equal(Image.open("y.png"), (pixels > 100) * 255)


@pytest.mark.parametrize(("side", "reason"), [(40_000, "cannot hold"), (2_000_000, "limit")])
def test_a_png_that_promises_too_much_is_refused(command, side, reason):
    Image.new("L", (1, 1)).save("x.png")
    data = (command.folder / "x.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    (command.folder / "x.png").write_bytes(
        data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    )
    command.pipeline('"u8"')
    assert reason in command.refusal("--in", "x=x.png")


def test_public_cubes(command, public_data):
    paths = sorted(public_data.glob("cube/*.cube"))
    assert paths
    for path in paths:
        lines = [line.split() for line in path.read_text("latin-1").splitlines() if line.strip()]
        expected = np.array([line for line in lines if line[0][0] in "-.0123456789"], "f4")
        for side in (int(line[1]) for line in lines if line[0] == "LUT_3D_SIZE"):
            expected = expected[-(side**3) :].reshape(side, side, side, 3).transpose(2, 1, 0, 3)
        command.pipeline('"f32"')
        command.run("--in", f"x={path}", "--out", "y=y.cube")
        for spec in (path, "y.cube"):
            np.testing.assert_array_equal(read_through(command, spec, "f4"), expected)


@pytest.mark.parametrize(("rows", "columns"), [(1, 2), (3, 1), (700, 2), (700, 9), (12, 300)])
def test_csv_in_every_dialect(command, rows, columns):
    values = np.random.default_rng(rows).normal(0, 500, (rows, columns)).round(2)
    for delimiter, decimal, dated in itertools.product(",;\t ", ".,", (False, True)):
        table = [["when"] + [f"ch{column}" for column in range(columns)]]
        for row in values.tolist():
            table.append(["2024-01-31 10:00"] + [str(each).replace(".", decimal) for each in row])
        with open("x.csv", "w", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(row[not dated :] for row in table)
        found = read_through(command, "x.csv:ch*", "f8")
        np.testing.assert_array_equal(found, values, err_msg=repr((delimiter, decimal, dated)))


@pytest.mark.parametrize("text", [b"a,b\n5,6\n7,8", b"a,b\r\n5,6\r\n7,8\r\n"])
def test_the_last_cell_of_a_csv_file_is_whole(command, text):
    (command.folder / "x.csv").write_bytes(text)
    columns = [read_through(command, f"x.csv:{name}", "f4").tolist() for name in "ab"]
    assert columns == [[5, 7], [6, 8]]


def test_columns_keep_their_names_and_timestamps(command):
    command.save("log.csv", 'Time;ch0;ch1;note\n"31 Jan, 10:00";1,5;2;ok\n\n31 Jan 10:01;3;4;\n')
    command.pipeline('"f32"', "x * 2")
    command.run("--in", "x=log.csv:ch*", "--out", "time,y,x=result.csv")
    with open("result.csv", newline="") as file:
        assert list(csv.reader(file)) == [
            ["time", "y_ch0", "y_ch1", "x_ch0", "x_ch1"],
            ["31 Jan, 10:00", "3", "4", "1.5", "2"],
            ["31 Jan 10:01", "6", "8", "3", "4"],
        ]


def test_the_declared_shape_settles_a_lone_row_or_column(command):
    command.pipeline('{ type = "i32", shape = ["n", "k"], file = "x.csv" }')
    for text, expected in [("1,2,3\n", [[1, 2, 3]]), ("a\n1\n2\n", [[1], [2]])]:
        command.save("x.csv", text)
        assert command.results()["y"] == expected


def test_warnings_go_to_standard_error(command):
    command.save("x.csv", "a,b\n1,\n2,3\n")
    command.pipeline('"f32"')
    done = command.run("--in", "x=x.csv:b")
    assert done.stdout == "y = [nan, 3.0]\n"
    assert done.stderr == "warning: x.csv:2: an empty cell is read as NaN\n"
