"""What the library raises and warns of."""

import sys
import warnings
from types import FrameType
from typing import Literal


class Error(Exception):
    """Every failure that Perch reports. The pipeline stays usable."""

    __module__ = "perch"

    kind: Literal["input", "machine"] = "input"
    """Whether the pipeline, an array or an option is wrong, or the machine failed."""
    file: str = ""
    line: int = 0
    """Lines and columns count from 1, and are 0 when unknown."""
    column: int = 0


class PerchWarning(UserWarning):
    """Something that works, but may not be what was meant."""

    __module__ = "perch"


def warn(message: str) -> None:
    """Warns at the caller's own line, however deep in this package the cause was."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == "perch":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, PerchWarning, stacklevel=level)
