"""WAV files, against SciPy and Python's wave."""

import struct
import warnings
import wave
from pathlib import Path

import numpy as np
import perch
import pytest
from scipy.io import wavfile

TYPES = ["u1", "i2", "i4", "f4", "f8"]
SHAPES = [(1,), (1001,), (333, 2), (77, 7), (0,)]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_both_directions(dtype, shape, noise, reads_as):
    x = noise(shape, dtype)
    wavfile.write("a.wav", 8000, x)
    reads_as("a.wav", x)
    perch.write_array("b.wav:rate=22050", x)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        rate, samples = wavfile.read("b.wav")
    assert rate == 22050
    np.testing.assert_array_equal(samples, x, strict=True)
    reads_as("b.wav", x)


def test_24_bits_fill_the_top_of_an_i32(noise, reads_as):
    with wave.open("a.wav", "wb") as sound:
        sound.setparams((2, 3, 48000, 0, "NONE", ""))
        sound.writeframes(noise((101, 2, 3), "u1").tobytes())
    reads_as("a.wav", wavfile.read("a.wav")[1])


def test_an_output_takes_the_rate_of_the_input(noise):
    x = noise((50, 2), "i2")
    wavfile.write("a.wav", 16000, x)
    halve = perch.loads('pipeline.outputs = ["y"]\ninputs.x = "i16"\nnodes.y = "x // 2"')
    perch.run_files(halve, {"x": "a.wav"}, {"y": "b.wav"})
    with wave.open("b.wav") as sound:
        assert sound.getparams()[:4] == (2, 2, 16000, 50)
        assert sound.readframes(50) == (x // 2).tobytes()
    with pytest.warns(perch.PerchWarning, match="44100"):
        perch.write_array("b.wav", x)
    assert wavfile.read("b.wav")[0] == 44100


def test_a_length_that_a_pipe_left_open(noise, reads_as):
    x = noise(100, "i2")
    wavfile.write("a.wav", 8000, x)
    data = bytearray(Path("a.wav").read_bytes())
    for unknown in (0xFFFFFFFF, 0x7FFFF000):
        struct.pack_into("<I", data, 4, unknown)
        struct.pack_into("<I", data, 40, unknown)
        Path("a.wav").write_bytes(data)
        reads_as("a.wav", x)


def test_rf64(noise, reads_as, refusal):
    x = noise(100, "i2")
    wavfile.write("a.wav", 8000, x)
    sizes = struct.pack("<4sIQQQI", b"ds64", 28, 72 + x.nbytes, x.nbytes, x.size, 0)
    unknown = b"\xff" * 4
    data = Path("a.wav").read_bytes()
    data = b"RF64" + unknown + b"WAVE" + sizes + data[12:40] + unknown + data[44:]
    Path("a.wav").write_bytes(data)
    reads_as("a.wav", wavfile.read("a.wav")[1])
    Path("a.wav").write_bytes(data[:-10])
    assert "cut short" in refusal("a.wav")


def test_samples_beyond_a_stale_header_are_told_of(noise, reads_as):
    x = noise(10, "i2")
    wavfile.write("a.wav", 8000, x)
    Path("a.wav").write_bytes(Path("a.wav").read_bytes() + x.tobytes())
    with pytest.warns(perch.PerchWarning, match="goes on for 20 bytes"):
        reads_as("a.wav", x)


def test_a_file_that_is_cut_short_is_refused(noise, refusal):
    wavfile.write("whole.wav", 8000, noise((20, 2), "i2"))
    data = Path("whole.wav").read_bytes()
    for length in range(len(data)):
        Path("a.wav").write_bytes(data[:length])
        refusal("a.wav")


@pytest.mark.parametrize("x", [np.zeros(3, "i8"), np.zeros((2, 2, 2)), np.zeros((2, 5000))])
def test_what_it_cannot_hold(x):
    with pytest.raises(perch.Error, match="a WAV file holds"):
        perch.write_array("a.wav:rate=8000", x)
