"""Run array pipelines on NVIDIA GPUs and CPUs, with every uniform placed where it is fastest."""

# Now rather than at the first call: a child that is forked during an import hangs on its lock.
from perch import _libraries  # noqa: F401
from perch._core import version as _version
from perch._errors import Error, PerchWarning
from perch._pipeline import Description, Pipeline, load, loads
from perch._plan import Plan

__version__: str = _version
__all__ = ["Description", "Error", "PerchWarning", "Pipeline", "Plan", "load", "loads"]
