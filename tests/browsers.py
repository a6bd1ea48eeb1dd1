"""Real Chromium and Firefox. A test that takes `page` runs on one screen, unless it is marked with `on`."""

import os
import re
import shutil
from typing import NamedTuple

import pytest
from playwright.sync_api import expect, sync_playwright

SCRIPT = "</script><script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>"
PATIENCE_MS = 30_000
OWN_ADDRESSES = re.compile(r"file:|data:|http://127\.0\.0\.1:")

QUIET_CHROMIUM = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "app.update.enabled": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "toolkit.telemetry.enabled": False,
}
# Playwright can emulate these only in its own build of Firefox.
NO_EMULATION = dict.fromkeys(("color_scheme", "reduced_motion", "forced_colors", "contrast"), "null")
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}


class Screen(NamedTuple):
    browser: str
    width: int
    height: int


DESKTOP, PHONE = Screen("chromium", 1280, 800), Screen("chromium", 390, 780)
FIREFOX, FIREFOX_PHONE = DESKTOP._replace(browser="firefox"), PHONE._replace(browser="firefox")


def on(*screens):
    return pytest.mark.parametrize("screen", screens, ids=lambda screen: f"{screen.browser}-{screen.width}")


in_both_browsers = on(DESKTOP, FIREFOX)
on_phones = on(PHONE, FIREFOX_PHONE)
on_every_screen = on(DESKTOP, FIREFOX, PHONE, FIREFOX_PHONE)


class Browsers:
    """Starts each browser when it is first needed, and keeps it."""

    def __init__(self, playwright):
        self.playwright = playwright
        self._running = {}

    def new_context(self, screen):
        if screen.browser not in self._running:
            self._running[screen.browser] = self._launch(screen.browser)
        viewport = {"width": screen.width, "height": screen.height}
        context = self._running[screen.browser].new_context(viewport=viewport, **NO_EMULATION)
        context.set_default_timeout(PATIENCE_MS)
        return context

    def _launch(self, name):
        program = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
        if program is None:
            give_up = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
            give_up(f"no {name} on PATH")
        if name == "chromium":
            return self.playwright.chromium.launch(executable_path=program, args=QUIET_CHROMIUM)
        return self.playwright.firefox.launch(
            channel="moz-firefox", executable_path=program, firefox_user_prefs=QUIET_FIREFOX
        )


@pytest.fixture(scope="session")
def browsers():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield Browsers(playwright)


@pytest.fixture
def screen():
    return DESKTOP


@pytest.fixture
def new_tab(browsers, screen):
    """Opens tabs. None may raise an error, reach beyond this machine or run a user's text."""
    context, faults = browsers.new_context(screen), []

    def open_tab():
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda sent: OWN_ADDRESSES.match(sent.url) or faults.append(sent.url))
        return tab

    yield open_tab
    hacked = [tab.url for tab in context.pages if tab.evaluate("window.hacked")]
    context.close()
    assert faults == []
    assert hacked == []


@pytest.fixture
def page(new_tab):
    return new_tab()


def shows(page, selector, words):
    """Waits until the first visible element holds these words."""
    expect(page.locator(selector).filter(visible=True).first).to_contain_text(words, use_inner_text=True)


def is_in_view(page, selector):
    expect(page.locator(selector).first).to_be_in_viewport(ratio=0.95)


def texts(page, selector):
    return page.locator(selector).filter(visible=True).all_inner_texts()


def box(page, selector):
    return page.locator(selector).first.bounding_box()


def too_wide(page):
    """The text of all that runs over the screen's right edge, or is hidden in a pane that scrolls sideways."""
    return page.evaluate("""() => [...document.querySelectorAll("main :is(td, th, p, .text, a, h2, select)")]
        .filter((node) => node.getBoundingClientRect().right > innerWidth).map((node) => node.textContent)""")
