import csv
from fractions import Fraction

import numpy as np
import numpy_model as model
import perch
import pytest
from documented import ulp_bound
from harness import assert_same, check, compute, sample, special_values, ulp_distance
from numpy_model import TYPES, evaluate


def all_pairs(first, second):
    x, y = np.meshgrid(special_values(first), special_values(second))
    random = [sample(dtype, 300, seed) for seed, dtype in enumerate((first, second))]
    return {"x": np.append(x, random[0]), "y": np.append(y, random[1])}


def call_of(name):
    return f"{name}(x, y)" if getattr(np, name, np.abs).nin == 2 else f"{name}(x)"


def defined_in_numpy(expressions, values):
    """Leaves out what NumPy refuses for these types, such as the bits of a float."""
    kept = []
    for expression in expressions:
        try:
            evaluate(expression, values)
        except TypeError:
            continue
        kept.append(expression)
    return kept


@pytest.mark.parametrize("name", TYPES)
def test_exact_ops(device, name):
    values = all_pairs(TYPES[name], TYPES[name])
    names = model.SAME_TYPE + model.FLOAT + model.COMPARISONS + model.PREDICATES
    if name == "bool":
        names.remove("square")  # NumPy's is an i8, unlike its x * x
    expressions = [call_of(op) for op in [*names, "minimum", "maximum", "positive"]]
    expressions += ["where(x, y, x)", "clip(x, y, 1)", "clip(x, hi=y)"]
    expressions += [f"{target}(x)" for target in TYPES]
    check(device, defined_in_numpy(expressions, values), values)


def test_promotion_of_every_pair_of_types(device):
    values = {f"a_{name}": np.resize(special_values(dtype), 40) for name, dtype in TYPES.items()}
    pairs = [(a, b) for a in values for b in values if a < b]
    for op in ("add", "divide", "less"):
        check(device, [f"{op}({a}, {b})" for a, b in pairs], values, ["whole"])


def test_untyped_values_take_the_type_that_they_meet(device):
    values = {name[0]: sample(TYPES[name], 50) for name in ("u8", "i32", "f32")} | {
        "n": 3,
        "p": 0.3,
    }
    expressions = ["add(u, n)", "multiply(u, p)", "multiply(i, p)", "add(f, n * p)"]
    expressions += ["less(u, 300)", "greater(u, -n)", "where(f > 0, u, n)"]
    check(device, expressions, values)

    functions = ["sqrt(p)", "sum([p, 1])", "lut1d(p, [1, 2])", "poly(p, [1, 2])", "[p, 2][1]"]
    results = compute(device, [f"f * {function}" for function in functions], f=values["f"], p=0.25)
    for result, factor in zip(results, [0.5, 1.25, 1.25, 1.5, 2], strict=True):
        assert_same(result, values["f"] * factor)


def test_operators(device):
    expressions = [f"x {op} y" for op in model.words("+ - * / // % & | ^ << >> == != < <= > >=")]
    expressions += ["-x", "+x", "~x", "x ** 2", "x ** (y & 7)", "-x ** 3 + y * 2 % 5"]
    check(device, expressions, all_pairs(np.int32, np.int32))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_functions_are_within_their_documented_error(device, dtype):
    values = all_pairs(dtype, dtype)
    random = np.random.default_rng(1)
    extremes = np.array([np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal])
    limits = np.concatenate([np.log(extremes), np.log2(extremes), np.arccosh(extremes[:1])])
    for name, x in values.items():
        wide = random.choice([-1, 1], 2000) * np.exp(random.uniform(-12, 6, 2000))
        parts = [x, random.uniform(-1, 1, 2000), wide, limits, np.nextafter(limits, 0)]
        values[name] = np.concatenate(parts, dtype=dtype)
    names = [*model.APPROXIMATE, "power", "pow"]

    def bound(expression, expected):
        return ulp_bound(expression.partition("(")[0], expected.dtype)

    reference = {"erf": exactly("erf"), "erfc": exactly("erfc")}
    check(device, [call_of(name) for name in names], values, ulp=bound, reference=reference)


def exactly(name):
    """SciPy's erf and erfc are themselves several ULP out."""
    import mpmath

    known = {}

    def one(x):
        if x not in known:
            with mpmath.workprec(90):
                known[x] = float(getattr(mpmath, name)(np.clip(x, -40, 40)))
        return known[x]

    return lambda x: np.array([one(value) for value in x.tolist()], float).astype(x.dtype)


