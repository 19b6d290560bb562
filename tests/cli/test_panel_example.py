"""examples/panel, while its files are edited."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/panel"


def test_good_edits_are_taken_and_bad_ones_refused(command):
    program = command.path.parent / "examples/panel/example_panel"
    if not program.exists():
        pytest.skip("the example is not built")
    shutil.copytree(EXAMPLE, command.folder, dirs_exist_ok=True)
    text = Path("levels.toml").read_text()

    with subprocess.Popen([program], stdin=-1, stdout=-1, text=True, bufsize=1) as host:

        def frame():
            """What it says, and then its levels."""
            said = ""
            for line in host.stdout:
                if line.startswith("level "):
                    return said, line.split()[1:]
                said += line
            pytest.fail(said)

        def enter(line=""):
            print(line, file=host.stdin)
            return frame()

        def edit(file, new):
            later = os.stat(file).st_mtime + 1
            command.save(file, new)
            os.utime(file, (later, later))
            return enter()

        said, levels = frame()
        assert "gain = 1, from 0 to 4, at first 1, changes often: Applied before" in said
        assert "on sm_90, curve is in " in said and levels == ["0", "20", "45", "80"]
        doubled = ["0", "45", "120", "120"]
        assert enter("gain 2") == ("", doubled)
        said, levels = enter("gain 9")
        assert "from 0 to 4" in said and levels == doubled

        said, levels = edit("levels.toml", text.replace("(raw - black)", "(gain & raw)"))
        assert "levels.toml:16:" in said and levels == doubled
        said, levels = edit("levels.toml", text.replace('"lut1d(', '"f64(1) * lut1d('))
        assert '"level" is f64, but f32 in the running' in said and levels == doubled
        said, levels = edit("levels.toml", text.replace("max = 4", "max = 3"))
        assert "reloaded\ngain = 2, from 0 to 3" in said and levels == doubled
        said, levels = edit("curve.csv", "0\n1\n2\n3\n4\n")
        assert "reloaded" in said and levels == ["0", "2", "4", "4"]
    assert host.returncode == 0
