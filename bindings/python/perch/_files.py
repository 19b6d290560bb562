"""Reading and writing arrays, and running a pipeline from files to files.

A file is named as the command names it, with any columns and settings: "log.csv:volts".
"""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from perch import _core
from perch._errors import Error
from perch._pipeline import Path, Pipeline

Arrays = dict[str, npt.NDArray[Any]]


@dataclasses.dataclass(frozen=True)
class Progress:
    """How far a run on files has come."""

    __module__ = "perch"
    fraction: float | None
    """Of the work, from 0 to 1. Unknown until a pipe ends."""
    bytes: int
    """Of input so far, counted once for each pass over it."""


@dataclasses.dataclass(frozen=True)
class BatchItem:
    """How one file of a batch went."""

    __module__ = "perch"
    file: str
    results: Arrays
    """The outputs that have no file."""
    error: Error | None


def read_array(
    file: Path, *, type: npt.DTypeLike | None = None, normalize: bool = False
) -> npt.NDArray[Any]:
    """Reads a .npy, raw, CSV, PNG, JPEG, TIFF, HDF5, WAV or .cube file.

    type: a NumPy type, or one of Perch's names such as "f32". Values are converted only if each
        stays the same, or is a float that is rounded to another. By default they keep the file's
        type, which for CSV is f64.
    normalize: maps the whole range of an integer type to 0..1, in f32 unless `type` is given.
    """
    name = type if type is None or isinstance(type, str) else np.dtype(type).name
    return _core.read_array(os.fspath(file), name, bool(normalize))


def write_array(file: Path, array: npt.ArrayLike) -> None:
    """Writes a host array. The file is replaced whole, or left as it was."""
    write_columns(file, {"value": array})


def write_columns(file: Path, columns: Mapping[str, npt.ArrayLike]) -> None:
    """Writes host arrays with as many rows each, side by side in a CSV file, under their names."""
    _core.write_columns(os.fspath(file), list(columns.items()))


def run_files(
    pipeline: Pipeline,
    inputs: Mapping[str, Path],
    outputs: Mapping[str, Path] | None = None,
    *,
    split: str | int | None = None,
    frames: str | None = None,
    skip_large_results: bool = False,
    on_progress: Callable[[Progress], object] | None = None,
) -> Arrays:
    """Runs from files to files, a chunk at a time if they are large, within the pipeline's memory.

    Returns the outputs that have no file. An input that has none here takes its bound host array,
    or else the pipeline's own file. An error, Ctrl-C or an exception from the callback leaves the
    old files as they were.

    outputs: the name "a,b" puts several in one CSV file.
    split: the axis to cut into chunks, by its declared name or its number.
    frames: makes a run of each position on the leading axis of this input, or of "a,b", in order.
        Each output gains that axis. State starts afresh, and goes from each frame to the next.
    skip_large_results: leaves out an output that has no file and is too large for memory, rather
        than refusing to run.
    on_progress: called after each chunk, and once more before the files are replaced.
    """
    return _core.run_files(
        pipeline,
        _pairs(inputs),
        _pairs(outputs or {}),
        _axis(split),
        frames or "",
        bool(skip_large_results),
        _reporter(on_progress),
    )


def run_batch(
    pipeline: Pipeline,
    inputs: Mapping[str, Path],
    outputs: Mapping[str, Path] | None = None,
    *,
    on_file: Callable[[BatchItem], object] | None = None,
    split: str | int | None = None,
    frames: str | None = None,
    skip_large_results: bool = False,
    on_progress: Callable[[Progress], object] | None = None,
) -> None:
    """As `run_files`, for each file that matches a pattern among the inputs: "shots/*.png".

    In the other files' names, "{name}" stands for that file's, without its folder and extension.
    Missing folders are made. `on_file` hears of each file in order. One that fails does not stop
    the others, but the call raises `Error` at its end.
    """

    def report(file: bytes, results: Arrays, error: Error | None) -> None:
        if on_file is not None:
            on_file(BatchItem(os.fsdecode(file), results, error))

    _core.run_batch(
        pipeline,
        _pairs(inputs),
        _pairs(outputs or {}),
        _axis(split),
        frames or "",
        bool(skip_large_results),
        _reporter(on_progress),
        None if on_file is None else report,
    )


def _pairs(files: Mapping[str, Path]) -> list[tuple[str, str]]:
    return [(name, os.fspath(file)) for name, file in files.items()]


def _axis(split: str | int | None) -> str:
    return "" if split is None else str(split)


def _reporter(
    on_progress: Callable[[Progress], object] | None,
) -> Callable[[float | None, int], None]:
    """Called even with no callback, as that lets Python raise a pending Ctrl-C in time."""

    def report(fraction: float | None, bytes: int) -> None:
        if on_progress is not None:
            on_progress(Progress(fraction, bytes))

    return report
