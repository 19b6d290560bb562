"""The pictures of a plan, as Chromium and Graphviz draw them."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PERCH = Path(os.environ.get("PERCH_BUILD_DIR", ROOT / "build")) / "perch"
NAME = '</script><b id="mine">R&amp;D \\N größe'
PIPELINE = f"""
[pipeline]
name = '{NAME}'
outputs = ["y"]
[inputs]
x = "f32"
[uniforms]
param = 2.0
[tables]
taps = {{ expr = "1 / (i + 1)", size = 100, type = "f32", changes = "often" }}
[nodes]
y = "poly(x, taps) * sqrt(param + pi)"
"""

# Presses each architecture's button, and notes what the page then shows.
PROBE = """<script>
const seen = [...document.querySelectorAll("nav button")].map((button) => {
  button.click();
  const texts = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent);
  return {title: texts("h1"), places: texts(".place"), nodes: texts(".node b"),
          bytes: texts(".bytes .value"), injected: texts("#mine"),
          edges: document.querySelector("path").getAttribute("d")};
});
document.body.textContent = JSON.stringify(seen);
</script>"""


def plan(tmp_path, *flags):
    (tmp_path / "p.toml").write_text(PIPELINE, encoding="utf-8")
    return subprocess.check_output([PERCH, "plan", tmp_path / "p.toml", *flags], encoding="utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium")
def test_page_shows_each_architecture(tmp_path):
    page = plan(tmp_path, "--arch", "sm_13,sm_90", "--emit", "html")
    assert not re.search(r"https?:|src=|href=|@import|url\(", page)
    (tmp_path / "p.html").write_text(page + PROBE, encoding="utf-8")
    browser = [
        *("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"),
        *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "p.html").as_uri(),
    ]
    dom = subprocess.run(browser, capture_output=True, encoding="utf-8", timeout=300).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))
    plans = json.loads(plan(tmp_path, "--arch", "sm_13,sm_90", "--json"))

    assert seen[0]["places"] != seen[1]["places"]
    for shown, planned in zip(seen, plans, strict=True):
        assert shown["title"] == [f"{NAME} on {planned['arch']}"]
        assert shown["injected"] == []
        assert {"x", "k0", "y", "taps", "param"} <= set(shown["nodes"])
        assert shown["edges"].count("M") == len(shown["nodes"]) - 1
        packed = [value for value in planned["values"] if "offset" in value]
        assert sorted(shown["bytes"]) == sorted(f"{v['name']}+{v['offset']}" for v in packed)
        assert {f"{v['placement']} +{v['offset']}" for v in packed} <= set(shown["places"])


@pytest.mark.skipif(not shutil.which("dot"), reason="no Graphviz")
def test_graphviz_draws_the_dot(tmp_path):
    dot = plan(tmp_path, "--arch", "sm_90", "--emit", "dot")
    svg = subprocess.check_output(["dot", "-Tsvg"], input=dot, encoding="utf-8")
    texts = {html.unescape(text) for text in re.findall("<text[^>]*>(.*)</text>", svg)}
    assert {f"{NAME} on sm_90", "x", "k0", "y", "= sqrt(param + pi)"} <= texts
