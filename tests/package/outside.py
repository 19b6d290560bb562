"""Builds and runs a program that uses Perch from outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERCH_BUILD_DIR", ROOT / "build"))
CONSUMER = Path(__file__).parent / "consumer"
PIPELINE = CONSUMER / "scale.toml"


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def configure_consumer(folder, *options):
    shutil.copytree(CONSUMER, folder / "source")
    run("cmake", "-GNinja", "-S", folder / "source", "-B", folder / "build", *options)
    return folder / "build"


def check_consumer(folder, *options):
    build = configure_consumer(folder, *options)
    run("cmake", "--build", build, "--target", "consumer")
    assert run(build / "consumer", PIPELINE, cwd=folder) == "600\n"
    assert run(build / "consumer", "absent.toml").startswith("caught: ")
    return build
