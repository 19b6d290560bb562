"""Lets the formulas build numexpr's expressions."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from .namespaces import numpy_namespace


class Lazy:
    """A numexpr expression, which grows until its elements are needed."""

    _numbers = itertools.count()

    def __init__(self, text: str, arrays: dict[str, Any]) -> None:
        self.text, self.arrays = text, arrays

    @classmethod
    def of(cls, value: Any) -> Lazy:
        if isinstance(value, Lazy):
            return value
        if isinstance(value, int):
            return cls(str(value), {})
        # As a literal, a float would make the whole expression f64.
        name = f"v{next(cls._numbers)}"
        return cls(name, {name: np.float32(value) if isinstance(value, float) else value})

    @classmethod
    def restart(cls) -> None:
        """Makes the next call's names those of the last, so that numexpr's cache finds them."""
        cls._numbers = itertools.count()

    @classmethod
    def apply(cls, pattern: str, *operands: Any) -> Lazy:
        parts = [cls.of(operand) for operand in operands]
        arrays = {name: array for part in parts for name, array in part.arrays.items()}
        return cls(pattern.format(*(part.text for part in parts)), arrays)

    def force(self) -> Any:
        import numexpr

        if self.text in self.arrays:
            return self.arrays[self.text]
        return numexpr.evaluate(self.text, local_dict=self.arrays)

    def __getitem__(self, key: Any) -> Lazy:
        return Lazy.of(self.force()[key])


for _name, _sign in {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "pow": "**"}.items():
    _pattern = f"({{}} {_sign} {{}})"
    setattr(Lazy, f"__{_name}__", lambda a, b, pattern=_pattern: Lazy.apply(pattern, a, b))
    setattr(Lazy, f"__r{_name}__", lambda a, b, pattern=_pattern: Lazy.apply(pattern, b, a))
Lazy.__le__ = lambda a, b: Lazy.apply("({} <= {})", a, b)  # type: ignore[operator]


class NumexprNamespace:
    """NumPy does what numexpr cannot: lookups, narrow casts, erf and statistics."""

    def __getattr__(self, name: str) -> Any:
        if name in ("sqrt", "log", "exp"):
            return lambda x: Lazy.apply(name + "({})", x)
        function = getattr(numpy_namespace(), name)

        def through_numpy(*operands: Any) -> Any:
            result = function(*(Lazy.of(operand).force() for operand in operands))
            return result if isinstance(result, tuple) else Lazy.of(result)

        return through_numpy

    def where(self, *operands: Any) -> Lazy:
        return Lazy.apply("where({}, {}, {})", *operands)

    def clip(self, x: Any, low: int, high: int) -> Lazy:
        return Lazy.apply("where({0} < {1}, {1}, where({0} > {2}, {2}, {0}))", x, low, high)
