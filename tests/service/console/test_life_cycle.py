"""The list of models, their labels and tags, and aliases."""

import re

import pytest
from playwright.sync_api import expect

from tests.service.console.helpers import cells, fitted, open_model, press, rides

pytestmark = pytest.mark.system

TINY = {"method": "kde", "params": {"bandwidth": 1.0}}


def entry(page, model_id):
    return page.locator(f'nav a[href="#{model_id}"]')


def test_two_fits_of_one_file_show_a_label_a_time_and_what_differs(page, server):
    first = fitted(server, rides(60), label="twin.csv")
    second = fitted(server, rides(60), label="twin.csv", kinds={"tip": "ignore"}, seed=3)
    page.goto(server.url)
    expect(entry(page, first)).to_contain_text(re.compile(r"twin\.csv.*\d:\d\d:\d\d.*with tip; seed 0"))
    expect(entry(page, second)).to_contain_text(re.compile(r"twin\.csv.*\d:\d\d:\d\d.*without tip; seed 3"))


def test_every_model_can_be_reached_by_scrolling_or_by_search(page, server):
    oldest, *newer = [server.submit([0.0, 1.0, 3.0], **TINY, label=f"batch-{number:02}") for number in range(13)]
    page.goto(server.url)
    expect(entry(page, newer[0])).to_be_attached()
    expect(entry(page, oldest)).to_have_count(0)
    press(page, "Show more")
    expect(entry(page, oldest)).to_be_focused()
    page.get_by_label("Search the models").fill("BATCH-00")
    expect(page.locator("#models a")).to_have_count(1)
    entry(page, oldest).click()
    expect(page.locator("#title")).to_have_text("batch-00")


def test_the_list_follows_a_fit_while_another_model_is_open(page, server, taxi, endless):
    open_model(page, server, endless, "running")
    open_model(page, server, taxi)
    expect(entry(page, endless)).to_contain_text("running")
    entry(page, endless).focus()
    server.http.post(f"/models/{endless}/cancel").raise_for_status()
    expect(entry(page, endless)).to_contain_text("cancelled")
    expect(entry(page, endless)).to_be_focused()


def test_a_models_label_tags_and_exposure_can_be_changed_and_its_options_read(page, server):
    model_id = server.fit([0.0, 1.0, 3.0], **TINY, tags={"old": "yes"})["id"]
    open_model(page, server, model_id)
    details = page.locator("#details")
    details.get_by_label("Label").fill("Renamed")
    press(details, "Remove")
    press(details, "Add a tag")
    page.keyboard.type("team")
    details.get_by_label("Value").fill("zebras")
    details.get_by_label("query-only key").check()
    press(details, "Save")
    expect(page.locator("#title")).to_have_text("Renamed")
    expect(entry(page, model_id)).to_contain_text("team=zebras")
    model = server.http.get(f"/models/{model_id}").json()
    assert (model["label"], model["tags"], model["expose_rows"]) == ("Renamed", {"team": "zebras"}, True)
    details.get_by_text("The options it was fitted with").click()
    assert ["params.bandwidth", "1"] in cells(details)


def test_saving_a_label_undoes_no_change_that_was_made_elsewhere(page, server):
    model_id = server.fit([0.0, 1.0, 3.0], **TINY, expose_rows=True)["id"]
    open_model(page, server, model_id)
    server.http.patch(f"/models/{model_id}", json={"expose_rows": False, "tags": {"by": "another"}}).raise_for_status()
    page.locator("#details").get_by_label("Label").fill("Renamed")
    press(page, "Save")
    expect(page.get_by_label("query-only key")).not_to_be_checked()
    model = server.http.get(f"/models/{model_id}").json()
    assert (model["label"], model["tags"], model["expose_rows"]) == ("Renamed", {"by": "another"}, False)


def test_an_alias_is_refused_other_columns_forced_and_rolled_back(page, server, taxi):
    other = server.fit([0.0, 1.0, 3.0], **TINY)["id"]
    card = page.locator("#aliases")

    def target():
        return server.http.get("/aliases/live-rides").json()["model_id"]

    for model_id in (taxi, other):
        open_model(page, server, model_id)
        card.get_by_label("Alias", exact=True).fill("live-rides")
        press(card, "Point it here")
        expect(card).to_contain_text("live-rides points to this model" if model_id == taxi else "no column 'km'")
        assert target() == taxi
    press(card, "Point it here anyway")
    expect(card).to_contain_text(re.compile(f"points to this model.*Before: .*{taxi[:8]}"))
    expect(entry(page, other)).to_contain_text("live-rides")
    assert target() == other
    card.get_by_role("button", name="Roll back").dblclick()
    expect(card).to_contain_text("by a rollback")
    assert target() == taxi

    press(page.locator("#model > header"), "Delete")
    expect(page.locator("#welcome")).to_be_visible()
    page.goto(f"{server.url}/#live-rides")
    press(card, "Remove")
    expect(card).not_to_contain_text("points to")
    assert server.http.get("/aliases/live-rides").status_code == 404
