"""Input past a limit is refused before its memory is spent."""

import gzip
import io
import json
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from densitas import InputError, LimitError
from densitas.limits import Limits
from densitas.tables import can_unfold, parse_json
from tests.core.tables.helpers import ask, npy, read, xlsx

SMALL = Limits(max_rows=50, max_columns=3, max_points=5, max_body_bytes=2**20)


def parquet(table):
    file = io.BytesIO()
    pq.write_table(table, file, compression="zstd", store_schema=False)
    return file.getvalue()


def arrow(table):
    file = io.BytesIO()
    with pa.ipc.new_file(file, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write(table)
    return file.getvalue()


def as_table(rows):
    return pa.table(list(rows.T), [f"x{index}" for index in range(rows.shape[1])])


FORMS = {
    "array": lambda rows: rows,
    "lists": lambda rows: rows.tolist(),
    "records": lambda rows: as_table(rows).to_pylist(),
    "JSON Lines": lambda rows: "".join(f"{row}\n" for row in rows.tolist()) + "\n\n",
    "CSV": lambda rows: "".join(",".join(map(str, row)) + "\n" for row in rows.tolist()),
    "npy": npy,
    "Parquet": lambda rows: parquet(as_table(rows)),
    "Arrow": lambda rows: arrow(as_table(rows)),
    "xlsx": lambda rows: xlsx(data=rows.tolist()),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_limit_holds_exactly_in_each_format(form):
    rows = np.random.default_rng(0).normal(size=(51, 25))
    dataset = read(form(rows[:50, :3]), SMALL)
    assert len(ask(dataset, form(rows[:5, :3]), limits=SMALL).values) == 5
    with pytest.raises(LimitError, match="limit of 50"):
        read(form(rows[:, :3]), SMALL)
    with pytest.raises(LimitError, match="limit of 5 "):
        ask(dataset, form(rows[:6, :3]), limits=SMALL)
    for width in (4, 25):
        with pytest.raises(LimitError, match=f"{width} columns, over the limit of 3"):
            read(form(rows[:50, :width]), SMALL)
    assert read(form(rows[:50]), SMALL, columns=["x20"]).values.shape == (50, 1)


def repeated_string():
    return pa.table({"k": pa.DictionaryArray.from_arrays([0] * 1000, ["x" * 100_000])})


BOMBS = {
    "gzip": lambda: gzip.compress(b"1.5,2.5\n" * 2**21, 1),
    "Parquet of one value": lambda: parquet(pa.table({"a": np.zeros(2**21)})),
    "Parquet of one string": lambda: parquet(repeated_string()),
    "Arrow": lambda: arrow(pa.table({"a": np.zeros(2**21)})),
    "xlsx": lambda: xlsx(data=" " * 2**24),
    "npy that claims much": lambda: npy(np.zeros((1, 1))).replace(b"(1, 1), }      ", b"(9999999, 1), }"),
}


@pytest.mark.parametrize("make", BOMBS.values(), ids=BOMBS)
def test_a_small_file_that_unfolds_past_the_limit_is_refused_unopened(make):
    content = make()
    assert len(content) < 2**20
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="max_body_bytes"):
            read(content, Limits(max_body_bytes=2**20))
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


def test_a_parquet_files_lists_are_not_unfolded():
    content = parquet(pa.table({"a": [1, 2], "b": pa.ListArray.from_arrays([0, 1, 2**22], np.zeros(2**22))}))
    pool = pa.default_memory_pool()
    before = pool.total_bytes_allocated()
    assert read(content).description.names == ["a"]
    assert pool.total_bytes_allocated() - before < 2**22


def test_a_query_reads_only_the_columns_that_it_needs_from_parquet():
    table = pa.table({"A": np.arange(1000.0), "b": repeated_string()["k"]})
    content, pool = parquet(table), pa.default_memory_pool()
    before = pool.total_bytes_allocated()
    assert ask(read({"a": [1, 2]}), content).values.ravel().tolist() == list(range(1000))
    assert pool.total_bytes_allocated() - before < 2**22


def test_a_file_over_the_limit_is_refused(tmp_path):
    (path := tmp_path / "large.csv").write_text("1\n2\n" * 2**19)
    with pytest.raises(LimitError, match="max_body_bytes"):
        read(path, SMALL)


def test_an_endless_line_is_refused():
    with pytest.raises(LimitError, match="a line is over"):
        read("1," * 2**21)


@pytest.mark.parametrize("depth", [300, 100_000])
@pytest.mark.parametrize("opening", ["[", '{"a":'])
def test_deeply_nested_json_is_refused(depth, opening):
    with pytest.raises(InputError, match="nested too deeply"):
        read(opening * depth)


def test_a_workbook_with_a_far_cell_is_refused():
    with pytest.raises(LimitError, match="too far out"):
        read(xlsx(data='<row><c r="A1"><v>1</v></c><c r="XFD1048576"><v>1</v></c></row>'))


def test_what_can_unfold_is_told_from_its_first_bytes():
    rows = np.eye(2)
    unfolding = [gzip.compress(b"1,2\n"), *(FORMS[form](rows) for form in ("Parquet", "Arrow", "xlsx"))]
    assert all(can_unfold(memoryview(content)) for content in unfolding)
    assert not any(map(can_unfold, [b"", b"PAR1,PK\n1,2\n", b"[[1, 2]]", npy(rows)]))


@pytest.mark.parametrize("row", [1, [1, 2]])
def test_long_json_holds_the_row_limit_exactly(row):
    content = json.dumps({"data": [row] * 30_000, "weights": [1] * 30_000, "more": [[1], [2]]}).encode()
    assert len(parse_json(content, max_rows=30_000)["data"]) == 30_000
    with pytest.raises(LimitError, match="limit of 29,999"):
        parse_json(content, max_rows=29_999)
