"""The shape of a table among a text file's lines or a sheet's rows, and which rows belong to its body."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, tee
from typing import Any, NamedTuple

import numpy as np

from densitas.arrays import Bools
from densitas.errors import InputError
from densitas.tables.names import shown
from densitas.tables.spelling import VALUES, Spelling, spelling_of
from densitas.tables.table import Reading, Table, ragged

SAMPLE_ROWS = 250
Row = list[Any]

_TOTAL = re.compile(r"(grand |sub-?)?totals?|sum|summe|gesamt|average|mean", re.IGNORECASE)


class Record(NamedTuple):
    line: int
    cells: Row
    last_line: int


def is_comment(row: Row) -> bool:
    first = row[0] if row else None
    return isinstance(first, str) and first.startswith(("#", "```", "sep=")) and spelling_of(first) != "missing"


def is_rule(row: Row) -> bool:
    """A line drawn in dashes, as under the header of a Markdown table."""
    return all(isinstance(cell, str) and not cell.strip("-=:+| ") for cell in row) and len("".join(row)) >= 3


def filled(row: Row) -> int:
    return len(row) - row.count("")


def reach(row: Row) -> int:
    """A row's length without its trailing blanks."""
    return next((len(row) - index for index, cell in enumerate(reversed(row)) if cell != ""), 0)


def quoted(row: Row) -> str:
    return shown(" ".join(str(cell) for cell in row if cell != ""))


@dataclass
class Layout:
    """`columns` has each column's usual spelling. A row may leave off the empty ones after the first `needed`."""

    columns: list[Spelling]
    needed: int
    missing: list[str]
    aligned: bool
    lines_above: int = 0
    names: list[str] | None = None
    units_row: bool = False
    above: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len(self.columns)

    def has_shape(self, row: Row) -> bool:
        return len(row) == self.width or (len(row) >= self.needed and reach(row) <= self.width)

    def tally(self, row: Row) -> tuple[int, int]:
        """How many of a row's cells in the columns of values are such values, and how many are something else."""
        values = words = 0
        for cell, usual in zip(row, self.columns, strict=False):
            if usual in VALUES and cell not in self.missing:
                spelling = spelling_of(cell)
                values += spelling == usual
                words += spelling not in (usual, "blank", "missing")
        return values, words

    def is_remark(self, row: Row) -> bool:
        """A comment, unless it is a whole row whose label starts with #."""
        return is_comment(row) and not (self.columns[0] == "text" and self.has_shape(row) and self.tally(row)[0])

    def ragged(self, line: int, row: Row) -> InputError:
        advice = ". If the file's layout was misjudged, set `separator`, `decimal` or `skip_rows`"
        return ragged(f"line {line} ({quoted(row)})", reach(row), self.needed, advice)

    def body(self, records: Iterable[Record], doubled_tabs: bool = False) -> tuple[list[int], list[Row]]:
        """The lines and rows of data, all of one length, without blank lines, comments and repeated headers."""
        lines, rows = [], []
        width, above = self.width, {tuple(row[: reach(row)]) for row in self.above if any(row)}
        starts = {row[0] for row in above}
        for line, row, _ in records:
            if not row or self.is_remark(row) or (row[0] in starts and tuple(row[: reach(row)]) in above):
                continue
            if len(row) != width:
                if not filled(row):
                    continue
                if doubled_tabs and filled(row) == width:
                    row = [cell for cell in row if cell]
                if not self.has_shape(row):
                    raise self.ragged(line, row)
                row = (row + [""] * width)[:width]
            lines.append(line)
            rows.append(row)
        return lines, rows

    def count_footer(self, upwards: Iterator[Row]) -> int:
        """How many of the last rows, given last first, are blanks, notes or totals."""
        count = 0
        while (row := next(upwards, None)) is not None and not (self.width == 1 and row == [""]):
            if filled(row) and not self.is_remark(row):
                upwards, earlier = tee(upwards)
                if not self._is_footer(row, islice(earlier, SAMPLE_ROWS)):
                    break
                if len(self.notes) < 10:
                    self.notes.append(f"Skipped {quoted(row)} below the table.")
            count += 1
        return count

    def _is_footer(self, row: Row, earlier: Iterable[Row]) -> bool:
        at, label = next((index, cell) for index, cell in enumerate(row) if cell != "")
        if self.width == 1 or not isinstance(label, str) or label in self.missing:
            return False
        if _TOTAL.fullmatch(label.rstrip(":")):
            return not any(other[at : at + 1] == [label] for other in earlier)  # unless it is one of the categories
        if spelling_of(label) in ("number", "date", "missing") and not is_rule(row):
            return False
        if self.has_shape(row):
            values, words = self.tally(row)
            return (
                words > values
                if self.aligned and self.columns[0] in VALUES
                else words > values == 0 and filled(row) == 1
            )
        values = sum(spelling_of(cell) in ("number", "date") for cell in row)
        return not values or (self.columns[0] in VALUES and 2 * values < len(row))

    def finish(self, table: Table, empty: Bools, reading: Reading) -> Table:
        """Give `table` its names, and drop the columns that stray separators made: those with no name and no cell."""
        names = self.names or [""] * self.width
        # Without names a column is known by its place, so only the last ones can go.
        placed = 0 if self.names else max(self.needed, len(reading.trained_on.names) if reading.trained_on else 0)
        keep = [at for at in range(self.width) if names[at] or at < placed or not _is_blank(table.columns[at])]
        if len(keep) < self.width:
            table.columns = [table.columns[index] for index in keep]
        table.names = None if self.names is None else [names[index] for index in keep]
        table.empty = empty if self.width > 1 and empty.any() else None
        table.units_row = self.units_row
        table.notes += self.notes
        return table


def _is_blank(cells: Any) -> bool:
    if isinstance(cells, np.ndarray):
        return bool(np.isnan(cells).all())
    return not any(cells) if isinstance(cells, list) else bool(cells.null_count == len(cells))
