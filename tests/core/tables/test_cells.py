"""Numbers, dates and missing cells, as people write them."""

import datetime

import numpy as np
import pytest

from densitas import InputError
from tests.core.tables.helpers import as_file, ask, columns_of, ignored, read, warnings_of


def seconds(text):
    return datetime.datetime.fromisoformat(text).replace(tzinfo=datetime.UTC).timestamp()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["-.18", "3504.", "+1e3"], [-0.18, 3504, 1000]),
        (["1,234.5", "12,000", "1,23,456"], [1234.5, 12000, 123456]),
        (["1.234,5", "12.000", "7"], [1234.5, 12000, 7]),
        (["1.234.567", "12.000"], [1234567, 12000]),
        (["1\u00a0234,5", "12\u202f000"], [1234.5, 12000]),
        (["1'234.5", "12’000"], [1234.5, 12000]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["−3.2", "(4.5)", "6-"], [-3.2, -4.5, -6]),
        (["$1,200.50", "-$3", "($4.00)", "$-5", "0"], [1200.5, -3, -4, -5, 0]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["USD 4.5", "USD 12"], [4.5, 12]),
        (["'-4.5", "3", "'+2"], [-4.5, 3, 2]),
        (["25%", "7.5 %"], [0.25, 0.075]),
        (["23.9 km", "4km"], [23.9, 4]),
        (["12345678901234567890123", "1"], [1.2345678901234568e22, 1]),
    ],
)
def test_spellings_of_numbers(cells, numbers):
    for data in (as_file(cells), as_file(cells, ";"), {"v": cells}):
        assert columns_of(read(data))["v"] == numbers


@pytest.mark.parametrize(
    ("cells", "separator", "numbers"),
    [
        (["1.234", "2.500"], ",", [1.234, 2.5]),
        (["1.234", "2.500"], ";", [1.234, 2.5]),
        (["1,234", "2,500"], ",", [1234, 2500]),
        (["1,234", "2,500"], ";", [1.234, 2.5]),
    ],
)
def test_a_mark_that_reads_both_ways_follows_the_separator(cells, separator, numbers):
    dataset = read(as_file(cells, separator))
    assert columns_of(dataset)["v"] == numbers
    assert ("`decimal`" in warnings_of(dataset)) == ("," in cells[0] or separator == ";")


@pytest.mark.parametrize("data", [as_file(["1,234", "567"], "\t"), as_file(["1,234", "567"], ";"), ["1,234", "567"]])
def test_a_truly_ambiguous_mark_needs_the_option(data):
    with pytest.raises(InputError, match=r"'1,234' could be .* `decimal`"):
        read(data)
    assert read(data, decimal=".").values[0, 0] == 1234
    assert read(data, decimal=",").values[0, 0] == 1.234


def test_another_column_shows_the_decimal_mark():
    assert read("a;b\n1.234;0,5\n567;1\n").values[:, 0].tolist() == [1234, 567]


def test_a_query_does_not_contradict_its_models_decimal_mark_in_silence():
    dataset = read("a;b\n1.234,5;1\n567;2\n")
    assert ask(dataset, "a\tb\n1,234\t1\n").values.tolist() == [[1.234, 1]]
    with pytest.raises(InputError, match="`decimal`"):
        ask(dataset, "a;b\n1.234;1\n")


MARKS = ["", " ", "NA", "N/A", "n.a.", "NaN", "-nan", "null", "None", "?", "***", "*****", "-", ".", "#N/A", "#DIV/0!"]


@pytest.mark.parametrize("mark", [*MARKS, "<NA>", "\\N", ":", "#SPILL!", "#WERT!", "#NV", "#####"])
@pytest.mark.parametrize("row", [0, 1, 3])
def test_a_missing_cell_drops_its_row_and_no_more(mark, row):
    cells = ["1.5", "2.5", "3.5"]
    cells.insert(row, mark)
    headerless = "".join(f"{cell},{at}.5\n" for at, cell in enumerate(cells))
    for data in (as_file(cells), headerless, cells):
        dataset = read(data)
        assert (dataset.values[:, 0].tolist(), dataset.description.rows_dropped) == ([1.5, 2.5, 3.5], 1)


def test_sentinels_are_numbers_or_words():
    text = "a;b\n1,5;-200,0\n2,5;1\nND;2\n-200;3\n4,5;4\n"
    dataset = read(text, missing=["-200", "ND"])
    assert (dataset.values.tolist(), dataset.description.rows_dropped) == ([[2.5, 1], [4.5, 4]], 3)
    assert read(np.float32([1, 2, -99.9]), missing=-99.9).description.rows == 2


@pytest.mark.parametrize("fill", [1e38, -3.4e38, -3.4028235e38])
def test_the_largest_fill_values_are_found_in_single_precision(fill):
    assert read(np.float32([1, 2, fill]), missing=fill).values[:, 0].tolist() == [1, 2]


def test_only_infinity_stands_for_both_signs():
    assert read([1, 2, np.inf, -np.inf], missing="inf").values[:, 0].tolist() == [1, 2]
    assert read([1, 2, 1e99, -1e99], missing=1e99).values[:, 0].tolist() == [1, 2, -1e99]


