"""The shape of a table among a text file's lines or a sheet's rows, and which rows belong to its body."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile, tee
from typing import Any, NamedTuple

import numpy as np

from densitas.errors import InputError
from densitas.tables.names import shown
from densitas.tables.spelling import VALUES, Spelling, spelling_of
from densitas.tables.table import Reading, Table, ragged

SAMPLE_ROWS = 250  # enough to get past a long preamble and still judge the columns
Row = list[Any]

_TOTAL = re.compile(r"(grand |sub-?)?totals?|sum|summe|gesamt|average|mean", re.IGNORECASE)
_NOTE = re.compile(r"(sources?|notes?|quelle) ?:.*|\([0-9]+ rows?.*\)", re.IGNORECASE)
_PROSE_WORDS = 3  # fewer may be a label
_MOST_NOTES = 10  # as many as anyone will read


class Record(NamedTuple):
    """A row of cells, and the lines that it is on."""

    line: int
    cells: Row
    last_line: int


def is_comment(row: Row) -> bool:
    """Whether a row starts as a comment does."""
    first = row[0] if row else None
    return isinstance(first, str) and first.startswith(("#", "```", "sep=")) and spelling_of(first) != "missing"


def is_rule(row: Row) -> bool:
    """A line drawn in dashes, as under the header of a Markdown table."""
    return all(isinstance(cell, str) and not cell.strip("-=:+| ") for cell in row) and len("".join(row)) >= 3


def filled(row: Row) -> int:
    """How many of a row's cells are not blank."""
    return len(row) - row.count("")


def reach(row: Row) -> int:
    """A row's length without its trailing blanks."""
    return next((len(row) - index for index, cell in enumerate(reversed(row)) if cell != ""), 0)


