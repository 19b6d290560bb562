"""PyTorch, CuPy and JAX arrays on a GPU: no copy, the right stream, results of the same kind."""

import numpy as np
import perch
import pytest
from numpy.testing import assert_array_equal

TEXT = """
pipeline.outputs = ["y", "total"]
inputs.x = "f32"
uniforms.gain = 2.0
nodes = { y = "x * gain", total = "sum(x)" }
"""
X = np.arange(4096, dtype="f4")
LONG_DELAY = 200_000_000  # clock cycles: a call on the wrong stream would come first


@pytest.fixture
def p(gpu):
    return perch.loads(TEXT, device=gpu)


@pytest.fixture
def torch(gpu):
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


def test_numpy_goes_there_and_back(p):
    y = np.zeros(4096, "f4")
    results = p(x=X[::-2], out={"y": y[::2]})
    assert_array_equal(y[::2], X[::-2] * 2)
    assert isinstance(results["total"], np.ndarray) and results["total"] == X[::-2].sum()


def test_torch_views_and_out(p, torch):
    x = torch.from_numpy(X).cuda()
    for view in (x, x[1:], x[::3], x.reshape(64, 64).T, x[:0], x[5], x.cpu()):
        results = p(x=view, gain=3.0)
        assert results["y"].device == view.device
        assert torch.equal(results["y"], view * 3) and results["total"] == view.sum()
    assert p(x=x.reshape(4, 32, 32))["y"].is_contiguous()
    assert p(x=x, out={"y": x})["y"] is x
    assert_array_equal(x.cpu(), X * 2)


def test_torch_refusals(p, torch):
    x = torch.ones(8, device="cuda")
    for keywords, message in [
        ({"x": x.cfloat()}, '"x": .* a type that Perch lacks'),
        ({"x": x.clone().requires_grad_()}, '"x": .* gradient'),
        ({"x": x[:7], "out": {"y": x[1:]}}, "partly overlaps"),
    ]:
        with pytest.raises(perch.Error, match=message):
            p(**keywords)
    with pytest.raises(perch.Error, match='"x" is given as device memory'):
        perch.loads(TEXT, device="cpu")(x=x)


def test_torch_current_stream(p, torch):
    x = torch.zeros(4096, device="cuda")
    p(x=x)["y"].clone().fill_(1)  # loading a kernel may wait for the whole GPU
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        p(x=x)
        torch.cuda._sleep(LONG_DELAY)
        x.fill_(1)
        y = p(x=x)["y"].clone()
        assert not torch.cuda.current_stream().query(), "the call waited"
        assert_array_equal(y.cpu(), 2)


def test_one_result_steers_the_next_call(p, torch):
    x = torch.ones(8, device="cuda")
    total = p(x=x)["total"]
    assert_array_equal(p(x=x, gain=total)["y"].cpu(), 8)
    steered = p.copy()
    steered.bind(gain=total)
    total += 1
    assert_array_equal(steered(x=X[:2])["y"].cpu(), [0, 9])


def test_a_captured_call_replays_with_new_values(torch):
    p = perch.loads(TEXT, capturable=True)
    x = torch.ones(4096, device="cuda")
    p(x=x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = p(x=x + 1)["y"]
    for gain in (3.0, 5.0):
        p.set(gain=gain)
        p.update(torch.cuda.current_stream().cuda_stream)
        graph.replay()
        assert_array_equal(y.cpu(), 2 * gain)


def test_compress_is_trimmed(torch):
    p = perch.loads("pipeline.outputs = ['y']\ninputs.x = 'f32'\nnodes.y = 'compress(x > 4093, x)'")
    assert_array_equal(p(x=torch.from_numpy(X).cuda())["y"].cpu(), [4094, 4095])
    assert_array_equal(p(x=X)["y"], [4094, 4095])


def test_cupy_current_stream(p, cupy):
    late_fill = cupy.RawKernel(
        """extern "C" __global__ void late_fill(float* x, long long cycles) {
          for (long long start = clock64(); clock64() - start < cycles;) {}
          x[threadIdx.x] = 1;
        }""",
        "late_fill",
    )
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.asarray(np.zeros(64, "f4"))
        p(x=x[::-1])
        late_fill((1,), (64,), (x, np.int64(LONG_DELAY)))
        y = p(x=x[::-1])["y"]
        assert isinstance(y, cupy.ndarray) and not stream.done
        assert_array_equal(y.get(), 2)


def test_two_libraries_in_one_call(p, torch, cupy):
    y = cupy.asarray(np.zeros_like(X))
    results = p(x=torch.from_numpy(X).cuda(), out={"y": y})
    assert_array_equal(y.get(), X * 2)
    assert isinstance(results["total"], torch.Tensor)


def test_jax(p, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    x = jax.numpy.asarray(X) + 1
    results = p(x=x)
    assert isinstance(results["y"], jax.Array) and results["y"].device == x.device
    assert_array_equal(results["y"], (X + 1) * 2)
    assert results["total"] == (X + 1).sum()
    with pytest.raises(perch.Error, match='"y" is read-only'):
        p(x=x, out={"y": results["y"]})
