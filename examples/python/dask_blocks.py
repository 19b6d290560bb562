"""Runs the minimal example's pipeline over each block of a Dask array.

A pipeline pickles, so this works unchanged on a cluster. Dask merges what the blocks give: a
reduction in the pipeline would cover only its own block.
"""

from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import perch

pipeline = perch.load(Path(__file__).parent / "../minimal/calibrate.toml")


def calibrated(block: Any) -> Any:
    return pipeline(raw=block, gain=2.0)["celsius"]


arrays: Any = da  # Dask's array functions have no annotations
samples = arrays.from_array(np.tile(np.array([100, 4196, 8292, 12388], np.int16), 4096), 1024)
celsius = samples.map_blocks(calibrated, meta=np.empty(0, np.float32))
print("average", celsius.mean(dtype=np.float64).compute())
