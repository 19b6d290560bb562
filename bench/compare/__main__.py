"""Times Perch beside every peer that is installed, and writes a table, JSON and a chart."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from . import report
from .cases import ROOT, Case
from .formulas import FORMULAS
from .measure import Row, measure_all
from .peers import PEERS

FORMAT = 1


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m bench.compare", description=__doc__)
    add = parser.add_argument
    add("--devices", nargs="+", choices=["cuda", "cpu"], help="default: all there are")
    add("--workloads", nargs="+", choices=FORMULAS, default=list(FORMULAS))
    add("--peers", nargs="+", choices=[peer.name for peer in PEERS], help="default: all installed")
    sizes: Row = {"nargs": "+", "type": int, "choices": range(12, 31), "metavar": "POWER"}
    add("--gpu-sizes", default=[27, 12, 20, 30], help="powers of two, the main one first", **sizes)
    add("--cpu-sizes", default=[25, 12, 20], help="likewise", **sizes)
    cores = len(os.sched_getaffinity(0))
    add("--threads", nargs="+", type=int, default=[cores], help="the main count first")
    add("--photo", type=Path, help="an RGB PNG file to tile, for curve, tone and cube")
    add("--ecg", type=Path, help="a .npy file of raw counts to tile, for calibrate")
    add("--build", type=Path, default=ROOT / "build", help="holds python/perch and perch_floor")
    add("--no-floor", action="store_true", help="do not run perch_floor")
    add("--out", type=Path, default=ROOT / "build" / "compare", help="a folder for the results")
    add("--results", type=Path, help="measure nothing, and report this JSON file")
    add("--docs", action="store_true", help="rewrite docs/performance.md, its JSON and its chart")
    return parser.parse_args()


def find_hardware() -> dict[str, str]:
    hardware = {}
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True)
        if answer.returncode == 0 and answer.stdout:
            hardware["cuda"] = answer.stdout.splitlines()[0]
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return hardware | {"cpu": model[1] if model else os.uname().machine}


def list_cases(arguments: argparse.Namespace, device: str) -> list[Case]:
    powers = arguments.gpu_sizes if device == "cuda" else arguments.cpu_sizes
    main_threads, *other_threads = [0] if device == "cuda" else arguments.threads
    sources = dict.fromkeys(["curve", "tone", "cube"], arguments.photo)
    sources["calibrate"] = arguments.ecg
    cases = []
    for name in arguments.workloads:
        cases += [Case(name, power, "", main_threads) for power in powers]
        cases += [Case(name, powers[0], "", threads) for threads in other_threads]
        if sources.get(name):
            cases.append(Case(name, powers[0], os.fspath(sources[name]), main_threads))
    return cases


def run_floor(arguments: argparse.Namespace, devices: list[str]) -> dict[str, str]:
    program = arguments.build.resolve() / "perch_floor"
    runs: list[list[str]] = []
    if "cuda" in devices:
        size = ["--sizes", str(arguments.gpu_sizes[0])]
        runs.append(size)
        if arguments.photo:
            photo = ["--photo", str(arguments.photo.resolve())]
            runs.append([*size, "--workloads", "cube,cube_smooth", *photo])
    for threads in sorted({1, 2, arguments.threads[0]}) if "cpu" in devices else []:
        size = ["--sizes", str(arguments.cpu_sizes[0])]
        runs.append(["--device", "cpu", *size, "--threads", str(threads), "--calls", "5"])
    texts = {}
    for flags in runs if program.exists() and not arguments.no_floor else []:
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"PERCH_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
            answer = subprocess.run(
                [program, *flags], cwd=ROOT, env=environment, capture_output=True, text=True
            )
        shown = " ".join(Path(flag).name for flag in flags)
        texts[f"build/perch_floor {shown}"] = answer.stdout + answer.stderr
    return texts


def measure(arguments: argparse.Namespace, saved: Path) -> None:
    sys.path.insert(0, os.fspath(arguments.build.resolve() / "python"))
    if not find_spec("perch"):
        sys.exit("the perch package is missing: install it, or build with -DPERCH_PYTHON=ON")
    hardware = find_hardware()
    devices = arguments.devices or list(hardware)
    if "cuda" in devices and "cuda" not in hardware:
        sys.exit("nvidia-smi lists no GPU")
    results: Row = {
        "format": FORMAT,
        "hardware": hardware,
        "power": {"cuda": arguments.gpu_sizes[0], "cpu": arguments.cpu_sizes[0]},
        "floor": run_floor(arguments, devices),
        "rows": [],
    }

    def record(rows: list[Row]) -> None:
        for row in rows:
            row |= {key: float(f"{row[key]:.5g}") for key in ("ms", "first_ms") if key in row}
        results["rows"] += rows
        saved.write_text(json.dumps(results).replace('{"peer"', '\n{"peer"') + "\n")

    record([])
    names = {"Perch", *(arguments.peers or (peer.name for peer in PEERS))}
    peers = [peer for peer in PEERS if peer.name in names]
    measure_all(peers, {device: list_cases(arguments, device) for device in devices}, record)


def main() -> int:
    arguments = parse_arguments()
    arguments.out.mkdir(parents=True, exist_ok=True)
    saved = arguments.results or arguments.out / "performance.json"
    if not arguments.results:
        measure(arguments, saved)
    text = saved.read_text()
    results = json.loads(text)
    if results.get("format") != FORMAT:
        sys.exit(f"{saved} is not in format {FORMAT}")
    print(report.tables(results))
    (arguments.out / "performance.md").write_text(report.tables(results) + "\n")
    if find_spec("matplotlib"):
        report.draw_chart(arguments.out / "performance.svg", results)
    else:
        print("no chart: matplotlib is not installed", file=sys.stderr)
    if arguments.docs:
        (ROOT / "docs" / "performance.json").write_text(text)
        report.rewrite_page(ROOT / "docs" / "performance.md", results)
        report.draw_chart(ROOT / "docs" / "performance.svg", results)
    ours = [row for row in results["rows"] if row["peer"] == "Perch"]
    return 0 if ours and not any("error" in row for row in ours) else 1


if __name__ == "__main__":
    sys.exit(main())
