"""A real Chromium for tests. Import the `browser` fixture, and open pages with `open_page`."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
PROGRAMS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    """Module-scoped, because Playwright's event loop keeps other tests from running their own."""
    with sync_playwright() as playwright:
        candidates = [*map(shutil.which, PROGRAMS), playwright.chromium.executable_path]
        program = next((path for path in candidates if path and Path(path).exists()), None)
        if program is None:
            pytest.skip("no Chromium on PATH; install one, or run `playwright install chromium`")
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        expect.set_options(timeout=PATIENCE_MS)
        with playwright.chromium.launch(executable_path=program, args=[loopback_only]) as chromium:
            yield chromium


@contextmanager
def open_page(browser, url, **options):
    """A page in a fresh context (`options` as for `new_context`). An uncaught script error fails the test."""
    with browser.new_context(**{"viewport": {"width": 1200, "height": 800}, "locale": "en-US", **options}) as context:
        context.set_default_timeout(PATIENCE_MS)
        # A machine with only loopback reads as offline, and pages then stop talking to their server.
        context.add_init_script("Object.defineProperty(Navigator.prototype, 'onLine', { get: () => true })")
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.goto(url)
        yield page
        assert errors == []
