"""--arch takes a card as nvidia-smi names it, and never hints at another one."""

import json

import pytest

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
}


@pytest.mark.parametrize("card", CARDS)
def test_a_card_has_its_architecture(command, card):
    command.pipeline('"f32"', "x + 1")
    plan = json.loads(command("plan", "p.toml", "--json", "--arch", card).stdout)
    assert plan == json.loads(
        command("plan", "p.toml", "--json", f"--arch=sm_{CARDS[card]}").stdout
    )


@pytest.mark.parametrize(
    "card", ["h101", "NVIDIA A1000", "Quadro RTX 6000", "RTX PRO 4000 Blackwell", "A100 or H100"]
)
def test_an_unknown_card_is_not_taken_for_another(command, card):
    command.pipeline('"f32"', "x + 1")
    said = command("plan", "p.toml", "--arch", card, status=2).stderr
    assert "name its architecture" in said and "did you mean" not in said


def test_an_unknown_base_is_not_taken_for_a_slip(command):
    command.pipeline('"f32"', "x + 1")
    command.save("mine.toml", "format = 1\nbase = 'sm_88'")
    said = command("plan", "p.toml", "--arch=mine.toml", status=2).stderr
    assert "no built-in profile" in said and "did you mean" not in said
