import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. Without one, tests skip unless KNOTWORK_REQUIRE_BROWSER is set."""
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        give_up = pytest.fail if os.environ.get("KNOTWORK_REQUIRE_BROWSER") else pytest.skip
        give_up("there is no Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens an explorer's page. A script error or a request to another site fails the test."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", lambda event: faults.append(event))
    page.on("console", lambda note: "Policy" in note.text and faults.append(note.text))

    def visit(explorer, fragment="", ready=True):
        page.on("request", lambda r: r.url.startswith(explorer.url) or faults.append(r.url))
        page.goto(explorer.url + fragment)
        if ready:
            page.wait_for_selector("main[aria-busy=false]")
        return page

    yield visit
    page.close()
    assert not faults
