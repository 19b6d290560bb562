"""The checkout's C++ files: what they include, and how the build compiles them."""

import functools
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
# Folders that the build leaves out only where there is no CUDA Toolkit to read them with.
NEED_CUDA = {"toolkit", "gpu", "ahead_of_time"}
PLAIN_FLAGS = ["-std=c++20", f"-I{ROOT}", f"-I{ROOT / 'include'}"]


def tracked(*patterns: str) -> list[Path]:
    listing = subprocess.check_output(["git", "ls-files", *patterns], cwd=ROOT, text=True)
    return [ROOT / name for name in listing.splitlines()]


def needs_cuda(path: Path) -> bool:
    return not NEED_CUDA.isdisjoint(path.relative_to(ROOT).parts)


@functools.cache
def includes_of(path: Path) -> list[tuple[int, str]]:
    """The line and the name of each include."""
    lines = enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
    return [(number, match[1]) for number, line in lines if (match := INCLUDE.match(line))]


def clang_flags(command: str) -> list[str]:
    """The flags of a compiler's command that bear on what the code means, and its warnings."""
    words = shlex.split(command.replace(" -isystem ", " -isystem"))
    kept = ("-D", "-I", "-isystem", "-std", "-m", "-W", "-fopenmp")
    # Nothing is linked, so fmt's declarations will do, and they take less time to read.
    flags = [word for word in words if word.startswith(kept) and "FMT_HEADER_ONLY" not in word]
    # CMake names no standard where GCC's default will do, and Clang's may be older.
    return ["-std=c++17", *flags, "-Wno-unknown-warning-option"]


def units(build: Path) -> Iterator[tuple[Path, set[Path], list[str]]]:
    """Each file that the build compiles, the sources that it holds, and its flags for Clang."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        sources = {Path(name) for _, name in includes_of(unit)} if unit.suffix == ".cxx" else {unit}
        yield unit, sources, clang_flags(entry["command"])


def failures_among(commands: list[list[str]]) -> int:
    """Runs the commands on every core, and prints the output of those that fail."""

    def fails(command: list[str]) -> bool:
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
        return result.returncode != 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return sum(pool.map(fails, commands))
