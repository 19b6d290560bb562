"""What the first release read and printed, in format1/. Later ones may add to it, and no more."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).parent / "format1"


def test_a_stored_pipeline_runs(command):
    flags = ["--device=cpu", "--json", "--set=celsius.hi=2.5", "--set=level.depth=0.25"]
    results = json.loads(command("run", STORED / "logger.toml", *flags).stdout)
    raw = np.loadtxt(STORED / "log.csv", delimiter=";", skiprows=1, usecols=(0, 1, 2))
    scaled = (raw - 100) * [2, 1, 0.5] * 1.5 / 1024
    celsius = np.interp(scaled, np.linspace(0, 2.5, 5), [-40, 0, 35, 60, 125])
    light = np.arange(1, 5) / 2 + np.array([1, 2, 4, 8]) * np.arange(4) ** 2 * 1.5
    np.testing.assert_allclose(results["celsius"], celsius, 1e-12)
    np.testing.assert_allclose(results["means"], celsius.mean(0), 1e-12)
    assert results["counts"] == np.histogram(celsius, 4, (-40, 125))[0].tolist()
    assert results["level"] == (light * (1 - np.array([1, 0.5, 0.25, 0]) / 4)).tolist()


@pytest.mark.parametrize(
    ("file", "card", "shared_bytes"),
    [("whole_profile.toml", "NVIDIA H200", 232448), ("based_profile.toml", "NVIDIA A10", 49152)],
)
def test_a_stored_profile_plans(command, file, card, shared_bytes):
    done = command(
        "plan", STORED / "logger.toml", "--json", "--shape=light=4", "--arch", STORED / file
    )
    plan = json.loads(done.stdout)
    assert (plan["card"], plan["limits"]["shared_bytes"]) == (card, shared_bytes)


@pytest.mark.parametrize("file", ["logger.toml", "whole_profile.toml"])
def test_a_later_format_is_refused_as_such(command, file):
    text = (STORED / file).read_text()
    command.save("later.toml", text.replace("format = 1", "format = 2\nnovelty = true"))
    line = (
        ["later.toml"] if file == "logger.toml" else [STORED / "logger.toml", "--arch=later.toml"]
    )
    assert re.search("later.toml:.*format 2.*format 1", command("plan", *line, status=2).stderr)


def keys_of(value, path=""):
    """The path and the JSON type of every value."""
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in keys_of(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {found for item in value for found in keys_of(item, f"{path}[]")}
    return {f"{path} { {str: 'text', bool: 'bool'}.get(type(value), 'number') }"}


def printed_keys(command):
    flags = ["--json", "--arch=sm_90", "--memory=64M", "--shape=raw=99999999x3"]
    plan = command(
        "plan", STORED / "logger.toml", *flags, "--shape=light=4", "--place=response=shared"
    ).stdout
    place = command("place", "f32[1536]", "--read=swept", "--arch=sm_90", "--json").stdout
    return keys_of(json.loads(plan), "plan") | keys_of(json.loads(place), "place")


def stored_lines(file):
    return (STORED / file).read_text().splitlines()


def test_json_keeps_its_keys(command):
    assert set(stored_lines("json_keys.txt")) <= printed_keys(command)


def test_commands_keep_their_flags(command):
    for name, *flags in map(str.split, stored_lines("flags.txt")):
        assert set(flags) <= set(re.findall(r"--[a-z]+", command(name, "--help").stdout)), name


def test_ops_keep_their_parameters_and_defaults(command):
    reference = command("ops", "--markdown").stdout
    for signature in stored_lines("ops.txt"):
        assert re.search(rf"\b{re.escape(signature[:-1])}[,)]", reference), signature
