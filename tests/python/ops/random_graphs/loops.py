"""Makers of nodes whose op has a loop. Their operands are chosen so that the results are exact, and
so one such node can feed another, as its signal or as its table."""

from random_graphs.nodes import Node


def few_entries(draft):
    """Up to four numbers from an earlier array."""
    return f"ravel({draft.array()})[:{draft.choose.randint(1, 4)}]"


def rising_table(draft):
    computed = f"sort(ravel({draft.array()})[:70])"
    return draft.choose.choice(["e", "e", "e[::2]", "compress(less(e, k), e)", computed])


def filtered(draft):
    # A product with -1, 0 or 1 is exact, so fusing it with the sum changes nothing.
    taps = draft.choose.choice(["w", "w", "w", "flip(w)", f"sign(f32({few_entries(draft)}))"])
    x = draft.array()
    return Node(f"fir({x}, {taps}, {draft.axis_of(x)})")


def polynomial(draft):
    coefficients = draft.choose.choice(["w", "w", "[0.5, p, -2]", few_entries(draft)])
    return Node(f"poly({draft.array()}, {coefficients})")


def interpolated(draft):
    # Quarters, small integers and steps that are powers of two leave nothing to round.
    x = f"divide(i8({draft.array()}), 4)"
    ys = draft.choose.choice(["remainder(e, 5)", "i8(fir(e, w))", "i8(searchsorted(e, flip(e)))"])
    if draft.choose.random() < 0.3:
        return Node(f"interp({x}, compress(less(e, k), e), compress(less(e, k), {ys}))")
    return Node(f"interp({x}, e, {ys})")


def searched(draft):
    choose, x = draft.choose, draft.array()
    side = choose.choice(["left", "right"])
    bins = choose.choice(["e", "flip(e)", "compress(less(e, k), e)"])
    searches = [f"searchsorted({rising_table(draft)}, {x}, '{side}')"] * 2
    searches += [f"digitize({x}, {bins}, {side == 'right'})"] * 2 + [f"histogram({x}, e)"]
    return Node(choose.choice(searches))
