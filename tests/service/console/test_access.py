"""Keys, phones, the keyboard, and names that look like code."""

import pytest
from playwright.sync_api import expect

from tests.harness import Server
from tests.service.console.helpers import (
    PHONE,
    cells,
    copied_line_gives,
    draft,
    drop,
    fitted,
    open_model,
    press,
    rides,
    shown_model,
)

pytestmark = pytest.mark.system

KEY = "the-right-key"


def enter_key(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def test_the_key_is_asked_for_and_never_shown_and_escape_cancels(page, tmp_path):
    with Server(tmp_path, api_key=KEY) as server:
        model_id = server.fit([0.0, 1.0, 3.0], method="kde", params={"bandwidth": 1.0})["id"]
        page.goto(f"{server.url}/#{model_id}")
        enter_key(page, "a-wrong-key")
        expect(page.locator("#key-error")).to_have_text("That key was not accepted.")
        enter_key(page, KEY)
        press(page, "Draw a row")
        assert copied_line_gives(page, page.locator("#answer"), DENSITAS_API_KEY=KEY)["density"][0] > 0
        expect(page.locator("#plot img")).to_be_visible()
        assert KEY not in page.content()

        page.evaluate("sessionStorage.clear()")
        press(page, "Delete")
        expect(page.locator("#key-dialog")).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.locator("#notice")).to_contain_text("A key is needed")
        press(page, "Enter a key")
        with page.expect_response("**/plot?*"):
            enter_key(page, KEY)
        expect(page.locator("#notice")).to_be_hidden()
        assert server.http.get(f"/models/{model_id}").status_code == 200


def test_on_a_phone_progress_and_errors_are_in_view(page, server, taxi, endless):
    page.set_viewport_size(PHONE)
    page.goto(server.url)
    page.locator(f'nav a[href="#{endless}"]').click()
    expect(page.locator("#progress")).to_be_in_viewport(ratio=1)

    draft(page, "rides.csv", rides(40))
    page.get_by_label("Kind of payment").select_option("Number")
    expect(page.locator("#fit-status .error")).to_be_in_viewport(ratio=1)
    assert fits_the_screen(page)

    open_model(page, server, taxi)
    page.locator("#aliases").get_by_label("Alias", exact=True).fill("not a name")
    press(page, "Point it here")
    expect(page.locator("#notice")).to_be_in_viewport(ratio=1)


def test_the_focus_follows_the_keyboard(page, server):
    fitted(server, rides(40), label="by-keyboard")
    page.goto(server.url)
    page.get_by_label("Search the models").fill("by-keyboard")
    expect(page.locator("#models a")).to_have_count(1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#model h1")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#draft h1")).to_be_focused()

    drop(page.locator("#draft"), "rides.csv", rides(40))
    page.get_by_label("Kind of km").focus()
    page.keyboard.press("End")
    expect(page.locator("#columns")).to_contain_text("by choice")
    expect(page.get_by_label("Kind of km")).to_be_focused()


def test_names_stay_whole_and_stay_text_in_the_page_and_in_the_shell(page, server, tmp_path):
    names = ["<img src=x id=intruder>", "it's $(touch intruder)", "__proto__", "=体重|السعر" + "_long" * 20]
    file = "a b',;$(touch intruder).csv"
    text = (
        ",".join(names)
        + "\n"
        + rides(40).assign(again=lambda t: t.km[::-1].values).iloc[:, [1, 2, 3, 6]].to_csv(index=False, header=False)
    )
    (tmp_path / file).write_text(text)
    page.set_viewport_size(PHONE)
    page.goto(server.url)
    draft(page, file, text, method="kde", params={"bandwidth": 1.0})
    assert [row[0] for row in cells(page.locator("#columns"))] == names and fits_the_screen(page)
    press(page, "Fit")
    assert shown_model(page, server)["label"] == file
    press(page, "Draw a row")
    assert copied_line_gives(page, page.locator("#answer"), tmp_path)["density"][0] > 0
    assert copied_line_gives(page, page.locator("#read"), tmp_path)["rows"] == 40

    drop(page.locator("#check"), file, ",".join(names) + "\n3,9.6,1,900\n")
    expect(page.locator("#check mark")).to_have_text("900")
    assert page.locator("#check th").all_inner_texts()[-4:] == names
    expect(page.locator("#plot img")).to_be_visible()
    assert fits_the_screen(page)
    assert page.locator("#intruder").count() == 0 and not (tmp_path / "intruder").exists()
