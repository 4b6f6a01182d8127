"""Matching a query's columns to the model's."""

import numpy as np
import pandas as pd
import pytest

from densitas import InputError
from tests.core.tables.helpers import ask, read

TRAINED = read("k,size,Unit Price,c\nx,1,2,7\ny,3,5,7\n")
NAN = np.nan


@pytest.mark.parametrize(
    "query",
    [
        [1, 2],
        [[1, 2]],
        np.array([1.0, 2.0]),
        np.array([[1, 2]]),
        [["x", 1, 2, 7]],
        ["x", 1, 2, 7],
        [[1, 2, 7]],
        {"unit_price": 2, "SIZE": 1},
        [{"other": "?!", "Unit Price": "2", "size": 1}],
        [{"Unit Price": 2, "size": 1}],
        {"size": [1], "unit price": [2]},
        pd.Series({"Unit Price": 2, "size": 1, "k": "x"}),
        "1,2",
        "x,1,2,7",
        "1,2,\n",
        "UNIT PRICE,size\n2,1\n",
    ],
    ids=repr,
)
def test_a_point_matches_by_name_or_by_shape(query):
    assert ask(TRAINED, query).values.tolist() == [[1, 2]]


def test_a_flat_list_is_many_points_when_the_question_has_one_column():
    for query in ([1, 2], np.array([1.0, 2.0]), ["1", 2], [[9, 1], [9, 2]], pd.Series([1, 2])):
        assert ask(TRAINED, query, ["Unit Price"]).values.tolist() == [[1], [2]]
    assert ask(TRAINED, 3, ["size"]).values.tolist() == [[3]]


def test_unnamed_columns_follow_the_questions_order():
    assert ask(TRAINED, [[1, 2]], ["Unit Price", "size"]).values.tolist() == [[1, 2]]
    assert ask(TRAINED, [["x", 1, 2, 7]], ["Unit Price", "size"]).values.tolist() == [[2, 1]]
    assert ask(TRAINED, [[1, 2]], names=["unit price", "size"]).values.tolist() == [[2, 1]]


def test_a_model_with_no_names_takes_named_columns_in_order():
    assert ask(read([[1, 2], [3, 5]]), ",u,v\n0,8,9\n").values.tolist() == [[8, 9]]


def test_a_first_row_of_numbers_is_a_header_only_if_the_models_was():
    assert ask(TRAINED, "0,1\n0.5,0.3\n").values.tolist() == [[0, 1], [0.5, 0.3]]
    assert ask(read("0,1\n1.5,4.5\n2.5,5.5\n"), "1,0\n3,4\n").values.tolist() == [[4, 3]]


@pytest.mark.parametrize(
    "query", [[[1, None], [None, None], [3, 4]], "size,unit price\n1,NA\n,\n3,4\n", "1,\nNA,NA\n\n3,4\n,\n"]
)
def test_rows_with_missing_cells_keep_their_places(query):
    np.testing.assert_array_equal(ask(TRAINED, query).values, [[1, NAN], [NAN, NAN], [3, 4]])


def test_a_query_inherits_the_sentinels():
    dataset = read([1, 2, -200], missing=[-200, "ND"])
    points = np.array([-200.0, 1.0])
    for query in (points, "v\n-200\n1\n", "v\nND\n1\n"):
        np.testing.assert_array_equal(ask(dataset, query).values, [[NAN], [1]])
    assert ask(dataset, points, missing=[]).values.tolist() == [[-200], [1]]


def test_rows_that_differ_in_a_constant_column_are_marked():
    points = ask(TRAINED, {"size": [1, 1, 1], "unit price": [2, 2, 2], "C": [7, 8, None]})
    assert {name: rows.tolist() for name, rows in points.off_constant.items()} == {"c": [False, True, False]}
    assert ask(TRAINED, [1, 2]).off_constant == {}


def test_names_that_differ_only_in_case_stay_apart():
    dataset = read({"t": [1, 2], "T": [3, 5]})
    assert ask(dataset, {"T": 8, "t": 9}).values.tolist() == [[9, 8]]
    with pytest.raises(InputError, match="no column 't'"):
        ask(dataset, {"T": 8})


def test_ready_points_are_not_copied():
    array = np.ones((3, 2))
    points = ask(TRAINED, array)
    assert points.values is array
    assert ask(TRAINED, points) is points


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ([[1, 2, 3, 4, 5]], r"each point has 5 values, but this question takes 2 columns \('size', 'Unit Price'\)"),
        ([1], "each point has 1 value"),
        ([[1, 2], [3]], "row 2 has 1 value"),
        ([["a", "b"]], "row 1, column 'size': 'a' is not a number"),
        ([[True, 2]], "'true' is not a number"),
        ([["2024-01-01", 2]], "is not a number"),
        ([[1, 2], [np.inf, 2]], "row 2, column 'size'.*not finite"),
        ({"size": [1], "price": [2]}, "no column 'Unit Price'; it has 'size', 'price'"),
        ("u,v\n1,2\n", "no column 'size'.*`names`"),
        ("size,size,unit price\n1,2,3\n", "not clear which column"),
        ("size,unit price\nx,y\n1,2\n", "'x' is not a number"),
        (pd.DataFrame({"size": pd.to_datetime(["2024-01-01"]), "unit price": [1]}), "holds dates"),
        ([], "no rows"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_query_that_does_not_fit_is_refused(query, message):
    with pytest.raises(InputError, match=message):
        ask(TRAINED, query)
