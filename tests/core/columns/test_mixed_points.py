"""Queries and given values for a model with categories."""

import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from densitas import InputError
from densitas.columns import decode_rows, read_given
from tests.core.tables.helpers import ask, read, whole, xlsx

NAN = np.nan
TRAINED = whole("id,x,pay,y,ok\n1,1.5,cash,2,true\n2,2.5,card,3,false\n3,0.5,card,5,true\n4,1,Card,7,true\n")
MOMENTS = pd.date_range("2024-01-01", periods=600, freq="h")
TIMED = whole({"id": [f"r{row}" for row in range(600)], "t": MOMENTS, "x": np.sin(np.arange(600))})
RECORD = {"x": 1.0, "pay": "cash", "y": 2, "ok": True}


@pytest.mark.parametrize(
    "query",
    [
        [1, "cash", 2, True],
        [[1, " CASH", 2, "True"]],
        [(1, "cash", 2, 1)],
        [[9, 1, "cash", 2, 1.0]],
        np.array([[1, "cash", 2, True]], dtype=object),
        RECORD,
        [{"OK": "true", "Y": "2", "Pay": "Cash", "X": 1, "more": []}],
        pd.Series(RECORD),
        pd.DataFrame([RECORD]).astype({"pay": "category"}),
        pl.DataFrame([RECORD]),
        pd.DataFrame([RECORD]).to_parquet(),
        "1,cash,2,TRUE",
        "ok;y;pay;x\n1;2;cash;1\n",
    ],
    ids=lambda query: type(query).__name__,
)
def test_a_mixed_point_matches_by_name_or_by_shape(query):
    points = ask(TRAINED, query)
    assert (points.columns, points.values.tolist()) == (["x", "pay", "y", "ok"], [[1, 1, 2, 0]])


@pytest.mark.parametrize("query", [[1, 2], np.array([[1.0, 2]]), {"Y": 2, "x": 1}, "x,y\n1,2\n", [[9, 1, 2]]], ids=repr)
def test_a_query_with_no_category_is_over_the_numbers(query):
    points = ask(TRAINED, query)
    assert (points.columns, points.values.tolist()) == (["x", "y"], [[1, 2]])


def test_a_flat_list_is_many_points_if_the_model_has_one_number():
    dataset = whole({"id": [1, 2, 3, 4], "x": [1.5, 2, 3, 4], "k": ["a", "b"] * 2})
    for query in ([1, 2], (1, 2), np.array([1, 2]), [[7, 1], [8, 2]]):
        assert ask(dataset, query).values.tolist() == [[1], [2]]
    assert ask(dataset, [1, "b"]).values.tolist() == [[1, 1]]
    assert ask(dataset, ["b", "a"], ["k"]).values.tolist() == [[1], [0]]


def test_lacking_only_some_categories_is_an_error_unless_they_are_not_wanted():
    query = {"x": 1, "pay": "card", "y": 2}
    with pytest.raises(InputError, match="no column 'ok'"):
        ask(TRAINED, query)
    with pytest.raises(InputError, match="no column 'pay'"):
        ask(TRAINED, {"x": 1}, ["x", "pay"])
    assert ask(TRAINED, query, ["pay", "x"]).values.tolist() == [[0, 1]]
    for lacking in (query, [1, "card", 2], [[1, "card", 2]]):
        assert ask(TRAINED, lacking, optional=["OK"]).columns == ["x", "pay", "y"]
    assert ask(TRAINED, RECORD, optional=["ok"]).columns == ["x", "pay", "y", "ok"]
    assert ask(TRAINED, [1, 3], optional=["y"]).values.tolist() == [[1], [3]]


def test_unseen_levels_and_blanks_come_back_as_they_were_sent():
    rows = [[1.0, "Cheque", None, "true"], [None, None, 2.0, "maybe"], [3.0, "card", 4.0, None]]
    points = ask(TRAINED, rows)
    np.testing.assert_array_equal(points.values, [[1, 2, NAN, 0], [NAN, NAN, 2, 2], [3, 0, 4, NAN]])
    assert decode_rows(points.values, TRAINED.description.columns, points.spellings).tolist() == rows


