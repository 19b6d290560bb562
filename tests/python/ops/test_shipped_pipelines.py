"""Each pipeline in configs/pipelines against the NumPy script that it replaces."""

import subprocess

import colour_model
import cv2
import numpy as np
import perch
import pytest
import resampling_model
import scipy.ndimage
import scipy.optimize
import scipy.signal
import scipy.special
from documented import ROOT
from harness import assert_same
from PIL import Image
from random_model import random_normal
from scipy import ndimage

PIPELINES = ROOT / "configs" / "pipelines"
SAMPLES = PIPELINES / "samples"


@pytest.fixture(params=["cpu", "cuda-nvrtc", "cuda-thrust"])
def run(request):
    device, _, launcher = request.param.partition("-")
    device = request.getfixturevalue("gpu") if launcher else device

    def run_pipeline(name, **values):
        path = PIPELINES / f"{name}.toml"
        return perch.load(path, device=device, launcher=launcher or "nvrtc")(**values)

    return run_pipeline


def picture(path):
    return np.asarray(Image.open(path))


def columns(name):
    return np.loadtxt(SAMPLES / name, delimiter=",", skiprows=1, dtype=np.float32).T


def assert_code_values(actual, expected):
    """Rounding may differ only for a value that is within a hair of a half."""
    assert (actual.dtype, actual.shape) == (np.uint8, expected.shape)
    assert np.abs(actual - np.clip(expected, 0, 1) * 255).max() < 0.502


