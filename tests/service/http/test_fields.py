import json
from urllib.parse import parse_qsl

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from densitas.errors import InputError
from densitas.options import FitOptions
from densitas.questions.shape import GridOptions
from densitas_service.http.fields import decode_fields
from densitas_service.http.forms import Form

FIT, GRID = Form(FitOptions).types, Form(GridOptions).types


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("columns=2020", {"columns": ["2020"]}),
        ("columns=a,b&columns=[mm]", {"columns": ["a,b", "[mm]"]}),
        ("columns=[mm]", {"columns": ["[mm]"]}),
        ('columns=["a","b"]', {"columns": ["a", "b"]}),
        ("weights=2020", {"weights": "2020"}),
        ("weights=1&weights=2.5", {"weights": [1, 2.5]}),
        ("missing=-200&missing=n/a", {"missing": [-200, "n/a"]}),
        ('params={"s":[1,2]}&params.lambda=1e-3', {"params": {"s": [1, 2], "lambda": 0.001}}),
        ("params=bandwidth:scott", {"params": {"bandwidth": "scott"}}),
        ("bounds.petal.width=[0,null]", {"bounds": {"petal.width": [0, None]}}),
        ("bounds=at 12:30:[0,1]", {"bounds": {"at 12:30": [0, 1]}}),
    ],
)
def test_text_is_read_by_the_options_type(query, expected):
    assert decode_fields(parse_qsl(query), FIT) == expected


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("pickup:2024-01-05T10:30:00+01:00", {"pickup": "2024-01-05T10:30:00+01:00"}),
        ("Pickup:2024-01-05 10:30", {"Pickup": "2024-01-05 10:30"}),
        ("at 12:30:5", {"at 12:30": 5}),
        ("at 12:30:10:45", {"at 12:30": "10:45"}),
        ("pickup:true", {"pickup": True}),
        ("pickup:007", {"pickup": "007"}),
        ('pickup:"1.50"', {"pickup": "1.50"}),
    ],
)
def test_the_models_columns_say_which_colon_ends_the_name(entry, expected):
    assert decode_fields([("given", entry)], GRID, ["pickup", "at 12", "at 12:30"]) == {"given": expected}


@pytest.mark.parametrize(("text", "expected"), [("2020", "2020"), ("1.50", "1.50"), ('"7"', "7"), ("null", None)])
def test_an_entry_that_names_a_column_stays_text(text, expected):
    cv = Form(FitOptions).query(f"cv.groups={text}&cv.folds=3".encode()).cv
    assert (cv.groups, cv.folds) == (expected, 3)


@pytest.mark.parametrize("query", ["seed=1&seed=2", "cv.folds=2&cv=folds:3", "cv=3", 'cv={"folds":3'])
def test_a_repeated_or_malformed_option_is_refused_by_name(query):
    with pytest.raises(InputError, match=r"^(seed|cv)"):
        decode_fields(parse_qsl(query), FIT)


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.text(), st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_any_column_name_can_be_spelled_in_json(values):
    options = {"columns": list(values), "given": values}
    assert decode_fields([(name, json.dumps(value)) for name, value in options.items()], GRID) == options
