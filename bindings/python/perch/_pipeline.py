"""Loading pipelines, and all that is done with one besides calling it."""

from __future__ import annotations

import dataclasses
import math
import operator
import os
import pathlib
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import numpy.typing as npt

from perch import _core
from perch._plan import Plan

if TYPE_CHECKING:
    from typing_extensions import Unpack

Path = str | os.PathLike[str]
Shapes = Mapping[str, int | Sequence[int]]


class Options(TypedDict, total=False):
    device: str
    launcher: str
    threads: int
    memory: int | str
    arch: Path | None
    place: Mapping[str, str]
    passes_off: Iterable[str]
    tables: Mapping[str, Path]
    capturable: bool
    plugins: Path | Iterable[Path]


@dataclasses.dataclass(frozen=True)
class Description:
    """An input, uniform or table. An extent that each call chooses is -1.

    `min`, `max`, `initial` and `changes` are for a uniform or table, and `==` leaves them out.
    `initial` is the value that it was loaded with, read-only; a table's formula has None.
    """

    __module__ = "perch"
    name: str
    type: str
    shape: tuple[int, ...] | None
    doc: str
    min: float = dataclasses.field(default=-math.inf, compare=False)
    max: float = dataclasses.field(default=math.inf, compare=False)
    initial: npt.NDArray[Any] | None = dataclasses.field(default=None, compare=False)
    changes: str = dataclasses.field(default="", compare=False)


class Pipeline(_core.Pipeline):
    """A loaded pipeline. Call it with its inputs by name, and it returns a dict of its outputs.

    A keyword that names a uniform or table lasts that one call. `out` gives arrays to write to:
    a dict, or one array if there is one output. Results are of the inputs' library, on their
    device and in their current stream. Threads that share a pipeline take turns; copies do not.
    """

    __module__ = "perch"
    _options: dict[str, Any]

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise TypeError("a Pipeline comes from perch.load(path) or perch.loads(text)")

    @property
    def inputs(self) -> dict[str, Description]:
        return _by_name(self._inputs())

    @property
    def uniforms(self) -> dict[str, Description]:
        return _by_name(self._uniforms())

    @property
    def tables(self) -> dict[str, Description]:
        return _by_name(self._tables())

    @property
    def outputs(self) -> list[str]:
        return self._outputs()

    @property
    def device(self) -> str:
        """Where it runs: "cpu" or "cuda:N"."""
        return self._device()

    @property
    def files(self) -> list[pathlib.Path]:
        """What it has read: its own file, those that it includes, and its tables'."""
        return self._files()

    def check(self, shapes: Shapes | None = None) -> None:
        """Raises what planning a call would, such as for wrong types. Needs no arrays."""
        self._check(_extents(shapes))

    def check_replaces(self, running: Pipeline, shapes: Shapes | None = None) -> None:
        """As `check`, and raises unless it takes the inputs and gives the outputs of `running`."""
        self._check_replaces(running, _extents(shapes))

    def set(self, /, **values: npt.ArrayLike) -> None:
        """Gives uniforms and tables new values for all later calls; on an error, none of them."""
        self._set(values)

    def get(self, name: str) -> npt.NDArray[Any]:
        """A copy of the current value of a uniform or table."""
        return self._get(name)

    def load_table(self, name: str, path: Path) -> None:
        """Sets a table from a .npy, CSV or .cube file."""
        self._load_table(name, os.fspath(path))

    def bind(self, /, **arrays: Any) -> None:
        """Gives inputs once. A host array is copied now; a GPU array is read by each call."""
        for name, array in arrays.items():
            self._bind(name, array)

    def unbind(self, name: str) -> None:
        self._unbind(name)

    def update(self, stream: int = 0) -> None:
        """Queues the values set since the last call, for its replay from a CUDA graph."""
        self._update(stream)

    def reset(self, stream: int = 0) -> None:
        """Forgets the state, so that the next call, or replay in `stream`, starts again."""
        self._reset(stream)

    def plan(
        self,
        arch: Path | Iterable[Path] = (),
        shapes: Shapes | None = None,
    ) -> Plan:
        """Plans for one or several architectures, by default this one's own. Needs no GPU."""
        archs = [os.fspath(name) for name in _listed(arch)]
        extents = _extents(shapes)
        as_it_is_now = self.copy()
        return Plan(lambda format: as_it_is_now._plan(format, archs, extents))

    def copy(self) -> Pipeline:
        """An independent pipeline with the same values and state. It shares compiled code."""
        return _made(self._options, self)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Pipeline:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._bytes(), self._options, self._bound_copies(), self._state())

    def __repr__(self) -> str:
        return f"<perch.Pipeline ({', '.join(self.inputs)}) -> ({', '.join(self.outputs)})>"


