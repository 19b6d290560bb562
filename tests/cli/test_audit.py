"""perch audit. nvcc is slow, so most kernels are compiled together, once."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "tests/cli/audit/cases.cu"
EXAMPLES = ROOT / "examples/audit"
LOOKUP = ROOT / "tests/fuzz/seeds/ptx/lookup.ptx"
HEAD = ".version 8.0\n.target sm_90\n"


@pytest.fixture(scope="module")
def nvcc():
    return shutil.which("nvcc") or pytest.skip("no nvcc")


@pytest.fixture(scope="module")
def compiled(nvcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    sources = [CASES, ROOT / "bench/audit/twins.cu", *sorted(EXAMPLES.glob("*.cu"))]
    includes = [f'namespace {path.stem}_cu {{\n#include "{path}"\n}}\n' for path in sources]
    headers = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
    (folder / "all.cu").write_text(headers + "".join(includes))
    subprocess.run([nvcc, "-ptx", "-lineinfo", "-arch=sm_90", "all.cu"], cwd=folder, check=True)
    return folder / "all.ptx"


def audited(command, *arguments):
    return json.loads(command("audit", "--json", *arguments).stdout)


@pytest.fixture
def kernel(command, compiled):
    def one(name, *flags):
        (found,) = audited(command, compiled, "--kernel", name, *flags)["kernels"]
        return found

    return one


def values_of(kernel):
    return {
        value["name"].removeprefix(kernel["name"].split("::")[0] + "::"): (
            value["space"],
            value["bytes"],
            value["pattern"],
        )
        for value in kernel["values"]
    }


def kinds_in(kernel):
    return [finding["kind"] for finding in kernel["findings"]]


def kernels_from(command, compiled, prefix):
    kernels = audited(command, compiled)["kernels"]
    return [kernel for kernel in kernels if kernel["name"].startswith(prefix)]


def test_each_kind_is_found_on_its_line_and_nothing_else(command, compiled):
    expected = [
        (number, *line.partition("// finds ")[2].split())
        for number, line in enumerate(CASES.read_text().splitlines(), 1)
        if "// finds " in line
    ]
    findings = [f for each in kernels_from(command, compiled, "cases_") for f in each["findings"]]
    found = [(f["line"], f["kind"], f["value"].split("::")[-1], f["better"]) for f in findings]
    assert sorted(found) == expected
    assert len({finding["kind"] for finding in findings}) == 5
    assert {finding["file"] for finding in findings} == {str(CASES)}


def test_each_measured_kernel_has_one_finding_and_its_twin_none(command, compiled):
    kernels = kernels_from(command, compiled, "twins_")
    assert len(kernels) >= 20
    for each in kernels:
        is_mended = each["name"].endswith("_mended")
        assert len(each["findings"]) == (0 if is_mended else 1), each["name"]
        assert not each["notes"], each["name"]


@pytest.mark.parametrize(
    ("name", "pattern", "note"),
    [
        ("by_warp", "warp-uniform", None),
        ("by_block", "warp-uniform", None),
        ("by_shuffle", "warp-uniform", None),
        ("sweeps_mended", "swept", None),
        ("by_plane", "unknown", "depends on the arguments"),
        ("by_scale", "unknown", "cannot follow"),
        ("by_row", "unknown", "depends on the block's shape"),
    ],
)
def test_patterns_and_doubts(kernel, name, pattern, note):
    found = kernel(name)
    assert values_of(found)["ramp"] == ("constant", 1024, pattern)
    assert [note in each["text"] for each in found["notes"]] == ([True] if note else [])


def test_what_depends_on_the_data_or_makes_no_difference_says_so(kernel):
    assert "depends on the data" in kernel("by_data")["findings"][0]["advice"]
    assert "makes no difference" in kernel("by_two")["notes"][0]["text"]
    assert "does not show its size" in kernel("of_any_size")["notes"][0]["text"]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("reads_a_part", ["__device__ float ramp[256];", "__shared__ float ramp_staged[128];"]),
        ("reads_a_struct", ["__device__ Material materials[100];", "k < 100;"]),
        ("reads_a_grid", ["__shared__ double grid_staged[16][16];", "k < 16 * 16;"]),
        ("in_argument", ["The type is guessed"]),
        ("stages_a_tile", ["own[k] = /* as in your loop */;"]),
        ("whole", ["table[k] = source[k];"]),
    ],
)
def test_a_declaration_keeps_the_type_the_size_and_the_meaning(kernel, name, lines):
    (finding,) = kernel(name)["findings"]
    assert [line for line in lines if line not in finding["advice"]] == []


def test_arithmetic_in_a_staging_loop_hides_none_of_its_cost(kernel):
    (plain,), (doubled,) = kernel("whole")["findings"], kernel("stages_doubled")["findings"]
    assert doubled["factor"] == pytest.approx(plain["factor"], rel=0.3)


def test_the_rounds_that_unrolling_leaves_over_are_only_a_note(kernel):
    assert "#pragma unroll 1" in kernel("sweeps_unevenly")["notes"][0]["text"]


def test_names_come_from_the_source(kernel):
    found = kernel("named")
    assert (found["name"], found["block"]) == ("cases_cu::outer::named<float, 3>", "128")
    assert list(values_of(found)) == ["first", "second", "argument 3", "last", "*first", "*second"]
    assert list(values_of(kernel("reads_a_grid")))[:2] == ["x", "y"]


def test_a_scale_is_in_the_constant_bank_either_way_except_on_sm_13(kernel):
    assert values_of(kernel("scale_by_argument"))["scale"] == ("constant", 4, "uniform")
    assert values_of(kernel("scale_by_argument", "--arch=sm_13"))["scale"][0] == "shared"
    in_constant = kernel("scale_by_constant", "--arch=sm_13")
    assert values_of(in_constant)["kept_scale"] == ("constant", 4, "uniform")
    assert kinds_in(in_constant) == []


def test_a_root_belongs_on_the_host_but_hides_behind_memory(kernel):
    (finding,) = kernel("root_in_thread")["findings"]
    assert (finding["value"], finding["better"], finding["factor"]) == ("param", "host", 1)
    assert "makes no difference" in finding["advice"]
    assert kinds_in(kernel("root_from_host")) == []


def test_pointers_are_arguments_and_their_arrays_are_not(kernel):
    assert values_of(kernel("where_things_live")) == {
        "x": ("constant", 8, "uniform"),
        "y": ("constant", 8, "uniform"),
        "offset": ("constant", 4, "uniform"),
        "*x": ("global", None, "sequential"),
        "*y": ("global", None, "sequential"),
    }


def test_a_const_argument_is_read_and_an_unused_one_is_still_passed(kernel):
    is_read = {value["name"]: value["read"] for value in kernel("add_argument")["values"]}
    assert (is_read["a"], is_read["unused"]) == (True, False)
    assert "a" not in values_of(kernel("add_literal"))


def test_the_place_of_a_table_of_maxima_follows_the_warp(kernel):
    assert kinds_in(kernel("maximum_by_rows")) == []
    assert kinds_in(kernel("maximum_by_columns")) == ["divergent-constant"]
    assert kinds_in(kernel("maximum_by_columns", "--block=1x64")) == []
    assert kinds_in(kernel("maximum_by_tiles")) == []
    assert kinds_in(kernel("maximum_by_tiles", "--block=2x128")) == ["divergent-constant"]
    wide = kernel("maximum_by_tiles", "--block=32x8")
    assert (values_of(wide)["table"][2], wide["notes"]) == ("warp-uniform", [])


@pytest.mark.usefixtures("nvcc")
def test_the_manual_shows_what_is_printed(command):
    printed = command("audit", "examples/audit/apply.cu", cwd=ROOT).stdout

    def words(text):  # the factors follow the profile
        return re.sub(r"[\d.]+x", "", text).split()

    shown = (ROOT / "docs/audit.md").read_text().split("apply.cu\n", 1)[1].split("```")[0]
    assert words(printed) == words(shown)


@pytest.mark.usefixtures("nvcc")
def test_flags_reach_nvcc_and_names_reach_no_shell(command):
    name = "größe $(touch made).cu"
    command.save(name, (EXAMPLES / "apply.cu").read_text().replace("[1024]", "[SIZE]"))
    assert "SIZE" in command("audit", name, status=2).stderr
    report = audited(command, name, "--", "-DSIZE=2048", "-arch=sm_80")
    (found,) = report["kernels"]
    assert (report["arch"], found["file"], found["values"][0]["name"]) == ("sm_80", name, "levels")
    assert values_of(found)["curve"] == ("constant", 8192, "divergent")
    assert not (command.folder / "made").exists()


def test_ptx_without_lines(command):
    report = audited(command, LOOKUP)
    (finding,) = report["kernels"][0]["findings"]
    assert (report["format"], report["arch"]) == (1, "sm_80")
    assert (finding["file"], finding["line"], finding["value"]) == (None, None, "curve")
    assert "__shared__ float curve_staged[1024];" in finding["advice"]
    command("audit", LOOKUP, "--deny", finding["factor"], status=1)
    command("audit", LOOKUP, "--deny", finding["factor"] + 0.1)
    assert [each["arch"] for each in audited(command, LOOKUP, "--arch=sm_13,orin")] == [
        "sm_13",
        "sm_87",
    ]


def doubling_calls(depth):
    calls = [f".func f{at} {{ {f'call f{at + 1}; ' * 4}}}\n" for at in range(depth)]
    return HEAD + "".join(calls) + ".entry k { call f0; }"


def nested_loops(depth):
    ends = [f"@p bra L{at};" for at in reversed(range(depth))]
    return (
        HEAD + ".entry k {" + "".join(f"L{at}: nop;" for at in range(depth)) + "".join(ends) + "}"
    )


BAD_PTX = {
    "is not PTX": "__global__ void k() {}",
    "ends too soon": LOOKUP.read_text()[:-40],
    "never closed": HEAD + "/*",
    "no such label": HEAD + ".entry k { bra nowhere; }",
    "a comma or a semicolon": HEAD + ".entry k { mov.u32 %r1, 1\nret; }",
    "a number from 0": HEAD + ".const .b8 t[99999999999][99999999999];",
    "fewer braces": HEAD + ".entry k " + "{" * 1000,
    "neither CUDA source nor PTX": "\x7fELF\0\0",
    "larger than 32 MB": HEAD + " " * (32 << 20),
    "200,000 instructions": doubling_calls(15),
    "16 loops": nested_loops(17),
}


@pytest.mark.parametrize("cause", BAD_PTX)
def test_bad_ptx_is_refused(command, cause):
    command.save("k.ptx", BAD_PTX[cause])
    done = command("audit", "k.ptx", status=2)
    assert (done.stdout, cause in done.stderr, "k.ptx" in done.stderr) == ("", True, True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--kernel=lokup"], "lookup"),
        (["--block=64x64"], "shape of a block"),
        (["--block=16x"], "shape of a block"),
        (["--deny=much"], "takes a factor"),
        (["--arch=cpu"], "name a GPU"),
        (["--", "-O3"], "need CUDA source"),
    ],
)
def test_wrong_flags_are_refused(command, flags, cause):
    assert cause in command("audit", LOOKUP, *flags, status=2).stderr


def test_plan_points_to_audit(command):
    assert "perch audit k.cu" in command("plan", "k.cu", status=2).stderr
