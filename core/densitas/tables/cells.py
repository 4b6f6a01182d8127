"""What a column holds, and its cells as numbers."""

from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from densitas.arrays import Floats
from densitas.errors import InputError
from densitas.tables.names import shown
from densitas.tables.options import Decimal
from densitas.tables.source import Kind
from densitas.tables.spelling import PADDING, Spelling, decimal_shown_by, spelling_of
from densitas.tables.table import Reading, Table, Texts, bad_cell

if TYPE_CHECKING:
    from densitas.columns.description import Column

_SAMPLE = 200
_FLAGS = {"true": 1.0, "false": 0.0}
_CONTENTS = {"time": "dates", "boolean": "true/false values", "other": "values that are not numbers"}
_OPT_IN = {"time": "as time", "boolean": "as 1 and 0"}


class Converted(NamedTuple):
    kind: Kind
    unit: str | None = None


def convert_if_numeric(table: Table, index: int, name: str, reading: Reading) -> Converted | str:
    """Convert a column of numbers in place. For any other column, say why it is left out."""
    kind = _kind(table, index, reading)
    if kind in _OPT_IN:
        return f"{_CONTENTS[kind]}; name it in `columns` to model it {_OPT_IN[kind]}"
    if kind != "number":
        return _CONTENTS.get(kind, kind)
    if index not in table.texts:
        return Converted("number")
    from densitas.tables.numbers import NumberCells

    cells = NumberCells(table, index, name, reading, _decimal_of(table))
    if not cells.are_mostly_numbers():
        if cells.numbers >= 0.1 * cells.present:
            table.notes.append(
                f"Column {shown(name)} was left out as text, though {cells.numbers:,} of its {cells.present:,} cells "
                f"are numbers. If {shown(cells.first_stray()[1])} marks a missing cell, name it in `missing`."
            )
        return "text"
    return Converted("number", cells.convert())


def convert(table: Table, index: int, name: str, reading: Reading, like: "Column | None" = None) -> Converted:
    """Convert a column that is needed in place: to whatever it holds, or to what the model's column `like` held."""
    found = _kind(table, index, reading)
    if found == "other" or (like and index in table.types and found != like.kind):
        raise InputError(f"column {shown(name)} holds {_CONTENTS[found]}; send numbers there")
    kind: Kind = "time" if found == "time" else "boolean" if found == "boolean" else "number"
    if like and (like.kind == "number" or kind != like.kind):
        kind = "number"  # a time or a flag may always be sent as its number
    if index not in table.texts:
        return Converted(kind)
    if kind == "time":
        from densitas.tables.dates import convert_dates

        convert_dates(table, index, name, reading)
    elif kind == "boolean":
        _convert_flags(table, index, name, reading)
    else:
        from densitas.tables.numbers import NumberCells

        return Converted(kind, NumberCells(table, index, name, reading, _decimal_of(table), like).convert())
    return Converted(kind)


def without_sentinels(values: Floats, reading: Reading) -> Floats:
    """`values` with NaN for each number that `missing` names; a copy, if there is one."""
    marks = []
    for mark in reading.missing:
        with suppress(ValueError):
            number = float(mark)
            # A file in single precision holds the nearest float32. "inf" stands for either sign.
            marks += [number, float(np.float32(number))] if abs(number) < 1e38 else [number, -number]
    if not marks or not (marked := np.isin(values, marks)).any():
        return values
    return np.where(marked, np.nan, values)


def _kind(table: Table, index: int, reading: Reading) -> str:
    """Kind, "text" or "other", from a sample. A column with any number in it is "number" until it is counted."""
    if index not in table.texts:
        return table.types.get(index, "number")
    texts, words = table.texts[index], reading.missing_words
    if len(texts.rows) < len(table.values) and not np.isnan(table.values[:, index]).all():
        return "number"
    sample = [cell for cell in _sample(texts) if cell not in words]
    seen: Counter[Spelling] = Counter(map(spelling_of, sample))
    present = len(sample) - seen["blank"] - seen["missing"]
    if 2 * seen["date"] > present:
        return "time"
    if 2 * sum(cell.lower() in _FLAGS for cell in sample) > present:
        return "boolean"
    return "number" if seen["number"] or seen["measure"] or not present else "text"


def _sample(texts: Texts) -> list[str]:
    """Up to a few hundred cells, from all along the column."""
    cells = texts.cells[:: max(1, len(texts.rows) // _SAMPLE) | 1]
    return [cell.strip(PADDING + '"') for cell in (cells if isinstance(cells, list) else cells.to_pylist())]


def _decimal_of(table: Table) -> Decimal | None:
    if table.decimal is None:
        table.decimal = decimal_shown_by(cell for texts in table.texts.values() for cell in _sample(texts))
    return table.decimal


def _convert_flags(table: Table, index: int, name: str, reading: Reading) -> None:
    from densitas.tables.numbers import present_texts

    rows, cells = present_texts(table.texts[index], reading)
    for row, cell in zip(rows.tolist(), cells.to_pylist(), strict=True):
        if cell.lower() not in _FLAGS:
            raise bad_cell(table, row, name, cell, "is not true or false; correct it, or name it in `missing`")
        table.values[row, index] = _FLAGS[cell.lower()]
