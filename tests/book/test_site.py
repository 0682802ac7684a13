"""The rendered site in a real browser, offline. `make browser` builds it and names its folder."""

import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait

SITE = Path(os.environ.get("FREDLIB_SITE", "")).resolve()
pytestmark = pytest.mark.skipif("FREDLIB_SITE" not in os.environ, reason="`make browser` runs it")
PAGES = [*sorted(SITE.glob("notebooks/*.html")), *sorted(SITE.glob("book/**/*.html"))]
FLAGS = (
    "--headless=new --no-sandbox --disable-gpu --disable-dev-shm-usage --no-first-run --no-pings "
    "--disable-background-networking --disable-component-update --disable-sync --no-proxy-server "
    "--allow-file-access-from-files"
)
SETTLE = """
const done = arguments[0], frame = () => new Promise(requestAnimationFrame);
Promise.resolve(window.MathJax?.startup?.promise).then(frame).then(frame).then(frame).then(done);
"""
FAULTS = """
const faults = [], page = document.documentElement, article = document.querySelector("article");
const name = (e) => `${e.tagName} ${e.textContent.trim().slice(0, 60)}`;
if (page.scrollWidth > page.clientWidth + 1) faults.push("the page scrolls sideways");
const edge = Math.min(page.clientWidth, article.getBoundingClientRect().right) + 4;
for (const e of article.querySelectorAll("table, img, pre, p, dt, mjx-math, select, input")) {
  if (!e.checkVisibility() || e.closest(".scrolls")) continue;
  const cut = e.scrollWidth > e.clientWidth + 4 && e.tagName == "PRE";
  if (cut || e.getBoundingClientRect().right > edge) faults.push(`cut with no cue: ${name(e)}`);
}
for (const e of article.querySelectorAll(".scrolls")) {
  if (!e.previousElementSibling?.matches(".scroll-cue")) faults.push(`no cue: ${name(e)}`);
  if (e.tagName == "PRE" && page.clientWidth > 1000) faults.push(`cut code: ${name(e)}`);
}
for (const e of article.querySelectorAll("img")) {
  if (e.complete && !e.naturalWidth) faults.push(`broken image: ${e.alt}`);
  if (e.alt.includes("_images/")) faults.push(`no alt text: ${e.alt}`);
}
for (const e of article.querySelectorAll("mjx-merror")) faults.push(`bad maths: ${name(e)}`);
return faults;
"""


def open_browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert chromium and driver, "install chromium and chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in (*FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(executable_path=driver))


def faults_at(browser, width):
    size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.execute_async_script(SETTLE)
    errors = [entry["message"] for entry in browser.get_log("browser")]
    return errors + browser.execute_script(FAULTS)


def dead_controls(browser):
    """Works each control by keyboard, and returns those that change nothing."""
    dead = []
    for figure in browser.find_elements("css selector", ".explorer"):
        controls = figure.find_elements("css selector", "input, select")
        dead += [] if controls else ["a figure has no controls"]
        for control in controls:
            seen = set()
            for key in (Keys.HOME, Keys.END):
                control.send_keys(key)
                pictures = figure.find_elements("tag name", "img")
                seen.add(tuple(each.get_attribute("src") for each in pictures))
            dead += [] if len(seen) == 2 else [f"no response to {control.accessible_name}"]
    return dead


@pytest.fixture(scope="module")
def browser():
    with open_browser() as opened:
        yield opened


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_has_no_error_fits_both_widths_and_responds(browser, page):
    browser.get(page.as_uri())
    assert faults_at(browser, 1280) + dead_controls(browser) + faults_at(browser, 390) == []


def test_a_figure_enlarges_and_closes(browser):
    browser.get((SITE / "notebooks" / "transforms.html").as_uri())
    faults_at(browser, 390)
    small = browser.find_element("css selector", ".cell_output img")
    small.send_keys(Keys.ENTER)
    large = browser.find_element("css selector", "dialog[open] img")
    assert large.size["width"] > 1.4 * small.size["width"]
    browser.find_element("css selector", "dialog button").click()
    WebDriverWait(browser, 5).until_not(lambda _: browser.find_elements("tag name", "dialog"))


def test_a_spoilt_page_is_noticed(browser):
    browser.get((SITE / "notebooks" / "transforms.html").as_uri())
    browser.execute_script("""
        document.querySelector("article p").style.width = "2000px";
        console.error("planted");
        const control = document.querySelector(".explorer input");
        for (const kind of ["input", "change"])
          control.addEventListener(kind, (event) => event.stopPropagation());
    """)
    found = " ".join(faults_at(browser, 390) + dead_controls(browser))
    assert "planted" in found and "cut with no cue" in found and "no response" in found


def test_after_back_the_controls_match_the_plot(browser):
    def state():
        slider = browser.find_element("css selector", ".explorer input")
        return slider.get_attribute("value"), browser.find_element(
            "css selector", ".explorer p"
        ).text

    browser.get((SITE / "notebooks" / "index.html").as_uri())
    resting = state()
    browser.find_element("css selector", ".explorer input").send_keys(Keys.HOME)
    moved = state()
    browser.get((SITE / "book" / "errata.html").as_uri())
    browser.back()
    faults_at(browser, 1280)
    assert moved != resting and state() in (moved, resting)


def test_a_search_opens_a_page_at_its_match(browser):
    browser.get((SITE / "book" / "notation.html").as_uri() + "?highlight=harmonics")
    in_view = """
        const top = document.querySelector("article .highlighted")?.getBoundingClientRect().top;
        return scrollY > 0 && top > 0 && top < innerHeight;
    """
    WebDriverWait(browser, 20).until(lambda _: browser.execute_script(in_view))


@pytest.mark.parametrize(("query", "option"), [("rate", "rate"), ("--real-batch", "real_batch")])
def test_a_search_for_an_option_leads_first_to_its_row(browser, query, option):
    browser.get(f"{(SITE / 'search.html').as_uri()}?q={query}")
    found = WebDriverWait(browser, 20).until(
        lambda _: browser.find_elements("css selector", "ul.search li a")
    )
    browser.get(found[0].get_attribute("href"))
    assert browser.find_element("css selector", "tr:target td").text == option


def test_on_a_phone_a_table_keeps_its_labels_and_a_figure_its_size(browser):
    browser.get((SITE / "notebooks" / "transforms.html").as_uri())
    browser.execute_script("""
        for (const fold of document.querySelectorAll("article details")) fold.open = true;
        document.querySelector("article table").style.minWidth = "900px";
    """)
    faults_at(browser, 390)
    moved, scale = browser.execute_script("""
        const table = document.querySelector("article table"), label = table.querySelector("td");
        const before = label.getBoundingClientRect().left;
        table.parentElement.scrollLeft = 300;
        const image = document.querySelector(".wide-figure img");
        return [before - label.getBoundingClientRect().left, image.width / image.naturalWidth];
    """)
    assert abs(moved) < 5 and scale > 0.6
