"""Times one call on a short PyTorch tensor, with a new uniform each time, beside torch.compile."""

import math
import statistics
import time
from collections.abc import Callable

import perch
import torch

PIPELINE = """
pipeline.outputs = ["y"]
inputs.x = "f32"
uniforms.p = 1.0
nodes.y = "x * sqrt(p + pi)"
"""


def microseconds(call: Callable[[int], object], calls: int = 2000) -> float:
    times = []
    for _ in range(8):
        start = time.perf_counter()
        for count in range(calls):
            call(count)
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / calls * 1e6)
    return statistics.median(times[1:])


def main() -> None:
    x = torch.rand(4096, device="cuda")
    y = torch.empty_like(x)
    pipeline = perch.loads(PIPELINE, device="cuda")
    compiled = torch.compile(lambda x, p: x * torch.sqrt(p + math.pi))
    on_gpu = torch.arange(2000.0, device="cuda").unbind()
    on_host = torch.arange(2000.0).unbind()
    torch.testing.assert_close(pipeline(x=x, p=7.0)["y"], compiled(x, on_gpu[7]))

    calls: dict[str, Callable[[int], object]] = {
        "Perch": lambda count: pipeline(x=x, p=count * 1.0),
        "Perch with out=": lambda count: pipeline(x=x, p=count * 1.0, out=y),
        "PyTorch": lambda count: x * math.sqrt(count + math.pi),
        "torch.compile, p on the GPU": lambda count: compiled(x, on_gpu[count]),
        "torch.compile, p on the host": lambda count: compiled(x, on_host[count]),
    }
    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__)
    for name, call in calls.items():
        print(f"{name:30}{microseconds(call):7.2f} µs")


if __name__ == "__main__":
    main()
