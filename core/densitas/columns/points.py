"""From a table to the points of a query."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from densitas.arrays import Bools, Floats
from densitas.columns.description import Column, Description
from densitas.columns.levels import match_levels
from densitas.columns.matching import Wanted, match_columns
from densitas.columns.quick import has_infinity, quick_numbers, quick_rows
from densitas.columns.timestamps import cycle_of, local_times
from densitas.errors import InputError
from densitas.limits import DEFAULT_LIMITS, Limits
from densitas.tables.cells import Cells
from densitas.tables.conversion import as_numbers, side_by_side, without_sentinels
from densitas.tables.formats import read_table
from densitas.tables.names import shown
from densitas.tables.options import ReadOptions
from densitas.tables.table import Reading

_DEFAULT_OPTIONS = ReadOptions()


@dataclass(slots=True)
class Points:
    """The rows of a query.

    `values` is C-ordered (m, len(columns)), and may be the caller's own array. It holds numbers, the codes of levels,
    and NaN for a missing cell. A level that the model never saw has the code len(levels). `spellings` has, by column
    and row, the text of each such cell, and of each that spells its level in another way than the model. `off_constant`
    has, for each column that the model left out as constant and the query holds, the rows that differ. `sent` is an
    Arrow table of the query's own columns as text, if `with_input` asked for them.
    """

    values: Floats
    columns: list[str]
    off_constant: dict[str, Bools] = field(default_factory=dict)
    spellings: dict[str, dict[int, str]] = field(default_factory=dict)
    sent: Any = None


def read_points(
    data: Any,
    description: Description,
    columns: Sequence[str] | None = None,
    options: ReadOptions | None = None,
    limits: Limits = DEFAULT_LIMITS,
    *,
    optional: Sequence[str] = (),
) -> Points:
    """Read a query's rows, with the modelled `columns` (all by default) in that order.

    The query may lack the `optional` columns. If `columns` is None it may also lack all of the categories.
    """
    if type(data) is Points:
        return data
    source, options = description.source, options or _DEFAULT_OPTIONS
    names = [description.resolve(name) for name in columns] if columns else description.names
    is_simple = not (source.missing or options.missing or options.names or options.header or _with_input(options))
    # Plain numbers are the model's numbers, unless the question names a category or may be sent without a column.
    numbers = names if columns else description.number_names
    if is_simple and numbers and not optional and not (columns and set(names).intersection(description.category_names)):
        values = quick_numbers(data, numbers, limits.max_points)
        if values is not None:
            return Points(values, numbers)
    wanted = Wanted(description, names, list(map(description.resolve, optional)), is_open=not columns)
    if is_simple and (quick := quick_rows(data, wanted, limits.max_points)):
        return Points(quick[0], quick[1], spellings=quick[2])
    return _read(data, wanted, options, limits)


def _read(data: Any, wanted: Wanted, options: ReadOptions, limits: Limits) -> Points:
    description, source = wanted.description, wanted.description.source
    reading = Reading(options, limits, source, verbatim=description.category_names, levels=description.levels)
    reading.flat_is_row = lambda table: _is_one_point(Cells(table, 0, "", reading), wanted)
    if source.named and not options.names:
        reading.needed = [*wanted.names, *wanted.sources(wanted.names), *source.constants]
    table = read_table(data, reading)
    places = match_columns(table, reading, wanted)
    cells = {name: Cells(table, index, name, reading) for name, index in places.items()}

    points, columns = Points(np.empty(0), wanted.held(places)), []
    for name in points.columns:
        column = description.by_name[name]
        values, spellings = read_column(cells.get(name) or cells[column.timestamp or name], column)
        columns.append(values)
        if spellings:
            points.spellings[name] = spellings
    points.values = side_by_side(table, columns)
    if has_infinity(points.values):
        row, at = np.argwhere(np.isinf(points.values))[0].tolist()
        problem = "is not finite; correct it, or name it in `missing`"
        raise cells[points.columns[at]].error(row, points.values[row, at], problem)
    points.off_constant = {
        name: _differs(cells[name], value) for name, value in source.constants.items() if name in cells
    }
    if _with_input(options):
        from densitas.columns.sent import read_as_sent

        points.sent = read_as_sent(data, reading, len(points.values))
    return points


def _with_input(options: ReadOptions) -> bool:
    """A row-by-row question's options extend the reader's with this one."""
    return bool(options.__dict__.get("with_input"))


def read_column(cells: Cells, column: Column) -> tuple[Floats, dict[int, str]]:
    """`cells` as the numbers or codes of the model's `column`, and their `spellings`, as in `Points`."""
    if column.kind != "category":
        return without_sentinels(as_numbers(cells, column.kind, column.unit).values, cells.reading), {}
    if not column.timestamp or (cells.name == column.name and cells.content != "time"):
        return match_levels(cells, column)
    if cells.is_plain and np.isnan(cells.values).all():
        return cells.values, {}
    if not (cells.is_text or cells.content == "time"):
        raise InputError(f"column {shown(cells.name)} must hold timestamps written out, such as 2024-01-31 12:00")
    cycle, index = cycle_of(column.name), column.level_index
    places = np.nan_to_num(cycle.codes(cells, local_times(cells)), nan=-1).astype(np.intp)
    codes = np.array([*map(index.code, cycle.levels), np.nan])[places]
    return codes, {row: cycle.levels[places[row]] for row in np.flatnonzero(codes == index.unseen).tolist()}


def _is_one_point(cells: Cells, wanted: Wanted) -> bool:
    """A flat list is many points if the question needs only one column, and otherwise one point."""
    needed = [name for name in wanted.names if name not in wanted.optional]
    columns = [wanted.description.by_name[name] for name in needed]
    if wanted.is_open and cells.is_plain:
        # Plain numbers leave out the categories, unless the levels are numbers too.
        numbers = [column for column in columns if column.kind != "category"]
        if numbers and not all(column.level_index.is_numeric for column in columns):
            return len(numbers) > 1
    return len(wanted.sources(needed) if cells.content == "time" else needed) > 1


def _differs(cells: Cells, constant: float | str) -> Bools:
    if isinstance(constant, str):
        return np.asarray(match_levels(cells, Column(name=cells.name, kind="category", levels=[constant]))[0] == 1)
    values = without_sentinels(as_numbers(cells).values, cells.reading)
    margin = 1e-12 * abs(constant)  # text often keeps only 15 digits
    return (values < constant - margin) | (values > constant + margin)
