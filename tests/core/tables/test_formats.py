"""Every format gives the same rows."""

import datetime
import decimal
import gzip
import io
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from densitas import InputError
from densitas.columns import read_dataset
from densitas.options import FitOptions
from densitas.tables import Upload
from tests.core.tables.helpers import EXAMPLE, ask, columns_of, ignored, npy, read, warnings_of, xlsx

FRAME = pd.read_csv(EXAMPLE)
NAMES = ["distance_km", "minutes", "weight_kg"]
VALUES = FRAME[NAMES].to_numpy()
ROWS = [list(FRAME), *FRAME.to_numpy().tolist()]


def written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


NAMED = {
    "path": lambda: EXAMPLE,
    "open file": lambda: io.StringIO(EXAMPLE.read_text()),
    "mislabelled buffer": lambda: Upload(bytearray(EXAMPLE.read_bytes()), "application/x-npy", "rows.xlsx"),
    "gzip": lambda: gzip.compress(EXAMPLE.read_bytes()),
    "with an index": FRAME.to_csv,
    "German Excel": lambda: FRAME.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "Unicode text": lambda: FRAME.to_csv(sep="\t", index=False).encode("utf-16"),
    "printed": FRAME.to_string,
    "records": lambda: FRAME.to_dict("records"),
    "columns": lambda: FRAME.to_dict("list"),
    "rows under a header": lambda: ROWS,
    "named tuples": lambda: FRAME.itertuples(index=False),
    "structured array": lambda: FRAME.to_records(index=False),
    **{
        f"JSON {form}": lambda form=form: FRAME.to_json(orient=form)
        for form in ("records", "columns", "index", "split")
    },
    "JSON Lines": lambda: FRAME.to_json(orient="records", lines=True),
    "JSON Lines ended by CR": lambda: FRAME.to_json(orient="records", lines=True).replace("\n", "\r"),
    "xlsx": lambda: xlsx(data=ROWS),
    "xlsx after a cover": lambda: xlsx(cover=[["Version", 2]], data=[["Title"], [], *([None, *row] for row in ROWS)]),
    "Parquet": lambda: FRAME.to_parquet(index=True),
    "Parquet with delta strings": lambda: FRAME.to_parquet(
        use_dictionary=False, column_encoding={"depot": "DELTA_BYTE_ARRAY"}
    ),
    "Parquet with delta lengths": lambda: FRAME.to_parquet(
        use_dictionary=False, column_encoding={"depot": "DELTA_LENGTH_BYTE_ARRAY"}
    ),
    "Feather": lambda: written(FRAME.to_feather),
    "Arrow stream": lambda: written(pl.from_pandas(FRAME).write_ipc_stream, compression="zstd"),
    "polars' Arrow file": lambda: written(pl.from_pandas(FRAME).write_ipc),
    "polars' Parquet": lambda: written(pl.from_pandas(FRAME).write_parquet),
    "pandas": lambda: FRAME,
    "pandas' nullable types": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow").astype({"depot": "category"}),
    "polars": lambda: pl.from_pandas(FRAME).with_columns(pl.col("depot").cast(pl.Categorical)),
    "Arrow": lambda: pa.table(FRAME),
}
UNNAMED = {
    "array": lambda: VALUES,
    "lists": VALUES.tolist,
    "list of arrays": lambda: list(VALUES),
    "JSON": lambda: json.dumps(VALUES.tolist(), indent=1),
    "JSON Lines": lambda: "\n".join(map(json.dumps, VALUES.tolist())),
    "npy": lambda: npy(np.ascontiguousarray(VALUES)),
    "npy in Fortran order, big-endian": lambda: Upload(memoryview(npy(np.asfortranarray(VALUES).astype(">f8")))),
    "savetxt": lambda: written(np.savetxt, X=VALUES),
    "pandas": lambda: pd.DataFrame(VALUES),
}


@pytest.mark.parametrize(
    ("make", "names"),
    [pytest.param(make, NAMES, id=name) for name, make in NAMED.items()]
    + [pytest.param(make, ["x0", "x1", "x2"], id=f"unnamed {name}") for name, make in UNNAMED.items()],
)
def test_each_saving_of_the_example_gives_the_same_rows(make, names):
    dataset = read(make())
    assert (dataset.description.names, dataset.description.rows_dropped) == (names, 0)
    for values in (dataset.values, ask(read(EXAMPLE), make()).values):
        assert np.array_equal(values, VALUES)
        assert values.dtype == np.float64
        assert values.flags.carray


def test_a_flat_list_or_a_series_is_one_column():
    for data in ([1, 2.5], "[1, 2.5]", np.float32([1, 2.5]), pd.Series([1, 2.5]), pa.array([1, 2.5])):
        assert columns_of(read(data)) == {"x0": [1, 2.5]}
    for data in (pd.Series([1, 2.5], name="v"), pl.Series("v", [1.0, 2.5])):
        assert columns_of(read(data)) == {"v": [1, 2.5]}


