"""--arch takes a card as nvidia-smi names it, and never hints at another one."""

import json
from pathlib import Path

import pytest
import tomllib

# Compute capabilities from NVIDIA's list of CUDA GPUs.
CARDS = {
    "NVIDIA H100": 90,
    "NVIDIA H100 80GB HBM3": 90,
    "NVIDIA GH200 480GB": 90,
    "NVIDIA A100-SXM4-40GB": 80,
    "NVIDIA A10": 86,
    "NVIDIA RTX A6000": 86,
    "Tesla T4": 75,
    "Tesla V100-PCIE-16GB": 70,
    "Tesla K40m": 35,
    "NVIDIA TITAN V": 70,
    "NVIDIA GeForce RTX 4090": 89,
    "NVIDIA GeForce RTX 3080 Ti Laptop GPU": 86,
    "NVIDIA RTX 6000 Ada Generation": 89,
    "NVIDIA RTX PRO 6000 Blackwell Server Edition": 120,
    "Orin (nvgpu)": 87,
    "NVIDIA B300 SXM6 AC": 103,
    "NVIDIA Thor": 110,
    "NVIDIA GB10": 121,
}


@pytest.mark.parametrize("card", CARDS)
def test_a_card_has_its_architecture(command, card):
    command.pipeline('"f32"', "x + 1")
    plan = json.loads(command("plan", "p.toml", "--json", "--arch", card).stdout)
    general = json.loads(command("plan", "p.toml", "--json", f"--arch=sm_{CARDS[card]}").stdout)
    assert (plan["arch"], plan["limits"]) == (general["arch"], general["limits"])


def plan_on(command, card, elements):
    command.pipeline('"f32"', "x + 1")
    flags = ["--json", "--arch", card, f"--shape=x={elements}"]
    return json.loads(command("plan", "p.toml", *flags).stdout)


def test_a_card_has_its_own_memory_and_bandwidth(command):
    small, large = (plan_on(command, f"NVIDIA A100-SXM4-{n}GB", 6 << 30) for n in (40, 80))
    assert "needs 48 GB" in small["warnings"][0] and "has 40 GB" in small["warnings"][0]
    assert large["warnings"] == []
    # NVIDIA's data sheet gives 1,555 and 2,039 GB/s.
    assert small["microseconds"] / large["microseconds"] == pytest.approx(2039 / 1555, rel=0.05)


def test_a_card_says_what_it_borrows(command):
    own, listed, other = (plan_on(command, card, 1 << 36) for card in ("h200", "h100", "h800"))
    assert (own["costs"], own["notes"], len(own["warnings"])) == ("measured", [], 1)
    assert (listed["costs"], listed["card"]) == ("estimated", "NVIDIA H100 80GB HBM3")
    assert "borrows the other costs of sm_90" in listed["notes"][0]
    assert "borrows those of NVIDIA H200" in other["notes"][0] and other["warnings"] == []


def test_a_slower_card_keeps_the_kernels_of_its_profile(command):
    chw = Path(__file__).parents[2] / "bench/workloads/chw.toml"  # its table only just repays
    flags = ["plan", chw, "--shape=x=32x1080x1920x3", "--emit=cuda"]
    assert command(*flags, "--arch=h100").stdout == command(*flags, "--arch=sm_90").stdout


def test_every_listed_card_is_found_by_its_names(command):
    listed = tomllib.loads((Path(__file__).parents[2] / "configs/cards.toml").read_text())
    names = {name: row[0] for card, row in listed.items() for name in [card, *row[6:]]}
    answers = json.loads(command("place", "f32", "--json", "--arch", ",".join(names)).stdout)
    assert [answer["arch"] for answer in answers] == [f"sm_{arch}" for arch in names.values()]


@pytest.mark.parametrize(
    "card", ["h101", "NVIDIA A1000", "Quadro RTX 6000", "RTX PRO 4000 Blackwell", "A100 or H100"]
)
def test_an_unknown_card_is_not_taken_for_another(command, card):
    command.pipeline('"f32"', "x + 1")
    said = command("plan", "p.toml", "--arch", card, status=2).stderr
    assert "name its architecture" in said and "did you mean" not in said


def test_an_unknown_base_is_not_taken_for_a_slip(command):
    command.pipeline('"f32"', "x + 1")
    command.save("mine.toml", "format = 1\nbase = 'sm_85'")
    said = command("plan", "p.toml", "--arch=mine.toml", status=2).stderr
    assert "no built-in profile" in said and "did you mean" not in said
