"""Imports point downwards, as the guide's table of the layout says."""

import ast
import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__"): path
    for base, package in ((ROOT, "fredlib"), (ROOT / "book", "fredbook"))
    for path in (base / package).rglob("*.py")
}


def imports(module):
    """The project's modules that it imports when it runs, inside functions too."""
    tree = ast.parse(FILES[module].read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            node.body = []
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {n if n in FILES else node.module for n in names}
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            found |= {name.value for name in node.args if isinstance(name, ast.Constant)}
    return {name for name in found if name.startswith(("fredlib.", "fredbook"))}


def unit(module):
    return module.split(".")[1] if module.startswith("fredlib.") else module.split(".")[0]


def test_each_part_imports_only_from_the_rows_below_it():
    table = (ROOT / "book" / "guide" / "maintaining.md").read_text().split("\n## ")[1]
    rows = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    depth = {name: n for n, row in enumerate(rows) for name in re.findall(r"`(\w+)/?`", row)}
    for module in FILES.keys() - {"fredlib", "fredlib.__main__"}:
        for other in imports(module):
            assert unit(other) == unit(module) or depth[unit(other)] > depth[unit(module)], module


def test_there_is_no_circle():
    assert all(imports(module) <= FILES.keys() for module in FILES)
    graph = {module: imports(module) for module in FILES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)
