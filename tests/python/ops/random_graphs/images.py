"""Makers of the work on images and rows that the schedules other than the flat one are for."""

from random_graphs.nodes import Node

BORDERS = ["{i} + {d}", "{i} - {d}", "maximum({i} - {d}, 0)", "minimum({i} + {d}, {n} - 1)"]
BORDERS += ["abs({i} - {d})", "{n} - 1 - abs({n} - 1 - {i} - {d})", "({i} + {d}) % {n}"]
BORDERS += ["({i} - {d}) % {n}", "i32({i}) - {d}", "{i} + k - 4", "{n} - {d} - {i}"]
DIVISIONS = ["{i} // {d}", "({i} + 1) // 2", "{i} >> 1", "{i} - {i} % {d}", "{i} // 2 * 2 + 1"]
DIVISIONS += ["{i} ^ 1", "{i} * {d}", "{i} % {d}", "i32(f32({i}) * 0.75)"]
RANKS = ["minimum", "maximum", "median"]
SUMS = ["correlate", "convolve"]
COMBINERS = ["add", "add", "subtract", "maximum"]


def some_axis(draft, x):
    """Mostly a long one."""
    shape = draft.value(x).shape or (1,)
    return draft.choose.choices(range(len(shape)), [5 if n > 4 else 1 for n in shape])[0]


def along(x, axis, item):
    return f"{x}[{':, ' * axis}{item}]"


def combined(draft, terms):
    total = terms[0]
    for term in terms[1:]:
        total = f"{draft.choose.choice(COMBINERS)}({total}, {term})"
    return total


def stencil(draft):
    choose, x = draft.choose, draft.array()
    spans = [0] * max(draft.value(x).ndim, 1)
    for _ in range(2):
        spans[some_axis(draft, x)] = choose.choice([1, 2, 2, 3, 4, 11])

    def term():
        starts = [choose.choice([0, span, choose.randint(0, span)]) for span in spans]
        items = [f"{at}:{at - span or ''}" for at, span in zip(starts, spans, strict=True)]
        return f"{x}[{', '.join(items)}]"

    return Node(combined(draft, [term() for _ in range(choose.randint(2, 5))]))


def neighbours(draft):
    choose, x = draft.choose, draft.array()
    formulas = ["{i}"] * max(draft.value(x).ndim, 1)
    for _ in range(2):
        formulas[some_axis(draft, x)] = choose.choice(choose.choice([BORDERS, BORDERS, DIVISIONS]))
    key = ", ".join(
        formula.format(i=f"index({x}, {axis})", n=f"size({x}, {axis})", d=choose.randint(1, 4))
        for axis, formula in enumerate(formulas)
    )
    form = choose.choice(["{0}", "subtract({0}, {1})", "maximum({0}, {1})"])
    return Node(form.format(f"{x}[{key}]", x), reference=form.format(f"look_up({x}, {key})", x))


def filtered(draft):
    x = draft.array()
    return Node(f"fir({x}, w, {some_axis(draft, x)})")


def blurred(draft):
    """Its products round, so only another plan has the same bits."""
    x = draft.array()
    once = f"fir(i8({x}), [0.3, -0.7, p, 0.11], {some_axis(draft, x)})"
    return Node(f"fir({once}, [0.2, 0.6, 0.2], {some_axis(draft, x)})", 1, "1e-3")


def bordered(draft):
    """A filter of small integers, which is exact."""
    choose, x = draft.choose, draft.array()
    axes = sorted({some_axis(draft, x) for _ in range(2)})
    sizes = [choose.choice([1, 2, 3, 3, 4, 7]) for _ in axes]
    mode = choose.choice(["reflect", "mirror", "nearest", "wrap", "constant"])
    border = f"mode='{mode}', cval=3"
    weights = [choose.randint(-3, 3) for _ in range(sizes[0])]
    calls = [f"{kind}_filter(i16({x}), {sizes}, {axes}, {border})" for kind in RANKS]
    calls += [f"i32({kind}1d(i8({x}), {weights}, {axes[0]}, {border}))" for kind in SUMS]
    return Node(choose.choice(calls))


def padded(draft):
    choose, x = draft.choose, draft.array()
    axis = some_axis(draft, x)
    widths = [[0, 0]] * max(draft.value(x).ndim, 1)
    widths[axis] = [choose.randint(0, 5), choose.randint(0, 5)]
    mode = choose.choice(["constant", "edge", "reflect", "symmetric", "wrap"])
    shift = choose.choice(["1", "-3", "k"])
    return Node(choose.choice([f"pad({x}, {widths}, '{mode}')", f"roll({x}, {shift}, {axis})"]))


def patterned(draft):
    choose, x = draft.choose, draft.array()
    i, j = (f"index({x}, {some_axis(draft, x)})" for _ in range(2))
    tests = [f"{i} % 2 == {j} % 2", f"{i} % 3 == 1", f"{i} < 2", f"{i} != 5", f"{i} > {j}"]
    return Node(f"where({choose.choice(tests)}, {x}, {choose.choice(['2', 'k', f'u8({j})'])})")


