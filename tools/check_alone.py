"""Checks that each source and header compiles by itself: `check_alone.py BUILD_FOLDER`.

The build compiles a folder as one file, which hides a missing include. Parsing the headers anew for
each file would take several times as long as this check does, so a file gets a precompiled
header: one that holds only what the file includes anyway.
"""

import functools
import sys
import tempfile
from pathlib import Path

from sources import PLAIN_FLAGS, ROOT, failures_among, includes_of, needs_cuda, tracked, units

CLANG = ["clang++", "-w"]
CONTAINERS = ["memory", "string", "vector"]
TEXT, EXPR, OP = "core/base/text.h", "core/ir/expr.h", "core/graph/op.h"
PLAN, PROBLEM = "planner/plan/plan.h", "planner/arrays/problem.h"
# The first that suits a file is taken.
PRECOMPILED = [
    ["gmock/gmock.h", TEXT, PLAN, EXPR, "filesystem"],
    ["gmock/gmock.h"],
    [TEXT, PLAN, OP, "core/graph/graph.h", "filesystem"],
    [PROBLEM, TEXT],
    [PROBLEM],
    [TEXT, PLAN, "functional", "map"],
    [TEXT, OP],
    [PLAN, "functional"],
    [PLAN],
    [EXPR],
    [TEXT, *CONTAINERS, "filesystem"],
    [TEXT, *CONTAINERS],
    [TEXT],
    CONTAINERS,
    ["algorithm"],
    ["string"],
]


def own_header(name: str) -> Path | None:
    return next((path for path in (ROOT / name, ROOT / "include" / name) if path.is_file()), None)


@functools.cache
def reached_from(path: Path) -> frozenset[Path | str]:
    """All that a file includes, directly or not: our headers by path, and others by name."""
    reached: set[Path | str] = set()
    for _, name in includes_of(path):
        header = own_header(name)
        reached |= {header, *reached_from(header)} if header else {name}
    return frozenset(reached)


def flags_by_file(build: Path) -> dict[Path, list[str]]:
    """A header gets the flags of a source that includes it, and is left out if it comes first."""
    built: dict[Path, list[str]] = {}
    for _, held, flags in units(build):
        built = dict.fromkeys(held, flags) | built
    sources = {
        path: built.get(path, PLAIN_FLAGS)
        for path in tracked("*.cpp")
        if path in built or not needs_cuda(path)
    }
    first = {own_header(name) for path in sources for _, name in includes_of(path)[:1]}
    headers = {
        header: flags
        for path, flags in sources.items()
        for header in reached_from(path)
        if isinstance(header, Path) and header.suffix != ".cuh" and header not in first
    }
    return sources | headers


def precompile(folder: Path, index: int) -> list[str]:
    header = folder / f"{index}.h"
    header.write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED[index]))
    options = ["-fpch-instantiate-templates", "-xc++-header", "-o", f"{header}.pch"]
    return [*CLANG, *PLAIN_FLAGS, *options, str(header)]


def check(folder: Path, path: Path, flags: list[str]) -> list[str]:
    # A precompiled header must agree with the file on the language and the processor.
    flags = [flag for flag in flags if not flag.startswith(("-m", "-fopenmp", "-std"))]
    suited = [
        at
        for at, names in enumerate(PRECOMPILED)
        if reached_from(path).issuperset(own_header(name) or name for name in names)
    ]
    options = ["-include-pch", f"{folder}/{suited[0]}.h.pch"] if suited else []
    return [*CLANG, *PLAIN_FLAGS, *flags, *options, "-fsyntax-only", "-xc++", str(path)]


if __name__ == "__main__":
    files = flags_by_file(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        failures = failures_among([precompile(folder, at) for at in range(len(PRECOMPILED))])
        failures += failures_among([check(folder, path, flags) for path, flags in files.items()])
    print(f"{failures} of {len(files)} files do not compile by themselves")
    sys.exit(1 if failures else 0)
