"""Runs clang-tidy on every C++ source: `tidy.py BUILD_FOLDER [PATH_PREFIX...]`.

Much of its time goes to parsing the standard library, so it reads the build's unity files, which
do that once a folder. Sources that the build leaves out are read one by one.
"""

import re
import sys
from pathlib import Path

from sources import PLAIN_FLAGS, ROOT, failures_among, needs_cuda, tracked, units

TIDY = [
    "clang-tidy-22",  # older ones spend most of their time checking the system's headers
    "--quiet",
    "--extra-arg=-Wno-deprecated-declarations",  # it finds some in libstdc++; the builds check ours
    f"--config-file={ROOT / '.clang-tidy'}",
    f"--header-filter=^{re.escape(str(ROOT))}/([^.b]|b[^u])",  # not .venv or build
]


def commands(build: Path, prefixes: list[str]) -> list[list[str]]:
    left = set(tracked(*(f"{prefix}*.cpp" for prefix in prefixes or [""])))
    sized = []
    for unit, held, flags in units(build):
        sources = sorted(held & left)
        if not sources:
            continue
        left -= set(sources)
        if unit.suffix == ".cxx":  # again, without the generated sources
            unit = unit.with_name("tidy.cxx")
            unit.write_text("".join(f'#include "{path}"\n' for path in sources))
        size = sum(path.stat().st_size for path in sources)
        sized.append((size, [*TIDY, str(unit), "--", *flags]))
    built = [command for _, command in sorted(sized, reverse=True)]
    others = [path for path in sorted(left) if not needs_cuda(path)]
    return built + [[*TIDY, str(path), "--", *PLAIN_FLAGS] for path in others]


if __name__ == "__main__":
    all_commands = commands(Path(sys.argv[1]), sys.argv[2:])
    failures = failures_among(all_commands)
    print(f"clang-tidy: {failures} of {len(all_commands)} units have findings")
    sys.exit(1 if failures else 0)
