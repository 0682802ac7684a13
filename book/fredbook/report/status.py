"""A notebook's progress: one line that is rewritten in place, under a forecast that is seen."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from IPython.display import display

# Run All leaves the view at the notebook's end, far below the cell that computes.
SCROLL = """<script>
[...document.querySelectorAll(".fredlib-status")].pop()?.closest(".jp-Cell")
  ?.scrollIntoView({ block: "end" });
</script>"""


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Gives a function that shows its text in place of the last. papermill logs none of them."""

    def shown(text: str) -> dict[str, str]:
        return {"text/html": f'<pre class="fredlib-status">{html.escape(text)}</pre>'}

    line = display(shown(""), raw=True, display_id=True)
    script = display({"text/html": SCROLL}, raw=True, display_id=True)
    try:
        yield lambda text: line.update(shown(text), raw=True)
    finally:
        # A saved notebook must not jump when it is opened.
        script.update({"text/html": ""}, raw=True)
