"""The functions that the formulas call, as each library spells them."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

BINS = 256


class Namespace:
    """Functions with NumPy's name and meaning come straight from the module."""

    def __init__(self, module: Any, erf: Any, real: Any = np.float32) -> None:
        self.module, self.erf, self.real_type = module, erf, real
        self.clip, self.where = module.clip, module.where
        self.sqrt, self.log, self.exp = module.sqrt, module.log, module.exp

    def keep(self, x: Any) -> Any:
        return x

    def real(self, x: Any) -> Any:
        return x.astype(self.real_type)

    def index(self, x: Any) -> Any:
        return x.astype(np.int32)

    def round_to_byte(self, x: Any) -> Any:
        return self.module.rint(x).astype(np.uint8)

    def take(self, table: Any, index: Any) -> Any:
        return self.module.take(table, index, axis=0, mode="clip")

    def statistics(self, y: Any) -> tuple[Any, ...]:
        return y.mean(), y.var(), y.min(), y.max()

    def histogram(self, y: Any) -> Any:
        bins = self.index(y * BINS).clip(0, BINS - 1)
        if self.module is np:
            return np.bincount(bins, minlength=BINS)
        return self.module.bincount(bins, length=BINS)


def numpy_namespace(real: Any = np.float32) -> Namespace:
    from scipy.special import erf

    return Namespace(np, erf, real)


class TorchNamespace(Namespace):
    def real(self, x: Any) -> Any:
        return x.float()

    def index(self, x: Any) -> Any:
        return x.int()

    def round_to_byte(self, x: Any) -> Any:
        return x.round().byte()

    def take(self, table: Any, index: Any) -> Any:
        return table[index]

    def statistics(self, y: Any) -> tuple[Any, ...]:
        variance, mean = self.module.var_mean(y, correction=0)
        return (mean, variance, *self.module.aminmax(y))

    def histogram(self, y: Any) -> Any:
        return self.module.histc(y, BINS, 0, 1)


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
