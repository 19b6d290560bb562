"""Differential tests. For a long run: pytest -k random_graphs --graphs 10000"""

import re

import numpy as np
import perch
import pytest
from harness import assert_same, inputs_among, pipeline_text
from numpy_model import Table, evaluate
from random_graphs.generator import as_arrays, random_graph
from random_graphs.sources import Theme

PASSES = ["share", "fuse", "hoist", "tabulate", "vectorize", "layout"]
FLAT = ["vectorize", "fuse"]
BATCH = 50


def pytest_generate_tests(metafunc):
    if "seeds" not in metafunc.fixturenames:
        return
    first = metafunc.config.getoption("first_graph")
    seeds = range(first, first + metafunc.config.getoption("graphs"))
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    metafunc.parametrize("seeds", batches, ids=lambda batch: f"{batch[0]}-{batch[-1]}")


def text_of(graph, turn):
    """Each run sets the tables, so a long one is declared with its first entry alone."""
    nodes = {name: node.expression for name, node in graph.nodes.items()}
    declared = {
        name: Table(x.values.ravel()[:1]) if type(x) is Table and x.values.size > 70 else x
        for name, x in graph.sources.items()
    }
    return pipeline_text(nodes, declared, graph.outputs, graph.changes(turn))


def results_of(graph, turn, **options):
    """One pipeline serves every run, with new shapes, uniforms and tables each time."""
    pipeline = perch.loads(text_of(graph, turn), **options)
    for values in graph.runs:
        given = {name: values[name] for name in graph.sources}
        yield pipeline(**{k: v.values if isinstance(v, Table) else v for k, v in given.items()})


def check_graph(seed, graph, configurations):
    """Every configuration gives NumPy's results. On one device they give the very same bits, unless
    a function moves between the host and the kernel. Each takes the next turn of `changes`."""
    first_results = {}
    has_long_table = "c0" in graph.sources or np.size(as_arrays(graph.sources).get("e")) > 64
    cancels = any(re.search(r"subtract\((\w+), \1\)", n.expression) for n in graph.nodes.values())
    for turn, options in enumerate(configurations):
        stays = "hoist" in options.get("passes_off", ())
        # `changes` moves a function of a table, or folds one that would have stayed in its kernel.
        side = options["device"], stays, turn % 3 if stays or has_long_table else None
        # `x - x` is a constant to a kernel that computes it, so what follows can move to the host.
        side += (cancels and "fuse" in options.get("passes_off", ()),)
        try:
            for run, results in enumerate(results_of(graph, turn, **options)):
                values = as_arrays(graph.runs[run])
                first = first_results.setdefault((side, run), results)
                for name in graph.outputs:
                    node = graph.nodes[name]
                    atol = np.nan_to_num(evaluate(node.scale, values), posinf=0)
                    assert_same(results[name], values[name], name, node.ulp, atol)
                    if not node.is_summed:
                        assert_same(results[name], first[name], f"{name}, against the first plan")
        except (AssertionError, perch.Error) as error:
            layouts = [
                {name: (x.shape, x.strides) for name, x in values.items() if name[0] == "x"}
                for values in graph.runs
            ]
            return [f"graph {seed} with {options}: {error}\n{text_of(graph, turn)}{layouts}"]
    return []


def assert_all_agree(seeds, configurations_for, theme=None):
    failures = []
    for seed in seeds:
        graph = random_graph(seed, theme)
        failures += check_graph(seed, graph, configurations_for(seed, graph))
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)


@pytest.mark.filterwarnings("ignore::perch.PerchWarning")
def test_on_the_cpu_with_each_pass_off_and_with_a_gpus_plan(seeds):
    configurations = [{}, {"arch": "sm_90"}, {"arch": "sm_13"}]
    configurations += [*({"passes_off": [name]} for name in PASSES), {"passes_off": PASSES}]
    assert_all_agree(seeds, lambda *_: [{"device": "cpu"} | options for options in configurations])


@pytest.mark.filterwarnings("ignore::perch.PerchWarning")
def test_on_a_gpu(gpu, seeds):
    def configurations_for(seed, _):
        passes_off = PASSES[seed % (2 * len(PASSES)) :][:1]  # for half of the graphs, none
        return [{"device": "cpu"}, {"device": gpu, "passes_off": passes_off}]

    assert_all_agree(seeds, configurations_for)


@pytest.fixture
def profile_for(eager_profile, tmp_path):
    """Every other graph is planned for a GPU so small that short arrays fill it."""
    small = tmp_path / "small.toml"
    small.write_text(
        'format = 1\nbase = "sm_90"\nname = "small"\ndevice.multiprocessors = 1\n[launch]\n'
        "window_elements = 0\nstrip_warps = 4\naxis_warps = 64\naxis_single_threads = 1024\n"
    )
    return lambda seed: str(small) if seed % 2 else eager_profile


@pytest.mark.filterwarnings("ignore::perch.PerchWarning")
def test_images_on_the_cpu(profile_for, seeds):
    def configurations_for(seed, _):
        return [{"device": "cpu"}, {"device": "cpu", "arch": profile_for(seed)}]

    assert_all_agree(seeds, configurations_for, Theme.IMAGES)


@pytest.mark.filterwarnings("ignore::perch.PerchWarning")
def test_images_on_a_gpu(gpu, profile_for, seeds):
    def configurations_for(seed, graph):
        options = {"device": gpu, "arch": profile_for(seed)}
        # Any other node has NumPy's bits, under each schedule.
        rounds = any(node.ulp and not node.is_summed for node in graph.nodes.values())
        return [options, options | {"passes_off": FLAT}] if rounds else [options]

    assert_all_agree(seeds, configurations_for, Theme.IMAGES)


@pytest.mark.filterwarnings("ignore::perch.PerchWarning")
def test_the_first_images_reach_every_schedule(profile_for):
    reached = set()
    for seed in range(24):
        graph = random_graph(seed, Theme.IMAGES)
        shapes = {name: x.shape for name, x in inputs_among(graph.sources).items()}
        pipeline = perch.loads(text_of(graph, 0), device="cpu", arch=profile_for(seed))
        kernels = pipeline.plan(shapes=shapes).to_dict()["kernels"]
        reached |= {kernel["schedule"] for kernel in kernels}
    assert reached == {"flat", "rows", "window", "transposing", "march"}