def test_a_known_level_comes_back_as_it_was_spelt():
    rows = [[1.0, "CASH", 2.0, "True"], [1.0, "cash", 2.0, "false"], [1.0, "card.", 2.0, None]]
    for query in (rows, tuple(rows), pd.DataFrame(rows, columns=list(RECORD)).to_csv(index=False)):
        points = ask(TRAINED, query)
        assert points.values[:, 1].tolist() == [1, 1, 0]
        assert decode_rows(points.values, TRAINED.description.columns, points.spellings).tolist() == rows


def test_rows_of_numbers_are_not_copied_to_be_decoded():
    dataset = read([[1, 2], [3, 5]])
    assert decode_rows(dataset.values, dataset.description.columns) is dataset.values


@pytest.mark.parametrize(
    "query",
    [
        {"t": "2024-03-06 17:45:00+09:00", "x": 0.5},
        {"t": datetime.datetime(2024, 3, 6, 17), "x": 0.5, "id": "r1"},
        {"T": np.datetime64("2024-03-06T17"), "x": 0.5},
        {"t.hour": 17, "t.weekday": "wednesday", "x": 0.5},
        ["17", "Wednesday", 0.5],
        ["March 6, 2024 5:10 PM", 0.5],
        ["r1", "2024-03-06T17:00", 0.5],
        pd.DataFrame({"t": pd.to_datetime(["2024-03-06 17:00"]).tz_localize("America/Lima"), "x": 0.5}),
    ],
    ids=lambda query: str(query)[:25],
)
def test_a_query_may_send_a_timestamp_or_its_parts(query):
    assert ask(TIMED, query).values.tolist() == [[17, 2, 0.5]]


def test_a_plain_date_has_a_weekday_and_no_hour():
    day = datetime.date(2024, 3, 6)
    for cells in (
        ["2024-03-06"],
        ["6 Mar 2024"],
        [day],
        [np.datetime64(day)],
        np.array([day], "M8[D]"),
        pl.Series([day]),
    ):
        np.testing.assert_array_equal(ask(TIMED, {"t": cells, "x": [1]}).values, [[NAN, 2, 1]])
    midnights = ["2024-03-06 00:00", "2024-03-06T00", np.datetime64(day, "h"), pd.Timestamp(day)]
    hours = ask(TIMED, {"t": [day, *midnights], "x": [1] * 5}).values[:, 0]
    np.testing.assert_array_equal(hours, [NAN, 0, 0, 0, 0])
    assert ask(TIMED, xlsx(data=[["t", "x"], [(45292,), 1], [(45292.5,), 1]])).values[:, 0].tolist() == [0, 12]


def test_a_timestamp_may_be_missing_but_not_something_else():
    np.testing.assert_array_equal(ask(TIMED, {"t": None, "x": 1}).values, [[NAN, NAN, 1]])
    for cell, message in ((5, "must hold timestamps"), ("soon", "'soon' is not a date")):
        with pytest.raises(InputError, match=message):
            ask(TIMED, {"t": cell, "x": 1})


def test_the_short_way_agrees_with_the_long_one():
    rng = np.random.default_rng(0)
    numbers = [0, 2.5, None, NAN, "3", True, np.inf, 10**400, "NA"]
    labels = ["cash", " Card", "new", "", None, NAN, "NA", "true", True, False, 1, 0.0, 7]

    def outcome(query):
        try:
            points = ask(TRAINED, query)
        except InputError:
            return None
        return points.columns, repr(points.values), points.spellings

    for _ in range(300):
        row = [cells[rng.integers(len(cells))] for cells in (numbers, labels, numbers, labels)]
        record = dict(zip(RECORD, row, strict=True))
        assert outcome([row]) == outcome((row,)) == outcome(record) == outcome((record,))
        assert outcome(np.array([row], object)) == outcome((row,))
        columns = {name: [cell, cell] for name, cell in record.items()}
        assert outcome(columns) == outcome({name: tuple(cells) for name, cells in columns.items()})


