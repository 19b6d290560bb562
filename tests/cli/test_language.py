"""The expression language against Python's own, ops from TOML, and plug-ins."""

import json
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


def save_nodes(command, nodes, more=""):
    lines = "".join(f"{json.dumps(name)} = {json.dumps(text)}\n" for name, text in nodes.items())
    outputs = json.dumps(list(nodes))
    command.save("p.toml", f"{more}\n[pipeline]\noutputs = {outputs}\n[nodes]\n{lines}")


def integer_expression(rng, terms):
    """Has few brackets, so that precedence decides, and stays far inside 64 bits."""
    if terms == 1:
        return rng.choice(["", "", "-", "~", "+"]) + rng.choice(["a", "b", "3", "7", "a ** 2"])
    split = rng.randrange(1, terms)
    left, right = integer_expression(rng, split), integer_expression(rng, terms - split)
    if rng.random() < 0.15:
        return f"({left} {rng.choice(['<<', '>>'])} 2 {rng.choice('&|^')} {right})"
    return f"{left} {rng.choice(['+', '-', '*', '//', '%', '&', '|', '^'])} {right}"


def test_operators_bind_as_in_python(command):
    rng = random.Random(1)
    forms = ["{}", "{} < {} <= {}", "{} if not {} > {} or {} == {} and {} != 0 else {}"]
    nodes, expected = {}, {}
    while len(nodes) < 300:
        parts = [integer_expression(rng, rng.randrange(1, 6)) for _ in range(7)]
        text = rng.choice(forms).format(*parts)
        try:
            expected[f"n{len(nodes)}"] = eval(text, {"a": 5, "b": -11})
        except ZeroDivisionError:
            continue
        nodes[f"n{len(nodes)}"] = text
    save_nodes(command, nodes, "uniforms = { a = 5, b = -11 }")
    assert command.results() == expected


def test_any_name_works(command):
    names = ["class", "__global__", "größe", "温度", "a b", "raw-volts", "if", "1st", '*/"<b>\\']
    sources = ["t", *names[:-1]]
    nodes = {name: f"`{source}` * 2" for name, source in zip(names, sources, strict=True)}
    save_nodes(command, nodes, "tables.t = [1, 2]")
    assert command.results() == {name: [2 << at, 4 << at] for at, name in enumerate(names)}


def test_a_table_follows_its_uniforms(command):
    tables = (
        "uniforms.gamma = 1.0\n"
        'tables.curve = { expr = "ramp ** gamma", size = 5, type = "f64" }\n'
        'tables.ramp = { expr = "i / 4", size = 5, type = "f64" }'
    )
    save_nodes(command, {"y": "curve[[4, 1]]"}, tables)
    assert command.results("--set", "gamma=0.5") == {"y": [1, 0.5]}


def test_an_included_op_has_settable_uniforms_and_tables(command):
    command.save(
        "sensors.toml",
        '[ops.calibrate]\ninputs = ["raw"]\ntables.curve = { expr = "i * i", size = 4 }\n'
        "uniforms = { gain = { value = 1.0, min = 0 }, offset = 0.5 }\n"
        'body = "curve[raw] * gain + offset"',
    )
    command.save(
        "p.toml",
        'include = "sensors.toml"\npipeline.outputs = ["y", "z"]\nuniforms.k = 1.0\n'
        'tables.x = { values = [1, 3], type = "u8" }\n[nodes]\n'
        'y = { op = "calibrate", raw = "x", gain = 2.0 }\nz = "calibrate(x, gain=k)"',
    )
    assert command.results("--set", "y.gain=3") == {"y": [3.5, 27.5], "z": [1.5, 9.5]}
    command.save("flat.csv", "7\n")
    assert command.results("--table", "ops.calibrate.curve=flat.csv")["z"] == [7.5, 7.5]
    assert "p.toml:6:" in command.refusal("--set", "y.gain=-1")
    assert '"gain" of "calibrate" must be at least 0' in command.refusal("--set", "k=-1")


def compile_library(compiler, source, *flags):
    subprocess.run([compiler, "-shared", "-fPIC", *flags, source, "-o", "plugin.so"], check=True)


def test_a_plugin_is_planned_and_run_like_a_built_in_op(command):
    example = ROOT / "examples/plugin"
    compile_library("c++", example / "soft_clip.cpp", "-std=c++20", f"-I{ROOT}/include")
    command.save("p.toml", (example / "limiter.toml").read_text())
    plugin = ("--plugin", "plugin.so")
    assert 'no op named "soft_clip"' in command.refusal()
    wave = np.sin(2 * np.pi * np.arange(8) / 8)
    limited = command.results(*plugin, "--set", "limited.drive=20")["limited"]
    np.testing.assert_allclose(limited, np.tanh(wave * 10), atol=1e-6)
    assert "In dB." in command("ops", "soft_clip", *plugin).stdout
    assert "already an op" in command.refusal(*plugin, *plugin)

    command.pipeline('"f32"', "soft_clip(x, drive=k)", "[uniforms]\nk = 6.0")
    plan = json.loads(command("plan", "p.toml", "--arch", "sm_90", "--json", *plugin).stdout)
    assert len(plan["kernels"]) == 1
    assert [value["placement"] for value in plan["values"] if value["name"] == "k"] == ["host"]


