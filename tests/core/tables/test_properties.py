"""Properties of the reader, on seeded random input."""

import csv
import gzip
import io
import json
from contextlib import suppress

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from densitas import InputError
from densitas.columns import Description, decode_rows
from tests.core.tables.helpers import ask, npy, read, xlsx

seeded = settings(max_examples=120, derandomize=True, deadline=None, database=None)
TRAINED = read({"a": [1, 2], "b": [3, 5], "c": [1, 1]})

numbers = st.floats(-1e9, 1e9) | st.integers(-5000, 5000).map(float) | st.integers(-9999, 9999).map(lambda n: n / 100)
labels = st.text('ab ,;"\t\n|#é1', max_size=6).map(lambda text: f"k{text}z")
documents = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.floats(allow_nan=False) | st.text('ab1,"\\[]{}: ', max_size=5),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.text("abc,]}", max_size=2), inner, max_size=4),
    max_leaves=30,
)


@seeded
@given(
    rows=st.lists(st.tuples(numbers, labels, numbers), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    has_header=st.booleans(),
    title=st.sampled_from(["", "Results\n\n", "# made on 2024-01-05\n"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_dialect_gives_back_the_numbers_written(rows, separator, decimal, has_header, title, ending, encoding):
    rows = [*rows, (0.5, "k", 0.25), (1.5, "k", 1.25)]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator=ending)
    writer.writerows([["a", "label", "b"]] * has_header)
    writer.writerows([repr(a).replace(".", decimal), label, repr(b).replace(".", decimal)] for a, label, b in rows)
    assert read((title + file.getvalue()).encode(encoding)).values.tolist() == [[a, b] for a, _, b in rows]


def reads_or_refuses(data, **options):
    with suppress(InputError):
        dataset = read(data, **options)
        assert np.isfinite(dataset.values).all()
        assert dataset.values.shape == (dataset.description.rows, len(dataset.description.columns))
        assert Description.model_validate_json(dataset.description.model_dump_json()) == dataset.description
    with suppress(InputError):
        assert ask(TRAINED, data).values.shape[1] == 2


PIECES = [
    *',,,;\t |"#%$-.(\0é',
    *"\n" * 6,
    "\r",
    "1",
    "0",
    "25",
    "1.5",
    "1,234",
    "a",
    "b",
    "NA",
    "inf",
    "2024-01-31",
    "---",
    "Total",
]


@settings(seeded, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=40), st.sampled_from([{}, {"header": True}, {"columns": ["x0"]}]))
def test_any_text_is_read_or_refused(pieces, options):
    reads_or_refuses("".join(pieces), **options)


@seeded
@given(documents)
def test_any_json_is_read_or_refused(document):
    reads_or_refuses(json.dumps(document))
    reads_or_refuses([document])


def test_any_damage_to_a_binary_file_is_read_or_refused():
    frame, feather = pd.DataFrame({"a": [1.5, 2, 3], "b": [4, 5, 7], "k": ["x", "y", "z"]}), io.BytesIO()
    frame.to_feather(feather)
    workbook = xlsx(data=[list(frame), *frame.to_numpy().tolist()])
    rng = np.random.default_rng(0)
    for content in (frame.to_parquet(), feather.getvalue(), workbook, npy(np.eye(2)), gzip.compress(b"1,2\n3,4\n")):
        for _ in range(60):
            damaged = bytearray(content)
            damaged[rng.integers(len(content))] = rng.integers(256)
            reads_or_refuses(damaged)


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, "5:47", " 12:30", "<", "K", "*", "true", "id", "２"]), max_size=40))
def test_any_text_is_read_whole_or_refused(pieces):
    text = "".join(pieces)
    with suppress(InputError):
        dataset = read(text, whole_table=True)
        assert not np.isinf(dataset.values).any()
        assert not np.isnan(dataset.values).all(axis=1).any()
        assert Description.model_validate_json(dataset.description.model_dump_json()) == dataset.description
        decoded = decode_rows(dataset.values, dataset.description.columns)
        np.testing.assert_array_equal(ask(dataset, decoded, missing=[]).values, dataset.values)
