"""`python -m fredbook.folding NOTEBOOK...` derives each cell's metadata from its tags.

The book folds a cell by its tags, and JupyterLab by other fields; this keeps the two in step.
"""

import sys

import nbformat

HIDDEN = {"hide-input", "remove-input", "hide-cell"}
PROMPTS = {"code_prompt_show": "Show the solution", "code_prompt_hide": "Hide the solution"}
PARAMETER_PROMPTS = {"code_prompt_show": "Parameters", "code_prompt_hide": "Hide the parameters"}


def fold(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Fold parameters, hidden code and solutions, and keep nbval off responding figures."""
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        tags = list(cell.metadata.get("tags", []))
        cell.metadata.pop("jupyter", None)
        if "parameters" in tags:
            tags.append("hide-input")
            cell.metadata["mystnb"] = PARAMETER_PROMPTS
        if "report.explore(" in cell.source:
            tags.append("nbval-ignore-output")
        if "solution" in tags:
            tags.append("hide-cell")
            cell.metadata["mystnb"] = cell.metadata.get("mystnb", {}) | PROMPTS
            cell.metadata["collapsed"] = True
            cell.metadata["jupyter"] = {"outputs_hidden": True}
        if HIDDEN.intersection(tags):
            cell.metadata["jupyter"] = cell.metadata.get("jupyter", {}) | {"source_hidden": True}
        if tags:
            cell.metadata["tags"] = list(dict.fromkeys(tags))
    return notebook


if __name__ == "__main__":
    for path in sys.argv[1:]:
        nbformat.write(fold(nbformat.read(path, 4)), path)
