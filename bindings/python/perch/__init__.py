"""Run array pipelines on NVIDIA GPUs and CPUs, with every uniform placed where it is fastest."""

# Now rather than at the first call: a child that is forked during an import hangs on its lock.
from perch import _libraries, _site_packages  # noqa: F401
from perch._core import version as _version
from perch._errors import Error, PerchWarning
from perch._files import (
    BatchItem,
    Progress,
    read_array,
    run_batch,
    run_files,
    write_array,
    write_columns,
)
from perch._pipeline import Description, Pipeline, load, loads
from perch._plan import Plan

__version__: str = _version
__all__ = [
    "BatchItem",
    "Description",
    "Error",
    "PerchWarning",
    "Pipeline",
    "Plan",
    "Progress",
    "load",
    "loads",
    "read_array",
    "run_batch",
    "run_files",
    "write_array",
    "write_columns",
]
