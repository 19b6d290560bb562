"""Holds every folder to one order of includes, and to a size. See docs/architecture.md."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sources import ROOT, includes_of, tracked

# Each place may include only from those before it. A file that is named, with or without its
# suffix, has a place apart from its folder's.
ORDER = """
include/perch/detail include/perch
core/base core/base/system core/base/types core/ir/scalar core/ir core/ir/native core/ir/analysis
    core/language core/graph core/graph/native core/elaborate
ops/reference.h ops/support ops/arrays ops/windows ops/resampling ops/camera ops
planner/plan planner/cost planner/arrays planner/kernels planner/schedules/window
    planner/schedules
    planner/kernels/assemble planner/launch planner/placement planner/estimate planner/explain
    planner planner/chunks
backends/common
backends/cpu/simd backends/cpu/threads backends/cpu/compile backends/cpu/run backends/cpu/reduce
    backends/cpu/formula backends/cpu/raster backends/cpu/kernel_runner backends/cpu/series
    backends/cpu/strips backends/cpu
backends/cuda/codegen/prelude backends/cuda/codegen/element backends/cuda/codegen/schedules
    backends/cuda/codegen backends/cuda/compile backends/cuda/export/prelude backends/cuda/export
    backends/cuda backends/cuda/toolkit backends/cuda/absent
io/modules io/modules/hdf5 io/modules/tiff
io/file io/toml io/arrays io/arrays/csv io/arrays/formats io/arrays/array_file.cpp
    io/arrays/array_reader io/arrays/frame_stack.cpp io/pipeline io/profile
audit/ptx audit/trace audit
runtime/inspect/inspect.h runtime/engine runtime/ports runtime/streaming/pass runtime/streaming
    runtime/engine/engine runtime/inspect runtime/files runtime/measure runtime
cli/print cli cli/commands cli/main.cpp
bindings/c bindings/python/src
"""
LEVELS = {place: level for level, place in enumerate(ORDER.split())}

# Of what comes before them, these parts may use only the installed headers and what is listed.
ONLY = {
    "planner/": ("core/base/", "core/ir/"),
    "backends/common/": ("core/", "planner/plan/"),
    "backends/cpu/": ("core/", "planner/plan/", "planner/cost/", "backends/common/"),
    "backends/cuda/": ("core/", "planner/plan/", "backends/common/"),
    "io/": ("core/", "planner/plan/"),
    "audit/": ("core/base/", "planner/plan/", "planner/cost/", "planner/explain/"),
    "cli/": ("core/base/", "runtime/"),
    "bindings/": ("core/base/", "runtime/"),
}

MOST_FILES = 24
# Installed headers that a program includes only if it already uses the other library.
OPTIONAL_HEADERS = ("thrust.hpp", "dlpack.hpp", "mpi.hpp")
STANDARD_HEADER = re.compile(r"[a-z_]+|std[a-z]+\.h")


def folder_of(name: str) -> str:
    return Path(name).parent.as_posix()


def place_of(name: str) -> str:
    own = [place for place in (name, name.partition(".")[0]) if not (ROOT / place).is_dir()]
    return next((place for place in own if place in LEVELS), folder_of(name))


def why_refused(name: str, header: str) -> str | None:
    """Why the file `name` may not include `header`."""
    if header.startswith("perch/"):
        return None
    if name.startswith("include/"):
        allowed = STANDARD_HEADER.fullmatch(header) or Path(name).name in OPTIONAL_HEADERS
        return None if allowed else "an installed header includes only the standard library"
    if name.startswith("examples/"):
        return "an example uses only the installed headers" if (ROOT / header).is_file() else None
    if (ROOT / folder_of(name) / header).is_file():
        return "name it from the top of the checkout"
    if not (ROOT / header).is_file():
        return None
    if LEVELS.get(place_of(header), sys.maxsize) > LEVELS[place_of(name)]:
        return f"{place_of(header)} does not come before {place_of(name)}"
    for part, others in ONLY.items():
        if name.startswith(part) and not header.startswith((part, *others)):
            return f"{part} uses only {', '.join(others)}"
    return None


def faults(paths: list[Path]) -> Iterator[str]:
    names = [path.relative_to(ROOT).as_posix() for path in paths]
    sizes = Counter(map(folder_of, names))
    for folder, size in sizes.items():
        if size > MOST_FILES:
            yield f"{folder} holds {size} source files, and {MOST_FILES} is the most"
        if folder not in LEVELS and not folder.startswith(("tests", "bench", "examples")):
            yield f"{folder} is not in the order of tools/check_includes.py"
    for place in sorted(LEVELS.keys() - sizes.keys() - set(map(place_of, names))):
        yield f"{place} is in the order, but not in the checkout"
    for name in names:
        if folder_of(name) in LEVELS or name.startswith("examples/"):
            for line, header in includes_of(ROOT / name):
                if reason := why_refused(name, header):
                    yield f"{name}:{line}: may not include {header}: {reason}"


if __name__ == "__main__":
    sources = tracked("*.h", "*.hpp", "*.c", "*.cpp", "*.cpp.in", "*.cu", "*.cuh")
    sys.exit("\n".join(faults(sources)) or 0)
