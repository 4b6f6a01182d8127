import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.console.helpers import ENDLESS, fitted, rides

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE, "--disable-gpu", "--no-first-run"])


@pytest.fixture
def page(browser):
    """A page that must raise no error, break no security policy, and ask nothing of another host. It confirms all."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        assert faults == []


@pytest.fixture(scope="session")
def taxi(server):
    """The id of a model of `rides()`, which no test may change."""
    return fitted(server, rides(), label="taxi")


@pytest.fixture
def endless(server):
    """The id of a fit that is still running when the test ends."""
    model_id = server.submit(np.random.default_rng(0).normal(size=(1_000, 6)), **ENDLESS)
    yield model_id
    server.http.delete(f"/models/{model_id}")
