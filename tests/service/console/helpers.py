"""Tables for the console's tests, and the steps that a user repeats."""

import csv
import io
import json
import os
import subprocess

import numpy as np
import pandas as pd
from playwright.sync_api import expect

PHONE = {"width": 390, "height": 760}
QUICK = {"method": "mixture", "params": {"components": 3, "covariance": "full"}}
# A search that takes minutes.
ENDLESS = {"method": "sme", "params": {"s": np.geomspace(0.01, 1, 200).tolist(), "lambda": [1e-4, 1e-2, 1.0]}}

_DROP = """(target, [name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def rides(n=300, seed=0):
    """An id, three related numbers, and two categories. Cash is never tipped, and some zones are blank."""
    rng = np.random.default_rng(seed)
    zone = rng.choice(["Centre", "Harbour", "Airport"], n, p=[0.5, 0.3, 0.2])
    km = rng.lognormal(np.where(zone == "Airport", 2.8, 1.1), np.where(zone == "Airport", 0.15, 0.4))
    fare = 3 + 2.2 * km * rng.lognormal(0, 0.1, n)
    payment = rng.choice(["card", "cash"], n, p=[0.7, 0.3])
    return pd.DataFrame(
        {
            "ride_id": [f"R{seed}{number:05}" for number in range(n)],
            "km": km.round(2),
            "fare": fare.round(2),
            "tip": np.where(payment == "card", fare * rng.uniform(0.08, 0.25, n), 0).round(2),
            "payment": payment,
            "zone": np.where(rng.random(n) < 0.05, None, zone),
        }
    )


def fitted(server, table, **options):
    """The id of a ready model of `table`, fitted without the page."""
    return server.fit(json.loads(table.to_json(orient="records")), **QUICK | options)["id"]


def drop(target, name, table):
    """Drop a frame, or some text, on an element as a file."""
    target.evaluate(_DROP, [name, table if isinstance(table, str) else table.to_csv(index=False)])


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def open_model(page, server, model_id, status="ready"):
    page.goto(f"{server.url}/#{model_id}")
    expect(page.locator("#model > header")).to_contain_text(model_id)
    expect(page.locator("#status")).to_have_text(status)


def draft(page, name, table, **options):
    """Start a new fit, and wait until its columns are shown."""
    drop(page.locator("#new .drop"), name, table)
    expect(page.locator("#draft > .drop")).to_contain_text(name)
    expect(page.locator("#columns table")).to_be_visible()
    if options:
        page.get_by_text("Every option").click()
        page.get_by_label("Options as JSON").fill(json.dumps(options))


def shown_model(page, server):
    """The model on screen, as the service has it, once it is ready."""
    expect(page.locator("#status")).to_have_text("ready")
    return server.http.get(f"/models/{page.evaluate('location.hash.slice(1)')}").json()


def kinds(model):
    return {column["name"]: column["kind"] for column in model["columns"]}


def cells(table):
    """The text of each cell of a table's body, row by row."""
    expect(table.locator("tbody tr").first).to_be_visible()
    return table.locator("tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(td => td.innerText))")


def downloaded(page, within, name):
    """The file that a button saves."""
    with page.expect_download() as download:
        press(within, name)
    return download.value.path()


def downloaded_rows(page, within, name="Download CSV"):
    return list(csv.DictReader(io.StringIO(downloaded(page, within, name).read_text())))


def copied_line_gives(page, within, folder=None, **variables):
    """Copy the curl line that is shown in an element, and run it."""
    within.get_by_text("As a curl command").click()
    press(within, "Copy")
    expect(within).to_contain_text("Copied")
    line = page.evaluate("navigator.clipboard.readText()")
    done = subprocess.run(["bash", "-c", line], cwd=folder, env=os.environ | variables, capture_output=True, check=True)
    return json.loads(done.stdout)
