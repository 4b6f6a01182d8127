"""Which lines are rows: a query never loses one, and a fit joins and trims what publishers add."""

import numpy as np
import pytest

from densitas import InputError
from densitas.columns import decode_rows
from densitas.questions.writing import csv_chunks
from densitas.tables.formats import text as text_format
from tests.core.tables.helpers import ask, columns_of, read, rows_of, warnings_of, whole, xlsx

NAN = np.nan
NUMBERS = read("label,a,b\nx,1,2\ny,3,5\n")
MIXED = whole("label,a,b\nlow,1,2\nlow,3,5\n#f00,3,5\n#f00,4,6\n")
WORDS = [["cash", "Type 1 b"], ["card", "other"], ["cash", "other"], ["card", "Type 1 b"]] * 6


@pytest.mark.parametrize("label", ["average", "Total", "Sum:", "mean"])
def test_a_query_keeps_a_last_row_that_a_fit_takes_for_totals(label):
    rows = [["label", "a", "b"], ["low", 0, 0], ["high", 1, 1], [label, 0.5, 0.5]]
    for data in ("".join(",".join(map(str, row)) + "\n" for row in rows), xlsx(data=rows)):
        assert ask(NUMBERS, data).values.tolist() == [[0, 0], [1, 1], [0.5, 0.5]]
        assert read(data).description.rows == 2


@pytest.mark.parametrize(
    "query",
    ["label,a,b\nx,1,2\nx,3,4\nhigh", "a,b\n1,2\n3,4\noops,\n", "a b\n1 2\n3 4\nx y\n", "x,1\nx,1,2\nx,3,4\n"],
)
def test_a_broken_row_of_a_query_is_an_error(query):
    with pytest.raises(InputError, match=r"line [14]"):
        ask(NUMBERS, query)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("low,,\nlow,1,2\n", [[1, NAN, NAN], [1, 1, 2]]),
        ("label,a,b\nlow,1,2\n#f00,,\n# a remark,,\nlow,,\n", [[1, 1, 2], [0, NAN, NAN], [1, NAN, NAN]]),
        ("label\ta\tb\nlow\t1\t2\n\t\t\nlow\t3\t4\n", [[1, 1, 2], [NAN] * 3, [1, 3, 4]]),
        ("a\tb\tlabel\n1\t2\tlow\n\t\t\n# c\n-\t-\t-\n", [[1, 1, 2], [NAN] * 3, [2, NAN, NAN]]),
        ("label,a,b\nlow,,\n", [[1, NAN, NAN]]),
    ],
)
def test_a_query_keeps_rows_with_few_cells_filled(query, expected):
    np.testing.assert_array_equal(ask(MIXED, query).values, expected)


def test_a_first_point_spelt_unlike_the_rest_is_no_header():
    assert ask(read([1, 2, 5]), "1.5K\n300\n400\n").values.ravel().tolist() == [1500, 300, 400]
    words = whole([["pay", "kind"], *WORDS])
    assert len(ask(words, "cash,other\n7,other\ncard,other\n").values) == 3
    with pytest.raises(InputError, match="line 1"):
        ask(words, "cash\ncash,other\ncard,other\n")


def test_labels_that_start_with_a_hash_are_rows_beside_blank_ones():
    rows = [f"{'' if row % 4 == 2 else f'#{1001 + row}'},{row}.5" for row in range(12)]
    assert columns_of(read("\n".join(["order,total", *rows])))["total"] == [row + 0.5 for row in range(12)]


def test_words_among_a_columns_numbers_do_not_make_its_first_rows_a_header():
    text = "k,age,x\nred,,7.5\nblue,18-25,3.5\nblue,18-25,\n" + "red,<18,1.5\nblue,65+,2\nred,26-40,4\n" * 6
    dataset = whole(text)
    assert (dataset.description.names, dataset.description.rows) == (["k", "age", "x"], 21)