def test_numpys_validation_sets(device, data):
    values, expected = {}, {}
    for path in sorted(data.glob("umath/*.csv")):
        function = path.stem.rpartition("-")[2]
        rows = list(csv.reader(path.read_text().splitlines()))
        for bits in (32, 64):
            chosen = [row[1:3] for row in rows if row and row[0] == f"np.float{bits}"]
            words = np.array([[int(word, 16) for word in row] for row in chosen], f"u{bits // 8}")
            x, y = words.view(f"f{bits // 8}").T
            values[f"{function}_{bits}"], expected[f"{function}({function}_{bits})"] = x, y
    assert len(expected) == 16
    for expression, actual in zip(expected, compute(device, list(expected), **values), strict=True):
        bound = ulp_bound(expression.partition("(")[0], actual.dtype)
        assert bound <= 2
        assert ulp_distance(actual, expected[expression]).max() <= bound, expression


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_composite_ops(device, dtype):
    expressions = ["round(x)", "round(x, 2)", "round(x, -1)", "nan_to_num(x)"]
    expressions += ["nan_to_num(x, nan=-1, posinf=9, neginf=p)", "affine(x, p, 2)", "affine(x)"]
    expressions += ["round(i32(x), -1) * (abs(x) < 1e6)", "round(i32(x), 1)"]
    values = {"x": sample(dtype, 500, special=0.2), "p": 0.3}
    reference = {"affine": lambda x, scale=1, offset=0: x * scale + offset}
    check(device, expressions, values, reference=reference)
    check(device, ["degrees(x)", "radians(x)"], values, ulp=2)


def test_fma_rounds_once(device):
    def fma(x, y, z):
        plain = x * y + z
        return np.array(
            [
                float(Fraction(a) * Fraction(b) + Fraction(c)) if np.isfinite(d) else d
                for a, b, c, d in zip(x, y, z, plain, strict=True)
            ]
        )

    x = np.append(sample(float, 200), [np.nan, np.inf, -np.inf])
    values = {"x": x, "y": sample(float, len(x), 1)}
    check(device, ["fma(x, y, -(x * y))", "fma(x, y, x)"], values, reference={"fma": fma})


def test_integer_division_at_its_edges(device):
    x, y = np.int32([-7, 7, -7, -6, 5, -5, 0, -(2**31)]), np.int32([3, -3, -3, 3, 0, 0, 0, -1])
    quotients, remainders = [-3, -3, 2, -2, 0, 0, 0, -(2**31)], [2, -2, -1, 0, 0, 0, 0, 0]
    assert np.array_equal(compute(device, ["x // y", "x % y"], x=x, y=y), [quotients, remainders])

    uniforms = {f"{name}{k}": v[k] for name, v in {"a": x, "b": y}.items() for k in range(len(x))}
    hoisted = [f"zero + a{k} {op} b{k}" for op in ("//", "%") for k in range(len(x))]
    results = compute(device, hoisted, zero=np.int32([0]), **uniforms)
    assert np.concatenate(results).tolist() == quotients + remainders


def test_casts_saturate(device):
    x = np.float32([np.nan, np.inf, -np.inf, 3e9, 300.7, -1.9])
    expected = [[0, 2**31 - 1, -(2**31), 2**31 - 1, 300, -1], [0, 255, 0, 255, 255, 0]]
    assert np.array_equal(compute(device, ["i32(x)", "u8(x)"], x=x), expected)
    on_the_host = ["zero + i32(t)", "zero + u8(t)"]
    assert np.array_equal(
        compute(device, on_the_host, zero=np.uint8([0]), t=model.Table(x)), expected
    )


def test_nan_wins(device):
    values = {"x": [np.nan, 1], "y": [0, np.nan], "z": [np.nan, 2], "w": [1, np.nan, 3]}
    expressions = ["maximum(x, y)", "clip(z, 0, 1)", "min(w)", "max(w)"]
    results = compute(device, expressions, **{name: np.float32(x) for name, x in values.items()})
    for result, expected in zip(results, [[np.nan] * 2, [np.nan, 1], np.nan, np.nan], strict=True):
        assert_same(result, np.float32(expected))


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("u + 300", "does not fit u8"),
        ("u + n", "does not fit u8"),
        ("f & 1", "bit operators"),
        ("sign(f > 0)", "no sign"),
        ("round(f, n)", "known when"),
    ],
)
def test_refusals(expression, complaint):
    with pytest.raises(perch.Error, match=complaint):
        compute("cpu", expression, u=np.uint8([1]), f=np.float32([1]), n=-1)