@pytest.mark.parametrize(
    "data",
    [
        [1, None, 2],
        "[1, NaN, 2]",
        np.ma.masked_equal([1, 9, 2], 9),
        [{"v": 1}, {}, {"v": 2}],
        [decimal.Decimal(1), pd.NA, np.int8(2)],
        pd.Series([1, None, 2], dtype="Int64"),
        pl.Series([1, None, 2]),
        xlsx(data=[["v", "k"], [1, "x"], [None, "y"], ["2", "z"]]),
        'v\n1\n2\n""\n',
        "v\n1\n\n2\n",
    ],
    ids=lambda data: type(data).__name__,
)
def test_each_formats_missing_value_drops_its_row(data):
    dataset = read(data)
    assert (dataset.values.tolist(), dataset.description.rows_dropped) == ([[1], [2]], 1)


def test_each_formats_dates_are_the_same_times():
    days = [datetime.date(2024, 1, 1), None, datetime.date(2024, 1, 3)]
    frame = pd.DataFrame({"when": pd.to_datetime(days), "n": [1, 2, 3]})
    zoned = frame.assign(when=frame["when"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    columns = {"when": days, "n": [1, 2, 3]}
    workbook = xlsx(data=[["when", "n"], [(45292,), 1], [None, 2], [(45294,), 3]])
    for data in (frame, zoned, zoned.to_parquet(), zoned.to_dict("list"), columns, pl.DataFrame(columns), workbook):
        assert "dates" in ignored(read(data))["when"]
        assert columns_of(read(data, columns=["when"])) == {"when": [1704067200, 1704240000]}


def test_nested_columns_are_left_out():
    columns = {"v": [1, 2], "tags": [["a"], ["b", "c"]]}
    for data in (columns, pa.table(columns), pd.DataFrame(columns).to_parquet()):
        assert list(ignored(read(data))) == ["tags"]


def test_a_sheet_is_chosen_by_name():
    workbook = xlsx(first=[["a"], [1], [2]], second=[["b"], [3], [4]], blank=[])
    assert "Set `sheet` for another: 'second'." in warnings_of(read(workbook))
    assert columns_of(read(workbook, sheet="Second")) == {"b": [3, 4]}
    with pytest.raises(InputError, match="no sheet 'third'; it has 'first', 'second'"):
        read(workbook, sheet="third")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[1, 2], [3], [4, 5]], "row 2 has 1 value, but the table has 2"),
        ([[1, 2], 3], "row 2 has 1 value"),
        ([[1, 2], {1: 1, 2: 2}], "row 2"),
        ([1, [2, 3]], "row 2 holds several"),
        ([{"a": 1}, [2]], "row 2 is not an object"),
        ([[1, 2], [3, "x"], [4, 5]], "row 2, column 'x1': 'x' is not a number"),
        ([[1, 2], [3, True], [4, 5]], "row 2, column 'x1': 'true' is not a number"),
        ([[1, 2], [3, [4]], [4, 5]], "row 2, column 'x1'"),
        ([1, 2, 10**400], "row 3.*too large"),
        ({"a": [1, 2], "b": [1]}, "column 'b' has 1 value, but column 'a' has 2"),
        ({"a": [1, 2], "b": 1}, "column 'b' is not a flat list"),
        ([], "no rows"),
        ([[], []], "no rows"),
        (None, "must be rows"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (np.array([1j, 2]), "complex"),
        ("[[1, 2], [3", "JSON is not valid"),
        ('{"a": 1}\n{"a": }\n', "line 2"),
        (npy(np.array([{}, {}])), "never loaded"),
        (npy(np.array(["1", "2"]))[:-1] + b"\x7f", "text is damaged"),
        (npy(VALUES)[:-8], "cut short"),
        (FRAME.to_parquet()[:-20], "Parquet file is damaged"),
        (xlsx(data=ROWS)[:-50], "workbook is damaged"),
        (gzip.compress(b"1\n2\n")[:-5], "gzip file is damaged"),
        (pickle.dumps([1.0, 2.0]), "pickle"),
        (np.random.default_rng(0).bytes(2000), "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_unusable_data_is_refused_with_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_a_path_that_cannot_be_opened_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv.*No such file"):
        read_dataset(str(tmp_path / "absent.csv"), FitOptions())


def test_text_inside_an_upload_is_never_taken_for_a_path():
    for content in (str(EXAMPLE), json.dumps(str(EXAMPLE)), json.dumps({"data": str(EXAMPLE)})):
        with pytest.raises(InputError):
            read(content)


def test_arrays_and_json_rows_import_no_parser():
    script = """
import sys
from densitas.options import FitOptions
from densitas.columns import read_dataset
read_dataset(b'[{"a": 1, "k": "x"}, {"a": 2, "k": "y"}]', FitOptions())
assert not {"pyarrow", "numba", "pandas", "python_calamine", "chardet"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
