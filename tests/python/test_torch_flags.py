"""What PyTorch keeps beside a tensor's memory: its negative bit and its version."""

import importlib.util
import sys
import types

import numpy as np
import perch
import pytest
from numpy.testing import assert_array_equal

TEXT = """
pipeline.outputs = ["y"]
inputs.x = "f64"
uniforms.gain = { value = 1.0, type = "f64" }
tables.t = { values = [0.0, 0.0, 0.0], type = "f64" }
nodes.y = "x * gain + t"
"""
X = np.array([1.0, -2.0, 3.0])


class Tensor:
    """Stands in for PyTorch's where that is missing. Its DLPack, too, drops the negative bit."""

    __module__ = "torch"
    requires_grad = is_cuda = False

    def __init__(self, memory, negated=False):
        self.memory, self.sign, self._version = memory, -1 if negated else 1, 0

    def __dlpack__(self, **keywords):
        return self.memory.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.memory.__dlpack_device__()

    def is_neg(self):
        return self.sign < 0

    def resolve_neg(self):
        return Tensor(np.array(-self.memory)) if self.is_neg() else self

    def new_empty(self, shape, dtype):
        return Tensor(np.empty(shape, dtype))

    def copy_(self, other):
        self.memory[...] = other.memory * other.sign * self.sign
        self._version += 1

    def tolist(self):
        return (self.memory * self.sign).tolist()


def stand_in_for_torch():
    def increment_version(tensor):
        tensor._version += 1

    space = types.SimpleNamespace
    return space(
        _C=space(),
        cuda=space(device_count=lambda: 0),
        autograd=space(graph=space(increment_version=increment_version)),
        float64=np.float64,
    )


@pytest.fixture
def tensor(device, monkeypatch):
    """Makes a tensor of these values; a negated one holds their negatives in memory."""
    if importlib.util.find_spec("torch") is None and device == "cpu":
        monkeypatch.setitem(sys.modules, "torch", stand_in_for_torch())
        return lambda values, negated=False: Tensor(
            np.array(-np.float64(values) if negated else values), negated
        )
    torch = pytest.importorskip("torch")

    def make(values, negated=False):
        plain = torch.tensor(values, dtype=torch.float64, device=device)
        result = torch.complex(plain, -plain).conj().imag if negated else plain
        assert result.is_neg() == negated
        return result

    return make


@pytest.fixture
def p(device):
    return perch.loads(TEXT, device=device)


def test_negated_inputs_uniforms_and_tables(p, tensor):
    assert p(x=tensor(X, negated=True))["y"].tolist() == X.tolist()
    assert p(x=tensor(X), gain=tensor(2.0, negated=True))["y"].tolist() == (2 * X).tolist()
    assert p(x=tensor(X), t=tensor(X, negated=True))["y"].tolist() == (2 * X).tolist()


def test_negated_values_that_last(p, tensor, device):
    if device == "cuda":
        with pytest.raises(perch.Error, match="negative bit"):
            p.bind(x=tensor(X, negated=True))
        return
    p.set(gain=tensor(2.0, negated=True), t=tensor(X, negated=True))
    p.bind(x=tensor(X, negated=True))
    assert_array_equal(p()["y"], 3 * X)


def test_a_negated_out(p, tensor):
    out = tensor(X, negated=True)
    version = out._version
    assert p(x=out, gain=2.0, out=out)["y"] is out
    assert out.tolist() == (2 * X).tolist() and out._version > version


def test_only_out_gets_a_new_version(p, tensor):
    x, out = tensor(X), tensor(X)
    p(x=x, out=out)
    assert (x._version, out._version) == (0, 1)


def test_a_backward_pass_sees_that_what_it_saved_was_overwritten(p, device):
    torch = pytest.importorskip("torch")
    saved = torch.tensor(X, device=device)
    loss = (torch.ones_like(saved, requires_grad=True) * saved).sum()
    p(x=saved.clone(), gain=2.0, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_out_in_inference_mode(p, device):
    torch = pytest.importorskip("torch")
    with torch.inference_mode():
        x = torch.tensor(X, device=device)
        assert p(x=x, gain=2.0, out=x)["y"].tolist() == (2 * X).tolist()


def test_a_conjugate_is_refused_and_its_real_part_is_not(p, device):
    torch = pytest.importorskip("torch")
    z = torch.tensor(X * (1 + 1j), device=device).conj()
    with pytest.raises((perch.Error, BufferError, RuntimeError), match="Perch lacks|conjugate"):
        p(x=z)
    assert p(x=z.real)["y"].tolist() == X.tolist()
