"""What the command generates and compiles, which needs NVRTC but no GPU."""

import csv
import json
import re
import resource
import signal
import subprocess

import pytest

# fmt: off
NAMES = [
    "class", "int", "__global__", "threadIdx", "NULL", "linux", "k0", "größe", "温度", "😀",
    "\u2028", "a b", "a_b", "a-b", '"q"', "it's", "*/", "/*", "//", "end\\", "x??/", 'R"(', "%s%n",
    "</script><b>", "<!--", "a;b", "#h", "温度2", "x" * 256,
]
# fmt: on
PROSE = "*/ \\\n#error injected\r</script>??/\n\\"


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


@pytest.fixture
def compiler(command):
    """The command, on a machine with NVRTC."""
    command.pipeline('"f32"')
    line = [command.path, "plan", "p.toml", "--arch=sm_90", "--emit=ptx"]
    said = subprocess.run(line, capture_output=True, text=True, check=False).stderr
    if "was not found" in said or "install the CUDA Toolkit" in said:
        pytest.skip("no NVRTC")
    return command


def save_sum_of(command, section, declaration, term):
    total = " + ".join(term.format(f"`{name}`") for name in NAMES)
    command.save(
        "p.toml",
        f"pipeline = {{ outputs = ['y'], name = {quoted(PROSE)}, description = {quoted(PROSE)} }}\n"
        f"inputs.x = 'i32'\nnodes.y = {quoted(total)}\n"
        + "".join(
            f"{section}.{quoted(name)} = {declaration.replace('NUMBER', str(at))}\n"
            for at, name in enumerate(NAMES, 1)
        ),
    )


@pytest.mark.parametrize(
    ("section", "declaration", "term"),
    [
        ("inputs", "'f32'", "{}"),
        ("uniforms", "{ value = 1, type = 'f32' }", "x * {}"),
        ("tables", "[1, 2]", "{}[x]"),
        ("nodes", "'x + NUMBER'", "{}"),
    ],
)
def test_any_name_stays_text(compiler, section, declaration, term):
    save_sum_of(compiler, section, declaration, term)

    def emitted(flag):
        return compiler("plan", "p.toml", "--arch=sm_90", flag).stdout

    assert ".entry" in emitted("--emit=ptx")
    for source in (emitted("--emit=cuda"), emitted("--emit=thrust")):
        assert source.isascii()
        assert not re.search(r"^#error injected|^\s*//.*(\\|\?\?/)$", source, re.MULTILINE)
    page = emitted("--emit=html")
    assert page.count("</script") == page.count("<script") and "<!--" not in page
    plan = quoted(json.loads(emitted("--json")))
    assert [name for name in NAMES if quoted(name) not in plan] == []


def test_any_name_heads_a_column(command):
    nodes = "".join(f"nodes.{quoted(name)} = 't * {at}'\n" for at, name in enumerate(NAMES))
    command.save("p.toml", f"pipeline.outputs = {quoted(NAMES)}\ntables.t = [1]\n{nodes}")
    command.run(f"--out={','.join(NAMES)}=y.csv")
    with open("y.csv", newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [NAMES, [str(at) for at in range(len(NAMES))]]


@pytest.mark.parametrize("place", ["args", "constant", "shared", "global"])
def test_no_thread_copies_a_table(compiler, place):
    table = f"[tables]\nt = {{ values = {[i / 2 for i in range(256)]}, place = '{place}' }}"
    compiler.pipeline('"u8"', "t[x]", table)
    report = compiler("plan", "p.toml", "--arch=sm_90", "--verify")
    assert "no value is copied to local memory" in report.stdout + report.stderr


def test_a_full_disk_costs_one_warning(compiler):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    cache = compiler.folder / "cache"
    before = set(cache.iterdir())
    compiler.pipeline('"f32"', "cumsum(x * 2 + 1) - mean(x)")
    done = compiler("plan", "p.toml", "--arch=sm_90", "--emit=ptx", preexec_fn=fill_the_disk)
    assert done.stdout.count(".entry") > 1
    assert len(done.stderr.splitlines()) == 1 and str(cache) in done.stderr
    assert set(cache.iterdir()) == before
