"""Sums the results up in a few sentences, which count every workload and name every loss."""

from __future__ import annotations

import textwrap

from .comparison import (
    FRAMEWORKS,
    ONE_THREAD,
    Comparison,
    Row,
    figure,
    headlines,
    mean,
    threads_text,
)

BEHIND_FACTOR, BEHIND_MS = 1.15, 0.003  # a point of the sweep is behind if it is past both
LEVEL = 1.05  # a workload within this of the fastest peer is level with it
OPENCV_FACTOR = 2  # of OpenCV's time, that a single op may take


def is_behind(comparison: Comparison, name: str) -> bool:
    """A point that Perch fails is behind too."""
    ours, best = comparison.get("Perch", name), comparison.best(name, comparison.others)
    return not ours or bool(best and ours > max(best * BEHIND_FACTOR, best + BEHIND_MS))


def _listed(words: list[str]) -> str:
    words = [word.replace(" and ", "/") for word in words]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _leads(comparison: Comparison, rivals: list[str]) -> dict[str, float]:
    """The smallest first."""
    leads = {name: lead for name in comparison.workloads if (lead := comparison.lead(name, rivals))}
    return dict(sorted(leads.items(), key=lambda pair: pair[1]))


def _speed(leads: dict[str, float], rivals: list[str]) -> str:
    best = "the best of " * (len(rivals) > 1)
    return f"{mean(leads.values()):.1f} times as fast as {best}{_listed(rivals)}"


def _failed(comparison: Comparison) -> str:
    failed = [f"`{name}`" for name in comparison.workloads if not comparison.get("Perch", name)]
    return f" It failed on {_listed(failed)}." * bool(failed)


def _workloads(comparison: Comparison) -> str:
    leads = _leads(comparison, comparison.others)
    if not leads:
        return ""
    text = f"over {len(leads)} workloads, Perch is {_speed(leads, comparison.others)}"
    if len(comparison.rivals()) > 1:
        frameworks = [peer for peer in comparison.others if peer in FRAMEWORKS]
        alone = mean(_leads(comparison, frameworks).values())
        text += f" ({alone:.1f} times against {_listed(frameworks)} alone)"
    lost = [f"`{name}` ({1 / lead:.2f})" for name, lead in leads.items() if lead * LEVEL < 1]
    level = sum(1 / LEVEL <= lead <= LEVEL for lead in leads.values())
    text += f". It is ahead on {len(leads) - len(lost) - level}, "
    text += f"within 5% on {level}, " * bool(level) + "and "
    text += f"slower, by these factors, on {_listed(lost)}." if lost else "slower on none."
    return text + _failed(comparison)


def _floors(comparison: Comparison) -> str:
    ratios = {n: r for n in comparison.workloads if (r := comparison.over_floor("Perch", n))}
    if not ratios:
        return ""
    near, worst = (
        sum(ratio <= 1.2 for ratio in ratios.values()),
        max(ratios, key=ratios.__getitem__),
    )
    return (
        f"Of the {len(ratios)} that read arrays, {near} take at most 1.2 times a plain copy of "
        "their bytes. "
        f"The furthest is `{worst}`, at {ratios[worst]:.1f} times."
    )


def frame_sentence(comparison: Comparison) -> str:
    ms, kernels = comparison.get("Perch", "camera"), comparison.about("camera", "kernels")
    if not ms or not kernels:
        return ""
    return f"`camera` develops a 4K frame in {figure(ms)} ms, in {kernels} kernels."


def _sweep(comparison: Comparison) -> str:
    leads = _leads(comparison, comparison.others)
    if not leads:
        return ""
    behind = sum(is_behind(comparison, name) for name in comparison.workloads)
    text = f"On a sweep of {len(leads)} shapes and types it is {_speed(leads, comparison.others)}."
    worst = f", by a factor of {1 / min(leads.values()):.1f} at worst" * bool(behind)
    return f"{text} It is more than 15% behind on {behind or 'none'}{worst}."


def _images(comparison: Comparison) -> str:
    opencv, scipy = _leads(comparison, ["OpenCV"]), _leads(comparison, list(ONE_THREAD))
    if not opencv or not scipy:
        return ""
    near, worst = sum(lead * OPENCV_FACTOR >= 1 for lead in opencv.values()), next(iter(opencv))
    return (
        f"Single image ops on one thread take {1 / (mean(opencv.values()) or 1):.1f} times as long "
        f"as OpenCV's: {near} of {len(opencv)} take at most twice as long, and `{worst}` takes "
        f"{1 / opencv[worst]:.1f} times. {sum(lead > 1 for lead in scipy.values())} of "
        f"{len(scipy)} are ahead of SciPy or NumPy.{_failed(comparison)}"
    )


def headline(results: Row) -> str:
    points = []
    for comparison in headlines(results, "cuda").values():
        if text := _workloads(comparison):
            points.append(f"On an {results['hardware']['cuda']}, {text}")
        points.append(f"{_floors(comparison)} {frame_sentence(comparison)}".strip())
    points += map(_sweep, headlines(results, "cuda", "sweep").values())
    for threads, comparison in headlines(results, "cpu").items():
        if text := _workloads(comparison):
            points.append(f"On a CPU with {threads_text(threads).lstrip(', ')}, {text}")
    points += map(_images, headlines(results, "cpu", "images").values())
    filled = [
        textwrap.fill(point, 100, initial_indent="- ", subsequent_indent="  ")
        for point in points
        if point
    ]
    return "\n".join(filled) or "Not measured."
