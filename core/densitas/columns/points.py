"""From a table to the points of a query."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from densitas.arrays import Bools, Floats
from densitas.columns.description import Description
from densitas.errors import InputError
from densitas.limits import DEFAULT_LIMITS, Limits
from densitas.tables.cells import convert, without_sentinels
from densitas.tables.formats import read_table
from densitas.tables.formats.memory import plain_numbers
from densitas.tables.names import counted, distinct_names, find_name, listed, shown
from densitas.tables.options import ReadOptions
from densitas.tables.table import Reading, Table, bad_cell

_DEFAULT_OPTIONS = ReadOptions()


@dataclass(frozen=True, slots=True)
class Points:
    """C-ordered (m, k) `values`, with NaN for a missing cell. They may be the caller's own array.

    `off_constant` has, for each column that the model left out as constant and the query holds, the rows that differ.
    """

    values: Floats
    off_constant: dict[str, Bools] = field(default_factory=dict)


def read_points(
    data: Any,
    description: Description,
    columns: Sequence[str] | None = None,
    options: ReadOptions | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Points:
    """Read a query's rows, with the modelled `columns` (all by default) in that order."""
    if type(data) is Points:
        return data
    source, options = description.source, options or _DEFAULT_OPTIONS
    wanted = [description.resolve(name) for name in columns] if columns else description.names
    if not (source.missing or options.missing or options.names):
        values = _ready(data, wanted, limits.max_points)
        if values is not None:
            return Points(values)

    reading = Reading(options, limits, source, flat_is_row=len(wanted) > 1)
    table = read_table(data, reading)
    places = _match(table, description, wanted)
    indices = [places[name] for name in wanted]
    if table.texts or table.types:
        for name, index in zip(wanted, indices, strict=True):
            convert(table, index, name, reading, description.columns[description.names.index(name)])
    values = table.values if indices == list(range(table.values.shape[1])) else table.values.take(indices, axis=1)
    values = without_sentinels(values, reading)
    if _has_infinity(values):
        row, at = np.argwhere(np.isinf(values))[0].tolist()
        raise bad_cell(table, row, wanted[at], values[row, at], "is not finite; correct it, or name it in `missing`")

    off_constant = {}
    for name, constant in source.constants.items():
        if name in places:
            convert(table, places[name], name, reading)
            cells = without_sentinels(table.values[:, places[name]], reading)
            margin = 1e-12 * abs(constant)  # text often keeps only 15 digits
            off_constant[name] = (cells < constant - margin) | (cells > constant + margin)
    return Points(np.require(values, requirements=["C", "A", "W"]), off_constant)


def _ready(data: Any, wanted: list[str], most: int) -> Floats | None:
    """The short way, for plain numbers in just the wanted columns. None leaves the rest, errors too, to the long."""
    width = len(wanted)
    if type(data) is list and 0 < len(data) <= most:
        if type(data[0]) is dict:
            names = set(wanted)
            if not all(type(row) is dict and row.keys() == names for row in data):
                return None
            data = [[row[name] for name in wanted] for row in data]
        data = plain_numbers(data)
    if type(data) is not np.ndarray or data.dtype != np.float64 or not data.flags.carray:
        return None
    if data.ndim == 1:
        data = data[:, None] if width == 1 else data[None]
    fits = data.ndim == 2 and data.shape[1] == width and 0 < len(data) <= most
    return data if fits and not _has_infinity(data) else None


def _has_infinity(values: Floats) -> bool:
    if values.size <= 32 and math.isfinite(sum(values.ravel().tolist())):  # quicker than any call of a ufunc
        return False
    return bool(np.isinf(values).any())


def _match(table: Table, description: Description, wanted: list[str]) -> dict[str, int]:
    """The place in the query of each training column that it holds."""
    source = description.source
    if table.names is None:
        return _match_by_width(list(range(table.values.shape[1])), description, wanted)
    names = distinct_names(table.names) if source.named else table.names
    known = set(source.names).union(description.names)
    # A name spelled exactly as in training is that column, and never another spelling of a second one.
    unclaimed = ["\0" if name in known else name for name in names]
    places: dict[str, int] = {}
    for name in [*wanted, *source.constants]:
        index = names.index(name) if name in names else find_name(name, unclaimed)
        if index is None:
            continue
        if index in places.values() or (table.names.count(names[index]) > 1 and f"{name}_2" not in known):
            raise InputError(
                f"it is not clear which column of the query is {shown(name)}; give each its exact name, once"
            )
        places[name] = index
    absent = [name for name in wanted if name not in places]
    if not source.named and not places:
        return _match_by_width([index for index, name in enumerate(table.names) if name], description, wanted)
    if absent:
        raise InputError(
            f"the query has no column {listed(absent)}; it has {listed(names)}. "
            f"Send the columns {listed(wanted)}, or rename the query's with `names`"
        )
    return places


def _match_by_width(indices: list[int], description: Description, wanted: list[str]) -> dict[str, int]:
    """Columns with no names are the question's, the model's or the training table's: whichever are as many."""
    source = description.source
    numeric = [name for name in source.names if name in source.constants or name in description.names]
    for names in (wanted, description.names, source.names, numeric):
        if len(names) == len(indices):
            return dict(zip(names, indices, strict=True))
    whole = f", or the training table's {len(source.names)}" if len(source.names) > len(wanted) else ""
    raise InputError(
        f"each point has {counted(len(indices), 'value')}, but this question takes "
        f"{counted(len(wanted), 'column')} ({listed(wanted)}){whole}; send one row for each point"
    )