def recurs(first: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Whether a row's words come again in their own columns, as a category's levels do and a header's names do not."""
    others = [row for row in below if len(first) == 1 or list(row) != list(first)]
    again = sum(any(len(row) > at and str(row[at]) == cell for row in others) for at, cell in enumerate(first) if cell)
    return 3 * again >= len(first)


def quoted(row: Row) -> str:
    """A row as a message quotes it."""
    return shown(" ".join(str(cell) for cell in row if cell != ""))


@dataclass
class Layout:
    """`columns` has each column's usual spelling. A row may leave off the empty ones after the first `needed`."""

    columns: list[Spelling]
    needed: int
    reading: Reading
    aligned: bool
    lines_above: int = 0
    names: list[str] | None = None
    units_row: bool = False
    has_title: bool = False
    header: Row = field(default_factory=list)
    above: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.columns)

    def has_shape(self, row: Row) -> bool:
        """Whether a row is as long as the table is wide, but for blanks at its end."""
        return len(row) == self.width or (len(row) >= self.needed and reach(row) <= self.width)

    def tally(self, row: Row) -> tuple[int, int]:
        """How many of a row's cells in the columns of values are such values, and how many are something else."""
        values = words = 0
        for cell, usual in zip(row, self.columns, strict=False):
            if usual in VALUES and cell not in self.reading.missing:
                spelling = spelling_of(cell)
                values += spelling == usual
                words += spelling not in (usual, "blank", "missing")
        return values, words

    def is_remark(self, row: Row) -> bool:
        """A comment, unless it is a whole row whose label starts with #."""
        if not (is_comment(row) and self.columns[0] == "text" and self.has_shape(row)):
            return is_comment(row)
        values, words = self.tally(row)
        return not values and bool(words or not re.match(r"#\w", row[0]))

    def ragged(self, line: int, row: Row) -> InputError:
        """The refusal of a row that does not have the table's shape."""
        advice = ". If the file's layout was misjudged, set `separator`, `decimal` or `skip_rows`"
        return ragged(f"line {line} ({quoted(row)})", reach(row), self.needed, advice)

    def body(self, records: Iterable[Record], doubled_tabs: bool = False) -> tuple[list[int], list[Row]]:
        """The lines and rows of data, all of one length, without blank lines, comments, titles and repeated headers."""
        kept: list[Record] = []
        above = {tuple(row[: reach(row)]) for row in self.above if any(row)}
        starts = {row[0] for row in above}
        for record in records:
            row = record.cells
            if row and row[0] in starts and tuple(row[: reach(row)]) in above:
                if self._is_header(row):
                    self._note("The header comes again lower down. The tables under it were read as one.")
                    while kept and self._is_between_tables(record.cells for record in reversed(kept)):
                        if filled(skipped := kept.pop().cells):
                            self._note(f"Skipped {quoted(skipped)} between the tables.")
            elif not self.is_remark(row) and (filled(row) or (len(row) == self.width and self.keeps_empty_rows)):
                kept.append(record)
        rows = [row if len(row) == self.width else self._reshaped(line, row, doubled_tabs) for line, row, _ in kept]
        return [record.line for record in kept], rows

    @property
    def keeps_empty_rows(self) -> bool:
        """Whether a row with no cell filled is data: a query's point, or a lone column's missing value."""
        return self.reading.trained_on is not None or self.width == 1

    def _is_header(self, row: Row) -> bool:
        return bool(self.header) and row[: reach(row)] == self.header

    def _is_between_tables(self, upwards: Iterator[Row]) -> bool:
        """Whether the first row above a repeated header is the next table's title, or this one's footer."""
        row = next(upwards)
        is_label = filled(row) <= 1 and not self.tally(row)[0] and self.columns != ["text"]
        if self.has_title and (is_label or (not self.has_shape(row) and (filled(row) == 1 or self.aligned))):
            return True
        return bool(filled(row)) and self._is_footer(row, upwards)

    def _reshaped(self, line: int, row: Row, doubled_tabs: bool) -> Row:
        if doubled_tabs and filled(row) == self.width:
            return [cell for cell in row if cell]
        if not self.has_shape(row):
            # Words after a last column of numbers are a remark on the row, such as "Provisional".
            rest = row[self.width :]
            is_words = rest and spelling_of(rest[0] or rest[-1]) == "text" and self.columns[-1] in VALUES
            if not is_words or self.tally(row)[1]:
                raise self.ragged(line, row)
            self._note(f"Ignored {quoted(rest)} after the last column.")
        return (row + [""] * self.width)[: self.width]

    def _note(self, note: str) -> None:
        if len(self.notes) < _MOST_NOTES and note not in self.notes:
            self.notes.append(note)

    def count_footer(self, upwards: Iterator[Row]) -> int:
        """How many of the last rows, given last first, are blanks, notes or totals."""
        count = 0
        while (row := next(upwards, None)) is not None and not (self.width == 1 and row == [""]):
            if filled(row) and not self.is_remark(row):
                upwards, earlier = tee(upwards)
                if not self._is_footer(row, earlier):
                    break
                self._note(f"Skipped {quoted(row)} below the table.")
            count += 1
        return count

    def _is_footer(self, row: Row, earlier: Iterable[Row]) -> bool:
        """A query loses only what is plainly a note. A fit also loses totals, and anything else that is no row."""
        at, label = next((index, cell) for index, cell in enumerate(row) if cell != "")
        if self.width == 1 or not isinstance(label, str) or label in self.reading.missing:
            return False
        if is_rule(row):
            return not self.has_shape(row) or "----" in label
        is_total, is_prose = _TOTAL.fullmatch(label.rstrip(":")), self._is_prose(row)
        if not (is_total or is_prose or (filled(row) == 1 and spelling_of(label) == "text")):
            return False
        nearby = islice(earlier, SAMPLE_ROWS)
        above = list(takewhile(lambda other: not self._is_header(other), nearby))
        is_level = any(other[at : at + 1] == [label] for other in above)
        if is_total:
            return not (is_level or self.reading.trained_on)
        is_set_off = not filled(next((other for other in above if not filled(other) or not self._is_prose(other)), row))
        is_note = _NOTE.fullmatch(label) or (is_set_off and len(quoted(row).split()) >= _PROSE_WORDS)
        return (is_prose or not is_level) if is_note else is_prose and not self.reading.trained_on

    def _is_prose(self, row: Row) -> bool:
        """Whether a line is words that could not be one of the table's rows."""
        if spelling_of(next(cell for cell in row if cell != "")) in ("number", "duration", "date", "missing"):
            return False
        if not self.has_shape(row):
            values = sum(spelling_of(cell) in ("number", "date") for cell in row)
            return not values or (self.columns[0] in VALUES and 2 * values < len(row))
        values, words = self.tally(row)
        if self.aligned and self.columns[0] in VALUES:
            return words > values
        return words > values == 0 and filled(row) == 1

    def finish(self, table: Table) -> Table:
        """Give `table` its names, and drop the columns that stray separators made: those with no name and no cell."""
        trained_on = self.reading.trained_on
        names = self.names or [""] * self.width
        # Without names a column is known by its place, so only the last ones can go.
        placed = 0 if self.names else max(self.needed, len(trained_on.names) if trained_on else 0)
        keep = [at for at in range(self.width) if names[at] or at < placed or not _is_blank(table.columns[at])]
        if len(keep) < self.width:
            table.columns = [table.columns[index] for index in keep]
        table.names = None if self.names is None else [names[index] for index in keep]
        table.units_row = self.units_row
        table.notes += self.notes
        return table


def _is_blank(cells: Any) -> bool:
    if isinstance(cells, np.ndarray):
        return bool(np.isnan(cells).all())
    return not any(cells) if isinstance(cells, list) else bool(cells.null_count == len(cells))
