"""Random numbers: their bits, their statistics, and what they cost."""

import numpy as np
import perch
import pytest
import scipy.stats
from harness import assert_same, check, compute, pipeline_text
from random_model import RANDOM_OPS, philox, random_bits, random_normal, words_at

# From kat_vectors in Random123: the counter, the key and the result.
KNOWN_ANSWERS = """
00000000 00000000 00000000 00000000  00000000 00000000  6627e8d5 e169c58d bc57ac4c 9b00dbd8
ffffffff ffffffff ffffffff ffffffff  ffffffff ffffffff  408f276d 41c83b0e a20bc7c6 6d5451fd
243f6a88 85a308d3 13198a2e 03707344  a4093822 299f31d0  d16cfe09 94fdcceb 5001e420 24126ea1
"""
ANSWERS = [[int(word, 16) for word in line.split()] for line in KNOWN_ANSWERS.strip().split("\n")]


@pytest.mark.parametrize("words", ANSWERS)
def test_the_model_gives_the_published_answers(words):
    assert list(philox(words[:4], words[4:6])) == words[6:]


def test_all_of_the_counter_and_the_key_count(device):
    far = "random_bits(2 ** 59, 0xA4093822299F31D0, 2 ** 61 + 7)[0x5A308D3243F6A88:][:9]"
    *first, distant = compute(device, [*(f"random_bits(1, 0, {draw})" for draw in range(4)), far])
    assert np.ravel(first).tolist() == ANSWERS[0][6:]
    expected = words_at(0x5A308D3243F6A88 + np.arange(9), 0xA4093822299F31D0, 2**61 + 7)
    assert_same(distant, np.uint32(expected))


def test_a_lookup_computes_only_what_it_reads(device):
    k = np.array([0, 2**32, 2**40 - 1])
    assert_same(compute(device, "random_bits(2 ** 40, 6)[k]", k=k), np.uint32(words_at(k, 6)))


def test_bits_and_uniform_numbers(device):
    calls = [
        "1001, 5",
        "[7, 3], seed, 6",
        "[3, 5, 9], -1, k",
        "[], 3",
        "[0, 9], 3",
        "k, k, 4 * k + 2",
    ]
    calls += ["[size(x, 0), 6], seed", "[6, size(x)], x", "size(x), 1, draw=x"]
    expressions = [f"{op}({call})" for op in ("random_bits", "random_uniform") for call in calls]
    expressions += ["random_uniform([9, 70], seed, k, type='f64')"]
    values = {"x": np.arange(40, dtype=np.uint8), "seed": 2**40 + 3, "k": 9}
    check(device, expressions, values, reference=RANDOM_OPS)


def test_normal_numbers_are_the_quantiles_of_the_bits(device):
    single, double = compute(
        device, ["random_normal(50000, 8)", "random_normal(9000, 8, 5, 'f64')"]
    )
    assert_same(single, np.float32(random_normal(50000, 8)), atol=2e-6)
    assert_same(double, random_normal(9000, 8, 5, "f64"), atol=1e-14)
    assert_same(single[:3], compute("cpu", "random_normal(3, 8)"))
    assert_same(single, compute("cpu", "random_normal(50000, 8)"))
    assert scipy.stats.kstest(single, "norm").pvalue > 0.01


def test_draws_seeds_and_neighbours_are_unrelated():
    calls = [f"random_normal(n, 1, {draw})" for draw in range(5)] + ["random_normal(n, 2)"]
    calls += ["random_normal(n + 1, 1)[1:]", "random_uniform(n, 1, 5)"]
    rows = np.array(compute("cpu", calls, n=20_000))
    for each in (rows, rows**2):
        assert np.abs(np.corrcoef(each) - np.eye(len(calls))).max() < 4 / np.sqrt(20_000)


def test_a_european_call_is_priced_as_by_black_and_scholes(device):
    payoff = "maximum(100 * exp(-0.02 + 0.2 * random_normal(200000, 11)) - 100, 0)"
    price, spread = compute(device, [f"mean({payoff})", f"std({payoff})"])
    exact = 100 * (scipy.stats.norm.cdf(0.1) - scipy.stats.norm.cdf(-0.1))
    assert abs(price - exact) < 3 * spread / np.sqrt(200_000)


