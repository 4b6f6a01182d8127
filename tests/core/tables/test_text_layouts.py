"""Text files, laid out as people and programs save them."""

import numpy as np
import pytest

from densitas import InputError
from densitas.tables.formats import text as text_format
from tests.core.tables.helpers import ask, columns_of, ignored, read, warnings_of

A, B = [1.5, 2.25, 30.0], [4.0, 5.5, -6.0]
BODY = "1.5,4\n2.25,5.5\n30,-6\n"
SPACED = BODY.replace(",", " ")

NAMED = {
    "plain": "a,b\n" + BODY,
    "semicolons and decimal commas": "a;b\n1,5;4\n2,25;5,5\n30;-6\n",
    "tabs and decimal commas": "a\tb\n1,5\t4\n2,25\t5,5\n30\t-6\n",
    "spaces and decimal commas": "a b\n1,5 4\n2,25 5,5\n30 -6\n",
    "quoted decimal commas": 'a,b\n"1,5",4\n"2,25","5,5"\n30,-6\n',
    "full-width commas": ("a,b\n" + BODY).replace(",", "，"),
    "full-width semicolons": ("a,b\n" + BODY).replace(",", "；"),
    "commas of both widths": "a,b\n1.5，4\n2.25,5.5\n３０，－６\n",
    "full-width digits": "a b\n１．５ ４\n２．２５ ５．５\n３０ －６\n",
    "doubled tabs": "a\tb\n1.5\t\t4\n2.25\t5.5\n30\t\t\t-6\n",
    "aligned": "     a     b\n   1.5   4.0\n  2.25   5.5\n    30    -6  \n",
    "markdown": "```\n| a | b |\n|---|--:|\n| 1.5 | 4 |\n| 2.25 | 5.5 |\n| 30 | -6 |\n```\n",
    "psql": "  a   |  b\n------+-----\n  1.5 |   4\n 2.25 | 5.5\n   30 |  -6\n(3 rows)\n",
    "padded": " a , b \n 1.5 , 4\n2.25,  5.5 \n30, -6\n",
    "all quoted": '"a", "b"\n"1.5", "4"\n"2.25", "5.5"\n"30", "-6"\n',
    "CRLF and no last line end": "a,b\r\n1.5,4\r\n2.25,5.5\r\n30,-6",
    "CR": ("a,b\n" + BODY).replace("\n", "\r"),
    "doubled line ends": ("a,b\n" + BODY).replace("\n", "\r\r\n"),
    "title": "Results, 2024, all sites\n\na,b\n" + BODY,
    "padded title": "Results,\n,\na,b\n" + BODY,
    "export details": "Station,Alpha\nExported,2024-01-05\n\na,b\n" + BODY,
    "comments": '# 5" disks, "1.5,2\n#\na,b\n1.5,4\n# 9,9\n2.25,5.5\n30,-6\n# end\n',
    "many comments": "# 1.0, 2.0, 3.0\n" * 400 + "a,b\n" + BODY,
    "commented header": "# made by a script today\n# a b\n" + SPACED,
    "savetxt's header": "# a b\n" + SPACED,
    "commented header and units": "#a b\n#m m/s\n" + SPACED,
    "Excel's separator line": "sep=;\na;b\n" + BODY.replace(",", ";"),
    "repeated header": "a,b\n1.5,4\na,b\n2.25,5.5\n\ufeffa,b\n30,-6\n",
    "repeated title and header": "Page\na b\n1.5 4\n\nPage\na b\n2.25 5.5\n30 -6\n",
    "units": "a,b\nkm,m/s\n" + BODY,
    "groups": "Size,Size\na,b\n" + BODY,
    "empty rows and columns": ",a,b,,\n,1.5,4,,\n,,,,\n\n  \n,2.25,5.5,,\n,30,-6,,\n,,,,\n",
    "separator after each row": "a,b\n" + BODY.replace("\n", ",\n"),
    "separator after some rows": "a,b,\n1.5,4\n2.25,5.5,,\n30,-6\n",
    "footer": "a,b\n" + BODY + "\nSource: the 2024 survey,\n\x1a",
    "aligned footer": "a b\n" + SPACED + "\nDivide by 100 to get degrees.\nExample: 40 degrees\n",
    "totals": "k,a,b\nx,1.5,4\ny,2.25,5.5\nz,30,-6\nTotal,33.75,3.5\n",
    "pandas' index": ",a,b\n7,1.5,4\n0,2.25,5.5\n3,30,-6\n",
    "pandas' index, saved twice": ",Unnamed: 0,a,b\n0,0,1.5,4\n1,1,2.25,5.5\n2,2,30,-6\n",
    "pandas' print": "      a    b\n0   1.5  4.0\n1  2.25  5.5\n2    30 -6.0\n",
    "R's write.csv": '"","a","b"\n"1",1.5,4\n"2",2.25,5.5\n"3",30,-6\n',
    "R's write.table": '"a" "b"\n"1" 1.5 4\n"4" 2.25 5.5\n"9" 30 -6\n',
    "R's row names": "a\tb\nfiat\t1.5\t4\nford\t2.25\t5.5\nopel\t30\t-6\n",
    "quoted commas and lines": 'a,k,b\n1.5,"x, ""y""",4\n2.25,"two\nlines, 3",5.5\n30,5" nail,-6\n',
    "labels like comments": "k,a,b\n#1,1.5,4\n#2,2.25,5.5\n#3,30,-6\n",
    "aligned labels with spaces": "k         a     b\nNew York  1.5   4\nRome      2.25  5.5\nLa Paz    30    -6\n",
    "numbers inside labels": "a,k,b\n1.5,flat 123456 7890 x,4\n2.25,flat 223456 7891 y,5.5\n30,flat 323456 7892 z,-6\n",
}
UNNAMED = {
    "commas": BODY,
    "spaces": SPACED,
    "title": "Three rows of results\n" + SPACED,
    "semicolons": "1,5;4\n2,25;5,5\n30;-6\n",
    "labels": "1.5,4,setosa\n2.25,5.5,setosa\n30,-6,virginica\n",
    "quoted labels after a tab": '1.5  4.\t"a b"\n2.25 5.5\t"c"\n30  -6\t"d e f"\n',
    "Fortran": " 0.15D+01  0.4D+01\n 0.225D+01  0.55D+01\n 0.3D+02 -0.6D+01\n",
    "ARFF": "% notes\n@relation r\n@attribute a real\n@attribute b real\n@data\n" + BODY + "%\n",
}


