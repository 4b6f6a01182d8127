"""Questions about a mixed table get the library's answers, over HTTP and through the client."""

import csv
import io
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal

from densitas_service.client import Client
from tests.service.http.helpers import answer, detail

ROWS = [
    {"km": 2.5, "fare": 8.0, "payment": "cash", "night": True},
    {"km": None, "fare": 22.0, "payment": None, "night": False},
    {"km": 4.0, "fare": None, "payment": "cheque", "night": None},
    {"km": 4.0, "fare": -1.0, "payment": "cash", "night": False},
]
FILE = 'ride_id,km,fare,payment,night,note\n007,2.50,8,cash,TRUE,"=1+1, twice"\n1e3,NA,22.0,,false,\n'


@pytest.fixture
def remote(server, rides):
    with Client(server.url) as client:
        yield client.model(rides.id)


def cells(response):
    assert response.status_code == 200 and response.headers["content-type"].startswith("text/csv"), response.text
    return list(csv.reader(io.StringIO(response.text)))


@pytest.mark.parametrize("column", ["fare", "KM", "payment"])
@pytest.mark.parametrize("holds_column", [True, False])
def test_the_client_predicts_as_the_library_does(remote, rides, column, holds_column):
    rows = [{name: cell for name, cell in row.items() if holds_column or name != column.lower()} for row in ROWS]
    ours, theirs = (model.predict(rows, column, [0, 0.3, 1]) for model in (remote, rides.local))
    assert_equal(asdict(ours), asdict(theirs))
    assert (ours.log_density is not None) == holds_column


def test_the_client_answers_the_other_questions_as_the_library_does(remote, rides):
    given = {"payment": "=card", "night": True}
    for ask in (
        lambda model: asdict(model.impute(ROWS)),
        lambda model: asdict(model.impute(pd.DataFrame(ROWS), seed=1)),
        lambda model: model.density(ROWS, marginalize_missing=True),
        lambda model: model.derivatives(ROWS),
        lambda model: asdict(model.drift(rides.table, rate=0.05)),
        lambda model: model.sample(5, seed=0),
        lambda model: model.quantile([0.5], columns="fare", given=given),
        lambda model: model.metrics(rides.table, against=model).model_dump(),
    ):
        assert_equal(ask(remote), ask(rides.local))


def test_the_client_draws_the_librarys_picture(remote, rides):
    layout = {"columns": "fare", "range": {"fare": (5, None)}, "log": "fare", "size": (300, 200)}
    assert remote.plot(**layout) == rides.local.plot(**layout)


def test_a_remote_model_has_an_id_options_and_labels_that_can_be_changed(remote, rides):
    assert (remote.id, remote.options) == (rides.id, rides.local.options)
    assert remote.update(label="Rides", tags={"team": "pricing"}).label == "Rides"
    assert not remote.update(expose_rows=False).expose_rows
    assert (remote.label, remote.tags) == ("Rides", {"team": "pricing"})


def test_rows_of_numbers_alone_are_answered_under_given_too(remote, rides):
    for ask in (lambda model: model.cdf([8, 12], given={"km": 3}), lambda model: model.density([8], given={"km": 3})):
        assert_array_equal(ask(remote), ask(rides.local))


def test_predictions_are_a_table(server, rides):
    def header(column):
        body = {"points": ROWS, "column": column}
        return cells(server.http.post(f"{rides.path}/predict", json=body, headers={"Accept": "text/csv"}))[0]

    assert header("fare") == ["prediction", "quantile_0.05", "quantile_0.5", "quantile_0.95", "log_density", "cdf"]
    assert header("payment") == ["prediction", "probability_cash", "probability_=card", "log_density"]


@pytest.mark.parametrize("route", ["density?", "score?", "outliers?", "predict?column=fare&", "cdf?columns=km&"])
def test_with_input_puts_the_same_answer_beside_the_cells_as_they_were_sent(server, rides, route):
    alone = cells(server.http.post(f"{rides.path}/{route}", content=FILE, headers={"Accept": "text/csv"}))
    beside = cells(server.http.post(f"{rides.path}/{route}with_input=true", content=FILE))
    assert [row[6:] for row in beside] == alone
    assert [row[:6] for row in beside] == list(csv.reader(io.StringIO(FILE.replace("=", "'="))))


def test_filled_columns_stand_beside_a_parquet_files_own(server, rides):
    frame = pd.DataFrame(ROWS[:2]).assign(ride_id=[12345678901.0, None], seen=pd.Timestamp("2024-01-05 10:30"))
    header, *rows = cells(server.http.post(f"{rides.path}/impute?with_input=true", content=frame.to_parquet()))
    assert header == [*frame, "km_filled", "fare_filled", "payment_filled", "night_filled", "filled_columns"]
    assert rows[0][:5] == ["2.5", "8", "cash", "true", "12345678901"] and rows[0][5].startswith("2024-01-05 10:30")
    assert (rows[1][0], rows[1][2], rows[1][8]) == ("", "", "'=card") and float(rows[1][6]) == pytest.approx(9.5, abs=1)


def test_against_compares_two_models_on_the_same_rows(server, rows, kde):
    wide = server.fit(rows, names=["a", "b"], method="kde", params={"bandwidth": 3.0})["id"]
    found = answer(server.http.post(f"{kde.path}/metrics", json={"points": rows.tolist(), "against": wide}))
    theirs = answer(server.http.post(f"/models/{wide}/density", json=rows.tolist()))["log_density"]
    gains = kde.local.log_density(rows) - theirs
    assert found["difference"] == pytest.approx(gains.mean())
    assert found["standard_error"] == pytest.approx(gains.std(ddof=1) / np.sqrt(len(gains)))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "column"),
        ({"column": "ride_id"}, "left out"),
        ({"column": "tip"}, "no column 'tip'"),
        ({"column": "fare", "probabilities": [95]}, "between 0 and 1"),
    ],
)
def test_a_bad_prediction_is_refused_with_its_cause(server, rides, body, cause):
    assert cause in detail(server.http.post(f"{rides.path}/predict", json={"points": ROWS, **body}), 422)
