"""`perch schema`, through an independent validator, against the reader."""

import copy
import json
import os
import re
import subprocess
from pathlib import Path

import jsonschema
import perch
import pytest

tomllib = pytest.importorskip("tomllib")

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERCH_BUILD_DIR", ROOT / "build"))

# Every key, in each table that may have it.
EVERY_KEY = """
include = []
[pipeline]
outputs = ["y"]
format = 1
name = "all"
description = ""
fast_math = false
include = []
[inputs]
x = "f32"
w = { type = "f32", shape = ["h", 3], file = "w.npy", normalize = true, smooth = true, doc = "" }
[uniforms]
short = 1.0
u = { value = 1, type = "f32", changes = "never", place = "args", min = 0, max = 2, doc = "" }
[tables]
short_table = [1, 2]
read = { file = "t.csv", normalize = false, changes = "often", place = "shared", doc = "" }
listed = { values = [1, 1], type = "f32", min = 0, max = 2 }
made = { expr = "i", size = 2 }
[state]
s = { start = 0, next = "s + 1" }
[nodes]
y = "x"
z = { op = "lut1d", x = "x", table = { values = [1, 1] }, hi = { value = 2.0 } }
[ops.plain]
doc = ""
inputs = { a = "f32", b = { type = "f32", doc = "" } }
uniforms = { k = 1, m = { value = 1, type = "f32", changes = "often", min = 0, max = 2, doc = "" } }
body = "1"
[ops.plain.tables]
t = { type = "f32", min = 0, max = 2, doc = "" }
listed = { values = [1, 1] }
[ops.rounds]
inputs = ["a"]
nodes = { n = "a" }
outputs = { value = "v" }
loop = { rounds = 2, start = { v = "a" }, next = { v = "v" }, until = "v > 1" }
[ops.series]
inputs = "a"
body = "v"
loop = { along = 0, start = { v = "a" }, next = { v = "v" } }
"""
GONE = object()
OTHER_VALUES = [GONE, True, 1, 1.5, "F32", [], [1], ["x"], {}]
# How the reader refuses a key or a kind of value, which the schema must then see too.
OF_FORM = re.compile(r'unknown key|needs the key|needs "|" must be (a|an|true) .*, not |no outputs')


@pytest.fixture(scope="module")
def schema():
    command = os.environ.get("PERCH_COMMAND", BUILD / "perch")
    return json.loads(subprocess.check_output([command, "schema"]))


@pytest.fixture(scope="module")
def validator(schema):
    kind = jsonschema.validators.validator_for(schema, default=None)
    kind.check_schema(schema)
    return kind(schema)


@pytest.fixture
def refusal(tmp_path):
    (tmp_path / "t.csv").write_text("1\n2\n")

    def of(text):
        try:
            perch.loads(text, tmp_path, device="cpu")
        except perch.Error as error:
            return str(error).splitlines()[0]
        return None

    return of


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def text_of(document):
    return "".join(f"{key} = {toml(value)}\n" for key, value in document.items())


def paths_in(value, path=()):
    for key, item in value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from paths_in(item, (*path, key))


def changed(document, path, value):
    table = result = copy.deepcopy(document)
    for key in path[:-1]:
        table = table[key]
    if value is GONE:
        del table[path[-1]]
    else:
        table[path[-1]] = value
    return result


def near(document, path):
    """Only the entry that `path` leads into, and the header, as validating all is slow."""
    part = {"pipeline": document["pipeline"]} if "pipeline" in document else {}
    part |= {key: document[key] for key in (path[0], "state") if key in document}
    if len(path) > 1 and path[0] != "pipeline":
        part[path[0]] = {key: item for key, item in part[path[0]].items() if key == path[1]}
    return part


def test_every_shipped_pipeline_is_valid(validator):
    folders = ["configs/pipelines", "examples", "bench/workloads", "tests/package"]
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.toml")]
    files += [ROOT / "tests/cli/format1" / name for name in ("logger.toml", "sensors.toml")]
    assert len(files) > 60
    for file in files:
        faults = validator.iter_errors(tomllib.loads(file.read_text()))
        assert [fault.message for fault in faults] == [], file


def test_the_sample_has_every_key_of_the_schema(schema, validator, refusal):
    document = tomllib.loads(EVERY_KEY)
    assert refusal(EVERY_KEY) is None
    validator.validate(document)
    keys = {path[-2] for path in paths_in(schema) if path[-1] == "description" and len(path) > 2}
    assert keys - {"properties"} <= {path[-1] for path in paths_in(document)}


def test_the_schema_and_the_reader_agree_on_each_key_and_kind_of_value(validator, refusal):
    document = tomllib.loads(EVERY_KEY)
    edits = [(path, value) for path in paths_in(document) for value in OTHER_VALUES]
    tables = {path[:-1] for path in paths_in(document)}
    edits += [((*path, "novel"), 1) for path in tables]
    disagreements = []
    for path, value in edits:
        edited = changed(document, path, value)
        cause = refusal(text_of(edited))
        if cause is not None and not OF_FORM.search(cause):
            continue
        if validator.is_valid(near(edited, path)) != (cause is None):
            disagreements.append((path, value, cause))
    assert disagreements == []


@pytest.mark.parametrize(
    ("line", "is_valid"),
    [
        ('inputs.a = "Float32"', True),
        ('inputs.a = "float"', False),
        ("inputs.a = { normalize = true }", True),
        ('inputs.a = { type = "u8", normalize = true }', False),
        ('inputs.a = { type = "u8", shape = [-2] }', False),
        ('inputs.a = { type = "u8", shape = ["3"] }', False),
        ('inputs.a = { type = "u8", shape = [1, 1, 1, 1, 1, 1, 1, 1, 1] }', False),
        ('inputs.out = "u8"', False),
        ('uniforms."a.b" = 1', False),
        ('uniforms.a = { value = "0xFF00000000000000", type = "uint64" }', True),
        ('uniforms.a = { value = 1, changes = "NEVER", place = "Global" }', True),
        ('uniforms.a = { value = 1, changes = "always" }', False),
        ('uniforms.a = { value = 1, place = "texture" }', False),
        ('tables.a = { values = [1], expr = "i", size = 1 }', False),
        ('tables.a = { expr = "i", size = 0 }', False),
        ("pipeline.format = 2", False),
        ('ops.a = { body = "1", outputs = { b = "1" } }', False),
        (
            'ops.a = { body = "v", loop = { rounds = 1, along = 0, start.v = 1, next.v = 1 } }',
            False,
        ),
        ('ops.a = { body = "v", loop = { until = 1, along = 0, start.v = 1, next.v = 1 } }', False),
    ],
)
def test_they_agree_on_words_and_rules(validator, refusal, line, is_valid):
    text = f'pipeline.outputs = ["y"]\nnodes.y = 1\n{line}'
    assert validator.is_valid(tomllib.loads(text)) == (refusal(text) is None) == is_valid
