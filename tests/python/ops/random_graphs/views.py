"""Makers of views, which nest: a view's operand is often another view."""

from random_graphs.nodes import Node

SLICES = [":", ":", "1:", ":-1", "::2", "::-1", "1::3", "-2::-2", ":3", "2:-1", "5:0:-1", "-3:"]
POSITIONS = ["{i} + 2", "{i} - 1", "abs({i} - 1)", "{i} // 2", "2 * {i}", "{n} - 1 - {i}"]
POSITIONS += ["({i} + 1) % 3", "{i} + k - 4", "minimum({i} + 1, {n} - 1)", "{i} - 5", "3 - {i}"]


def view(draft):
    choose, x = draft.choose, draft.array()
    rank = draft.value(x).ndim
    items = [*SLICES, "0", "-1", ":, None"]
    key = ", ".join(choose.choices(items, k=choose.randint(0, rank)) + ["..."])
    views = [f"{x}[{key}]"] * 4 + [f"{x}[..., {choose.choice(items)}]"] * 2
    views += [f"{x}[{key}][{choose.choice(SLICES)}][..., {choose.choice(SLICES)}]"]
    views += [f"transpose({x}, {choose.sample(range(rank), rank) or None})"] * 2
    views += [f"ravel({x})", f"reshape({x}, (-1, {choose.randint(1, 4)}))", f"flip({x})"]
    views += [f"reshape(transpose({x}), ({choose.randint(1, 3)}, -1))"]
    views += [f"index({x}, {draft.axis_of(x)})", f"diff({x}, axis={draft.axis_of(x)})"]
    return Node(choose.choice(views))


def shifted(draft):
    """A lookup at arithmetic on each element's own position."""
    choose, x = draft.choose, draft.array()
    key = ", ".join(
        choose.choice(POSITIONS if choose.random() < 0.7 else ["{i}"]).format(
            i=f"index({x}, {axis})", n=f"size({x}, {axis})"
        )
        for axis in range(max(draft.value(x).ndim, 1))
    )
    return Node(f"{x}[{key}]", reference=f"look_up({x}, {key})")


def picked(draft):
    """An index that is a uniform, and so clamps."""
    x, position = draft.array(), draft.choose.choice(["k", "k - 4", "-k"])
    return Node(f"{x}[..., {position}]", reference=f"look_up({x}, ..., {position})")