def rejoined(draft):
    choose, x = draft.choose, draft.array()
    axis, by = some_axis(draft, x), choose.randint(1, 3)
    rolled, padded = [f"{by}:", f":{by}"], [f":{by}", ":", f"-{by}:"]
    items = choose.choice([rolled, padded, [f"{by}:0:-1", ":"], [":", "::-1"]])
    joined = f"concatenate([{', '.join(along(x, axis, item) for item in items)}], axis={axis})"
    return Node(f"add({x}, {joined})" if items is rolled else joined)


def stacked(draft):
    choose, x = draft.choose, draft.array()
    axis = some_axis(draft, x)
    layers = [along(x, axis, item) for item in choose.choices(["1:", ":-1", ":0:-1"], k=3)]
    where = choose.choice([-1, -1, 0, axis + 1])
    return Node(f"stack([{', '.join(layers[: choose.randint(2, 3)])}], axis={where})")


def sampled(draft):
    x = draft.array()
    item = draft.choose.choice(["::2", "1::2", "::-1", "1:", "3:-2", "::3", "-2::-2", "1", "2:3"])
    return Node(along(x, some_axis(draft, x), item))


def transposed(draft):
    x = draft.array()
    order = list(range(draft.value(x).ndim or 1))
    order = draft.choose.choice([order[::-1], order[1:] + order[:1], order[:-2] + order[:-3:-1]])
    if draft.choose.random() < 0.3:
        draft.choose.shuffle(order)
    return Node(f"transpose({x}, {order})")


def reshaped(draft):
    """Merges an axis with the next, or splits it."""
    choose, x = draft.choose, draft.array()
    axis, by = some_axis(draft, x), choose.choice([2, 3, 4, 64])
    sizes = [f"size({x}, {own})" for own in range(draft.value(x).ndim or 1)]
    if axis + 1 < len(sizes) and choose.random() < 0.5:
        sizes[axis : axis + 2] = [f"{sizes[axis]} * {sizes[axis + 1]}"]
    else:
        x = along(x, axis, f":{sizes[axis]} // {by} * {by}")
        sizes[axis : axis + 1] = choose.sample([f"{sizes[axis]} // {by}", str(by)], 2)
    return Node(f"reshape({x}, [{', '.join(sizes)}])")


def some_axes(draft, x):
    axes = sorted({some_axis(draft, x) for _ in range(draft.choose.choice([1, 1, 1, 2]))})
    return axes[0] if len(axes) == 1 else tuple(axes)


def statistic(draft, x, axes, keepdims):
    """Sums of small integers are exact in any order."""
    choices = ["add(max({x}, {rest}), 0)", "add(min({x}, {rest}), 0)", "sum(i16({x}), {rest})"]
    choices += ["sum(f32(i8({x})), {rest})", "mean(f32(i8({x})), {rest})", "any({x}, {rest})"]
    choices += ["sum(i8({x}), {rest}, where=greater({x}, k))"]
    choices += ["argmax({x}, {rest})"] * isinstance(axes, int)
    return draft.choose.choice(choices).format(x=x, rest=f"axis={axes}, keepdims={keepdims}")


def reduced(draft):
    x = draft.array()
    return Node(statistic(draft, x, some_axes(draft, x), draft.choose.random() < 0.3))


def centred(draft):
    """Uses statistics of each row again, and sometimes reduces the outcome too."""
    choose, x = draft.choose, draft.array()
    axes = some_axes(draft, x)
    for _ in range(choose.choice([1, 1, 2])):
        x = f"{choose.choice(COMBINERS)}({x}, {statistic(draft, x, axes, True)})"
    return Node(statistic(draft, x, axes, False) if choose.random() < 0.2 else x)


def combined_again(draft):
    """Broadcasts the last node against an earlier one, so that a total is both stored and used."""
    x = draft.choose.choice(draft.usable)
    return Node(combined(draft, [x, draft.usable[-1]]))


def normalised(draft):
    x = draft.array()
    terms = f"{draft.choose.choice(['f32', 'f64'])}(i8({x}))"
    rest = f"axis={some_axes(draft, x)}, keepdims=True"
    expression = f"({terms} - mean({terms}, {rest})) / sqrt(var({terms}, {rest}) + 1)"
    return Node(expression, 4, "1e-9", is_summed=True)


def accumulated(draft):
    choose, x = draft.choose, draft.array()
    terms = choose.choice([f"i32({x})", f"u8({x})", f"f32(i8({x}))", f"greater({x}, k)"])
    total = f"cumsum({terms}, axis={some_axis(draft, x)})"
    return Node(choose.choice([total, f"subtract({total}, {x})", f"i16({total})"]))