@pytest.mark.parametrize(
    "stray", ["abc", "ca. 5", "<<5", "12abc", "1.2.3", "1,5", "5%", "1_0", "0x1F", "(5", "--5", "true", "2024-01-05"]
)
def test_a_stray_cell_is_named_with_the_way_out(stray):
    cells = ["1.5", "2.5", stray, "3.5"]
    for data in (as_file(cells), {"v": cells}):
        with pytest.raises(InputError, match=r"row 3\b.*column 'v'.*`missing`") as error:
            read(data)
        assert repr(stray) in str(error.value)
        assert read(data, missing=stray).values[:, 0].tolist() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize("cells", [["$1", "$2", "€3"], ["1%"] * 10 + ["2"], ["1 kg"] * 10 + ["300 g"]])
def test_mixed_units_are_refused(cells):
    with pytest.raises(InputError, match=f"'{cells[-1]}' is not a number in"):
        read(as_file(cells))


def test_a_query_in_another_unit_is_refused():
    dataset = read(as_file(["1 km", "2 km"]))
    assert ask(dataset, "v,n\n3 km,1\n").values.tolist() == ask(dataset, [3, 1]).values.tolist()
    with pytest.raises(InputError, match="'3 m'"):
        ask(dataset, "v,n\n3 m,1\n")


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999"])
def test_infinity_is_refused_unless_it_is_called_missing(cell):
    text = as_file(["1", cell, "2"])
    with pytest.raises(InputError, match=r"row 2 \(line 3\), column 'v'.*`missing`"):
        read(text)
    assert read(text, missing="inf").description.rows == 2


@pytest.mark.parametrize(
    "cells",
    [["1st", "3rd", "3rd", "2nd"], ["x", "y", "z", "7"], [f"PC {n}" if n % 3 == 0 else str(n) for n in range(60)]],
)
def test_labels_and_codes_are_text(cells):
    dataset = read(as_file(cells))
    assert ignored(dataset) == {"v": "text"}
    assert ("left out as text" in warnings_of(dataset)) == any(cell.isdigit() for cell in cells)


def test_booleans_are_modelled_only_on_request():
    for data in (as_file(["TRUE", "false", "True"]), {"v": [True, False, True], "n": [1, 2, 3]}):
        assert "true/false" in ignored(read(data))["v"]
        dataset = read(data, columns=["v"])
        assert columns_of(dataset) == {"v": [1, 0, 1]}
        assert ask(dataset, [True, False]).values.tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("cell", "iso"),
    [
        ("2024-01-31", "2024-01-31"),
        ("2024-02", "2024-02-01"),
        ("2024/1/31 7:05", "2024-01-31 07:05"),
        ("2024-01-31T10:30:15.25Z", "2024-01-31 10:30:15.25"),
        ("2024-01-31T10:30:00-03:30", "2024-01-31 14:00"),
        ("31.01.2024", "2024-01-31"),
        ("1/31/24 12:15 AM", "2024-01-31 00:15"),
        ("31/01/1969 1:15 pm", "1969-01-31 13:15"),
        ("31-Jan-24", "2024-01-31"),
        ("March 5, 2024", "2024-03-05"),
        ("March 5th, 2024 at 1:15 PM", "2024-03-05 13:15"),
        ("Tue, 05 Mar 2024 10:30:00 GMT", "2024-03-05 10:30"),
        ("05/Mar/2024:10:30:00 +0100", "2024-03-05 09:30"),
        ("05MAR2024:10:30:00", "2024-03-05 10:30"),
        ("2024-03-05 10:30:00,250", "2024-03-05 10:30:00.25"),
        ("2024/03/05 10:30 AM GMT+1", "2024-03-05 09:30"),
        ("2024年3月5日 10:30", "2024-03-05 10:30"),
        ("31.03.24 10:30", "2024-03-31 10:30"),
    ],
)
def test_dates_are_left_out_unless_named_and_then_are_seconds(cell, iso):
    text = as_file([cell, "NA", "2000-01-01"])
    assert "dates" in ignored(read(text))["v"]
    dataset = read(text, columns=["v"])
    assert columns_of(dataset) == {"v": [seconds(iso), seconds("2000-01-01")]}
    assert dataset.description.columns[0].kind == "time"
    assert ask(dataset, [cell]).values.tolist() == ask(dataset, [seconds(iso)]).values.tolist() == [[seconds(iso)]]


def test_a_zones_name_gives_the_hour_but_no_moment():
    text = as_file(["2024-03-05 10:30 EST", "2024-03-06 11:30 EST"])
    assert columns_of(read(text, whole_table=True, columns=["v.hour"])) == {"v.hour": [0, 1]}
    with pytest.raises(InputError, match="write the offset"):
        read(text, columns=["v"])


def test_the_order_of_day_and_month_is_never_guessed():
    text = as_file(["01/02/2024", "03/04/2024"])
    with pytest.raises(InputError, match=r"'01/02/2024'.*`date_order`"):
        read(text, columns=["v"])
    assert read(text, columns=["v"], date_order="mdy").values[0, 0] == seconds("2024-01-02")
    dataset = read(as_file(["01/02/2024", "13/04/2024"]), columns=["v"])
    assert dataset.values[0, 0] == ask(dataset, ["01/02/2024"]).values[0, 0] == seconds("2024-02-01")


@pytest.mark.parametrize("cell", ["2023-02-29", "soon"])
def test_an_impossible_date_is_named(cell):
    with pytest.raises(InputError, match=f"row 3.*'{cell}' is not a date"):
        read(as_file(["2024-01-01", "2024-01-02", cell]), columns=["v"])
