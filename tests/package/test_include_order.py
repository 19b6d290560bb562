"""tools/check_includes.py, on a checkout of a few files."""

import shutil
import subprocess
import sys

import pytest
from outside import ROOT

FILES = {
    "core/base/low.h": '#include "core/ir/high.h"\n',
    "core/ir/high.h": '#include "core/base/low.h"\n#include "../base/low.h"\n',
    "cli/flags.h": '#include "core/base/low.h"\n#include "core/ir/high.h"\n',
    "planner/unnamed/pass.h": "",
    **{f"ops/op{number}.cpp": "" for number in range(25)},
}


@pytest.mark.skipif(shutil.which("git") is None, reason="no git")
def test_each_kind_of_fault_is_found_and_no_other(tmp_path):
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    subprocess.run("git init -q && git add .", shell=True, cwd=tmp_path, check=True)
    done = subprocess.run(
        [sys.executable, tmp_path / "tools/check_includes.py"], capture_output=True, text=True
    )
    faults = [line for line in done.stderr.splitlines() if "not in the checkout" not in line]
    assert done.returncode == 1
    assert sorted(fault.split()[0] for fault in faults) == [
        "cli/flags.h:2:",
        "core/base/low.h:1:",
        "core/ir/high.h:2:",
        "ops",
        "planner/unnamed",
    ]
