"""Questions about one typed row, and the plot."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.service.console.helpers import cells, copied_line_gives, downloaded, downloaded_rows, open_model, press

pytestmark = pytest.mark.system


@pytest.fixture
def ask(page, server, taxi):
    open_model(page, server, taxi)
    return page.locator("#ask")


def test_the_typed_row_is_kept_and_no_answer_outlasts_its_inputs(page, ask):
    answer = page.locator("#answer")
    ask.get_by_role("spinbutton", name="km").fill("3")
    ask.get_by_role("spinbutton", name="fare").fill("400")
    ask.get_by_role("combobox", name="payment").select_option("cash")
    press(ask, "Ask")
    (log_density,) = copied_line_gives(page, answer)["log_density"]
    assert float(cells(answer)[0][1]) == pytest.approx(log_density, rel=1e-3)

    press(ask, "Outlier")
    expect(answer).to_contain_text(re.compile("An outlier.*fare"))
    expect(ask.get_by_role("spinbutton", name="fare")).to_have_value("400")
    ask.get_by_role("spinbutton", name="fare").fill("9.6")
    expect(answer).to_be_empty()
    page.keyboard.press("Enter")
    expect(answer).to_contain_text("Ordinary")


def test_an_answer_that_comes_after_an_edit_is_dropped(page, ask):
    page.route("**/density", lambda route: None)  # never answered
    ask.get_by_role("spinbutton", name="km").fill("3")
    with page.expect_request("**/density"):
        press(ask, "Ask")
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/density")):
        ask.get_by_role("spinbutton", name="km").fill("4")
    expect(page.locator("#answer")).to_be_empty()


def test_levels_are_given_predicted_and_sampled(page, ask):
    answer = page.locator("#answer")
    ask.get_by_role("combobox", name="zone").select_option("Airport")
    press(ask, "Predict")
    ((name, *quantiles),) = cells(answer)
    assert name == "km" and 12 < float(quantiles[3]) < 21

    ask.get_by_role("spinbutton", name="tip").fill("5")
    ask.get_by_label("Column to predict").select_option("payment")
    expect(answer).to_contain_text("Probability")
    assert cells(answer)[0][0] == "card"

    press(ask, "Sample")
    answer.get_by_label("Rows").fill("25")
    rows = downloaded_rows(page, answer, "Download samples")
    assert len(rows) == 25 and sum(float(row["km"]) > 8 for row in rows) > 20

    press(ask, "Modes")
    expect(answer).to_contain_text(re.compile("Share.*km"))
    press(ask, "Density")
    press(ask, "Draw a row")
    expect(ask.get_by_role("combobox", name="payment")).to_have_value(re.compile("card|cash"))
    expect(answer).to_contain_text("Log-density")


def test_the_plot_takes_columns_a_heat_map_a_range_a_log_axis_and_a_condition(page, server, taxi):
    open_model(page, server, taxi)
    card, image = page.locator("#density"), page.locator("#plot img")
    expect(image).not_to_have_js_property("naturalWidth", 0)
    press(card, "km")
    press(card, "fare")
    card.get_by_label("Heat map").check()
    card.get_by_text("Range, log axis and conditions").click()
    card.get_by_label("fare to").fill("30")
    card.get_by_label("Log axis for km").check()
    card.get_by_label("Hold a column").select_option("payment")
    with page.expect_response(lambda response: "cash" in response.url) as drawn:
        card.get_by_label("Given payment").select_option("cash")
    expect(image).to_have_attribute("alt", "The density of km, fare, given payment = cash")
    sent = {name: value for name, (value,) in parse_qs(urlsplit(drawn.value.url).query).items()}
    assert (sent["kind"], sent["range"], sent["log"]) == ("heatmap", '{"fare":[null,30]}', '["km"]')
    assert ">fare</text>" in downloaded(page, card, "SVG").read_text()
    assert downloaded(page, card, "PNG").read_bytes().startswith(b"\x89PNG")
