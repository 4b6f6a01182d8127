"""One mixed table gives the same fit and the same points, however it was saved or sent."""

import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from densitas import InputError
from densitas_service.client.encoding import with_rows
from tests.core.tables.helpers import ask, read, whole, xlsx


def rides(rows=300):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "ride_id": np.arange(rows) + 1001,
            "start": pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(30 * 1440, size=rows), "min"),
            "fare": rng.lognormal(6, 1, rows).round(2),
            "seats": rng.integers(1, 5, rows),
            "zone": rng.choice(["Côte Est", "Old Town, North", "None", "Pier 7"], rows, p=[0.4, 0.3, 0.2, 0.1]),
            "paid": rng.random(rows) < 0.7,
        }
    )
    return frame.mask(rng.random(frame.shape) < [0, 0.02, 0.05, 0, 0.05, 0])


FRAME = rides()
EXPECTED = whole(FRAME)
CELLS = FRAME.astype(object).where(FRAME.notna(), None)
EXCEL_DAYS = (FRAME["start"] - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)


def as_csv(frame=FRAME, **options):
    return frame.to_csv(index=False, **options)


def as_workbook():
    starts = [None if np.isnan(day) else (day,) for day in EXCEL_DAYS]
    return xlsx(
        data=[["Rides"], [], list(FRAME), *CELLS.assign(start=starts, paid=FRAME["paid"].astype(str)).to_numpy()]
    )


SAVINGS = {
    **{f"separator {mark!r}": lambda mark=mark: as_csv(sep=mark) for mark in ",;\t| "},
    **{code: lambda code=code: as_csv().encode(code) for code in ("utf-8-sig", "utf-16", "cp1252")},
    **{
        f"dates as {form}": lambda form=form: as_csv(date_format=form)
        for form in ("%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%Y-%m-%dT%H:%M:%S+05:30", "%d %b %Y %H:%M:%S")
    },
    "decimal commas": lambda: as_csv(sep=";", decimal=",", lineterminator="\r\n"),
    "thousands": lambda: as_csv(float_format="{:,.2f}".format),
    "capitals": lambda: as_csv().upper(),
    "mixed case and padding": lambda: as_csv(
        FRAME.assign(zone=FRAME["zone"].mask(FRAME.index % 3 == 0, " " + FRAME["zone"].str.lower()))
    ),
    "NULL for a blank": lambda: as_csv(na_rep="NULL"),
    "all quoted": lambda: as_csv(quoting=1),
    "title and note": lambda: f"Rides in March 2024\nExported by the depot\n\n{as_csv()}\nSource: the meters\n",
    "an index": FRAME.to_csv,
    "gzip": lambda: gzip.compress(as_csv().encode()),
    "xlsx": as_workbook,
    "Parquet": FRAME.to_parquet,
    "JSON": lambda: FRAME.to_json(orient="records", date_format="iso"),
    "JSON Lines": lambda: FRAME.to_json(orient="records", date_format="iso", lines=True),
    "JSON split": lambda: FRAME.to_json(orient="split", date_format="iso"),
    "records": lambda: FRAME.to_dict("records"),
    "columns": lambda: CELLS.to_dict("list"),
    "rows under a header": lambda: [list(FRAME), *CELLS.to_numpy().tolist()],
    "pandas' objects": lambda: CELLS,
    "pandas' categories": lambda: FRAME.convert_dtypes().astype({"zone": "category"}),
    "polars": lambda: pl.from_pandas(FRAME),
    "Arrow": lambda: pa.table(FRAME),
}


def essence(dataset):
    """All of a fit's rows but the letter case."""
    columns = [
        (c.name.lower(), c.kind, [level.lower() for level in c.levels or []]) for c in dataset.description.columns
    ]
    return columns, np.nan_to_num(dataset.values, nan=-1).tolist()


def sent(data):
    return with_rows(data, {})["content"]


def test_the_table_is_read_as_it_was_made():
    assert EXPECTED.description.names == ["start.hour", "start.weekday", "fare", "seats", "zone", "paid"]
    assert EXPECTED.description.by_name["zone"].levels == FRAME["zone"].value_counts().index.tolist()
    np.testing.assert_array_equal(EXPECTED.values[:, [0, 2]], np.c_[FRAME["start"].dt.hour, FRAME["fare"]])


@pytest.mark.parametrize("make", SAVINGS.values(), ids=SAVINGS)
def test_each_saving_gives_the_same_fit_and_points_and_so_does_the_client(make):
    data = make()
    data = data.encode() if isinstance(data, str) else data
    for form in (data, sent(data)):
        assert essence(whole(form)) == essence(EXPECTED)
        np.testing.assert_array_equal(ask(EXPECTED, form).values, EXPECTED.values)


PAIR = whole({"a": [1, 2, 4], "b": [3, 5, 6], "k": ["x", "x", "y"]})


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"a,b\n1,2\n",
        lambda: io.StringIO("a,b\n1,2\n"),
        lambda: bytearray(b"[[1, 2]]"),
        lambda: [1, 2],
        lambda: [1, None, "y"],
        lambda: [[1, np.inf], [2, 3]],
        lambda: [{"a": -np.inf, "b": 1, "k": "x"}],
        lambda: [[1, True], [2, 3]],
        lambda: ((a, 2.5 * a) for a in range(3)),
        lambda: {"a": [1, 2], "b": [3, 4], "weights": [5, 7], "data": [1, 0]},
        lambda: np.ma.masked_equal([[1, 2], [3, 9], [5, 6]], 9),
        lambda: np.array([[1, 2, "x"], [3, 4, "x"]], dtype=object),
        lambda: np.array([[True, False], [False, True]]),
        lambda: np.array(["2024-01-01", "2024-01-05"], "M8[D]"),
        lambda: pd.Series({"b": 1, "a": 2}),
        lambda: pd.Series([1.5, 2], name="a"),
        lambda: pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]),
        lambda: pd.DataFrame([[1, 2, "x"], [3, 4, "x"]]),
        lambda: pl.Series([1.0, 2.0]),
        lambda: [[1, 2], [3]],
        lambda: [],
        lambda: 3,
    ],
)
def test_the_client_sends_what_the_library_would_read(make):
    def outcomes(prepare):
        for use in (
            lambda data: essence(whole(data)),
            lambda data: essence(read(data, columns=["x0"])),
            lambda data: repr(ask(PAIR, data)),
            lambda data: repr(ask(PAIR, data, ["a"])),
        ):
            try:
                yield use(prepare(make()))
            except InputError as error:
                yield str(error)

    assert list(outcomes(sent)) == list(outcomes(lambda data: data))
