"""Run array pipelines on NVIDIA GPUs and CPUs, with every uniform placed where it is fastest."""

from perch._core import version as _version
from perch._errors import Error, PerchWarning
from perch._pipeline import Description, Pipeline, load, loads
from perch._plan import Plan

__version__: str = _version
__all__ = ["Description", "Error", "PerchWarning", "Pipeline", "Plan", "load", "loads"]
