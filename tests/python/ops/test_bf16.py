"""The storage type bf16, against ml_dtypes."""

import numpy as np
import perch
import pytest
from harness import assert_same, compute, strided

bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
ALL = np.arange(1 << 16, dtype=np.uint16).view(bfloat16)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def load(*formulas, device="cpu", more="", **options):
    nodes = {f"y{number}": formula for number, formula in enumerate(formulas)}
    lines = [f"pipeline.outputs = {list(nodes)}", 'inputs.x = "bfloat16"', more]
    lines += [f'nodes.{name} = "{formula}"' for name, formula in nodes.items()]
    return perch.loads("\n".join(lines), device=device, **options)


def assert_same_bf16(actual, expected):
    assert actual.dtype == bfloat16
    assert_same(np.float32(actual), np.float32(np.asarray(expected).astype(bfloat16)))


def test_rounding_at_and_beside_every_half(device):
    middles = np.arange(1 << 16, dtype=np.uint32) << 16 | 0x8000
    x = np.concatenate([middles - 1, middles, middles + 1, middles & 0xFFFF0001]).view(np.float32)
    assert_same_bf16(compute(device, "bf16(x)", x=x), x)
    # An f64 is rounded once, however near to a half it is.
    below, middle, above, _ = np.split(x, 4)
    wide = np.concatenate([np.nextafter(np.float64(middle), side) for side in (below, above)])
    assert_same_bf16(compute(device, "bf16(x)", x=wide), np.concatenate([below, above]))
    whole = np.arange(-3000, 3000, dtype=np.int32)
    assert_same_bf16(compute(device, "bf16(x)", x=whole), np.float32(whole))


def test_every_value(device):
    formulas = ["f64(x)", "x * 3", "f16(x)", "bool(x)", "bitcast(x, 'u16')", "bf16(f16(x))"]
    wide, tripled, half, truth, bits, back = load(*formulas, device=device)(x=ALL).values()
    assert_same(wide, np.float64(ALL))
    assert_same(tripled, np.float32(ALL) * 3)
    assert_same(half, np.float16(wide))
    assert_same(truth, wide != 0)
    assert_same(bits, ALL.view(np.uint16))
    assert_same_bf16(back, np.float32(half))


def test_ops_that_keep_the_type(device):
    x = np.random.default_rng(0).permutation(ALL)[:6000].reshape(60, 100)
    formulas = ["sort(x)", "topk(x, 3)", "stack([x, x])", "transpose(x)[::2]", "argsort(x)"]
    ordered, top, stacked, turned, order = load(*formulas, device=device)(x=strided(x)).values()
    wide = np.float32(x)
    assert_same_bf16(ordered, np.sort(wide))
    assert_same_bf16(top, np.sort(wide)[:, :-4:-1])
    assert_same_bf16(stacked, np.stack([wide, wide]))
    assert_same_bf16(turned, wide.T[::2])
    assert_same(order, np.argsort(wide, kind="stable"))


def test_infinities_become_its_own_largest(device):
    (finite,) = load("bf16(nan_to_num(x))", device=device)(x=ALL).values()
    most = float(ALL[0x7F7F])
    assert_same_bf16(finite, np.nan_to_num(np.float32(ALL), posinf=most, neginf=-most))


def test_sums_tables_and_lists(device):
    table = 'tables.t = { values = [0.1, 1e30, 257], type = "bf16" }'
    pipeline = load("sum(x)", "t[i32(x)]", device=device, more=table)
    total, found = pipeline(x=[2.0, 0.3, 1.5]).values()
    assert_same(total, np.float32(3.5) + np.float32(bfloat16(0.3)))
    assert_same_bf16(found, [257, 0.1, 1e30])
    assert_same_bf16(pipeline.get("t"), [0.1, 1e30, 257])


def test_files(tmp_path):
    x = ALL[::7][np.isfinite(np.float32(ALL[::7]))]
    for name in ("x.raw", "x.csv"):
        perch.write_array(tmp_path / name, x)
        assert_same_bf16(perch.read_array(tmp_path / name, type="bf16"), x)
    assert (tmp_path / "x.raw").read_bytes() == x.tobytes()
    np.save(tmp_path / "x.npy", np.float32([0.1, 3e38]))
    assert_same_bf16(perch.read_array(tmp_path / "x.npy", type=bfloat16), [0.1, 3e38])


@pytest.mark.parametrize("memory", [0, 200_000])
@pytest.mark.parametrize("name", ["y.npy", "y.tif", "y.h5", "y.wav", "y.png"])
def test_formats_without_it_refuse(tmp_path, name, memory):
    np.zeros(100_000, bfloat16).tofile(tmp_path / "x.raw")
    files = {"x": f"{tmp_path}/x.raw:shape=-1x2"}, {"y0": tmp_path / name}
    with pytest.raises(perch.Error, match="bf16|must be whole"):
        perch.run_files(load("bf16(x + 1)", memory=memory), *files)
    assert not (tmp_path / name).exists()


def test_pytorch(device):
    torch = pytest.importorskip("torch")
    x = torch.linspace(-9, 9, 1000, device=device).bfloat16()
    assert torch.equal(load("bf16(x * 3)", device=device)(x=x)["y0"], x * 3)


def test_jax(device):
    jax = pytest.importorskip("jax")
    with jax.default_device(jax.devices(device)[0]):
        x = jax.numpy.linspace(-9, 9, 1000).astype(bfloat16)
        assert_same_bf16(np.asarray(load("bf16(x * 3)", device=device)(x=x)["y0"]), x * 3)
