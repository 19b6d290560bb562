import warnings

import numpy as np
import perch
import pytest


@pytest.fixture(autouse=True)
def quiet_folder(tmp_path, monkeypatch, capfd):
    """Each test has a folder, expects any warning that it gets, and sees no library print."""
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        warnings.simplefilter("error", perch.PerchWarning)
        yield
    assert tuple(capfd.readouterr()) == ("", "")
    assert list(tmp_path.rglob(".perch-*")) == []


@pytest.fixture
def noise():
    rng = np.random.default_rng(15)

    def make(shape, dtype):
        kind = np.dtype(dtype).kind
        if kind in "fb":
            values = rng.standard_normal(shape)
            return np.asarray(values > 0 if kind == "b" else values, dtype)
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)

    return make


@pytest.fixture
def reads_as():
    def check(file, expected, **options):
        np.testing.assert_array_equal(perch.read_array(file, **options), expected, strict=True)

    return check


@pytest.fixture
def refusal():
    """The error from reading a file, which must name it."""

    def message(file):
        with pytest.raises(perch.Error) as caught:
            perch.read_array(file)
        assert file.split(":")[0] in str(caught.value)
        return str(caught.value)

    return message