def test_a_comma_in_every_row_does_not_beat_the_headers_separator():
    dataset = whole("name;pay\n" + "Smith, Jo;cash\nLee, Al;card\n" * 3)
    assert dataset.description.names == ["name", "pay"]


def test_one_column_of_words_under_a_title():
    text = "Payments in May\n\npay\n" + "cash\ncard\n" * 3
    assert rows_of(dataset := whole(text)) == [["cash"], ["card"]] * 3
    assert len(ask(dataset, text).values) == 6


def test_numbers_inside_quoted_prose_do_not_make_spaces_the_separator():
    assert (
        read('1,"call 966 back at 89 pm"\n2,"call 327 back at 40 pm"\n4,"ask 12 more at 10 am"\n').description.rows == 3
    )
    assert ask(NUMBERS, '"call 966 back at 89 pm",1,2').values.tolist() == [[1, 2]]


def test_a_flag_after_the_last_column_is_a_remark():
    assert read("a b\n1 2\n3 4\n5 7 *\n").values.tolist() == [[1, 2], [3, 4], [5, 7]]


def test_a_query_of_one_column_keeps_its_blanks_and_its_spaces():
    np.testing.assert_array_equal(ask(NUMBERS, "a\n1\n\n\n\n2\n", ["a"]).values.ravel(), [1, NAN, NAN, NAN, 2])
    assert ask(MIXED, "label\nType 1\nType 2\n", ["label"]).spellings == {"label": {0: "Type 1", 1: "Type 2"}}


@pytest.mark.parametrize(
    "text",
    [
        "Site A\na,b\n1,2\n3,4\n\nSite B\na,b\n5,6\n",
        "Site A,\na,b\n1,2\n3,4\n,\nSite B,\n,\na,b\n5,6\n",
        "Site A, north\n\na,b\n1,2\n3,4\n\nSite B, south\na,b\n5,6\n",
        "Site,A\nYear,2023\n\na,b\n1,2\n3,4\n\nSite,B\nYear,2024\n\na,b\n5,6\n",
        "2023\na;b\n1;2\n3;4\n2024\na;b\n5;6\n",
        "Results for 2023\na b\n1 2\n3 4\n\nResults for 2024\na b\n5 6\n",
        "North,,\nk,a,b\nx,1,2\ny,3,4\nTotal,4,6\nSouth,,\nk,a,b\nx,5,6\nTotal,5,6\n",
        xlsx(data=[["Site A"], ["a", "b"], [1, 2], [3, 4], [], ["Site B"], ["a", "b"], [5, 6]]),
    ],
    ids=range(8),
)
def test_stacked_tables_are_one(text):
    dataset = read(text)
    assert (columns_of(dataset), dataset.description.rows_dropped) == ({"a": [1, 3, 5], "b": [2, 4, 6]}, 0)
    assert "read as one" in warnings_of(dataset)


def test_a_weather_stations_file_is_read_with_its_flags_and_remarks():
    text = """Oxford
Location: 450900E 207200N, Lat 51.761 Lon -1.262, 63 metres amsl
Estimated data is marked with a * after the value.
Missing data (more than 2 days missing in month) is marked by  ---.
   yyyy  mm   tmax    rain     sun
              degC      mm   hours
   2023   9   22.1    62.8     ---
   2023  10   16.9*  143.9#   99.1#
   2023  11   10.9    80.0    77.0#
   2024   1    8.2    71.5    81.2#  Provisional
   2024   2   11.3   130.1    50.5#  Provisional
"""
    dataset = whole(text)
    assert dataset.description.names == ["yyyy", "mm", "tmax", "rain", "sun"]
    assert rows_of(dataset)[1::3] == [[2023, 10, 16.9, 143.9, 99.1], [2024, 2, 11.3, 130.1, 50.5]]
    assert "'Provisional'" in warnings_of(dataset)
    assert len(ask(dataset, text).values) == 5