@pytest.mark.parametrize("text", NAMED.values(), ids=NAMED)
def test_a_named_table_is_found_for_a_fit_and_a_query(text):
    dataset = read(text)
    assert columns_of(dataset) == {"a": A, "b": B}
    assert dataset.description.rows_dropped == 0
    points = ask(dataset, text.replace("Total,33.75,3.5\n", "")).values  # which a query would keep
    assert points[~np.isnan(points).all(axis=1)].tolist() == dataset.values.tolist()


@pytest.mark.parametrize("text", UNNAMED.values(), ids=UNNAMED)
def test_a_table_with_no_header_keeps_its_first_row(text):
    assert columns_of(read(text)) == {"x0": A, "x1": B}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("v\n1.5\n2.25\n30\n", "v"),
        ("1.5\n2.25\n30", "x0"),
        ("sep=,\nNa\n1.5\n2.25\n30", "Na"),
        ("unit price\n1,5\n2,25\n30\n\n", "unit price"),
        ("My results\nv\n1.5\n2.25\n30\n", "v"),
        ("v\n(km)\n1.5\n2.25\n30\n", "v"),
        ("v\r\r\n1.5\r\r\n2.25\r\r\n30\r\r\n", "v"),
    ],
)
def test_one_column(text, name):
    dataset = read(text)
    assert (columns_of(dataset), dataset.description.rows_dropped) == ({name: A}, 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("copies", [1, 4000])
def test_encodings(encoding, copies):
    dataset = read(("Größe €;T °C;k\n" + "1,5;4;éé\n2,25;5,5;é\n30;-6;éé\n" * copies).encode(encoding))
    assert columns_of(dataset) == {"Größe €": A * copies, "T °C": B * copies}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_shows_the_encoding(encoding):
    dataset = read(("k,a\n" + "x,1\nx,2\n" * 20_000 + "Côte,3\n").encode(encoding), whole_table=True)
    assert dataset.description.columns[0].levels == ["x", "Côte"]


def test_another_encoding_is_an_option():
    content = ("Длина,Вес\n" + BODY).encode("cp1251")
    assert read(content).values.T.tolist() == [A, B]
    assert read(content, encoding="cp1251").description.names == ["Длина", "Вес"]
    unmarked = BODY.encode("utf-16-le")
    with pytest.raises(InputError, match="`encoding`"):
        read(unmarked)
    assert read(unmarked, encoding="utf-16-le").values.T.tolist() == [A, B]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("0,1\n1.5,4.5\n2.5,5.5\n", ["0", "1"], 2),
        (",0,1\n0,7,4\n1,2,5\n", ["0", "1"], 2),
        ("country,2019,2020\nFiji,1.5,4\nPeru,2.5,5\n", ["2019", "2020"], 2),
        ("id,1,2\n7,1.5,4\n8,2.5,5\n", ["id", "1", "2"], 2),
        ("25%,50%\n1.5,4\n2.5,5\n", ["25%", "50%"], 2),
        ("Source,Bank\n\ncountry,2019,2020\nFiji,15,4\nPeru,25,5\n", ["2019", "2020"], 2),
        (",0\n0,1.5\n1,2.5\n", ["0"], 2),
        ("12 345\n13 456\n", ["x0", "x1"], 2),
        ("0,1\n2,3\n4,5\n", ["x0", "x1"], 3),
        ("1990,1995\n1980,2001\n1975,1999\n", ["x0", "x1"], 3),
    ],
)
def test_a_header_of_numbers_is_told_from_data(text, names, rows):
    description = read(text).description
    assert (description.names, description.rows) == (names, rows)


