"""A Sphinx extension that upgrades the plain Markdown which the notebooks use for JupyterLab."""

import html
import re
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from sphinx.application import Sphinx

from fredbook import downloads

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


def _point_index_at_rows(app: Sphinx, doctree: nodes.document) -> None:
    """Search quotes the element that an index entry points to, and the entry's own is empty."""
    for row in doctree.findall(nodes.row):
        for target in row.findall(nodes.target):
            row["ids"] += target["ids"]
            target["ids"] = []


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


def _runnable(name: str) -> bool:
    folder, _, chapter = name.rpartition("/")
    return folder == "notebooks" and chapter not in downloads.SUMMARIES


def _add_colab_button(app: Sphinx, doctree: nodes.document, name: str) -> None:
    if (repository := downloads.repository()) and _runnable(name):
        link = downloads.colab_link(repository, Path(name).name)
        button = f'<p><a class="colab" href="{link}">Open in Colab</a></p>'
        title = next(doctree.findall(nodes.title))
        title.parent.insert(title.parent.index(title) + 1, nodes.raw("", button, format="html"))


def _publish_notebooks(app: Sphinx, error: Exception | None) -> None:
    """The notebooks behind the download buttons get the repository's address."""
    if (repository := downloads.repository()) and not error:
        for name in filter(_runnable, app.env.found_docs):
            notebook = downloads.published(nbformat.read(app.env.doc2path(name), 4), repository)
            nbformat.write(notebook, Path(app.outdir, "_sources", f"{name}.ipynb"))


def setup(app: Sphinx) -> dict[str, bool]:
    """Sphinx's entry point."""
    app.connect("source-read", _cite)
    app.connect("source-read", _list_options)
    app.connect("autodoc-process-docstring", _hide_colons, priority=100)
    app.connect("autodoc-process-docstring", _show_colons, priority=900)
    app.connect("doctree-read", _note_anchors)
    app.connect("doctree-read", _point_index_at_rows)
    app.connect("doctree-read", _describe_images)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("doctree-resolved", _add_colab_button)
    app.connect("build-finished", _publish_notebooks)
    return {"parallel_read_safe": True}
