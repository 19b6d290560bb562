"""A missing name gets a true hint, or none."""

import re
import warnings

import numpy as np
import perch
import pytest
import scipy.interpolate
import scipy.linalg
import scipy.ndimage
import scipy.signal
import scipy.special
import scipy.stats
from documented import op_names
from harness import assert_same, compute, pipeline_text

TORCH = """
    absolute addcdiv addmm amax aminmax argsort baddbmm bernoulli bmm bucketize cat cdist celu chunk
    clamp clone conj cummax cummin cumprod dist div dropout elu eq erfinv expand flatten fold frac
    gather ge gelu glu gt histc index_add isin kthvalue le lerp lgamma logit logsumexp lt mish mm
    mode movedim msort mul mv narrow ne neg norm numel permute prelu rand randn range relu renorm
    roll rsqrt scatter select selu sgn sigmoid silu sinc softmax softplus split squeeze std_mean sub
    take tanhshrink tile topk unbind unfold unsqueeze var_mean vdot view xlogy
"""


def help_for(formula):
    with pytest.raises(perch.Error) as refusal:
        perch.loads(pipeline_text({"y": formula}, {"x": np.zeros(1)}), device="cpu").plan()
    return str(refusal.value).partition("help: ")[2]


@pytest.fixture(scope="module")
def foreign_helps():
    modules = [np, np.linalg, np.fft, np.ma, scipy.special, scipy.signal, scipy.ndimage]
    modules += [scipy.stats, scipy.linalg, scipy.interpolate]
    names = {name for module in modules for name in module.__all__ if name.islower()}
    names = (names | set(TORCH.split()) | {"ln"}) - op_names()
    helps = {}
    for name in sorted(names):
        try:
            perch.loads(pipeline_text({"y": f"{name}(x)"}, {"x": np.zeros(1)}), device="cpu")
        except perch.Error as error:
            helps[name] = str(error).partition("help: ")[2]
    return helps


def test_another_librarys_function_is_never_taken_for_a_slip(foreign_helps):
    assert len(foreign_helps) > 1000
    guesses = {name: text for name, text in foreign_helps.items() if "did you mean" in text}
    assert guesses.keys() <= {"radian", "round_"}  # these do mean radians and round
    assert [foreign_helps[name] for name in ("outer", "put")] == ["", ""]


def test_each_translation_gives_the_values_of_the_original(foreign_helps):
    x = np.array([-1.5, 0.25, 2.0, 3.0])
    values = {"x": x, "a": x, "b": x + 2, "w": 0.25, "lo": 0.0, "hi": 1.0, "m": x.reshape(2, 2)}
    values |= {"k": np.arange(4), "n": 1, "edges": x[1:3], "taps": x[:2]}
    originals = vars(scipy.ndimage) | vars(np) | vars(scipy.special)
    originals |= {
        "bucketize": lambda x, edges: np.digitize(x, edges, right=True),
        "cat": np.concatenate,
        "clamp": np.clip,
        "div": np.divide,
        "flatten": np.ravel,
        "lerp": lambda a, b, w: (1 - w) * a + w * b,
        "lfilter": scipy.signal.lfilter,
        "ln": np.log,
        "mul": np.multiply,
        "neg": np.negative,
        "numel": np.size,
        "permute": np.transpose,
        "relu": lambda x: x * (x > 0),
        "rsqrt": lambda x: x**-0.5,
        "sgn": np.sign,
        "sigmoid": scipy.special.expit,
        "sub": np.subtract,
        "unsqueeze": np.expand_dims,
    }
    pairs = re.findall(r"^for (.*), write (.*)\.$", "\n".join(foreign_helps.values()), re.MULTILINE)
    assert ("flatnonzero(x)", "nonzero(ravel(x))[0]") in pairs
    results = compute("cpu", [ours for _, ours in pairs], **values)
    for (theirs, _), actual in zip(pairs, results, strict=True):
        with np.errstate(invalid="ignore"):
            assert_same(actual, eval(theirs, originals | values), theirs, ulp=4)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("sqtr", "sqrt"),
        ("Mean", "mean"),
        ("meen", "mean"),
        ("histgram", "histogram"),
        ("search_sorted", "searchsorted"),
        ("cumsumm", "cumsum"),
        ("percentiles", "percentile"),
        ("concatinate", "concatenate"),
        ("wjere", "where"),
    ],
)
def test_a_slip_is_put_right(typed, meant):
    assert help_for(f"{typed}(x)") == f'did you mean "{meant}"?'


@pytest.mark.parametrize("op", ["max", "min"])
def test_max_of_x_and_0_warns_once(device, op):
    x = np.array([-1.0, 2.0])
    pipeline = perch.loads(pipeline_text({"y": f"{op}(x, 0)"}, {"x": x}), device=device)
    with pytest.warns(perch.PerchWarning, match=rf":3:19: .*{op}imum\(x, 0\)") as caught:
        assert pipeline(x=x)["y"] == getattr(np, op)(x)
        pipeline(x=np.ones(2**18 + 1))
    assert len(caught) == 1
    assert f"{op}imum" in pipeline.plan().to_dict()["warnings"][0]
    with pytest.raises(perch.Error, match=f"{op}imum"):
        compute(device, f"{op}(x, 255)", x=x)


def test_an_axis_that_is_plainly_one_does_not_warn(device):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        calls = ["max(x, axis=0)", "max(m, 0)", "sum(x, 0)", "max(x)"]
        results = compute(device, calls, x=np.ones(3), m=np.ones((2, 3)))
    assert [result.tolist() for result in results] == [1, [1, 1, 1], 3, 1]


def test_only_a_fault_of_shape_blames_an_assumed_shape():
    assert "was assumed" in help_for("x[..., 0] + reshape(x, (7, 11))")
    assert "was assumed" not in help_for("x[x]")
    assert "was assumed" not in help_for("x[::0]")