def load(path: Path, **options: Unpack[Options]) -> Pipeline:
    """Reads a pipeline file.

    device: "auto" (a GPU if one can be used), "cpu", "cuda" or "cuda:N".
    launcher: "nvrtc" or "thrust".
    threads: for the CPU; 0 uses every core.
    memory: the most that a call on host arrays may use besides them, in bytes or as "256M".
    arch: plan for this architecture, card or profile file in place of the device's own.
    place: placements by name, such as {"gain": "constant"}.
    passes_off: any of "share", "hoist", "fuse", "tabulate", "layout" and "vectorize".
    tables: files to read in place of the pipeline's own, by the table's name.
    capturable: lets a call that was captured into a CUDA graph see new values.
    plugins: shared libraries that add ops.
    """
    plain = _plain(options)
    return _made(plain, _core_options(plain), os.fspath(path))


def loads(text: str, folder: Path = "", **options: Unpack[Options]) -> Pipeline:
    """As `load`, from text. The files that it names are relative to `folder`."""
    if not isinstance(text, str):
        raise TypeError(f"loads takes a pipeline's text as a str, not {type(text).__name__}")
    plain = _plain(options)
    return _made(plain, _core_options(plain), text, os.fspath(folder))


def _unpickle(
    graph: bytes, options: dict[str, Any], bound: dict[str, Any], state: list[_core.Saved]
) -> Pipeline:
    pipeline = _made(options, graph, _core_options(options))
    pipeline.bind(**bound)
    pipeline._restore(state)
    return pipeline


def _made(options: dict[str, Any], *source: Any) -> Pipeline:
    pipeline = Pipeline.__new__(Pipeline)
    _core.Pipeline.__init__(pipeline, *source)
    pipeline._options = options
    return pipeline


def _plain(options: Options) -> dict[str, Any]:
    """The options in built-in types, which pickle and which later changes do not reach."""
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"no option {name!r}; there are {', '.join(Options.__annotations__)}")
    return {
        **{name: value for name, value in options.items() if value is not None},
        "device": "auto" if options.get("device") is None else str(options["device"]),
        "memory": _core.parse_bytes(str(options["memory"])) if options.get("memory") else 0,
        "arch": os.fspath(options.get("arch") or ""),
        "place": dict(options.get("place") or {}),
        "passes_off": _listed(options.get("passes_off") or ()),
        "plugins": [os.path.abspath(path) for path in _listed(options.get("plugins") or ())],
        "tables": {name: os.fspath(path) for name, path in (options.get("tables") or {}).items()},
    }


def _core_options(options: dict[str, Any]) -> _core.Options:
    result = _core.Options(options["plugins"])
    for name in options.keys() - {"plugins"}:
        try:
            setattr(result, name, options[name])
        except TypeError:
            raise TypeError(f"the option {name} cannot be {options[name]!r}") from None
    return result


def _listed(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _extents(shapes: Shapes | None) -> dict[str, list[int]]:
    return {
        name: [operator.index(extent) for extent in _listed(shape)]
        for name, shape in (shapes or {}).items()
    }


def _by_name(rows: list[_core.Row]) -> dict[str, Description]:
    descriptions = [Description(*row) for row in rows]
    for description in descriptions:
        if description.initial is not None:
            description.initial.flags.writeable = False  # it is the pipeline's own memory
    return {description.name: description for description in descriptions}
