"""Writes the made-up data that the shipped pipelines run on. Needs NumPy, SciPy and Pillow."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.special import ndtr

HERE = Path(__file__).parent
Floats = NDArray[np.float64]

# The type K reference function of NIST Monograph 175 (public domain), constant term first.
# fmt: off
TYPE_K_BELOW_ZERO = [
    0.0, 0.394501280250e-1, 0.236223735980e-4, -0.328589067840e-6, -0.499048287770e-8,
    -0.675090591730e-10, -0.574103274280e-12, -0.310888728940e-14, -0.104516093650e-16,
    -0.198892668780e-19, -0.163226974860e-22,
]
TYPE_K_ABOVE_ZERO = [
    -0.176004136860e-1, 0.389212049750e-1, 0.185587700320e-4, -0.994575928740e-7,
    0.318409457190e-9, -0.560728448890e-12, 0.560750590590e-15, -0.320207200030e-18,
    0.971511471520e-22, -0.121047212750e-25,
]
# fmt: on


def type_k_millivolts(celsius: Floats) -> Floats:
    bump = 0.1185976 * np.exp(-0.1183432e-3 * (celsius - 126.9686) ** 2)
    below = np.polyval(TYPE_K_BELOW_ZERO[::-1], celsius)
    return np.where(celsius <= 0, below, np.polyval(TYPE_K_ABOVE_ZERO[::-1], celsius) + bump)


def write_csv(name: str, columns: dict[str, ArrayLike], digits: int = 6) -> None:
    rows = np.column_stack(list(columns.values()))
    np.savetxt(HERE / name, rows, f"%.{digits}g", ",", header=",".join(columns), comments="")


def colour_chart(height: int, width: int) -> Floats:
    """Hues from left to right, fading from white at the top to black at the bottom."""
    hue = np.linspace(0, 2 * np.pi, width)[:, None] - np.array([0, 2, 4]) * np.pi / 3
    light = np.linspace(1, 0, height)[:, None, None]
    chart: Floats = light + np.minimum(light, 1 - light) * 0.8 * np.cos(hue)
    return chart


def sensors(random: np.random.Generator) -> None:
    drift = 11000 + 7000 * np.sin(np.linspace(0, 9, 4096))
    np.save(HERE / "readings.npy", random.normal(drift, 900).astype(np.int16))
    level = np.linspace(0, 1, 256)
    write_csv("response.csv", {"response": np.expm1(1.5 * level) / np.expm1(1.5)})

    seconds = np.arange(3600) / 360
    phase = seconds % (60 / 72) - 0.4
    waves = [(-0.18, 0.12, 0.03), (0, 1.3, 0.012), (0.03, -0.3, 0.012), (0.25, 0.3, 0.05)]
    heart = sum(size * np.exp(-0.5 * ((phase - at) / width) ** 2) for at, size, width in waves)
    nuisance = 0.3 * np.sin(1.9 * seconds) + 0.08 * np.sin(2 * np.pi * 60 * seconds)
    counts = 1024 + 200 * random.normal(heart + nuisance, 0.01)
    np.save(HERE / "ecg.npy", np.rint(counts).astype(np.uint16))


def thermocouples(random: np.random.Generator) -> None:
    known = np.arange(-200.0, 1371, 10)
    write_csv("type_k.csv", {"celsius": known, "millivolts": type_k_millivolts(known)})

    seconds = np.arange(24) * 30.0
    junction = 22 + seconds / 300
    settled = np.concatenate([random.uniform(200, 470, 32), random.uniform(600, 950, 32)])
    celsius = settled - (settled - 22) * np.exp(-seconds[:, None] / 150)
    millivolts = type_k_millivolts(celsius) - type_k_millivolts(junction)[:, None]
    millivolts[16:, 41] = 78  # a wire breaks
    channels = {f"ch{number:02}": column for number, column in enumerate(millivolts.T)}
    write_csv("logger.csv", {"seconds": seconds, "junction": junction, **channels}, digits=5)


def pictures(random: np.random.Generator) -> None:
    chart = colour_chart(64, 96)
    Image.fromarray(np.rint(chart * 255).astype(np.uint8)).save(HERE / "chart.png")
    Image.fromarray(np.rint(100 + 70 * chart[..., 0]).astype(np.uint8)).save(HERE / "haze.png")

    blue, green, red = np.meshgrid(*[np.linspace(0, 1, 5)] * 3, indexing="ij")
    warm = np.stack([red**0.9, 0.95 * green + 0.05 * red, 0.9 * blue**1.1 + 0.04 * green], axis=-1)
    header = 'TITLE "Warm"\nLUT_3D_SIZE 5'
    np.savetxt(HERE / "warm.cube", warm.reshape(-1, 3), "%.5f", header=header, comments="")

    row, column = np.indices((32, 48))
    scene = (colour_chart(32, 48) ** 2.2 / [2.0, 1.0, 1.6])[row, column, row % 2 + column % 2]
    flat = 1 - 0.3 * ((row / 16 - 1) ** 2 + (column / 24 - 1) ** 2) / 2
    dark = random.poisson(64, scene.shape)
    raw = np.minimum(random.poisson(4800 * scene * flat) + dark, 4095)
    np.save(HERE / "bayer_raw.npy", raw.astype(np.uint16))
    np.save(HERE / "bayer_dark.npy", dark.astype(np.uint16))
    np.save(HERE / "bayer_flat.npy", flat.astype(np.float32))


def detector(random: np.random.Generator) -> None:
    """A broad ring, seen by the sensor of `pictures`, with two hot pixels and a dead one."""
    row, column = np.indices((32, 48))
    ring = 300 + 600 * np.exp(-(((np.hypot(row - 16, column - 24) - 11) / 6) ** 2))
    counts = random.poisson(ring * np.load(HERE / "bayer_flat.npy"), (3, 32, 48))
    frames = counts + np.load(HERE / "bayer_dark.npy")
    frames[:, [0, 9, 20], [7, 30, 12]] = 4095, 3000, 0
    np.save(HERE / "detector_frames.npy", frames.astype(np.uint16))


def camera_scene(height: int, width: int) -> Floats:
    """Linear light: hues above a grey scale, beside a star that shows how sharp a picture is."""
    row, column = np.indices((height, width)) / height
    scene = colour_chart(height, width)[height // 2, (column * 6).astype(int) * width // 6 % width]
    scene = scene * (1.15 - np.floor(row * 6) / 5)[..., None]
    scene[row >= 4 / 6] = (np.floor(column * 6) / 6 + 0.1)[row >= 4 / 6, None]
    scene[(row * 6 % 1 < 0.1) & (row < 0.8) | (column * 6 % 1 < 0.1) | (row > 0.98)] = 0.2
    star = (column - 1.39) + 1j * (row - 0.5)
    spokes = 0.5 + 0.4 * np.tanh(np.sin(16 * np.angle(star)) * np.abs(star) * height / 24)
    grey = np.where(np.abs(star) < 0.34, spokes, 0.55)
    light: Floats = np.where((column < 1.015)[..., None], scene, grey[..., None]) ** 2.2
    return light


def camera(random: np.random.Generator) -> None:
    """The scene through a soft lens with dark corners, on a sensor with some stuck pixels."""
    height, width = 180, 320
    to_srgb = np.array([[1.6, -0.45, -0.15], [-0.2, 1.45, -0.25], [0.0, -0.5, 1.5]]) * [2, 1, 1.6]
    row, column = np.indices((height, width))
    blurred = gaussian_filter(camera_scene(height, width) ** 0.45, (1.1, 1.1, 0)) ** (1 / 0.45)
    seen = 0.8 * blurred @ np.linalg.inv(to_srgb).T
    gain = 1 + 0.3 * ((2 * row / height - 1) ** 2 + (2 * column / width - 1) ** 2)
    level = seen[row, column, row % 2 + column % 2] / gain
    raw = np.minimum(64 + random.poisson(40 * 959 * level) // 40, 1023)
    raw[random.random(raw.shape) < 0.001] = 1023
    groups = raw.reshape(height, -1, 4)
    low_bits = (groups & 3) @ [1, 4, 16, 64]
    packed = np.concatenate([groups >> 2, low_bits[..., None]], axis=-1)
    np.save(HERE / "camera_raw10.npy", packed.reshape(height, -1).astype(np.uint8))


def markets(random: np.random.Generator) -> None:
    tenors = np.array([0.083, 0.25, 0.5, 1, 2, 3, 5, 10])
    write_csv("yield_curve.csv", {"years": tenors, "rate": 0.045 - 0.02 * np.exp(-tenors / 2)}, 4)
    book: dict[str, ArrayLike] = {
        "strike": random.integers(16, 25, 100) * 5,
        "years": random.integers(1, 21, 100) / 4,
        "volatility": random.uniform(0.15, 0.4, 100),
        "quantity": random.integers(-20, 50, 100),
    }
    write_csv("book.csv", book, 3)
    moves = random.normal(0, [0.03, 0.002], (1000, 2))
    write_csv("scenarios.csv", {"spot_move": moves[:, 0], "rate_move": moves[:, 1]}, 3)


def quotes(random: np.random.Generator) -> None:
    """Calls at a spot of 100 and a rate of 3%, on a smile. The last is too cheap to be real."""
    strike, years = random.integers(16, 25, 40) * 5.0, random.integers(1, 9, 40) / 4
    spread = (0.2 + 0.5 * np.log(strike / 105) ** 2) * np.sqrt(years)
    owed = strike * np.exp(-0.03 * years)
    d1 = np.log(100 / owed) / spread + spread / 2
    price = 100 * ndtr(d1) - owed * ndtr(d1 - spread)
    strike[-1], price[-1] = 80, 19
    write_csv("quotes.csv", {"strike": strike, "years": years, "price": price}, 5)


if __name__ == "__main__":
    for write in (sensors, thermocouples, pictures, detector, camera, markets, quotes):
        write(np.random.default_rng(0))