def walk(following, until="", rounds="n", **options):
    loop = f'rounds = "{rounds}", start = {{ s = 0 }}, next = {{ s = "{following}" }}'
    loop += f', until = "{until}"' if until else ""
    op = f'[ops.walk]\ninputs = ["n"]\nbody = "[s, u32(i) + 0 * s]"\nloop = {{ {loop} }}'
    return perch.loads(pipeline_text({"y": "walk(n)"}, {"n": 0}) + op, **options)


@pytest.mark.parametrize(
    ("draws", "until", "rounds"),
    [
        (["i"], "", "n"),
        (["i"], "", "8"),
        (["i + 3"], "s % 8 == 1", "n"),
        (["2 * i", "2 * i + 1"], "i == 5", "n"),
        (["n - i", "i // 2"], "", "n"),
    ],
)
def test_a_loop_draws_anew_in_each_round(device, draws, until, rounds):
    following = " + ".join(["s * 3", *(f"random_bits(600, 4, {draw})" for draw in draws)])
    pipeline = walk(following, until, rounds, device=device)
    for n in (0, 1, 6, 11):
        s, done, has_left = np.zeros(600, np.uint32), np.zeros(600, np.uint32), np.zeros(600, bool)
        for i in range(eval(rounds)):
            names = {"s": s, "i": i, "n": n, "random_bits": random_bits}
            has_left |= eval(until or "False", names)
            s, done = np.where(has_left, s, eval(following, names)), done + ~has_left
        assert_same(pipeline(n=n)["y"], np.stack([s, done]), f"{n} rounds")


def blocks_in(pipeline):
    """Each of a block's ten rounds takes the high halves of two products, and the first few of
    those are on the host or outside the loop."""
    kernels = pipeline.plan("sm_90").emit("cuda").partition("// On the host")[0]
    return round(kernels.count(", u64(32));") / 20)


def test_four_draws_share_a_block():
    total = " + ".join(f"random_bits([50, 90], seed, {draw})" for draw in range(8))
    assert blocks_in(perch.loads(pipeline_text({"y": f"sum({total})"}, {"seed": 1}))) == 2
    four_rounds = walk("s + random_bits(9000, n, i)")
    assert blocks_in(four_rounds) <= 2  # one for each row of the result


def test_a_new_length_or_seed_needs_no_new_kernel():
    pipeline = perch.loads(pipeline_text({"y": "std(random_normal(n, k))"}, {"n": 500_000, "k": 1}))
    before = pipeline.plan("sm_90").emit("cuda")
    pipeline.set(n=600_001, k=2)
    assert pipeline.plan("sm_90").emit("cuda") == before


def test_what_is_only_reduced_is_never_stored(pipelines):
    asian = perch.load(pipelines / "asian_option.toml")
    asian.set(paths=2**26)
    assert len(asian.plan("sm_90").to_dict()["kernels"]) == 2  # the second only scales a number
    twice = (
        "mean((random_normal(2 ** 26, 1) - mean(random_normal(2 ** 26, 1))) ** 4 * arange(2 ** 26))"
    )
    for pipeline in (asian, perch.loads(pipeline_text({"y": twice}, {}))):
        assert "[67108864]" not in pipeline.plan("sm_90").emit("text")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("random_bits(-1, 0)", '"shape" of "random_bits" cannot be negative'),
        ("random_bits(1e6, 0)", "must be an integer, not a float"),
        ("random_bits(x, 0)", "must be an integer, not an array"),
        ("random_bits(max(x), 0)", "must be known when the pipeline is planned"),
        ("random_bits([2 ** 40, 2 ** 40], 0)", "too large"),
        ("random_bits(9, 0.5)", '"seed" of "random_bits" must be an integer'),
        ("random_bits(9, 0, x)", "do not broadcast"),
        ("random_normal(9, 0, type='i32')", "must be 'f32' or 'f64'"),
        ("random_normal(9)", 'needs its parameter "seed"'),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(perch.Error, match=message):
        compute("cpu", call, x=np.arange(4))