def test_names_are_tidied_and_made_distinct():
    dataset = read('a,a,," two\n words\t",a_2\n1,2,3,4,5\n2,3,4,5,7\n')
    assert dataset.description.names == ["a", "a_3", "x2", "two words", "a_2"]
    assert "share a name" in warnings_of(dataset)


def test_an_unnamed_first_column_of_measurements_is_kept():
    assert columns_of(read(",b\n" + BODY)) == {"x0": A, "b": B}
    assert ignored(read(NAMED["pandas' index"])) == {"x0": "a row index"}


@pytest.mark.parametrize("header", ["", "身高，体重\n"])
@pytest.mark.parametrize("rows", [[[1, 2], [3, 4], [7, 5]], [[170, 165], [180, 172], [168, 140]]])
def test_a_full_width_comma_parts_whole_numbers(header, rows):
    dataset = read(header + "".join(f"{a}，{b}\n" for a, b in rows))
    assert dataset.values.tolist() == rows
    assert ask(dataset, "１，２").values.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    "text", ["k,a\n甲，乙,1\n甲，乙,5\n丙，丁,2\n", 'k，a\n"甲，乙"，1\n"甲，乙"，5\n"丙，丁"，2\n']
)
def test_a_full_width_comma_may_be_part_of_a_level(text):
    assert read(text, whole_table=True).description.columns[0].levels == ["甲，乙", "丙，丁"]


def test_skipped_lines_are_reported():
    assert "Results" in warnings_of(read(NAMED["title"]))
    assert "Total" in warnings_of(read(NAMED["totals"]))
    assert "km m/s" in warnings_of(read(NAMED["units"]))
    assert read(NAMED["plain"]).description.warnings == []


def test_a_category_called_total_is_not_a_footer():
    assert read("k,a\nTotal,1\nMen,2\nTotal,3\n").description.rows == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3\n4,5\n", r"line 3 \('3'\) has 1 value, but the table has 2"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4 .* has 3 values"),
        ("a,b\n1\n3,4\n5,6\n", "line 2 .* has 1 value"),
        ("1,2\n3\n4,5\n", "line 2"),
        ("1 2\n3 4 5\n6 7 8\n", "line 1"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 1 .*`decimal`"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "line 1"),
        ("a,b,k\n1,2,x\n3,4,y\n5,6", "line 4"),
        ('a,k\n1,x\n2,"y\n3,z\n4,w\n', "line 3 opens a quote"),
        ("a,b\n1,2\nx,y\n3,4\n5,6\n7,8\n", r"row 2 \(line 3\), column 'a': 'x'"),
        ("k,a\nfoo,oops\nbar,2\nbaz,3\n", r"row 1 \(line 2\), column 'a': 'oops'"),
        ("1.5,oops\n2,3\n4,5\n", "line 1 .*`header`"),
        ("1,05\n2,25\n", "`decimal`.*`separator`"),
        ("// rows\n[[1,2,3],\n[4,5,6]]", "looks like JSON"),
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,b\nx,y\nz,w\n", "no column can be modelled"),
        ("a:b\n1:2\n3:4\n", "`separator`"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a:b\n1:2\n3:4\n", {"separator": ":"}, {"a": [1, 3], "b": [2, 4]}),
        ("1,05\n2,25\n", {"decimal": ","}, {"x0": [1.05, 2.25]}),
        ("1,05\n2,25\n", {"separator": ","}, {"x0": [1, 2], "x1": [5, 25]}),
        ("1,2\n3,4\n5,7\n", {"header": True}, {"1": [3, 5], "2": [4, 7]}),
        ("0,1\n1.5,4.5\n", {"header": False}, {"x0": [0, 1.5], "x1": [1, 4.5]}),
        ("2\n1 2\n3 4\n", {"skip_rows": 1}, {"x0": [1, 3], "x1": [2, 4]}),
        ("a,b\n1,2\n3,4\n", {"names": ["u", "v"]}, {"u": [1, 3], "v": [2, 4]}),
    ],
)
def test_options_settle_a_layout(text, options, expected):
    assert columns_of(read(text, **options)) == expected


def test_oddities_far_below_the_first_rows_are_read_in_their_place(monkeypatch):
    monkeypatch.setattr(text_format, "_PIECE", 4096)
    lines = [f"{row}.5\tk\t{row}" for row in range(3000)]
    lines[1000], lines[1500] = "1000.5\t\tk\t1000", '1,500.5\t"two\nlines"\t1500'
    lines[2000:2000] = ["", "a\tk\tb", "# a remark", "\t\t", "n.a.\tk\t0"]
    dataset = read("\n".join(["a\tk\tb", *lines]))
    assert dataset.values.tolist() == [[row + 0.5, row] for row in range(3000)]
    assert dataset.description.rows_dropped == 1
    lines[2905] = "1.5\tk\toops"
    with pytest.raises(InputError, match=r"\(line 2908\), column 'b': 'oops'"):
        read("\n".join(["a\tk\tb", *lines]))
