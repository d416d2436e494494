import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture
def page(needs):
    """A page of headless Chromium. A request for anything but a file, or any error, fails the test."""
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    needs(path, "Chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        page, faults = browser.new_page(viewport={"width": 1280, "height": 900}), []
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url),
        )
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
        yield page
    assert faults == []