def test_an_unquoted_comma_in_a_last_column_of_words_is_not_a_remark():
    with pytest.raises(InputError, match="line 3"):
        read("a,k\n1,x\n2,Smith, John\n3,y\n")


@pytest.mark.parametrize("row", [0, 1, 999])
def test_a_tab_inside_a_cell_of_a_space_separated_file(row, monkeypatch):
    monkeypatch.setattr(text_format, "_PIECE", 4096)
    lines = [f"{n}.5 {'k' + chr(9) + 'z' if n == row else 'k'} {n}.25\n" for n in range(1000)]
    assert read("".join(lines)).values.tolist() == [[n + 0.5, n + 0.25] for n in range(1000)]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("title", ["", "Payments\n\n", "Payments{0}\n{0}\n"])
def test_a_table_of_words_alone(separator, title):
    body = "".join(separator.join(row) + "\n" for row in WORDS)
    text = f"{title.format(separator)}pay{separator}kind\n{body}"
    dataset = whole(text)
    assert (dataset.description.names, rows_of(dataset)) == (["pay", "kind"], WORDS)
    assert rows_of(whole(body)) == rows_of(whole([["pay", "kind"], *WORDS])) == rows_of(whole(WORDS)) == WORDS
    assert ask(dataset, text).values.tolist() == ask(dataset, body).values.tolist() == dataset.values.tolist()
    assert ask(dataset, f"cash{separator}other").values.tolist() == [[1, 0]]


def test_a_repeated_header_and_padded_quotes_are_not_levels():
    half = "pay,kind\n" + "".join(f'{pay}, "{kind}"\n' for pay, kind in WORDS[:12])
    assert rows_of(whole(half * 2)) == rows_of(whole(half.replace(', "', ',"') * 2)) == WORDS


def test_one_column_of_words_is_not_split_at_its_spaces():
    assert rows_of(whole("kind\n" + "".join(f"{kind}\n" for _, kind in WORDS))) == [[kind] for _, kind in WORDS]


def test_a_sheet_of_words_is_found_after_an_empty_one():
    assert rows_of(whole(xlsx(blank=[], data=[["pay", "kind"], *WORDS]))) == WORDS


def test_one_number_among_words_does_not_hide_the_header():
    rows = [*WORDS[:10], ["7", "other"], *WORDS]
    dataset = whole("pay,kind\n" + "".join(",".join(row) + "\n" for row in rows))
    assert (dataset.description.names, rows_of(dataset)) == (["pay", "kind"], rows)


def test_a_padded_note_is_not_a_level():
    assert rows_of(whole("k,a\nx,1\ny,2\nx,3\nSource: the survey,\n")) == [["x", 1], ["y", 2], ["x", 3]]


def test_a_column_called_weights_is_data():
    dataset = read({"x": [1, 2], "weights": [3, 5]})
    assert (dataset.description.names, dataset.weights) == (["x", "weights"], None)


def test_an_empty_file_is_called_empty():
    with pytest.raises(InputError, match="the file is empty"):
        read(b"")


@pytest.mark.parametrize("level", ["#", "# x", "(x)", "Source: x", "=a", "-5 to 0", "1,5", "a|b", "k", "NA", "\x1b[0m"])
@pytest.mark.parametrize("name", ["k", "#k", "# of", "-f", "2020", "a b"])
def test_a_csv_answer_is_a_query_for_the_same_rows(level, name):
    for numbers in ({}, {"@x": [-5.395, 1.125, 2.25] * 2}):
        dataset = whole({name: [level, "other", "other"] * 2, **numbers})
        rows = decode_rows(dataset.values, dataset.description.columns)
        answer = b"".join(csv_chunks(list(zip(dataset.description.names, rows.T, strict=True))))
        points = ask(dataset, answer)
        assert (points.columns, points.values.tolist()) == (dataset.description.names, dataset.values.tolist())
