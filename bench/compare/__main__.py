"""Times Perch beside every peer that is installed, and writes a table, JSON and a chart."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from . import floor, predictions, progress, report, schedule
from .cases import FULL_POWER, Case, select
from .cuda_peers import CuPy, Thrust
from .images.npp import Npp
from .images.opencv import OpenCV
from .images.points import IMAGES
from .measure import Row
from .peers import Jax, Numexpr, Peer, Perch, SciPy, Torch, TorchCompile, Variant
from .schedule import Job
from .sweep import SWEEP
from .worker import Setting
from .workloads import ROOT, WORKLOADS

FORMAT = 1
PEERS = [Perch, Torch, TorchCompile, Jax, CuPy, Npp, Thrust, Peer, SciPy, Numexpr, OpenCV]
USUAL_PEERS = {
    "cuda": [Torch, TorchCompile, Jax, CuPy, Npp, Thrust],
    "cpu": [TorchCompile, Peer, SciPy, Numexpr, OpenCV],
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m bench.compare", description=__doc__)
    add = parser.add_argument_group("what to measure").add_argument
    patterns: Row = {"nargs": "*", "metavar": "PATTERN"}
    add("--workloads", help="by name or kind; all of them, if nothing else is chosen", **patterns)
    add("--sweep", help="points of the sweep, by name, form or kind; alone, all", **patterns)
    add("--images", help="single image ops, likewise", **patterns)
    add("--list", action="store_true", help="print those, and measure nothing")
    add("--devices", nargs="+", choices=["cuda", "cpu"], help="default: all there are")
    sizes: Row = {"nargs": "+", "type": int, "choices": range(12, 31), "metavar": "POWER"}
    add("--gpu-sizes", default=[FULL_POWER], help="27 is full size, 26 half; main first", **sizes)
    add("--cpu-sizes", default=[24], help="likewise", **sizes)
    threads = sorted({1, len(os.sched_getaffinity(0))})
    add("--threads", nargs="+", type=int, default=threads, help="the main count first")
    add("--photo", type=Path, help="an RGB PNG file to tile, for curve, tone and cube")
    add("--ecg", type=Path, help="a .npy file of raw counts to tile, for calibrate")

    add = parser.add_argument_group("how").add_argument
    add("--quick", action="store_true", help="Perch alone, on one device, by the device's clock")
    add("--peers", nargs="+", choices=[peer.name for peer in PEERS], help="default: all installed")
    add("--launcher", nargs="+", choices=["nvrtc", "thrust"], default=["nvrtc"], help="each of")
    add("--arch", nargs="+", default=[], help="also these profiles, or edits: launch.threads=128")
    add("--compile", choices=["ahead", "in-turn"], help="all on every core; or timed, one by one")
    add("--side-by-side", type=int, default=1, metavar="N", help="cases of one thread at a time")
    add("--patience", type=float, help="the seconds that a case may take: 30, and 300 on a CPU")
    add("--torch-arrays", action="store_true", help="make and check data with PyTorch on a CPU too")
    add("--build", type=Path, default=ROOT / "build", help="holds python/perch and perch_floor")
    add("--no-floor", action="store_true", help="do not run perch_floor")

    add = parser.add_argument_group("results").add_argument
    add("--out", type=Path, default=ROOT / "build" / "compare", help="a folder for them")
    add("--results", nargs="+", type=Path, help="measure nothing, and report these JSON files")
    add("--docs", action="store_true", help="rewrite the manual's figures and the README's")
    arguments = parser.parse_args()
    if arguments.workloads is None and arguments.sweep is None and arguments.images is None:
        arguments.workloads = []
    parts = (WORKLOADS, arguments.workloads), (SWEEP, arguments.sweep), (IMAGES, arguments.images)
    try:
        arguments.chosen = [
            workload
            for listed, wanted in parts
            if wanted is not None
            for workload in select(listed, wanted)
        ]
    except ValueError as error:
        parser.error(str(error))
    return arguments


def find_hardware() -> dict[str, str]:
    hardware = {}
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True)
        if answer.returncode == 0 and answer.stdout:
            hardware["cuda"] = answer.stdout.splitlines()[0]
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return hardware | {"cpu": model[1] if model else os.uname().machine}


def list_cases(arguments: argparse.Namespace, device: str) -> Iterator[Case]:
    powers = arguments.gpu_sizes if device == "cuda" else arguments.cpu_sizes
    main_threads, *other_threads = [0] if device == "cuda" else arguments.threads
    sources = dict.fromkeys(["curve", "tone", "cube"], arguments.photo)
    sources["calibrate"] = arguments.ecg
    for name, part in ((workload.name, workload.part) for workload in arguments.chosen):
        if part == "images":
            yield Case(name, powers[0], "", min([main_threads, *other_threads]))
            continue
        yield from (Case(name, power, "", main_threads) for power in powers)
        yield from (Case(name, powers[0], "", threads) for threads in other_threads)
        if sources.get(name):
            yield Case(name, powers[0], os.fspath(sources[name]), main_threads)


def list_jobs(arguments: argparse.Namespace, setting: Setting) -> list[Job]:
    named = [peer for peer in PEERS[1:] if peer.name in (arguments.peers or ())]
    peers = [] if arguments.quick else named if arguments.peers else USUAL_PEERS[setting.device]
    peers = [peer for peer in peers if setting.device in peer.devices]
    if missing := [peer.name for peer in peers if not peer.is_installed()]:
        print(f"not installed: {', '.join(missing)}", file=sys.stderr)
    peers = [peer for peer in peers if peer.name not in missing]
    launchers = arguments.launcher if setting.device == "cuda" else ["nvrtc"]
    variants = list(itertools.starmap(Variant, itertools.product(launchers, ["", *arguments.arch])))
    jobs = []
    for case in list_cases(arguments, setting.device):
        jobs += [Job(Perch, case, variant) for variant in variants]
        for peer in peers:  # on a CPU, at the most threads that it can use; OpenCV at each count
            threads = (max if peer.has_threads else min)(arguments.threads)
            if peer.covers(case) and (case.threads in (0, threads) or peer is OpenCV):
                jobs.append(Job(peer, case))
    wish = arguments.compile
    return [
        replace(job, is_warmed=wish == "ahead" if wish else job.compiles_slowly(setting))
        for job in jobs
    ]


def measure(arguments: argparse.Namespace, saved: Path) -> Row:
    sys.path.insert(0, os.fspath(arguments.build.resolve() / "python"))
    if not find_spec("perch"):
        sys.exit("the perch package is missing: install it, or build with -DPERCH_PYTHON=ON")
    hardware = find_hardware()
    devices = arguments.devices or list(hardware)[: 1 if arguments.quick else 2]
    if "cuda" in devices and not ("cuda" in hardware and Torch.is_installed()):
        sys.exit("a GPU must be listed by nvidia-smi, and needs PyTorch to make and check its data")
    results: Row = {
        "format": FORMAT,
        "quick": arguments.quick,
        "hardware": {device: hardware[device] for device in devices},
        "power": {"cuda": arguments.gpu_sizes[0], "cpu": arguments.cpu_sizes[0]},
        "floor": {} if arguments.quick or arguments.no_floor else floor.run(arguments, devices),
        "rows": [],
    }
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        schedule.prepare(Path(folder), "cuda" in devices or arguments.torch_arrays)
        for device in devices:
            patience = arguments.patience or (30 if device == "cuda" else 300)
            setting = Setting(
                device, Path(folder), arguments.quick, arguments.torch_arrays, patience
            )
            jobs = list_jobs(arguments, setting)
            rows = schedule.run(jobs, setting, arguments.side_by_side)
            for _, same_case in itertools.groupby(jobs, lambda job: job.case):
                measured = list(itertools.islice(rows, len(list(same_case))))
                print(progress.lines(measured), flush=True)
                results["rows"] += measured
                saved.write_text(json_text(results))
            next(rows, None)  # lets it stop its workers
    return results


def json_text(results: Row) -> str:
    return json.dumps(results).replace('{"peer"', '\n{"peer"') + "\n"


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        print("\n".join(f"{w.kind:10}{w.name:32}{w.shape}" for w in arguments.chosen))
        return 0
    arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.results:
        runs = [json.loads(path.read_text()) for path in arguments.results]
        if any(run.get("format") != FORMAT for run in runs):
            sys.exit(f"the results are not in format {FORMAT}")
        try:
            results = report.merge(runs)
        except ValueError as error:
            sys.exit(str(error))
    else:
        results = measure(arguments, arguments.out / "performance.json")
        print(progress.summary(results["rows"]), flush=True)
    for line in predictions.report(results["rows"]):
        print(line)
    if not arguments.quick:
        (arguments.out / "performance.md").write_text(report.tables(results) + "\n")
        print(report.tables(results) if arguments.results else f"The report is in {arguments.out}")
        if find_spec("matplotlib"):
            from .chart import draw_chart

            draw_chart(arguments.out / "performance.svg", results)
        else:
            print("no chart: matplotlib is not installed", file=sys.stderr)
        if arguments.docs:
            (ROOT / "docs" / "performance.json").write_text(json_text(results))
            for page in (ROOT / "docs" / "performance.md", ROOT / "README.md"):
                report.rewrite_page(page, results)
            shutil.copy(arguments.out / "performance.svg", ROOT / "docs")
    ours = [row for row in results["rows"] if row["peer"].startswith("Perch")]
    return 0 if ours and not any("error" in row for row in ours) else 1


if __name__ == "__main__":
    sys.exit(main())
