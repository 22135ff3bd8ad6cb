"""The reports in headless Chromium."""

import shutil

import pytest

from commands import command
from reports import HOSTILE, hostile_scenario, long_scenario, reported, run_reported, split_scenario
from saved_results import STORED

pytestmark = pytest.mark.browser

PHONE, DESKTOP = {"width": 360, "height": 700}, {"width": 1280, "height": 800}
SWEEP = "--parties", "3..4", "--strategies", "all", "--protocols", "additive", "--seed", 1


def published(folder, result, *options):
    assert command("publish", result, "--out", folder / "report.html", *options).status == 0


SIGNED = STORED / "statistics" / "joint.json"
MAKERS = {
    "public": lambda it: published(it, SIGNED, "--study", SIGNED.with_suffix(".toml")),
    "cheater": lambda it: run_reported(it, "cheater", "adversary.effort=0"),
    "payroll": lambda it: run_reported(it, "payroll"),
    "pay-gap": lambda it: run_reported(it, "pay-gap", options=["--explain"]),
    "hostile": lambda it: run_reported(it, hostile_scenario(it), options=["--ledger", it / "l"]),
    "crowd": lambda it: run_reported(it, split_scenario(it, "parties = 100\ncommittee = 31")),
    "long": lambda it: run_reported(it, long_scenario(it, 1100)),
    "sweep": lambda it: reported(it, "sweep", "salaries", *SWEEP),
    "audit": lambda it: reported(it, "audit", "salaries", "--trials", 200),
    "reconstruct": lambda it: reported(it, "reconstruct", "--rows", 30),
    "overfit": lambda it: reported(it, "overfit", "--rows", 400, "--variables", 2000),
}


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in MAKERS}
    for name, make in MAKERS.items():
        make(folders[name])
    return {name: (folder / "report.html").as_uri() for name, folder in folders.items()}


@pytest.fixture(scope="module")
def browser(addresses):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, addresses):
    """Opens a report. The test fails if the page asks for anything else, or logs anything."""
    pages, requests, complaints = [], [], []

    def opened(name, viewport=DESKTOP, link="", **options):
        pages.append(page := browser.new_page(viewport=viewport, offline=True, **options))
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", complaints.append)
        page.on("pageerror", complaints.append)
        page.goto(addresses[name] + link)
        return page

    yield opened
    for page in pages:
        page.close()
    assert (len(requests), complaints) == (len(pages), [])


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


def current(page):
    return page.locator("#detail .kicker").inner_text(), page.locator("#detail h3").inner_text()


@pytest.mark.parametrize("name", MAKERS)
def test_it_fits_a_phone_and_a_sheet_of_paper(visit, name):
    page = visit(name, PHONE)
    assert overflow(page) == 0
    page.set_viewport_size({"width": 673, "height": 1000})
    page.emulate_media(media="print")
    assert overflow(page) == 0
    assert page.locator(".step:visible").count() <= 40


@pytest.mark.parametrize(("name", "table"), [("payroll", ".estimates"), ("public", ".findings")])
def test_a_phone_breaks_no_label_or_figure_of_an_estimate(visit, name, table):
    lines = """cells => cells.map(cell => {
        const text = document.createRange();
        text.selectNodeContents(cell);
        return text.getClientRects().length;
    })"""
    cells = visit(name, PHONE).locator(f"{table} td:not(.plot):visible")
    assert set(cells.evaluate_all(lines)) == {1}


def test_the_diagram_steps_by_button_key_slider_and_click(visit):
    page = visit("cheater")
    page.click("#back")
    assert current(page) == ("Step 1 of 14", "input")
    page.click("#next")
    page.keyboard.press("ArrowRight")
    assert current(page) == ("Step 3 of 14", "echo")
    assert page.locator(".step.later").count() == 11
    page.click("#incident")
    assert "ana, bo and cy catch dee" in page.locator("#detail").inner_text()
    frame, step = (page.locator(it).bounding_box() for it in (".diagram", ".step.current"))
    assert frame["y"] < step["y"] < frame["y"] + frame["height"] - step["height"]
    page.press("#position", "End")
    assert current(page)[0] == "Step 14 of 14"
    page.click("[data-number='12']")
    assert current(page)[1] == "finish"


def test_a_link_opens_at_its_step(visit):
    assert current(visit("cheater", link="#step-11"))[1] == "open"


def test_print_and_a_browser_without_scripts_show_every_step(visit):
    printed = visit("cheater", link="#step-2")
    printed.emulate_media(media="print")
    for page in printed, visit("cheater", java_script_enabled=False):
        assert page.locator(".step:visible").count() == 14
        assert page.locator(".glossary").is_visible()
        assert not page.locator("#next").is_visible()
        frame, last = (page.locator(it).last.bounding_box() for it in (".diagram", ".step"))
        assert last["y"] < frame["y"] + frame["height"]


def test_names_stay_text_at_every_step_even_without_the_page_policy(visit):
    page = visit("hostile", bypass_csp=True)
    assert page.title() == HOSTILE[2]
    for _ in range(page.locator(".step").count()):
        assert any(name in page.locator("#detail").inner_text() for name in HOSTILE)
        page.click("#next")
    assert page.evaluate("[window.pwned, document.images.length]") == [None, 0]
