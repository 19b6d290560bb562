"""Runs the minimal example's pipeline on a NumPy array. A PyTorch, CuPy or JAX one works alike."""

from pathlib import Path

import numpy as np
import perch

pipeline = perch.load(Path(__file__).parent / "../minimal/calibrate.toml")
samples = np.array([100, 4196, 8292, 12388], np.int16)

results = pipeline(raw=samples, gain=2.0)
print(*(f"{celsius:g}" for celsius in results["celsius"]), "average", results["average"])
print(pipeline.plan("sm_90", shapes={"raw": 1 << 24}))
