"""The reports in headless Chromium and Firefox."""

from functools import cache

import pytest

import browsers
from commands import command
from reports import HOSTILE, hostile_scenario, long_scenario, reported, run_reported, split_scenario
from saved_results import STORED

pytestmark = pytest.mark.browser

PHONE, SHEET, DESKTOP = 360, 673, 1280
SWEEP = "--parties", 3, "--strategies", "all", "--protocols", "additive", "--seed", 1
SIGNED = STORED / "statistics" / "joint.json"
LONG_NAMES = [
    *("Northumberland", "Kensington and Chelsea", "Wolverhampton", "Gloucestershire"),
    *("Aberdeenshire", "Carmarthenshire", "Middlesbrough"),
]


def published(folder, result, *options):
    assert command("publish", result, "--out", folder / "report.html", *options).status == 0


def councils(folder):
    parties = (
        f'[[party]]\nname = "{it}"\nvalues = {{ budget = 123_456_789 }}\n' for it in LONG_NAMES
    )
    (path := folder / "councils.toml").write_text(
        f"[columns]\nbudget = {{ bounds = [0, 999_999_999] }}\n{''.join(parties)}"
        '[release]\nepsilon = 1\n[[query]]\nname = "total"\nstatistic = "sum"\ncolumn = "budget"\n'
    )
    return path


MAKERS = {
    "public": lambda it: published(it, SIGNED, "--study", SIGNED.with_suffix(".toml")),
    "cheater": lambda it: run_reported(it, "cheater", "adversary.effort=0"),
    "payroll": lambda it: run_reported(it, "payroll"),
    "pay-gap": lambda it: run_reported(it, "pay-gap", options=["--explain"]),
    "lending": lambda it: run_reported(it, "lending"),
    "past-half": lambda it: run_reported(it, "past-half"),
    "councils": lambda it: run_reported(it, councils(it), options=["--explain"]),
    "fhe": lambda it: run_reported(it, "salaries", "protocol.name=fhe", options=["--explain"]),
    "hostile": lambda it: run_reported(it, hostile_scenario(it), options=["--ledger", it / "l"]),
    "crowd": lambda it: run_reported(it, split_scenario(it, "parties = 100\ncommittee = 31")),
    "long": lambda it: run_reported(it, long_scenario(it, 200)),
    "sweep": lambda it: reported(it, "sweep", "salaries", *SWEEP),
    "audit": lambda it: reported(it, "audit", "salaries", "--trials", 200),
    "reconstruct": lambda it: reported(it, "reconstruct", "--rows", 30),
    "overfit": lambda it: reported(it, "overfit", "--rows", 400, "--variables", 2000),
}

