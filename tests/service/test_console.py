"""The console, in headless Chromium."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import densitas
from tests.harness import Server

pytestmark = pytest.mark.system

TABLE = Path(__file__).parents[2] / "examples" / "deliveries.csv"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE, "--disable-gpu", "--no-first-run"])


@pytest.fixture
def page(browser):
    """A page that must raise no error, break no security policy, and ask nothing of another host."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
        assert faults == []


def fit(page, name, text, method="kde", options=""):
    page.get_by_label("Method").select_option(method)
    page.get_by_label("Options").fill(options)
    page.evaluate(DROP, [name, text])


def copied_line_gives(page, place, folder=None, **variables):
    page.locator(place).get_by_role("button", name="Copy").click()
    expect(page.locator(place)).to_contain_text("Copied")
    line = page.evaluate("navigator.clipboard.readText()")
    done = subprocess.run(["bash", "-c", line], cwd=folder, env=os.environ | variables, capture_output=True, check=True)
    return json.loads(done.stdout)


def test_a_file_becomes_a_plot_a_comparison_and_answers(page, server):
    page.goto(server.url)
    page.locator("#file").set_input_files(TABLE)
    expect(page.locator("#read")).to_contain_text(re.compile("400 rows used.*weight_kg.*Left out.*depot", re.DOTALL))
    expect(page.locator("#status")).to_have_text("ready")
    expect(page.locator("#plot img")).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator("#candidates")).to_contain_text(re.compile("(?=.*mixture)(?=.*kde)"))
    page.get_by_text("Plot the search").click()
    expect(page.locator("#cv-plot img")).to_be_visible()
    page.locator("#plot-columns").get_by_text("weight_kg").click()
    expect(page.locator("#plot img")).to_have_attribute("alt", "The density of distance_km, minutes")

    for name, value in {"distance_km": "5", "minutes": "25", "weight_kg": ""}.items():
        page.locator("#fields").get_by_label(name).fill(value)
    page.get_by_role("button", name="Ask").click()
    (log_density,) = copied_line_gives(page, "#query-curl")["log_density"]
    expect(page.locator("#answer td").last).to_have_text(f"{log_density:.4g}")

    for question, heading in {
        "outliers": "Verdict",
        "quantile": "95%",
        "sample": "weight_kg",
        "modes": "Share",
    }.items():
        page.locator("#questions").get_by_text(question).click()
        expect(page.locator("#answer thead")).to_contain_text(heading)
    assert copied_line_gives(page, "#fit-curl", TABLE.parent)["rows"] == 400


def test_a_model_can_be_reopened_downloaded_and_deleted(page, server):
    model_id = server.fit([0.0, 1.0, 3.0], method="kde", params={"bandwidth": 1.0})["id"]
    page.goto(server.url)
    page.locator(f'nav a[href="#{model_id}"]').click()
    expect(page.locator("#candidates")).to_contain_text("nothing to compare")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert densitas.load(download.value.path()).description.rows == 3
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#welcome")).to_be_visible()
    assert server.http.get(f"/models/{model_id}").status_code == 404


def test_a_fit_shows_its_progress_and_can_be_cancelled(page, server):
    page.goto(f"{server.url}/#{server.submit(np.random.default_rng(0).normal(size=(50_000, 10)))}")
    expect(page.locator("#status")).to_have_text("running")
    expect(page.locator("#progress progress")).not_to_have_js_property("value", 0)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#status")).to_have_text("cancelled")


def test_a_refusal_is_shown_and_an_option_can_settle_it(page, server):
    page.goto(server.url)
    fit(page, "few.csv", "a\n1\n2\n")
    expect(page.locator("#fit-error")).to_contain_text("rows")
    page.get_by_label("Options").fill("params.bandwidth = 0.5")
    page.get_by_role("button", name="Fit again").click()
    expect(page.locator("#status")).to_have_text("ready")
    expect(page.locator("#fit-error")).to_be_hidden()


def test_names_stay_text_in_the_page_and_in_the_shell(page, server, tmp_path):
    names, file = ["<img src=x id=intruder>", "it's $(touch intruder)"], "a b'$(touch intruder).csv"
    text = ",".join(names) + "\n1,2\n2,5\n4,3\n"
    (tmp_path / file).write_text(text)
    page.goto(server.url)
    fit(page, file, text, options="params.bandwidth=1")
    page.locator("#questions").get_by_text("quantile").click()
    page.locator("#fields select").select_option(index=1)
    page.get_by_role("button", name="Ask").click()
    expect(page.locator("#title")).to_have_text(", ".join(names))
    assert len(copied_line_gives(page, "#query-curl", tmp_path)["quantiles"]) == 7
    assert copied_line_gives(page, "#fit-curl", tmp_path)["rows"] == 3
    assert page.locator("#intruder").count() == 0 and not (tmp_path / "intruder").exists()


def test_it_asks_for_the_key_and_never_shows_it(page, tmp_path):
    with Server(tmp_path, api_key="the-right-key") as server:
        page.goto(server.url)
        for key, complaint in (("a-wrong-key", ""), ("the-right-key", "That key was not accepted.")):
            expect(page.locator("#key-error")).to_have_text(complaint)
            page.get_by_label("API key").fill(key)
            page.get_by_role("button", name="Use this key").click()
        fit(page, "deliveries.csv", TABLE.read_text())
        expect(page.locator("#plot img")).not_to_have_js_property("naturalWidth", 0)
        assert "the-right-key" not in page.content()
        assert copied_line_gives(page, "#query-curl", DENSITAS_API_KEY="the-right-key")["density"][0] > 0