def test_a_small_frame_is_read_as_a_large_one_is():
    rng = np.random.default_rng(0)
    numbers = [pd.Series([0, 7]), pd.Series([2.5, NAN], dtype="f4"), pd.Series([1, None], dtype="Int64"), ["3", None]]
    labels = [["cash", None], pd.Categorical([" Card", "new"]), [True, False], [1.0, NAN], [0, 1], ["NA", "true"]]
    for _ in range(60):
        columns = (cells[rng.integers(len(cells))] for cells in (numbers, labels, numbers, labels))
        frame = pd.DataFrame(dict(zip(RECORD, columns, strict=True)))
        small, large = ask(TRAINED, frame), ask(TRAINED, pd.concat([frame] * 40))
        np.testing.assert_array_equal(small.values, large.values[:2])
        spellings = {name: {row: own[row] for row in own if row < 2} for name, own in large.spellings.items()}
        assert small.spellings == spellings


def test_one_mixed_point_imports_no_parser():
    script = f"""
import sys
from densitas.columns import Description, read_points
description = Description.model_validate_json({TIMED.description.model_dump_json()!r})
for point in ([17, "Monday", 0.5], {{"t": "2024-03-06 17:45", "x": 0.5}}):
    read_points(point, description)
read_points([["2024-03-06 17:45", 0.5]], description)
read_points({{"t": "2024-03-06 17:45"}}, description, optional=["x"])  # as a prediction is asked for
assert not {{"pyarrow", "numba", "densitas.options"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_given_takes_levels_numbers_and_timestamps():
    given = {"PAY": " Cash", "x": "1.5", "y": np.int8(2), "ok": False}
    assert read_given(given, TRAINED.description) == {"pay": 1, "x": 1.5, "y": 2, "ok": 1}
    assert read_given({"T": "2024-03-06 17:45"}, TIMED.description) == {"t.hour": 17, "t.weekday": 2}
    assert read_given({"t": "2024-03-06"}, TIMED.description) == {"t.weekday": 2}
    assert read_given({"t": np.datetime64("2024-03-06T17")}, TIMED.description) == {"t.hour": 17, "t.weekday": 2}
    assert read_given({"t.hour": 5}, TIMED.description) == {"t.hour": 5}


@pytest.mark.parametrize(
    "moment",
    [
        *(np.datetime64("2024-01-05", unit) for unit in ("D", "h", "s", "ns")),
        np.array(np.datetime64("2024-01-05")),
        "2024-01-05",
        "2024-01-05T01:00:00+01:00",
        pd.Timestamp("2024-01-05"),
        datetime.date(2024, 1, 5),
        datetime.datetime(2024, 1, 5, tzinfo=datetime.UTC),
        1704412800,
    ],
    ids=repr,
)
def test_given_takes_a_date_in_any_form(moment):
    assert read_given({"t": moment}, read({"t": MOMENTS}, columns=["t"]).description) == {"t": 1704412800}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pay": "cheque"}, "no level 'cheque'; it has 'card', 'cash'"),
        ({"pay": None}, "is not one of its levels"),
        *(({"x": value}, "is not a finite number") for value in ("a", NAN, np.inf, [1], True, np.datetime64("2024"))),
        ({"x": 1, "X": 2}, "given twice"),
        ({"id": 1}, "left out of the model"),
    ],
)
def test_any_other_given_value_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        read_given(given, TRAINED.description)


def test_a_flat_list_is_many_points_if_one_column_is_needed():
    points = ask(whole({"x": [1, 2, 4], "y": [3, 5, 6]}), [7, 8], optional=["y"])
    assert (points.columns, points.values.tolist()) == (["x"], [[7], [8]])
