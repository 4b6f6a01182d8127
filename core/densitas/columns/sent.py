"""A query's own columns as they were sent, for an answer to be written beside them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from densitas.errors import InputError
from densitas.tables.formats import read_table
from densitas.tables.formats.memory import MOST_EXACT
from densitas.tables.table import Reading


def read_as_sent(data: Any, reading: Reading, rows: int) -> pa.Table:
    """Every column of a query of that many `rows`, as text. A text file's cells keep their spelling."""
    table = read_table(data, replace(reading, needed=None, parses_numbers=False))
    if table.rows != rows:
        raise InputError("with_input: this file's rows cannot be lined up with the answer; ask without it")
    names = table.names or [f"x{index}" for index in range(len(table.columns))]
    return pa.table([_as_text(cells) for cells in table.columns], names)


def _as_text(cells: Any) -> Any:
    if isinstance(cells, list):
        return pa.array(cells, pa.large_string())
    if isinstance(cells, np.ndarray):
        cells = pa.array(cells, from_pandas=True)
    if pa.types.is_floating(cells.type):
        values = cells.drop_null().to_numpy()
        if ((np.abs(values) <= MOST_EXACT) & (values == np.round(values))).all():  # ids, which must not become 1.2e+10
            cells = cells.cast(pa.int64())
    try:
        return cells.cast(pa.large_string())
    except pa.ArrowException:  # lists, and bytes that are not text
        return pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], pa.large_string())
