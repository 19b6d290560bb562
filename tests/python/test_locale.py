"""A program's locale changes neither how a pipeline is read nor the code that is made for it."""

import locale
import shutil
import subprocess

import numpy as np
import perch
import pytest


@pytest.fixture
def decimal_comma(tmp_path, monkeypatch):
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "comma"]
    if not shutil.which("localedef") or subprocess.run(command, check=False).returncode != 0:
        pytest.skip("localedef cannot make a German locale")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "comma")
    yield locale.localeconv()["decimal_point"]
    locale.setlocale(locale.LC_NUMERIC, before)


def test_a_table_file_and_a_literal_under_a_decimal_comma(device, decimal_comma, tmp_path):
    assert decimal_comma == ","
    (tmp_path / "t.csv").write_text("0.25\n0.75\n")
    text = """
    pipeline.outputs = ["y"]
    inputs.x = "f32"
    tables.t.file = "t.csv"
    nodes.y = "lut1d(x, t) * 1.5"
    """
    pipeline = perch.loads(text, folder=tmp_path, device=device)
    assert pipeline(x=np.float32([0.5]))["y"].tolist() == [0.75]
    assert "* 1.5f" in pipeline.plan("sm_90").emit("cuda")
