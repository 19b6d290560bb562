"""Checks that each folder includes only from those below it. See docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENGINE = ("core/", "ops/", "planner/", "backends/", "io/")

# What a folder may include besides itself, the standard library and the installed headers.
MAY_USE = {
    "core/": (),
    "ops/": ("core/",),
    "planner/": ("core/",),
    "backends/common/": ("core/", "planner/"),
    "backends/cpu/": ("core/", "planner/", "backends/common/"),
    "backends/cuda/": ("core/", "planner/", "backends/common/"),
    "io/": ("core/", "planner/plan/target.h", "planner/plan/costs.h"),
    "runtime/": ENGINE,
    "cli/": (*ENGINE, "runtime/"),
    "bindings/": (*ENGINE, "runtime/"),
    "examples/": (),
    "include/": (),
}

# Installed headers that a program includes only if it already uses the other library.
OPTIONAL_HEADERS = ("thrust.hpp", "dlpack.hpp", "mpi.hpp")

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
STANDARD_HEADER = re.compile(r"[a-z_]+|std[a-z]+\.h")


def is_allowed(path: Path, folder: str, header: str) -> bool:
    if header.startswith("perch/"):
        return True
    if folder == "include/":
        return bool(STANDARD_HEADER.fullmatch(header)) or path.name in OPTIONAL_HEADERS
    if ".." in header:
        return False
    return not (ROOT / header).exists() or header.startswith((folder, *MAY_USE[folder]))


def faults() -> Iterator[str]:
    for folder in MAY_USE:
        for path in sorted((ROOT / folder).rglob("*")):
            if path.suffix not in (".h", ".hpp", ".c", ".cpp", ".cu", ".cuh"):
                continue
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                match = INCLUDE.match(line)
                if match and not is_allowed(path, folder, match[1]):
                    yield f"{path.relative_to(ROOT)}:{number}: {folder} may not use {match[1]}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
