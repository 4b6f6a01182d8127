"""Checking a file against a model."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.service.console.helpers import cells, downloaded_rows, drop, fitted, open_model, press, rides

pytestmark = pytest.mark.system


@pytest.fixture
def check(page, server, taxi):
    open_model(page, server, taxi)
    return page.locator("#check")


@pytest.mark.parametrize("place", ["#check .drop", "#ask"])
def test_a_dropped_file_is_checked_and_not_fitted(page, server, check, place):
    table = rides(1100, seed=1).assign(note='said "hi",\nthen =left')
    table.loc[1070, "fare"] = 5000
    newest = server.http.get("/models?limit=1").json()["items"][0]["id"]
    drop(page.locator(place), "today.csv", table)
    rows = cells(check)
    number, verdict, _, blamed, ride, *_, note = rows[0]
    assert (number, verdict, ride, note) == ("1071", "Outlier", "R101070", 'said "hi", then =left')
    assert "fare" in blamed
    expect(check.locator("tbody tr").first.locator("mark").first).to_have_text("5000.0")

    saved = downloaded_rows(page, check)
    assert [row["ride_id"] for row in saved] == list(table.ride_id)
    scores = [float(saved[int(row[0]) - 1]["outlier_score"]) for row in rows]
    assert scores == sorted((float(row["outlier_score"]) for row in saved), reverse=True)[:50]
    expect(check).to_contain_text(f"{sum(row['is_outlier'] == 'true' for row in saved)} of 1,100 rows flagged")
    assert server.http.get("/models?limit=1").json()["items"][0]["id"] == newest


def test_an_answer_that_is_checked_again_gets_a_fresh_verdict(check):
    stale = {"row": 9, "outlier_score": 0, "p_value": 1, "is_outlier": "false", "strange_columns": "zone"}
    drop(check, "again.csv", rides(1, seed=1).assign(fare=5000, **stale))
    ((_, verdict, p_value, blamed, *own),) = cells(check)
    assert verdict == "Outlier" and float(p_value) < 0.01 and "fare = 5000" in blamed and own[-1] == "zone"


def test_drift_names_the_column_that_moved(page, check):
    press(check, "Drift")
    drop(check, "same.csv", rides(200, seed=2))
    expect(check).to_contain_text("No drift was found")
    drop(check, "dearer.csv", rides(200, seed=2).assign(fare=lambda table: 2 * table.fare))
    expect(check).to_contain_text(re.compile("Drifted, in .*fare"))
    assert ["fare", "Drifted"] in [row[:2] for row in cells(check)]
    assert any("fare" in row.values() for row in downloaded_rows(page, check))


def test_a_number_and_a_category_are_predicted(page, check):
    table = rides(60, seed=3)
    press(check, "Predictions")
    check.get_by_label("Column to predict").select_option("fare")
    drop(check, "quotes.csv", table.drop(columns="fare"))
    rows = cells(check)
    assert np.median([float(row[1]) for row in rows] / table.fare[:50]) == pytest.approx(1, abs=0.1)
    assert all(float(low) <= float(row[1]) <= float(high) for row in rows for low, high in [row[2].split(" to ")])
    assert len(downloaded_rows(page, check)) == 60

    check.get_by_label("Column to predict").select_option("payment")
    drop(check, "paid.csv", table)
    expect(check).to_contain_text("Probability")
    rows = cells(check)
    assert np.mean([row[1] for row in rows] == table.payment[:50]) > 0.9
    assert all(re.fullmatch(r">?\d+%", row[2]) for row in rows)


def test_blanks_are_filled_and_marked(page, check):
    table = rides(20, seed=4).fillna("Centre").astype(object)
    table.loc[3, "fare"], table.loc[3, "km"], table.loc[8, "zone"] = None, "NA", "null"
    press(check, "Fill blanks")
    drop(check, "gaps.csv", table)
    expect(check).to_contain_text("3 blanks filled, in 2 rows")
    assert [row[0] for row in cells(check)] == ["4", "9"]
    saved = downloaded_rows(page, check)
    _, fare, zone = check.locator("mark").all_inner_texts()
    assert float(fare) == pytest.approx(float(saved[3]["fare_filled"]), rel=1e-3) and zone == saved[8]["zone_filled"]


def test_a_blank_timestamp_is_filled_as_its_hour_and_weekday(page, server):
    table = rides(120)[["km"]].assign(at=pd.date_range("2024-01-01", periods=120, freq="5h").astype(str))
    open_model(page, server, fitted(server, table))
    table.loc[2, "at"] = None
    press(page, "Fill blanks")
    drop(page.locator("#check"), "gaps.csv", table)
    expect(page.locator("#check")).to_contain_text("2 blanks filled, in 1 row")
    assert page.locator("#check th").all_inner_texts() == ["Row", "km", "at.hour", "at.weekday"]


def test_two_models_are_compared_with_a_standard_error(page, server, taxi, check):
    worse = fitted(server, rides(25, seed=5), label="thin", params={"components": 1, "covariance": "diagonal"})
    text = rides(200, seed=6).to_csv(index=False)
    expected = server.http.post(f"/models/{taxi}/metrics", params={"against": worse}, content=text).json()
    press(check, "Compare")
    drop(check, "fresh.csv", text)
    check.get_by_label("Other model").select_option(worse)
    expect(check).to_contain_text("This model is better")
    assert cells(check)[0][2:] == [f"{expected['difference']:+.3f}", f"{expected['standard_error']:.3f}"]


def test_a_file_of_other_columns_is_refused_in_view(check):
    drop(check, "other.csv", "height,weight\n1,2\n")
    expect(check.get_by_role("alert")).to_contain_text("km")
    expect(check.get_by_role("alert")).to_be_in_viewport()
