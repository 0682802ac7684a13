"""A Sphinx extension that upgrades the plain Markdown which the notebooks use for JupyterLab."""

import html
import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

_LINK = r"\[(?P<text>[^\[\]]+)\]\([\w./]*refs\.bib#(?P<key>[\w-]+)\)"
CITATION = re.compile(rf"(?P<bracket>\()?{_LINK}(?(bracket)\))")
ALT = re.compile(r'<div class="caption" [^>]*data-alt="([^"]*)"')
HIDDEN_COLON = "\N{OBJECT REPLACEMENT CHARACTER}"


def with_citations(text: str) -> str:
    """Links into refs.bib as roles: `[Shin (2023)](...)` is textual, `([Shin, 2023](...))` not."""
    return CITATION.sub(
        lambda found: f"{{cite:{'t' if found['text'].endswith(')') else 'p'}}}`{found['key']}`",
        text,
    )


def _cite(app: Sphinx, name: str, source: list[str]) -> None:
    if name.startswith("notebooks/") or name == "book/notation":
        source[0] = with_citations(source[0])


def _list_options(app: Sphinx, name: str, source: list[str]) -> None:
    if name.startswith("book/reference/"):
        from fredbook.reference import expand  # it imports PyTorch

        source[0] = expand(source[0])


def _hide_colons(app: Sphinx, what: str, name: str, obj: Any, options: Any, lines: list) -> None:
    """Napoleon would take an attribute's words before a colon for its type."""
    if what in ("attribute", "property", "data") and lines:
        lines[0] = lines[0].replace(": ", HIDDEN_COLON)


def _show_colons(app: Sphinx, what: str, name: str, obj: Any, options: Any, lines: list) -> None:
    lines[:] = [line.replace(HIDDEN_COLON, ": ") for line in lines]


def _note_anchors(app: Sphinx, doctree: nodes.document) -> None:
    """MyST then resolves `page.ipynb#id` for the ids of raw HTML, and warns of any other."""
    slugs = app.env.metadata[app.env.docname].setdefault("myst_slugs", {})
    for raw in doctree.findall(nodes.raw):
        if found := re.match(r'<(?:a|div) [^>]*?\bid="([\w-]+)"', raw.astext()):
            slugs[found[1]] = (raw.line, found[1], found[1])


def _describe_images(app: Sphinx, doctree: nodes.document) -> None:
    """myst-nb takes alt text only from a cell's metadata, so ours comes with the caption."""
    image = None
    for node in doctree.findall(nodes.Element):
        if isinstance(node, nodes.image):
            image = node
        elif isinstance(node, nodes.raw) and image and (found := ALT.match(node.astext())):
            image["alt"] = html.unescape(found[1])


def _drop_thebe(app: Sphinx, page: str, template: str, context: Any, doctree: Any) -> None:
    """Jupyter Book always loads Thebe's scripts, which need a server and declare a name twice."""
    scripts = context.get("script_files", [])
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename}{s.attributes}".lower()]


def setup(app: Sphinx) -> dict[str, bool]:
    """Sphinx's entry point."""
    app.connect("source-read", _cite)
    app.connect("source-read", _list_options)
    app.connect("autodoc-process-docstring", _hide_colons, priority=100)
    app.connect("autodoc-process-docstring", _show_colons, priority=900)
    app.connect("doctree-read", _note_anchors)
    app.connect("doctree-read", _describe_images)
    app.connect("html-page-context", _drop_thebe, priority=900)
    return {"parallel_read_safe": True}
