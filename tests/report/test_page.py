import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from itbench.report.card import Card
from itbench.report.figure_files import SavedFigure
from itbench.report.page import render_card_html, write_page
from itbench.report.text import format_number

pytestmark = pytest.mark.integration

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


def open_page(browser, run, size):
    """Return the page, and a list that collects every request, message and dialogue."""
    page, events = browser.new_page(viewport=size), []
    url = (run.directory / "report.html").as_uri()
    page.on("request", lambda request: request.url == url or events.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda payload: events.append(payload))
    page.goto(url)
    return page, events


def test_verdict_links_to_its_evidence_offline_and_without_errors(browser, run):
    page, events = open_page(browser, run, LAPTOP)
    card = page.locator("table.card").bounding_box()
    assert card["y"] + card["height"] < LAPTOP["height"]
    evidence = page.locator("#verdict-2-1 table")
    assert not evidence.is_visible()

    page.locator("table.card tr", has_text="learner").first.locator("a").nth(1).click()
    evidence.wait_for()
    assert 0 < evidence.bounding_box()["y"] < LAPTOP["height"]
    stored = run.criteria.query("model == 'learner' and criterion == 'single_cell_bits'").iloc[0]
    row_text = evidence.locator("tr", has_text="single-cell").first.inner_text()
    for part in (
        format_number(stored.value),
        format_number(stored.low),
        "≥ 0.4",
        stored.status,
        "stand-in",
    ):
        assert part in row_text

    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    targets = "[...document.links].every(a => document.getElementById(a.hash.slice(1)))"
    assert page.evaluate(targets)
    assert events == []


def test_ten_models_fit_the_first_screen(browser, ten):
    card = open_page(browser, ten, LAPTOP)[0].locator("table.card").bounding_box()
    assert card["y"] + card["height"] < LAPTOP["height"]


def test_names_stay_text(browser, run, awkward):
    page, events = open_page(browser, run, LAPTOP)
    assert awkward[:40] in page.locator("table.card").inner_text()
    assert page.locator("img[src=x], .legend b").count() == 0
    assert events == []


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_html_has_no_horizontal_overflow(browser, run, ten, plugin_run, size):
    for each in (run, ten, plugin_run):
        page, _ = open_page(browser, each, size)
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        overflowing = """[...document.querySelectorAll('.chip, .card th, .cell')]
            .filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)"""
        assert page.evaluate(overflowing) == []


def test_page_is_small_and_marks_a_quick_run_above_the_card(ten):
    page = (ten.directory / "report.html").read_text(encoding="utf-8")
    assert len(page.encode()) < 5_000_000
    above = page[page.index("<body") : page.index('<table class="card"')]
    assert "Quick run" in above and "Stand-in images" in above


def test_notebook_table_escapes_names_and_links_nowhere(run):
    html = render_card_html(run)
    assert "&lt;img src=x" in html and "<img" not in html and "href" not in html
    assert html.count('class="cell"') == len(run.card)


def test_plugin_names_stay_text_and_never_become_ids(browser, plugin_run, awkward):
    page, events = open_page(browser, plugin_run, LAPTOP)
    assert page.locator("img[src=x]").count() == 0 and events == []
    assert awkward[:40] in page.locator("h3", has_text="Metric").inner_text()
    assert awkward[:40] in page.locator("li", has_text="Failed: figure").inner_text()
    assert page.locator("a.cell").count() == len(plugin_run.card)
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(e => e.id)")
    assert len(ids) == len(set(ids)) and all(re.fullmatch(r"[a-z\d-]+", name) for name in ids)
    assert set(page.evaluate("[...document.links].map(a => a.hash.slice(1))")) <= set(ids)
    table = page.locator("h3:has-text('Metric') + div")
    learner = table.locator("tr", has_text="learner").first
    assert "6.50" in learner.inner_text()


def test_sections_come_from_the_figures(run, tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/plot.svg").write_text("<svg/>")
    figures = [SavedFigure("plot", section, "Title", "") for section in ("identity", "<Speed>")]
    write_page(Card([run]), [], figures, {}, tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'<h2 id="section-\d+">(.*?)\. ', page) == ["&lt;Speed&gt;", "IT signatures"]
    assert page.count('<figure class="plot">') == 2
