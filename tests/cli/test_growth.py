"""A plan's instructions, and the formulas of its sizes, grow in line with the chained steps."""

import numpy as np
import pytest

NINE = " + ".join(f"X[{i}:{i - 2 or ''}, {j}:{j - 2 or ''}]" for i in range(3) for j in range(3))
HEAT = "concatenate([X[:1], X[1:-1] + 0.1 * (X[2:] - 2 * X[1:-1] + X[:-2]), X[-1:]])"
LINES = ["65536", "67108864"]
IMAGES = ["256x256", "8192x8192"]
# X is the node before.
CHAINS = {
    "roll": ("X + concatenate([X[1:], X[:1]])", 20, LINES),
    "heat": (HEAT, 10, LINES),
    "blur": (f"({NINE}) * 0.11", 10, IMAGES),
    "lookups": ("X[index(X) - 1] + X[index(X) + 1]", 10, LINES),
}


def save_chain(command, step, count):
    nodes = [f'nodes.s{at + 1} = "{step.replace("X", f"s{at}")}"' for at in range(count)]
    head = [f'pipeline.outputs = ["s{count}"]', 'inputs.s0 = "f32"']
    command.save("p.toml", "\n".join(head + nodes))


@pytest.mark.parametrize("arch", ["cpu", "sm_90"])
@pytest.mark.parametrize("length", [0, 1], ids=["short", "long"])
@pytest.mark.parametrize("chain", CHAINS)
def test_ten_times_the_steps_take_at_most_twelve_times_the_code(command, chain, length, arch):
    step, steps, shapes = CHAINS[chain]
    forms = [["--dump", "kernels"]] + [["--emit", "cuda"]] * (arch != "cpu")

    def lines_for(count):
        save_chain(command, step, count)
        plan = ["plan", "p.toml", "--arch", arch, "--shape", f"s0={shapes[length]}"]
        return np.array([command(*plan, *form, timeout=120).stdout.count("\n") for form in forms])

    assert all(lines_for(10 * steps) <= 12 * lines_for(steps))


def test_a_long_chain_agrees_with_numpy(command):
    x = np.random.default_rng(0).normal(size=1000).astype("f4")
    np.save("x.npy", x)
    save_chain(command, HEAT, 100)
    command.run("--in", "s0=x.npy", "--out", "s100=y.npy")
    for _ in range(100):
        x = eval(HEAT, {"X": x, "concatenate": np.concatenate})
    np.testing.assert_array_equal(np.load("y.npy"), x)


@pytest.mark.parametrize("arch", ["cpu", "sm_90"])
def test_a_cast_that_neighbours_read_is_not_stored(command, arch):
    command.pipeline('"u8"', "f[index(f) - 1] + f[index(f) + 1]", 'f = "f32(x)"')
    for shape in LINES:
        steps = command(
            "plan", "p.toml", "--arch", arch, "--shape", f"x={shape}", "--dump", "lower"
        )
        assert steps.stdout.count("kernel over") == 1