NATIVE_PLUGIN = """
#include <algorithm>
#include <perch/ops.hpp>

PERCH_PLUGIN(plugin) {
  perch::OpDefinition average("average");
  average.input("a");
  average.uniform("b", {.value = 1});
  average.device_function<float(float, float)>(
      "__device__ float average(float a, float b) { return (a + b) / 2; }",
      [](float a, float b) { return (a + b) / 2; });
  plugin.add(average);

  perch::OpDefinition backwards("backwards");
  backwards.body(backwards.input("x", {.type = perch::Type::f32}));
  const auto reverse = [](auto arguments, auto results, perch::Stream) {
    const float* x = static_cast<float*>(arguments[0].data);
    std::reverse_copy(x, x + arguments[0].shape[0], static_cast<float*>(results[0].data));
  };
  backwards.callback([](auto, auto, perch::Stream) { throw 0; }, {.host = reverse});
  plugin.add(backwards);
}
"""


def test_a_plugin_brings_device_functions_and_callbacks(command):
    command.save("native.cpp", NATIVE_PLUGIN)
    flags = ("-std=c++20", f"-I{ROOT}/include", "-Wl,--no-undefined")
    compile_library("c++", "native.cpp", *flags)
    command.save("x.csv", "1\n3\n9\n")
    command.pipeline('{ type = "f32", file = "x.csv" }', "backwards(average(x))")
    plugin = ("--plugin", "plugin.so")
    assert command.results(*plugin) == {"y": [5, 2, 1]}
    source = command("plan", "p.toml", "--arch", "sm_90", "--emit", "cuda", *plugin).stdout
    assert "return (a + b) / 2;" in source


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("int unrelated;", "not a Perch plug-in"),
        ("unsigned perch_plugin_entry[4] = {99};", "built for plug-in interface 99"),
        ("unsigned perch_plugin_entry[4] = {1, 7};", "another C++ standard library"),
    ],
)
def test_a_foreign_library_is_refused(command, source, cause):
    command.pipeline('"f32"')
    command.save("plugin.c", source)
    compile_library("c++", "plugin.c", "-xc")
    assert cause in command.refusal("--plugin", "plugin.so")
    assert "cannot load the plug-in" in command.refusal("--plugin", "plugin.c")
    assert "cannot open the plug-in" in command.refusal("--plugin", "absent.so")


def test_default_files_are_named_when_other_inputs_are_given(command):
    command.save("sample.csv", "1\n2\n")
    command.save("mine.csv", "10\n20\n")
    sample = '{ type = "f32", file = "sample.csv" }'
    save_nodes(command, {"y": "a + b"}, f"inputs = {{ a = {sample}, b = {sample} }}")
    warnings = command.run("--in", "a=mine.csv").stderr.splitlines()
    assert warnings == ['warning: no --in gives "b", so it is read from sample.csv']
    assert command.run().stderr == ""
    assert command.run("--in", "a=mine.csv", "--in", "b=mine.csv").stderr == ""


@pytest.mark.parametrize("name", ["sm80", "SM_80", "compute_80"])
def test_spellings_of_an_architecture(command, name):
    command.pipeline('"f32"')
    assert json.loads(command("plan", "p.toml", "--arch", name, "--json").stdout)["arch"] == "sm_80"


@pytest.mark.parametrize(
    ("formula", "ending"),
    [
        ("x * 2", ",)"),
        ("sum(x[::2, 1::2], axis=1)", ", 16384)"),
        ("cdl(x, slope=2)", ", 3)"),
        ("x > limits", ", 64)"),
    ],
)
def test_plan_assumes_a_shape_that_suits_the_nodes(command, formula, ending):
    command.pipeline('"f32"', formula, '[tables]\nlimits = { expr = "i", size = 64 }')
    notes = json.loads(command("plan", "p.toml", "--arch", "sm_90", "--json").stdout)["notes"]
    assert notes[0].endswith(f'{ending} for input "x"')


@pytest.mark.parametrize(
    ("formula", "y", "warns"),
    [("t[-1]", 10, True), ("t[[2, -1]]", [30, 10], True), ("t[-1, ...]", 30, False)],
)
def test_a_negative_index_that_clamps_names_the_other_form(command, formula, y, warns):
    save_nodes(command, {"y": formula}, "tables.t = [10, 20, 30]")
    done = command.run("--json")
    assert json.loads(done.stdout) == {"y": y}
    assert ("x[-1, ...]" in done.stderr) == warns
