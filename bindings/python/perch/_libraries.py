"""What a call needs to know of each array library. None is imported until its arrays come up."""

import functools
import importlib
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from perch import _core
from perch._errors import Error


@functools.cache
def numpy_type(code: int) -> np.dtype[Any]:
    """The extension passes a type as its position among its names."""
    name = _core.numpy_names[code]
    if name == "bfloat16":
        try:
            importlib.import_module("ml_dtypes")
        except ImportError:
            raise Error(
                "NumPy has no bf16 of its own; install ml_dtypes, or cast with f32(x)"
            ) from None
    return np.dtype(name)


def bits_of_bfloat16(array: Any) -> Any:
    """None for an array of another type. NumPy can export this one only as its bits."""
    return (
        array.view(np.uint16) if array.dtype.name == "bfloat16" and array.dtype.isnative else None
    )


def bfloat16_of_bits(bits: Any) -> Any:
    return bits.view(numpy_type(_core.numpy_names.index("bfloat16")))


@dataclass(frozen=True)
class Library:
    empty: Callable[[Any, tuple[int, ...], int], Any] | None = None
    """(like, shape, type) gives a new array. Without it, results come through `adopt`."""
    stream: Callable[[Any], int] | None = None
    """The current stream for an array's GPU. Without it, a call waits for its results."""
    adopt: Callable[[Any], Any] = lambda exported: exported
    """Makes one of the library's arrays from an object with `__dlpack__`."""
    mark_written: Callable[[Any], object] | None = None
    """Tells the library that an array is changed in place."""


NUMPY = Library(
    empty=lambda _, shape, code: np.empty(shape, numpy_type(code)), adopt=np.from_dlpack
)


@functools.lru_cache
def _dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(max(math.prod(shape[axis + 1 :]), 1) for axis in range(len(shape)))


@functools.cache
def _torch() -> Library:
    torch = sys.modules["torch"]
    types = [getattr(torch, name, None) for name in _core.numpy_names]
    # What torch.compile allocates with, on the current GPU. It skips the dispatcher, which would
    # cost more than the rest of a call; but it is private, so it may be missing.
    guards = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
    direct = getattr(guards, "_empty_strided_cuda", None)
    one_gpu = torch.cuda.device_count() == 1

    def empty(like: Any, shape: tuple[int, ...], code: int) -> Any:
        if (
            direct
            and like.is_cuda
            and (one_gpu or like.get_device() == torch.cuda.current_device())
        ):
            return direct(shape, _dense_strides(shape), types[code])
        return like.new_empty(shape, dtype=types[code])

    def write_nothing(tensor: Any) -> None:
        tensor.unsqueeze(0)[:0].zero_()

    return Library(
        empty,
        lambda array: torch.cuda.current_stream(array.device).cuda_stream,
        # A backward pass that has saved the tensor must see that it has changed. PyTorch has had a
        # function for this since 2.1.
        mark_written=getattr(torch.autograd.graph, "increment_version", write_nothing),
    )


@functools.cache
def _cupy() -> Library:
    cupy = sys.modules["cupy"]

    def empty(like: Any, shape: tuple[int, ...], code: int) -> Any:
        with like.device:
            return cupy.empty(shape, numpy_type(code))

    return Library(empty, lambda array: cupy.cuda.get_current_stream(array.device.id).ptr)


@functools.cache
def _jax() -> Library:
    return Library(adopt=sys.modules["jax"].numpy.from_dlpack)


def library_for(kind: type) -> Library | None:
    """None for a type that is no array, such as a list."""
    if issubclass(kind, np.ndarray):
        return NUMPY if kind.__name__ != "MaskedArray" else None
    if issubclass(kind, np.generic) or not hasattr(kind, "__dlpack__"):
        return None
    known = {"torch": _torch, "cupy": _cupy, "jax": _jax, "jaxlib": _jax}
    for base in kind.__mro__:
        if make := known.get(base.__module__.partition(".")[0]):
            return make()
    return Library()


def capsule_of(array: Any, stream: int | None) -> Any:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a library from before DLPack 1
        return array.__dlpack__(stream=stream)


def plain_array(value: Any, code: int | None) -> Any:
    """An aligned NumPy array in this machine's byte order, or the reason why there is none."""
    if type(value).__name__ == "MaskedArray":
        return "a masked array would lose its mask; pass its filled()"
    try:
        array = np.asarray(value)
    except ValueError as error:
        return str(error)
    dtype = array.dtype.newbyteorder("=")
    if dtype.name not in _core.numpy_names:
        given = array.dtype if isinstance(value, np.ndarray) else type(value).__name__
        return f"Perch takes arrays of real numbers, not {given}"
    if code is None or hasattr(value, "dtype"):
        return np.array(array, dtype, order="C")
    with np.errstate(all="ignore"):
        converted = array.astype(numpy_type(code))
    if converted.dtype.kind in "biu" and not np.array_equal(converted, array):
        return f"the numbers do not all fit {converted.dtype}"
    return converted


def trimmed(array: Any, shape: tuple[int, ...], dense: bool) -> Any:
    """The part of an output that a run filled, after `compress`."""
    if dense:
        return array.reshape(-1)[: math.prod(shape)].reshape(shape)
    return array[tuple(map(slice, shape))]