@pytest.mark.parametrize("path", sorted(PIPELINES.glob("*.toml")), ids=lambda path: path.stem)
def test_runs_as_it_stands(path, tmp_path):
    assert f"test_{path.stem}" in globals()
    command = [ROOT / "build" / "perch", "run", path, "--device", "cpu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert all(name in done.stdout for name in perch.load(path, device="cpu").outputs)


def test_calibrate(run):
    raw = np.load(SAMPLES / "readings.npy")
    results = run("calibrate", raw=raw, gain=2.0)
    response = columns("response.csv")
    celsius = np.interp((raw - 100.0) * 2 / 32768, np.linspace(0, 1, len(response)), response)
    assert_same(results["celsius"], np.float32(celsius), atol=2e-7)
    assert_same(results["average"], np.float32(celsius.mean()), ulp=1)
    assert_same(results["counts"], np.histogram(results["celsius"], 256, (0, 1))[0])


def test_denoise(device):
    scene = np.float64(picture(SAMPLES / "chart.png")[:40, :56])
    scenes = [scene] * 12 + [255 - scene]
    noise = np.random.default_rng(3).normal(0, 5, (len(scenes), *scene.shape))
    frames = np.uint8(np.clip(np.rint(scenes + noise), 0, 255))
    p = perch.load(PIPELINES / "denoise.toml", device=device)
    previous = np.float64(frames[0])
    errors = []
    for frame, truth in zip(frames, scenes, strict=True):
        change = frame - previous
        motion = ndimage.uniform_filter(np.abs(change).mean(-1), 3)
        previous = frame - 0.85 * np.clip(2 - motion / 12, 0, 1)[..., None] * change
        clean = p(frame=frame)["clean"]
        assert_code_values(clean, previous / 255)
        errors.append(np.abs(clean - truth).mean())
    assert errors[-2] < errors[0] / 2
    assert errors[-1] < errors[0] * 1.5  # a cut leaves no ghost


def test_detector(run):
    frames = np.load(SAMPLES / "detector_frames.npy")
    dark, flat = (np.float32(np.load(SAMPLES / f"bayer_{name}.npy")) for name in ("dark", "flat"))
    expected = (frames - dark) / flat
    expected[:, 25, 40] = flat[25, 40] = 0
    bad = np.s_[:, [0, 9, 20, 25], [7, 30, 12, 40]]
    expected[bad] = ndimage.median_filter(expected, (1, 3, 3))[bad]
    assert_same(run("detector", frames=frames, dark=dark, flat=flat)["corrected"], expected)


def test_azimuthal(run):
    frame = np.load(SAMPLES / "detector_frames.npy")[0]
    dark, flat = (np.float32(np.load(SAMPLES / f"bayer_{name}.npy")) for name in ("dark", "flat"))
    flat[25, 40] = 0
    results = run("azimuthal", frame=np.float32(frame), dark=dark, flat=flat, centre_x=23.3)
    row, column = np.indices(frame.shape)
    angle = np.arctan(np.hypot(row - 16, column - 23.3) * 0.172 / 50)
    edges = np.linspace(0, 0.55, 13)
    ring = np.digitize(4 * np.pi * np.sin(angle / 2) / 1.0332, edges)
    ring[(frame == 4095) | (flat == 0)] = 0
    rings, response = np.arange(1, 13), flat * np.cos(angle) ** 3
    seen = ndimage.sum_labels(response, ring, rings)
    expected = {
        "q": (edges[1:] + edges[:-1]) / 2,
        "intensity": ndimage.sum_labels(frame - dark, ring, rings) / seen,
        "error": np.sqrt(ndimage.sum_labels(np.float64(frame), ring, rings)) / seen,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(results[name], values, 1e-6, err_msg=name)


def test_unsharp(run, data):
    photo = picture(data / "images/chelsea.png")
    blurred = ndimage.gaussian_filter(photo / 255, (2, 2, 0))
    sharpened = run("unsharp", photo=photo, sigma=2.0)["sharpened"]
    assert_code_values(sharpened, 1.8 * (photo / 255) - 0.8 * blurred)


def test_harris(run, data):
    photo = picture(data / "images/coffee.png")
    results = run("harris", photo=photo)
    grey = np.float32(photo @ [0.299, 0.587, 0.114] / 255)
    # OpenCV divides the slopes by 12 and adds up nine products. The pipeline takes their mean.
    response = cv2.cornerHarris(grey, 3, 3, 0.04, borderType=cv2.BORDER_REFLECT) * 12**4 / 81
    assert_same(results["response"], response, atol=1e-5 * response.max())
    peaks = (response == ndimage.maximum_filter(response, 5)) & (response > 0.01 * response.max())
    assert peaks.sum() > 20
    assert_same(results["corners"], peaks)


def test_ecg(run, data):
    raw = np.load(data / "sensors/ecg_208.npy")
    results = run("ecg", raw=raw)
    millivolts = (raw.astype(np.float32) - 1024) / 200
    assert_same(results["millivolts"], millivolts)
    assert_same(results["average"], np.float32(-0.16510875), ulp=1)
    assert_same(results["deviation"], np.float32(0.5992473991177), ulp=1)
    assert (results["lowest"], results["highest"]) == (millivolts.min(), millivolts.max())
    assert_same(results["counts"], np.histogram(millivolts, 64, (-4, 4))[0])


def test_the_ecg_is_read_once():
    plan = perch.load(PIPELINES / "ecg.toml").plan("sm_90", {"raw": 108_000}).to_dict()
    assert len(plan["kernels"]) == 1


def qrs_onsets(raw):
    sos = scipy.signal.butter(2, [5, 15], "band", fs=360, output="sos")
    band = scipy.signal.sosfilt(sos, (raw - 1024.0) / 200)
    slope = scipy.signal.lfilter([72, 36, 0, -36, -72], 1, band)
    onsets, peak, was_above = [-73], 0.0, False
    for i, energy in enumerate(scipy.signal.lfilter(np.ones(54), 54, slope * slope).tolist()):
        above = energy > max(5, peak / 4)
        if above and not was_above and i - onsets[-1] > 72:
            onsets.append(i)
        peak, was_above = max(energy, peak * 0.5 ** (1 / 360)), above
    return np.array(onsets[1:]) / 360


def test_qrs(run):
    results = run("qrs", raw=np.load(SAMPLES / "ecg.npy"))
    np.testing.assert_allclose(results["beat_seconds"], 0.4 + np.arange(12) * 60 / 72, atol=0.05)
    assert results["beats_per_minute"] == 72


def test_qrs_of_a_recording(run, data):
    raw = np.load(data / "sensors/ecg_208.npy")
    np.testing.assert_allclose(run("qrs", raw=raw)["beat_seconds"], qrs_onsets(raw), atol=1.1 / 360)


def test_ecg_filter(run):
    raw = np.load(SAMPLES / "ecg.npy")
    results = run("ecg_filter", raw=raw)
    taps = scipy.signal.firwin(201, [3, 35], pass_zero=False, scale=False, fs=360)
    filtered = scipy.signal.lfilter(taps, 1, (raw - 1024.0) / 200)
    assert_same(results["filtered"], np.float32(filtered), atol=2e-6)
    beats = 0.4 + np.arange(12) * 60 / 72
    np.testing.assert_allclose(results["beat_seconds"], beats, atol=0.02)
    assert results["beats_per_minute"] == 72


@pytest.mark.parametrize("name", ["astronaut", "camera"])
def test_tone_curve(run, data, name):
    photo = picture(data / f"images/{name}.png")
    light = colour_model.srgb_decode(photo / 255) * 2**0.5
    filmic = light * (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14)
    toned = run("tone_curve", photo=photo, exposure=0.5)["toned"]
    assert_code_values(toned, colour_model.srgb_encode(filmic))


def test_colour_grade(run):
    photo = picture(SAMPLES / "chart.png") / np.float32(255)
    balanced = colour_model.srgb_encode(colour_model.srgb_decode(photo) * [1.05, 1.0, 0.92])
    corrected = colour_model.cdl(balanced, [1.1, 1.05, 1], [-0.02, -0.01, 0.01], [1, 1, 1.1], 1.15)
    expected = colour_model.through_cube(corrected, SAMPLES / "warm.cube")
    assert_code_values(run("colour_grade", photo=photo)["graded"], expected)


def test_equalise(run):
    photo = picture(SAMPLES / "haze.png")
    at_or_below = np.searchsorted(np.sort(photo, axis=None), photo, "right")
    expected = (at_or_below - at_or_below.min()) / np.ptp(at_or_below)
    assert_code_values(run("equalise", photo=photo)["equalised"], expected)


def test_bayer(run):
    raw, dark, flat = (np.load(SAMPLES / f"bayer_{name}.npy") for name in ("raw", "dark", "flat"))
    results = run("bayer", raw=raw, dark=dark, flat=flat)
    level = (raw.astype(float) - dark) / flat / 4095
    channels = [level[::2, ::2], (level[::2, 1::2] + level[1::2, ::2]) / 2, level[1::2, 1::2]]
    matrix = np.array([[1.6, -0.45, -0.15], [-0.2, 1.45, -0.25], [0, -0.5, 1.5]])
    linear = np.stack(channels, -1) * [2, 1, 1.6] @ matrix.T
    knots = np.linspace(0, 1, 1024)
    tone = colour_model.srgb_encode(1.25 * knots / (1 + 0.25 * knots))
    assert_code_values(results["picture"], np.interp(linear, knots, tone))
    assert_same(results["channel_means"], np.float32(linear.mean(axis=(0, 1))), atol=1e-6)
    assert results["clipped_share"] == np.mean(raw == 4095) > 0
    luma = np.clip(linear @ [0.2126, 0.7152, 0.0722], 0, 1)
    assert_same(results["luma_counts"], np.histogram(luma, 32, (0, 1))[0])


def developed(packed, size):
    raw = np.float64(resampling_model.unpack_mipi(packed, 10))
    cross = np.zeros((5, 5), bool)
    cross[2, ::2] = cross[::2, 2] = True
    usual = scipy.ndimage.median_filter(raw, footprint=cross, mode="mirror")
    down, across = np.indices(raw.shape) * 2 / np.reshape(raw.shape, (2, 1, 1)) - 1
    even = (np.where(abs(raw - usual) > 160, usual, raw) - 64) * (1 + 0.3 * (down**2 + across**2))
    matrix = np.array([[1.6, -0.45, -0.15], [-0.2, 1.45, -0.25], [0, -0.5, 1.5]])
    linear = resampling_model.demosaic(even) * [2, 1, 1.6] @ matrix.T / 959
    knots = np.linspace(0, 1, 1024)
    toned = np.interp(linear, knots, 255 * colour_model.srgb_encode(5 * knots / (4 + knots)))
    blurred = scipy.ndimage.gaussian_filter(toned, 0.8, radius=1, axes=(0, 1))
    resized = resampling_model.resize(toned + 0.8 * (toned - blurred), size, "area")
    return resampling_model.nv12_codes(resized)


# The last frame is large enough for the kernels that a 4K one gets.
@pytest.mark.parametrize(("copies", "size"), [(1, [720, 1280]), (1, [77, 131]), (6, [360, 640])])
def test_camera(run, copies, size):
    packed = np.tile(np.load(SAMPLES / "camera_raw10.npy"), (copies, copies))
    results = run("camera", packed=packed, size=size)
    for name, expected in zip(["y", "uv"], developed(packed, size), strict=True):
        assert_code_values(results[name], expected / 255)


def test_the_camera_takes_three_kernels():
    camera = perch.load(PIPELINES / "camera.toml", device="cpu")
    plan = camera.plan("sm_90", {"packed": (2160, 4800)}).to_dict()
    assert [kernel["schedule"] for kernel in plan["kernels"]] == ["window"] * 3


@pytest.mark.parametrize(("turns", "side"), [(0, 640), (1, 53)])
def test_letterbox(run, turns, side):
    photo = np.rot90(picture(SAMPLES / "chart.png"), turns)
    size = [extent * side // 96 for extent in photo.shape[:2]]
    top, left = ((side - extent) // 2 for extent in size)
    expected = np.full((side, side, 3), 114.0)
    expected[top : top + size[0], left : left + size[1]] = resampling_model.resize(photo, size)
    planes = run("letterbox", photo=photo, side=side)["planes"]
    assert_same(planes, np.float16(expected / 255).transpose(2, 0, 1), ulp=1)


def test_thermocouples(run):
    time, junction, *channels = columns("logger.csv")
    raw = np.stack(channels, -1)
    results = run("thermocouples", time=np.float64(time), junction=junction, raw=raw)
    known_celsius, known_millivolts = columns("type_k.csv")
    compensated = raw + np.interp(junction, known_celsius, known_millivolts)[:, None]
    celsius = np.interp(compensated, known_millivolts, known_celsius, np.nan, np.nan)
    alarms = (celsius > np.repeat([450, 900], 32)).sum(axis=0)
    assert_same(results["time"], np.float64(time))
    assert_same(results["celsius"], np.float32(celsius), atol=2e-4)
    assert_same(results["hottest"], np.float32(np.nanmax(celsius, axis=0)), atol=2e-4)
    assert_same(results["alarm_counts"], alarms)
    assert results["alarm_channels"].tolist() == np.flatnonzero(alarms).tolist() != []
    assert results["open_channels"].tolist() == [41]


def test_black_scholes(run):
    strike, years, volatility, quantity = columns("book.csv")
    book = {"strike": strike, "years": years, "volatility": volatility, "quantity": quantity}
    results = run("black_scholes", **book)

    def call_price(spot, rate):
        spread = volatility * np.sqrt(years.astype(float))
        d1 = (np.log(spot / strike.astype(float)) + rate * years) / spread + spread / 2
        owed = strike * np.exp(-rate * years)
        return spot * scipy.special.ndtr(d1) - owed * scipy.special.ndtr(d1 - spread)

    rate = np.interp(years, *columns("yield_curve.csv"))
    spot_move, rate_move = columns("scenarios.csv").astype(float)[..., None]
    price = call_price(100, rate)
    profit = (call_price(100 * (1 + spot_move), rate + rate_move) - price) @ quantity
    assert_same(results["price"], np.float32(price), atol=1e-4)
    assert_same(results["book_value"], np.float32(price @ quantity), atol=0.05)
    assert_same(results["profit"], np.float32(profit), atol=0.05)
    assert_same(results["value_at_risk"], np.float32(-np.quantile(profit, 0.01)), atol=0.05)


def test_implied_volatility(run):
    strike, years, price = np.float64(columns("quotes.csv"))
    results = run("implied_volatility", strike=strike, years=years, price=price)

    def gap(volatility, strike, years, price):
        spread, owed = volatility * np.sqrt(years), strike * np.exp(-0.03 * years)
        d1 = np.log(100 / owed) / spread + spread / 2
        return 100 * scipy.special.ndtr(d1) - owed * scipy.special.ndtr(d1 - spread) - price

    possible = zip(strike[:-1], years[:-1], price[:-1], strict=True)
    expected = [scipy.optimize.brentq(gap, 0.01, 5, quote) for quote in possible]
    assert_same(results["volatility"], np.array([*expected, np.nan]), atol=1e-8)
    assert results["unsolved"] == 1
    assert 2 <= results["most_rounds"] <= 10


def test_asian_option(run):
    results = run("asian_option", paths=5000, steps=10, seed=3, strike=95.0)
    moves = [0.001 + 0.2 * np.sqrt(0.1) * random_normal(5000, 3, step) for step in range(10)]
    mean_price = 100 * np.exp(np.cumsum(moves, axis=0)).mean(axis=0)
    payoff = np.exp(-0.03) * np.maximum(mean_price - 95, 0)
    assert_same(results["price"], np.float32(payoff.mean()), atol=1e-4)
    assert_same(results["standard_error"], np.float32(scipy.stats.sem(payoff)), atol=1e-6)
