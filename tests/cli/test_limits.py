"""Past a limit, or where a header promises too much, the refusal takes little memory."""

import io
import resource

import numpy as np
import pytest

HEAD = 'pipeline.outputs = ["y"]\ninputs.x = "f32"\n'
CHAIN = "1" + "+1" * 200_000


def refusal_in_little_memory(command, *arguments):
    """Running out would give status 1, not 2."""

    def bound_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20))

    return command.run(*arguments, status=2, preexec_fn=bound_memory).stderr


@pytest.mark.parametrize(
    ("line", "count", "cause"),
    [
        ("nodes.n{} = 'x'", 500_000, "keys and items"),
        ("[uniforms.n{}]", 500_000, "keys and items"),
        ("nodes.n{} = 'x * 2 + x * 3 - 1'", 150_000, "words, numbers and symbols"),
        (f"ops.g{{}}.body = '{CHAIN}'", 30, "words, numbers and symbols"),
        (f"tables.t{{}}.expr = '{CHAIN}'", 30, "words, numbers and symbols"),
        (f"nodes.n{{}} = '{CHAIN * 30}'", 1, "longer than 512 KB"),
    ],
    ids=["nodes", "sections", "calls", "ops", "tables", "expression"],
)
def test_a_huge_pipeline(command, line, count, cause):
    command.save("p.toml", HEAD + "\n".join(map(line.format, range(count))))
    assert cause in refusal_in_little_memory(command)


@pytest.mark.parametrize(
    ("name", "start", "cause"),
    [
        ("t.raw", b"", "a table can have at most"),
        ("t.cube", b"LUT_3D_SIZE 257\n" + b"0 0 0\n" * 5000, "from 2 to 256"),
    ],
    ids=["raw", "cube"],
)
def test_a_huge_table(command, name, start, cause):
    with open(name, "wb") as file:
        file.write(start)
        file.truncate(2**28 + 1)
    command.save("p.toml", f'{HEAD}nodes.y = "x"\ntables.t = {{ file = "{name}", type = "u8" }}')
    assert cause in refusal_in_little_memory(command)


def npy_header(*shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (npy_header(2, 3) + bytes(20), "cut short"),
        (npy_header(2**28), "cut short"),
        (npy_header(2**32, 2**32), "(4294967296, 4294967296)"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "header claims"),
    ],
    ids=["last bytes", "no data", "overflow", "header"],
)
def test_a_npy_file_that_promises_too_much(command, data, cause):
    (command.folder / "x.npy").write_bytes(data)
    command.pipeline('"f32"')
    refusal = refusal_in_little_memory(command, "--in=x=x.npy")
    assert refusal.startswith("x.npy: error:") and cause in refusal
