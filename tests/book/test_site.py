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
    assert large.size["width"] > 2 * small.size["width"]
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
