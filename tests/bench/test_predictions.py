"""The comparison of plans with runs."""

from bench.compare.predictions import report


def row(workload, planned_microseconds, planned_megabytes, used_megabytes, **more):
    return {
        "peer": "Perch",
        "workload": workload,
        "power": 27,
        "source": "",
        "ms": 0.1,
        "planned_microseconds": planned_microseconds,
        "planned_device_bytes": planned_megabytes << 20,
        "used_device_bytes": used_megabytes << 20,
    } | more


def test_errors_in_both_directions_add_up():
    rows = [row("long", 200, 1, 5), row("short", 25, 91, 100), row("right", 100, 89, 100)]
    rows += [row("failed", 1, 1, 99, error="WRONG"), {"peer": "JAX", "ms": 1}]
    _, long, short, right, verdict = report(rows)
    assert (long.count("!"), short.count("!"), right.count("!")) == (0, 1, 1)
    assert "off by 2.00x" in verdict and "at most 4.00x, for short" in verdict
    assert verdict.endswith("for 2 of 3: not right")


def test_a_run_with_no_gpu_has_no_comparison():
    assert report([{"peer": "Perch", "workload": "scale", "power": 24, "ms": 1}]) == []
