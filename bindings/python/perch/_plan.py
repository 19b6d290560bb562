"""A plan, as text, data, code or a picture."""

import html
import json
from collections.abc import Callable
from typing import Any, Literal

Format = Literal["text", "json", "dot", "html", "cuda", "ptx", "thrust"]


class Plan:
    """Where each value lives, and why. It prints as text, and is a picture in a notebook."""

    __module__ = "perch"

    def __init__(self, render: Callable[[str], str]) -> None:
        self._render = render
        self._text = render("text")

    def emit(self, format: Format) -> str:
        """What `perch plan` prints with `--json` or `--emit`."""
        return self._render(format)

    def to_dict(self) -> Any:
        """The JSON form: a dict, or a list of them for several architectures."""
        return json.loads(self.emit("json"))

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(self.emit("html"))}" '
            'title="Perch plan" style="width: 100%; height: 40em; border: 0"></iframe>'
        )
