"""From a file to a model, and fitting one again."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import densitas
from tests.service.console.helpers import (
    QUICK,
    cells,
    copied_line_gives,
    downloaded,
    draft,
    drop,
    fitted,
    kinds,
    open_model,
    press,
    rides,
    shown_model,
)

pytestmark = pytest.mark.system


def labelled(server, label):
    return server.http.get("/models", params={"search": label}).json()["items"]


def test_the_columns_are_seen_and_changed_before_the_fit_and_nothing_lingers(page, server, tmp_path):
    table = rides(120).assign(seats=[2, 4, 6] * 40, pickup=pd.date_range("2024-01-01", periods=120, freq="5h"))
    table.to_csv(tmp_path / "picked.csv", index=False)
    page.goto(server.url)
    page.locator("#new input").set_input_files(tmp_path / "picked.csv")
    read = {name: values for name, _, values in cells(page.locator("#columns"))}
    assert list(read) == list(table)
    assert read["ride_id"] == "Left out (an id)" and read["payment"] == "2 levels: card, cash"
    assert "blank" in read["zone"] and "pickup.weekday" in read["pickup"]
    assert labelled(server, "picked.csv") == []

    page.get_by_label("Kind of seats").select_option("Category")
    page.get_by_label("Kind of tip").select_option("Leave out")
    page.get_by_label("Kind of pickup").select_option("Leave out")
    expect(page.locator("#columns")).to_contain_text(re.compile("by choice.*3 levels: 2, 4, 6.*by choice", re.DOTALL))
    page.get_by_label("Method").select_option("mixture")
    press(page, "Fit")
    model = shown_model(page, server)
    categories = dict.fromkeys(["payment", "zone", "seats"], "category")
    assert kinds(model) == {"km": "number", "fare": "number", **categories}
    assert (model["label"], model["method"]) == ("picked.csv", "mixture")
    again = copied_line_gives(page, page.locator("#read"), tmp_path)
    server.http.delete(f"/models/{again['id']}")
    assert again["options"] == model["options"]

    draft(page, "next.csv", table)
    expect(page.get_by_label("Kind of tip")).to_have_value("number")
    expect(page.get_by_label("Method")).to_have_value("")


def test_a_refusal_is_shown_and_an_option_can_settle_it(page, server):
    page.goto(server.url)
    draft(page, "few.csv", "a\n1\n2\n", method="kde")
    press(page, "Fit")
    expect(page.locator("#fit-status .error")).to_contain_text("rows")
    page.get_by_label("Options as JSON").fill('{"method": "kde", "params": {"bandwidth": 0.5}}')
    press(page, "Fit")
    expect(page.locator("#methods")).to_contain_text("nothing to compare")
    assert densitas.load(downloaded(page, page, "Download")).description.rows == 2


@pytest.mark.parametrize("is_like", [False, True])
def test_a_column_that_cannot_be_read_is_left_out_from_its_menu(page, server, is_like):
    table = rides(60).assign(seats=[2, 4, 6] * 20).astype(object)
    table.loc[5, "fare"] = "refund"
    if is_like:
        open_model(page, server, fitted(server, rides(60).assign(seats=["2", "4", "many"] * 20)))
        press(page, "Fit again")
    else:
        page.goto(server.url)
    drop(page.locator("#draft" if is_like else "#new .drop"), "stray.csv", table)
    expect(page.locator("#fit-status .error")).to_contain_text("'refund' is not a number")
    page.get_by_label("Kind of fare").select_option("Leave out")
    expect(page.locator("#columns")).to_contain_text("60 rows used")
    expect(page.get_by_label("Kind of seats")).to_have_value("category" if is_like else "number")


def test_fit_again_fits_the_model_on_screen_once(page, server):
    page.goto(server.url)
    models = []
    for name, table in {"earlier.csv": rides(80)[["km", "payment"]], "later.csv": rides(90)[["fare"]]}.items():
        draft(page, name, table, **QUICK, seed=7)
        press(page, "Fit")
        models.append(shown_model(page, server))
    page.locator(f'nav a[href="#{models[0]["id"]}"]').click()
    expect(page.locator("#title")).to_have_text("earlier.csv")
    page.get_by_role("button", name="Fit again").dblclick()
    expect(page.locator("#columns")).to_contain_text("80 rows")
    page.get_by_role("button", name="Fit", exact=True).dblclick()
    again = shown_model(page, server)
    assert (again["columns"], again["options"]) == (models[0]["columns"], models[0]["options"])
    assert (len(labelled(server, "earlier.csv")), len(labelled(server, "later.csv"))) == (2, 1)


@pytest.mark.parametrize("is_edited", [False, True])
def test_new_rows_are_fitted_like_a_model_that_the_page_did_not_fit(page, server, is_edited):
    old = rides(80).assign(seats=["2", "4", "6", "many"] * 20)
    open_model(page, server, fitted(server, old, label="monthly", tags={"team": "fleet"}, kinds={"tip": "ignore"}))
    press(page, "Fit again")
    drop(page.locator("#draft h1"), "june.csv", rides(90, seed=1).assign(seats=[2, 4, 6] * 30))
    expect(page.get_by_label("Kind of seats")).to_have_value("category")
    expect(page.get_by_label("Kind of tip")).to_have_value("ignore")
    if is_edited:
        page.get_by_label("Kind of tip").select_option("Number")
    press(page, "Fit")
    model = shown_model(page, server)
    assert (model["rows"], model["label"], model["tags"]) == (90, "monthly", {"team": "fleet"})
    assert model["options"]["params"] == QUICK["params"]
    assert kinds(model)["seats"] == "category" and ("tip" in kinds(model)) == is_edited


def test_another_method_gets_back_the_columns_that_the_last_one_could_not_model(page, server):
    kde = fitted(server, rides(40), method="kde", params={"bandwidth": 1.0}, kinds={"tip": "ignore"})
    open_model(page, server, kde)
    press(page, "Fit again")
    drop(page.locator("#draft h1"), "june.csv", rides(40, seed=1))
    expect(page.get_by_label("Kind of payment")).to_have_value("ignore")
    page.get_by_label("Method").select_option("mixture")
    expect(page.get_by_label("Kind of payment")).to_have_value("category")
    expect(page.get_by_label("Kind of tip")).to_have_value("ignore")


def test_a_fit_that_is_refused_after_its_view_was_left_says_so(page, server):
    held = []
    page.route("**/models", lambda route: held.append(route))
    page.goto(server.url)
    draft(page, "few.csv", "a\n1\n2\n")
    with page.expect_request("**/models"):
        press(page, "Fit")
    page.locator(".brand").click()
    expect(page.locator("#welcome")).to_be_visible()
    held[0].continue_()
    expect(page.locator("#notice")).to_contain_text("few.csv was not fitted: too few rows")


def test_a_fit_shows_its_progress_and_can_be_cancelled(page, server, endless):
    open_model(page, server, endless, "running")
    expect(page.locator("#progress progress")).not_to_have_js_property("value", 0)
    press(page, "Cancel")
    expect(page.locator("#status")).to_have_text("cancelled")


def test_deleting_a_running_fit_shows_no_error(page, server, endless):
    open_model(page, server, endless, "running")
    held = []

    def hold_back(route):
        """So that the call which follows the fit learns of the deletion first."""
        held.append((route, route.fetch())) if route.request.method == "DELETE" else route.fallback()

    page.route(f"**/models/{endless}", hold_back)
    with page.expect_response(lambda response: response.status == 404) as followed:
        press(page, "Delete")
    followed.value.finished()
    page.wait_for_timeout(200)
    assert page.locator("#notice").is_hidden()
    route, response = held[0]
    route.fulfill(response=response)
    expect(page.locator("#welcome")).to_be_visible()
    expect(page.locator(f'nav a[href="#{endless}"]')).to_have_count(0)
    assert page.locator("#notice").is_hidden()


@pytest.mark.parametrize("method", ["auto", "sme"])
def test_the_comparison_says_what_was_chosen_and_why(page, server, method):
    model_id = fitted(server, rides(150)[["km", "fare"]], method=method, params={})
    candidates = server.http.get(f"/models/{model_id}/metrics").json()["cv"]["candidates"]
    open_model(page, server, model_id)
    members = cells(page.get_by_label("The candidates in the model"))
    assert len(members) == sum(candidate["weight"] > 0 for candidate in candidates)
    assert sum(int(weight.strip("%\n ")) for *_, weight in members) == 100
    assert all("Not used: " in text for text, _ in cells(page.get_by_label("The best candidates left out")))
    expect(page.locator("#methods")).to_contain_text(re.compile(r"Its base, .* the tilt adds [+-]\d"))
    page.get_by_text("Plot the search").click()
    expect(page.locator("#cv-plot img")).to_be_visible()
