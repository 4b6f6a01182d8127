import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from densitas.questions.writing import csv_chunks, dump_json, whole_rows


def written(*table):
    return list(csv.reader(io.StringIO(b"".join(csv_chunks(table)).decode(), newline="")))


@pytest.mark.parametrize("text", ["-1", "+2.5e3", "-5%", "-", "<=50K", "a-b", 'say "hi", twice', "a\nb", "a\xa0b", ""])
def test_ordinary_text_is_written_as_it_is(text):
    assert written((text or "name", [text])) == [[text or "name"], [text]]


@pytest.mark.parametrize(
    "text", ["=1+1", "-1+cmd|' /C calc'!A0", "+A1", "@SUM(A1)", " =1", "\t=1", "\n=1", "＝1", "-1-1"]
)
def test_a_formula_is_made_text_in_a_name_and_in_a_cell(text):
    assert written((text, np.array([text], dtype=object))) == [[f"'{text}"], [f"'{text}"]]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(st.sampled_from('=+-@ \t\r\n\x1b",;1a')), min_size=1))
def test_any_text_stays_one_cell_that_is_no_formula_and_no_terminal_code(texts):
    rows = written(("text", texts), ("n", np.arange(len(texts))))[1:]
    assert [row[1] for row in rows] == list(map(str, range(len(texts))))
    for cell, _ in rows:
        assert "\x1b" not in cell
        assert not cell.lstrip().startswith(tuple("=+-@")) or set(cell[1:]) <= set("1,")


def test_numbers_keep_every_digit_in_any_kind_of_column():
    numbers = np.r_[np.random.default_rng(0).normal(size=10_000) ** 21, np.nan, np.inf, -np.inf]
    rows = written(("array", numbers), ("objects", numbers.astype(object)), ("scalars", list(numbers)))[1:]
    np.testing.assert_array_equal(np.array(rows, dtype=float), np.c_[numbers, numbers, numbers])


def test_rows_of_numbers_and_levels_go_to_json_and_back():
    rows = np.array([[1.5, "cash"], [-2.0, "-1"]], dtype=object)
    back = whole_rows(json.loads(dump_json({"rows": rows}))["rows"])
    assert (back.dtype, back.tolist()) == (object, rows.tolist())
    assert whole_rows([[1.5, None]]).dtype == np.float64
