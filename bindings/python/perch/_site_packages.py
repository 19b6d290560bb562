"""Tells the engine where Python's packages are, as NVIDIA's wheels may be among them."""

import os
import sys

from perch import _core

FOLDERS = os.pathsep.join(
    path for path in sys.path if isinstance(path, str) and os.path.isabs(path)
)
_core.set_site_packages(os.fsencode(FOLDERS))
