"""What docs/ops.md promises."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
PAGE = ROOT / "docs" / "ops.md"


def signatures():
    """Each op's parameters, as "name" or "name=default"."""
    calls = re.findall(r"^(?:\| )?`(\w+)\((.*?)\)`", PAGE.read_text(), re.MULTILINE)
    return {name: re.split(r", (?![^[]*\])", parameters) for name, parameters in calls}


def op_names():
    return set(signatures())


def ulp_bound(name, dtype):
    row = re.search(rf"^\| `{name}\(.*", PAGE.read_text(), re.MULTILINE)[0]
    if alias := re.search(r"Another name for `(\w+)`", row):
        return ulp_bound(alias[1], dtype)
    bounds = re.findall(r"(\d+) ULP", row)
    return int(bounds[0 if dtype == "float32" else -1])
