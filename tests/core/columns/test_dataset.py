"""The choice of a fit's columns and rows, and the account of it."""

import numpy as np
import pytest

from densitas import InputError
from densitas.columns import Description
from tests.core.tables.helpers import EXAMPLE, columns_of, ignored, read, warnings_of

TABLE = {"A": [1, 2, 3, 4], "b": [5, 7, None, 9], "w": [1, 0, 2, 3], "k": ["p", "q", "r", "s"]}


def test_a_missing_cell_drops_one_row():
    description = read(np.r_[np.random.default_rng(0).normal(size=99), np.nan]).description
    assert (description.rows, description.rows_dropped) == (99, 1)


def test_a_constant_column_is_left_out_and_listed():
    dataset = read(np.c_[np.random.default_rng(0).normal(size=200), np.ones(200)])
    assert (dataset.values.shape, ignored(dataset)) == ((200, 1), {"x1": "constant: always 1"})


def test_gaps_in_a_constant_column_cost_no_rows():
    assert columns_of(read({"a": [1, 2, 3], "c": [7, None, 7]})) == {"a": [1, 2, 3]}


def test_a_column_may_be_constant_only_over_the_rows_used():
    assert columns_of(read({"a": [1, 2, None], "c": [7, 7, 8]})) == {"a": [1, 2]}


@pytest.mark.parametrize("shape", [(2, 1), (1023, 1), (1025, 2), (5000, 7), (9, 200)])
def test_statistics_match_numpy_over_the_rows_used(shape):
    rows = np.random.default_rng(1).normal(size=shape)
    columns = read(np.vstack([rows, [np.nan] + [1e6] * (shape[1] - 1)])).description.columns
    assert [[column.min, column.max] for column in columns] == np.c_[rows.min(axis=0), rows.max(axis=0)].tolist()
    assert [column.mean for column in columns] == pytest.approx(rows.mean(axis=0), abs=1e-12)


def test_a_mostly_empty_column_is_left_out_unless_it_is_named():
    table = {"a": list(range(10, 20)), "rare": [1, 2, 3] + [None] * 7, "none": [None] * 10}
    dataset = read(table)
    assert dataset.description.rows == 10
    assert ignored(dataset) == {"rare": "mostly empty (3 of 10 cells are filled)", "none": "empty"}
    assert "'rare'" in warnings_of(dataset)
    named = read(table, columns=["a", "rare"])
    assert (named.description.rows, named.description.rows_dropped) == (3, 7)
    assert "7 in 'rare'" in warnings_of(named)


def test_columns_are_picked_in_the_order_given_and_in_any_case():
    dataset = read(TABLE, columns=["W", "a"])
    assert list(columns_of(dataset).items()) == [("w", [1, 0, 2, 3]), ("A", [1, 2, 3, 4])]
    assert list(ignored(dataset)) == ["b", "k"]


def test_a_stray_cell_in_an_unused_column_is_no_fault():
    assert read("a,b\n1,2\n3,oops\n5,6\n", columns=["a"]).description.rows == 3


@pytest.mark.parametrize("options", [{"weights": "W"}, {"weights": [1, 0, 2, 3], "columns": ["a", "b"]}])
def test_weights_follow_their_rows_and_zero_drops_one(options):
    dataset = read(TABLE, **options)
    assert columns_of(dataset) == {"A": [1, 4], "b": [5, 9]}
    assert (dataset.weights.tolist(), dataset.description.rows_dropped) == ([1, 3], 2)


def test_a_list_of_weights_skips_a_files_empty_rows():
    assert read("a,b\n1,2\n,\n3,4\n", weights=[5, 6]).weights.tolist() == [5, 6]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (TABLE, {"weights": [1, 2]}, "2 weights for 4 rows"),
        (TABLE, {"weights": [1, -2, 1, 1]}, "row 2 has the weight -2"),
        (TABLE, {"weights": [0, 0, 0, 0]}, "every weight is zero"),
        (TABLE, {"weights": "b"}, "row 3 has no weight"),
        (TABLE, {"weights": "k"}, "row 1, column 'k': 'p' is not a number"),
        (TABLE, {"weights": "z"}, "weights: the data has no column 'z'; its columns are 'A', 'b'"),
        (TABLE, {"columns": ["z"]}, "columns: the data has no column 'z'"),
        (TABLE, {"columns": ["a", "A"]}, "named twice"),
        (TABLE, {"columns": ["k"]}, "'p' is not a number"),
        (TABLE, {"names": ["u"]}, "1 name for 4 columns"),
        ([[1, 2, 3]], {}, "too few rows.*transpose"),
        (["a", "b", "a"], {}, "use the method auto"),
        ([5, 5, 5], {}, "constant: always 5"),
        ([None, None], {}, r"\(empty\)"),
        ([[1, None], [2, None], [None, 3], [None, 4]], {}, "every row has a missing value"),
    ],
)
def test_unusable_choices_are_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        read(data, **options)


def test_the_callers_array_is_used_in_place_and_never_changed():
    rows = np.array([[1.0, 2], [-9, 3], [4, 5]])
    assert np.shares_memory(read(rows).values, rows)
    assert read(rows, missing=-9).description.rows == 2
    assert rows[1, 0] == -9


def test_numbers_that_are_probably_not_measurements_are_pointed_out():
    values = np.random.default_rng(0).uniform(1, 2, 20)
    assert "set `missing` to -999" in warnings_of(read(np.r_[values, -999, -999]))
    assert "'t' just counts the rows" in warnings_of(read({"t": np.arange(20), "v": values}))
    assert "totals" in warnings_of(read(np.r_[values, values.sum()]))
    assert read(values).description.warnings == []


def test_a_description_survives_json():
    description = read(EXAMPLE, missing=[-200, "ND"]).description
    assert Description.model_validate_json(description.model_dump_json()) == description
    assert description.resolve("Distance KM") == "distance_km"
    with pytest.raises(InputError, match=r"'depot' was left out of the model \(text\)"):
        description.resolve("depot")