OVERFLOW = "() => document.documentElement.scrollWidth - document.documentElement.clientWidth"
# Firefox cannot be told to lay a page out as for print, so its rules are switched instead.
AS_PRINTED = """() => {
    for (const rule of document.styleSheets[0].cssRules) {
        if (rule.media) rule.media.mediaText = rule.media.mediaText == "print" ? "all" : "not all";
    }
}"""
BROKEN_WORDS = """() => {
    const nodes = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const [range, broken] = [document.createRange(), []];
    // Past this many, a page only goes on with its steps.
    for (let node, left = 3000; left-- && (node = nodes.nextNode()); ) {
        if (node.parentElement.closest("script, svg")) continue;
        for (const word of node.data.matchAll(/[\\p{L}\\d]+([,.]\\d+)*/gu)) {
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            const boxes = [...range.getClientRects()].filter(it => it.width);
            if (boxes.some(it => it.top >= boxes[0].bottom - 2)) broken.push(word[0]);
        }
    }
    return broken;
}"""
OVERLAPPING_NAMES = """() => {
    const range = document.createRange();
    const boxes = [...document.querySelectorAll(".lanes b")].map(name => {
        range.selectNodeContents(name);
        return range.getBoundingClientRect();
    });
    return boxes.slice(1).filter((box, at) => box.left < boxes[at].right).length;
}"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    @cache
    def made(name):
        MAKERS[name](folder := tmp_path_factory.mktemp(name))
        return (folder / "report.html").as_uri()

    return made


@pytest.fixture(scope="module")
def chromium():
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with browsers.firefox(tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


@pytest.fixture(params=["chromium", "firefox"])
def visit(request, address):
    def opened(name, width=DESKTOP, link=""):
        (browser := request.getfixturevalue(request.param)).open(address(name) + link, width)
        return browser

    return opened


@pytest.fixture
def watched(chromium, address):
    """Opens a report. The test fails if the page asks for anything else, or logs anything."""
    pages, requests, complaints = [], [], []

    def opened(name, **options):
        pages.append(page := chromium.driver.new_page(offline=True, **options))
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", complaints.append)
        page.on("pageerror", complaints.append)
        page.goto(address(name))
        return page

    yield opened
    for page in pages:
        page.close()
    assert (len(requests), complaints) == (len(pages), [])


def step(page):
    return int(page.text("#detail .kicker").split()[1].replace(",", ""))


@pytest.mark.parametrize("name", MAKERS)
def test_it_fits_a_phone_and_a_sheet_of_paper_and_breaks_no_word(visit, name):
    for width in PHONE, SHEET:
        page = visit(name, width)
        if width == SHEET:
            page.run(AS_PRINTED)
            assert page.count(".step") <= 40
        assert page.run(OVERFLOW) == 0
        # A hash is wider than a phone, and the hostile names have no spaces.
        assert name == "hostile" or [it for it in page.run(BROKEN_WORDS) if len(it) < 64] == []
        assert page.run(OVERLAPPING_NAMES) == 0
        assert "`" not in page.text("body")


def test_the_check_for_broken_words_finds_one(visit):
    page = visit("cheater", PHONE)
    page.run("() => { document.querySelector('h1').textContent = '1,234'.repeat(20) }")
    assert page.run(BROKEN_WORDS) == ["1,234" * 20]


@pytest.mark.parametrize("name", ["past-half", "sweep", "audit", "public", "overfit"])
def test_it_loads_nothing_and_logs_nothing(watched, name):
    assert watched(name).locator("h1").is_visible()


def test_arrow_keys_work_on_arrival_and_the_address_follows(visit):
    page = visit("cheater")
    assert page.run("() => location.hash") == ""
    for key in "ArrowLeft", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft":
        page.press(key)
    assert (step(page), page.text("#detail h3"), page.count(".step.later")) == (3, "echo", 11)
    page.wait_for("location.hash == '#step-3'")
    top = page.run("() => document.querySelector('.step.current').getBoundingClientRect().top")
    assert 0 < top < 700


def test_the_diagram_steps_by_button_click_and_link(visit):
    page = visit("cheater", link="#step-9")
    page.click("#back")
    assert step(page) == 8
    page.click("#incident")
    assert "ana, bo and cy catch dee" in page.text("#detail")
    page.click("#next")
    assert step(page) == 12
    page.click("[data-number='13']")
    page.wait_for("location.hash == '#step-13'")


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_slider_hits_the_bar_under_the_pointer_and_its_handle_follows(visit, width):
    page = visit("cheater", width)

    def bar(number):
        return f".scrubber rect:nth-child({number})"

    for number, press in (14, page.click), (1, page.tap), (2, page.click), (13, page.tap):
        press(bar(number))
        assert step(page) == number
        assert page.centre(".handle")[0] == pytest.approx(page.centre(bar(number))[0], abs=1)
    x, (start, y) = page.centre(bar(4))[0], page.centre(".handle")
    page.drag((start, y), (x, y + 60))
    assert step(page) == 4
    page.press("End")
    assert step(page) == 14


def test_a_picked_party_sees_only_its_own_messages(visit):
    page = visit("cheater", link="#step-11")
    arrows = ".step.current [data-to]"
    assert (page.count(arrows), page.count(".step.current .incident")) == (12, 2)
    page.run("() => document.querySelector('#view').focus()")
    page.press("ArrowDown")
    page.wait_for("location.hash == '#step-11-view-1'")
    for shown in page, visit("cheater", link="#step-11-view-1"):
        lines = [it for it in shown.text("#detail").splitlines() if "→" in it]
        assert [it.split()[0] for it in lines] == ["ana", "bo", "cy", "dee"]
        assert all(it.endswith("→ ana") for it in lines[1:])
        assert shown.count(arrows) == 6
        assert "false share" not in shown.text(".stepper")


def test_a_number_in_the_working_leads_to_the_message_that_carried_it(visit):
    page = visit("past-half", PHONE)
    page.tap(".working a")
    page.wait_for("location.hash == '#step-1'")
    assert page.count("#detail li.used") == page.count(".step.current use.used") == 6


def test_a_cell_of_a_sweep_opens_by_click_tap_and_keyboard(visit):
    page, opened = visit("sweep", PHONE), "#cells :popover-open"
    assert page.count(opened) == 0
    page.click("[popovertarget=cell-1]")
    assert "additive, observe: 1 of 3 corrupt" in page.text(opened)
    assert page.text(f"{opened} code").startswith("blindsum run salaries --broker memory --seed 1")
    for key in "Escape", "Tab", "Enter":
        page.press(key)
    assert "additive, observe: 2 of 3 corrupt" in page.text(opened)
    page.tap(f"{opened} button")
    page.wait_for(f"!document.querySelector('{opened}')")
    page.tap("[popovertarget=cell-2]")
    page.wait_for(f"document.querySelector('{opened}')?.id == 'cell-2'")
    square = page.centre(".cell:nth-child(2) rect")
    assert page.centre("[popovertarget=cell-2]") == pytest.approx(square, abs=1.5)


def test_print_and_a_browser_without_scripts_show_every_step(watched):
    printed = watched("cheater")
    printed.select_option("#view", "1")
    printed.emulate_media(media="print")
    for page in printed, watched("cheater", java_script_enabled=False):
        assert page.locator(".step:visible").count() == 14
        assert page.locator(".step .incident:visible").count() == 2
        assert page.locator(".glossary").is_visible()
        assert not page.locator("#next").is_visible()
        frame, last = (page.locator(it).last.bounding_box() for it in (".diagram", ".step"))
        assert last["y"] < frame["y"] + frame["height"]


def test_names_stay_text_at_every_step_even_without_the_page_policy(watched):
    page = watched("hostile", bypass_csp=True)
    assert page.title() == HOSTILE[2]
    page.select_option("#view", "2")
    for _ in range(page.locator(".step").count()):
        assert any(name in page.locator("#detail").text_content() for name in HOSTILE)
        page.keyboard.press("ArrowRight")
    assert page.evaluate("[window.pwned, document.images.length]") == [None, 0]
