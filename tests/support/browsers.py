"""Headless Chromium and Firefox, behind the few actions that a reader has."""

import json
import shutil
import time
from contextlib import contextmanager

_CENTRE = """selector => {
    const it = document.querySelector(selector);
    it.scrollIntoView({block: "center"});
    const box = it.getBoundingClientRect();
    return [box.x + box.width / 2, box.y + box.height / 2];
}"""


class Browser:
    def text(self, selector):
        return self.run("it => document.querySelector(it).innerText", selector)

    def count(self, selector):
        """Count those that are displayed."""
        shown = (
            "it => [...document.querySelectorAll(it)].filter(e => e.getClientRects().length).length"
        )
        return self.run(shown, selector)

    def centre(self, selector):
        return self.run(_CENTRE, selector)

    def click(self, selector):
        self.drag(self.centre(selector))

    def tap(self, selector):
        self.touch(self.centre(selector))

    def wait_for(self, condition):
        deadline = time.monotonic() + 20
        while not self.run(f"() => {condition}"):
            assert time.monotonic() < deadline, condition
            time.sleep(0.05)


class _Chromium(Browser):
    def __init__(self, driver):
        self.driver, self.page = driver, driver.new_page(offline=True, has_touch=True)

    def open(self, address, width, height=700):
        self.page.set_viewport_size({"width": width, "height": height})
        self.page.goto("about:blank")
        self.page.goto(address)

    def run(self, function, argument=None):
        return self.page.evaluate(function, argument)

    def drag(self, start, *onward):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        for point in onward:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def touch(self, point):
        self.page.touchscreen.tap(*point)

    def press(self, key):
        self.page.keyboard.press(key)


class _Firefox(Browser):
    def __init__(self, driver):
        self.driver = driver

    def open(self, address, width, height=700):
        # A window cannot be as narrow as a phone, but the part that shows the page can.
        with self.driver.using_context("chrome"):
            size = f"min-width: {width}px; max-width: {width}px; max-height: {height}px"
            self.driver.execute_script("gBrowser.selectedBrowser.style = arguments[0]", [size])
        self.driver.navigate("about:blank")
        self.driver.navigate(address)
        self.wait_for(f"innerWidth == {width}")

    def run(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})({json.dumps(argument)})")

    def drag(self, start, *onward, kind="mouse"):
        pointer = self.driver.actions.sequence("pointer", kind, {"pointerType": kind})
        pointer.pointer_move(*map(round, start)).pointer_down()
        for point in onward:
            pointer.pointer_move(*map(round, point))
        pointer.pointer_up().perform()

    def touch(self, point):
        self.drag(point, kind="touch")

    def press(self, key):
        from marionette_driver.keys import Keys

        name = key.replace("Arrow", "Arrow_").upper()
        self.driver.actions.sequence("key", "keys").send_keys(getattr(Keys, name)).perform()


def _program(name):
    path = shutil.which(name)
    assert path, f"These tests need {name} on PATH."
    return path


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield _Chromium(playwright.chromium.launch(executable_path=_program("chromium")))


@contextmanager
def firefox(folder):
    from marionette_driver.marionette import Marionette

    driver = Marionette(
        bin=_program("firefox-esr"),
        app="fxdesktop",
        port=0,
        headless=True,
        workspace=str(folder),
        gecko_log=str(folder / "firefox.log"),
        app_args=["--remote-allow-system-access"],
        # Left to itself, it would call home.
        prefs={"network.dns.disabled": True},
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=1400, height=1000)
        yield _Firefox(driver)
    finally:
        driver.cleanup()
