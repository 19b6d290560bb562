"""Runs clang-tidy on every C++ source: `tidy.py BUILD_FOLDER [PATH_PREFIX...]`.

Most of its time goes to the standard library's headers, so it reads the build's unity files, which
parse those once a folder. Sources that the build leaves out are read one by one.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = [
    "clang-tidy",
    "--quiet",
    f"--config-file={ROOT / '.clang-tidy'}",
    f"--header-filter=^{re.escape(str(ROOT))}/([^.b]|b[^u])",  # not .venv or build
]
# Folders that the build leaves out only where there is no CUDA Toolkit to read them with.
NEED_CUDA = {"toolkit", "gpu", "ahead_of_time"}
PLAIN_FLAGS = ["-std=c++20", f"-I{ROOT}", f"-I{ROOT / 'include'}"]


def clang_flags(command: str) -> list[str]:
    """The flags of a compiler's command that bear on what the code means, and its warnings."""
    words = shlex.split(command.replace(" -isystem ", " -isystem"))
    kept = ("-D", "-I", "-isystem", "-std", "-m", "-W", "-fopenmp")
    flags = [word for word in words if word.startswith(kept)]
    # CMake names no standard where GCC's default will do, and Clang's may be older.
    return ["-std=c++17", *flags, "-Wno-unknown-warning-option"]


def sources_of(unit: Path) -> set[Path]:
    if unit.suffix != ".cxx":
        return {unit}
    return {Path(name) for name in re.findall(r'#include "(.+)"', unit.read_text())}


def commands(build: Path, prefixes: list[str]) -> list[list[str]]:
    listing = subprocess.check_output(["git", "ls-files", "*.cpp"], cwd=ROOT, text=True)
    names = listing.splitlines()
    left = {ROOT / name for name in names if name.startswith(tuple(prefixes) or "")}
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        sources = sorted(sources_of(unit) & left)
        if not sources:
            continue
        left -= set(sources)
        if unit.suffix == ".cxx":  # again, without the generated sources
            unit = unit.with_name("tidy.cxx")
            unit.write_text("".join(f'#include "{path}"\n' for path in sources))
        size = sum(path.stat().st_size for path in sources)
        units.append((size, [*TIDY, str(unit), "--", *clang_flags(entry["command"])]))
    built = [command for _, command in sorted(units, reverse=True)]
    others = [path for path in sorted(left) if NEED_CUDA.isdisjoint(path.relative_to(ROOT).parts)]
    return built + [[*TIDY, str(path), "--", *PLAIN_FLAGS] for path in others]


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, commands(Path(sys.argv[1]), sys.argv[2:])))
    print(f"clang-tidy: {results.count(False)} of {len(results)} units have findings")
    sys.exit(0 if all(results) else 1)
