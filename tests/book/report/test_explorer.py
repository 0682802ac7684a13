import json
import re
from xml.etree import ElementTree

import pytest
import torch

from fredbook.report import Choice, Slider, colour, panels
from fredbook.report.explorer import explorer_html
from fredbook.site import with_citations
from fredlib import FredlibError

TEXT = '</script><b>"a" & $b$'
X, Y = panels.Axis(TEXT, 1, 100, log=True), panels.Axis("y", 0, 1)


def view(x, style):
    series = panels.Series([1, x], torch.tensor([0, 1]), "C0", TEXT, style, ([0, 0], [1, 1]))
    drawn = [panels.plot(TEXT, X, Y, [series]), panels.images(TEXT, torch.ones(1, 1, 4, 4), [TEXT])]
    return drawn, f"{x} {style} {TEXT}"


def test_every_state_is_a_picture_and_users_text_stays_text():
    controls = {"x": Slider(TEXT, [10, 100], 100), "style": Choice("s", ["line", "rings"], "line")}
    html = explorer_html(TEXT, view, controls)
    assert "<b>" not in html and html.count("</script>") == 2 and "<p>100 line " in html
    data = json.loads(re.search(r'json">(.*?)</script>', html)[1])
    assert data["states"][1][1] == f"10 rings {TEXT}"
    pictures = [
        ElementTree.fromstring("".join(data["pieces"][n] for n in panel) + "</svg>")
        for drawn, _ in data["states"]
        for panel in drawn
    ]
    assert all(TEXT in each.itertext() for each in pictures)
    ring = pictures[2].findall(".//{*}circle")[-1]  # 10 is the middle of the logarithmic axis
    assert float(ring.get("cx")) == (panels.LEFT + panels.RIGHT) / 2
    assert float(ring.get("cy")) == panels.TOP


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(FredlibError, match="resting value"):
        explorer_html("", view, {"x": Slider("x", [1, 2], 3)})
    with pytest.raises(FredlibError, match="cannot show"):
        view(float("nan"), "line")


def test_a_label_has_its_methods_colour():
    assert colour("FreD, 3 seeds") == colour("frequency") != colour("IDC")
    assert colour("dft-complex") != colour("dft")
    with pytest.raises(FredlibError):
        colour("Frederick")


def test_links_into_the_bibliography_become_citations():
    text = "([A, 2020](../book/refs.bib#a)) and (see [B (2021)](refs.bib#b)) [c](c.md)"
    assert with_citations(text) == "{cite:p}`a` and (see {cite:t}`b`) [c](c.md)"
