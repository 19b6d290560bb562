"""Runs the perch command, which PERCH_COMMAND names, in a folder of its own."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERCH_BUILD_DIR", ROOT / "build"))


class Command:
    def __init__(self, folder):
        self.path = Path(os.environ.get("PERCH_COMMAND", BUILD / "perch")).resolve()
        self.folder = folder

    def __call__(self, *arguments, status=0, text=True, **options):
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run(
            [self.path, *map(str, arguments)], stderr=subprocess.PIPE, text=text, **options
        )
        assert done.returncode == status, done.stderr
        return done

    def run(self, *arguments, **options):
        """Runs p.toml on the CPU."""
        return self("run", "p.toml", "--device", "cpu", *arguments, **options)

    def results(self, *arguments):
        return json.loads(self.run("--json", *arguments).stdout, parse_constant=pytest.fail)

    def refusal(self, *arguments):
        done = self.run(*arguments, status=2)
        assert done.stdout == ""
        return done.stderr

    def save(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def pipeline(self, declaration, formula="x", more=""):
        """Saves p.toml, whose output y comes from the input x."""
        self.save(
            "p.toml",
            f'[pipeline]\noutputs = ["y"]\n[inputs]\nx = {declaration}\n'
            f'[nodes]\ny = "{formula}"\n{more}',
        )


@pytest.fixture
def command(tmp_path, monkeypatch):
    command = Command(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PERCH_CACHE_DIR", str(tmp_path / "cache"))
    return command


@pytest.fixture
def public_data():
    folder = Path(os.environ.get("PERCH_DATA_DIR", ROOT / "../shared/data"))
    if not folder.is_dir():
        pytest.skip(f"no public data at {folder}")
    return folder.resolve()
