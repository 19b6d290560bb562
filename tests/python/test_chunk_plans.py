"""The plans of passes: what they hold for, and what `Pipeline.plan` says of them."""

import numpy as np
import perch
import pytest

X = np.random.default_rng(5).integers(0, 64, 30_011)


def load(sections, device, **options):
    text = f"pipeline.outputs = ['y']\n{sections}"
    return perch.loads(text, device=device, memory=100_000, **options)


def chunks_of(pipeline, x):
    return pipeline.plan(shapes={"x": x.shape}).to_dict()["streaming"]


def test_a_plan_has_the_passes_and_their_halos(device):
    pipeline = load("inputs.x = 'i64'\nnodes.y = 'diff(cumsum(x - max(x)), n=2)'", device)
    chunks = chunks_of(pipeline, X)
    assert chunks["halos"] == [{"before": 0, "after": 0}, {"before": 0, "after": 2}]
    assert chunks["chunks"] == -(-len(X) // chunks["chunk_rows"]) > 1
    assert chunks["bytes"] <= 100_000 and "would need" in chunks["reason"]
    np.testing.assert_array_equal(pipeline(x=X)["y"], np.diff(np.cumsum(X - X.max()), 2))


@pytest.mark.parametrize("left", [1, 2, 31, 33])
def test_a_last_chunk_of_any_length(device, left):
    pipeline = load("inputs.x = 'i64'\nnodes.y = 'sum(cumsum(x, axis=1) * 2, axis=0)'", device)
    rows = chunks_of(pipeline, np.empty((10_000, 5)))["chunk_rows"]
    x = np.resize(X, (rows * 20 + left, 5))
    assert chunks_of(pipeline, x)["chunks"] == 21
    np.testing.assert_array_equal(pipeline(x=x)["y"], (x.cumsum(1) * 2).sum(0))


@pytest.mark.parametrize("place", [{}, {"gain": "literal"}, {"squares": "global"}])
def test_passes_follow_values_that_are_built_in_or_hoisted(device, place):
    pipeline = load(
        """inputs.x = { type = "i64", shape = [30011] }
        uniforms = { gain = 2, lag = { value = 1, changes = "never" } }
        tables.squares = { expr = "i * i + gain", size = 64, type = "i64" }
        nodes.y = "diff(cumsum(squares[x] * gain), n=lag) + lag"
        """,
        device,
        place=place,
    )
    assert chunks_of(pipeline, X)["chunks"] > 1
    for gain, lag in [(2, 1), (3, 1), (3, 2), (3, 2)]:
        expected = np.diff(np.cumsum((X * X + gain) * gain), lag) + lag
        np.testing.assert_array_equal(pipeline(x=X, gain=gain, lag=lag)["y"], expected)


def test_a_failed_check_in_a_pass_names_its_place(device):
    pipeline = load(
        "inputs.x = 'i64'\nuniforms.top = 9\nnodes.y = 'histogram(cumsum(x), 4, [0, top])'", device
    )
    assert chunks_of(pipeline, X)["chunks"] > 1
    with pytest.raises(perch.Error, match="<pipeline>:4:"):
        pipeline(x=X, top=-1)
