"""The shape of a table among a text file's lines or a sheet's rows, and which rows belong to its body."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from densitas.errors import InputError
from densitas.tables.names import shown
from densitas.tables.spelling import FLAG, VALUES, Spelling, spelling_of
from densitas.tables.table import Reading, Table, ragged

SAMPLE_ROWS = 250  # enough to get past a long preamble and still judge the columns

_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|summe|gesamt|average|mean):*", re.IGNORECASE)
_NOTE = re.compile(r"(sources?|notes?|quelle) ?:.*|\([0-9]+ rows?.*\)", re.IGNORECASE)
_PROSE_WORDS = 3  # fewer may be a label
_MOST_NOTES = 10  # as many as anyone will read


class Row(list[Any]):
    """A row's cells, with "" for a blank one, and the first and last lines that it is on. It prints quoted."""

    __slots__ = ("__dict__", "filled", "last_line", "line")  # as a sheet may have a million rows

    def __init__(self, cells: Iterable[Any], line: int = 0, last_line: int = 0) -> None:
        super().__init__(cells)
        self.line, self.last_line, self.filled = line, last_line or line, len(self) - self.count("")

    def __str__(self) -> str:
        return shown(" ".join(str(cell) for cell in self if cell != ""))

    @cached_property
    def spellings(self) -> list[Spelling]:
        """What each cell looks like."""
        return list(map(spelling_of, self))

    def reach(self) -> int:
        """The row's length without its trailing blanks."""
        return next((len(self) - index for index, cell in enumerate(reversed(self)) if cell != ""), 0)

    def is_comment(self) -> bool:
        """Whether the row starts as a comment does."""
        if not (self and str(self[0]).startswith(("#", "```", "sep="))):
            return False
        # A spreadsheet's error is a missing cell. So is its ### for a narrow column, if it is beside a value.
        return self.spellings[0] != "missing" or (self[0].startswith("##") and "number" not in self.spellings)

    def has_hash_label(self) -> bool:
        """Whether the row starts with the likes of #1001 or #ff0000."""
        return bool(re.match(r"#\w", str(self[0])))

    def is_rule(self) -> bool:
        """Whether this is a line drawn in dashes, as under the header of a Markdown table."""
        return bool(re.fullmatch("[-=:+| ]{3,}", "".join(map(str, self))))


def recurs(first: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Whether a row's words come again in their own columns, as a category's levels do and a header's names do not."""
    others = [row for row in below if len(first) == 1 or list(row) != list(first)]
    again = sum(any(len(row) > at and str(row[at]) == cell for row in others) for at, cell in enumerate(first) if cell)
    return 3 * again >= len(first)


@dataclass
class Layout:
    """Where a table starts, what its columns hold, and what stands over them."""

    columns: list[Spelling]  # each one's usual spelling
    needed: int  # a row may leave off the empty columns after this many
    reading: Reading
    aligned: bool  # whether only spaces part the cells
    lines_above: int = 0
    names: list[str] | None = None
    units_row: bool = False
    titles: int = 0  # how many lines of them stand over the header
    header: list[Any] | None = None  # as it was written
    above: list[Row] = field(default_factory=list)  # the titles, header and units, which each page may repeat
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.width = len(self.columns)
        # A row of bare separators is a query's point, or a lone column's missing value.
        self.keeps_empty_rows = self.reading.trained_on is not None or self.width == 1

    def has_shape(self, row: Row) -> bool:
        """Whether a row is as long as the table is wide, but for blanks at its end."""
        return len(row) == self.width or (len(row) >= self.needed and row.reach() <= self.width)

    def tally(self, row: Row) -> tuple[int, int]:
        """How many of a row's cells in the columns of values are such values, and how many are something else."""
        values = words = 0
        for cell, spelling, usual in zip(row, row.spellings, self.columns, strict=False):
            if usual in VALUES and cell not in self.reading.missing:
                values += spelling == usual
                words += spelling not in (usual, "blank", "missing")
        return values, words

    def is_remark(self, row: Row) -> bool:
        """Whether this is a comment, and not a whole row whose label starts with #."""
        if not row.is_comment() or row[0] in self.reading.levels:
            return False
        if self.columns[0] != "text" or not self.has_shape(row):
            return True
        values, words = self.tally(row)
        return not values and bool(words or not row.has_hash_label())

    def ragged(self, row: Row) -> InputError:
        """The refusal of a row that does not have the table's shape."""
        advice = ", and put quotes round any cell that holds the separator" if row.reach() > self.needed else ""
        advice += ". If the file's layout was misjudged, set `separator`, `decimal` or `skip_rows`"
        return ragged(f"line {row.line} ({row})", row.reach(), self.needed, advice)

    def body(self, rows: Iterable[Row], doubled_tabs: bool = False) -> list[Row]:
        """The rows of data, all of one length, without blank lines, comments, titles and repeated headers."""
        kept: list[Row] = []
        above = {tuple(row[: row.reach()]) for row in self.above}
        starts = {row[0] for row in above}
        for row in rows:
            if row and row[0] in starts and tuple(row[: row.reach()]) in above:
                if row[: row.reach()] == self.header:
                    self.notes.append("The header comes again lower down. The tables under it were read as one.")
                    self.drop_footer(kept, between_tables=True)
            elif not self.is_remark(row) and (row.filled or (len(row) == self.width and self.keeps_empty_rows)):
                kept.append(row)
        kept = [row if len(row) == self.width else self._reshaped(row, doubled_tabs) for row in kept]
        self.notes = list(dict.fromkeys(self.notes))[:_MOST_NOTES]
        return kept

    def _reshaped(self, row: Row, doubled_tabs: bool) -> Row:
        if doubled_tabs and row.filled == self.width:
            return Row(filter(None, row), row.line)
        if not self.has_shape(row):
            # Words after a last column of numbers are a remark on the row, such as "Provisional".
            rest = Row(row[self.width :])
            is_words = rest and (spelling_of(rest[0] or rest[-1]) == "text" or re.fullmatch(FLAG, str(rest[0])))
            if not is_words or self.columns[-1] not in VALUES or self.tally(row)[1]:
                raise self.ragged(row)
            self.notes.append(f"Ignored {rest} after the last column.")
        return Row((row + [""] * self.width)[: self.width], row.line)

    def drop_footer(self, rows: list[Row], between_tables: bool = False) -> None:
        """Take the blanks, notes and totals off the end of `rows`, and `between_tables` the next one's title too."""
        is_titled, titles = between_tables and self.titles > 0, self.titles * between_tables
        while rows and (between_tables or not (self.width == 1 and rows[-1] == [""])):
            row = rows[-1]
            if (row.filled and not self.is_remark(row)) or (between_tables and not is_titled):
                is_title = is_titled and self._is_title(row, is_due=titles > 0)
                if not (is_title or self._is_footer(row, rows[-2:-SAMPLE_ROWS:-1])):
                    return
                titles -= 1
                self.notes.append(f"Skipped {row} {'between the tables' if between_tables else 'below the table'}.")
            rows.pop()

    def _is_title(self, row: Row, is_due: bool) -> bool:
        """Where the first table has a line of title, one `is_due`, and then any line that could be no row is one."""
        if not self.has_shape(row):
            return row.filled == 1 or self.aligned or (is_due and row.spellings[0] == "text")
        values, words = self.tally(row)
        return (is_due and words > 0) or (row.filled == 1 and not values and self.columns != ["text"])

    def _is_footer(self, row: Row, upwards: list[Row]) -> bool:
        """A query loses only what is plainly a note. A fit also loses totals, and anything else that is no row."""
        at, label = next(((index, cell) for index, cell in enumerate(row) if cell != ""), (0, None))
        is_cell = label in self.reading.missing or label in self.reading.levels
        if self.width == 1 or not isinstance(label, str) or is_cell:
            return False
        if row.is_rule():
            return not self.has_shape(row) or "----" in label
        is_prose = self._is_prose(row)
        if not (is_prose or row.filled == 1 or _TOTAL.fullmatch(label)):
            return False
        above = list(takewhile(lambda other: other[: other.reach()] != self.header, upwards))
        is_level = any(other[at : at + 1] == [label] for other in above)
        if _TOTAL.fullmatch(label):
            return not (is_level or self.reading.trained_on)
        is_set_off = not next((other for other in above if not other.filled or not self._is_prose(other)), row).filled
        if _NOTE.fullmatch(label) or (is_set_off and len(str(row).split()) >= _PROSE_WORDS):
            return is_prose or (row.spellings[at] == "text" and not is_level)
        return is_prose and not self.reading.trained_on

    def _is_prose(self, row: Row) -> bool:
        """Whether a line is words that could not be one of the table's rows."""
        if next(spelling for spelling in row.spellings if spelling != "blank") not in ("text", "measure"):
            return False
        if not self.has_shape(row):
            values = row.spellings.count("number") + row.spellings.count("date")
            return not values or (self.columns[0] in VALUES and 2 * values < len(row))
        values, words = self.tally(row)
        return words > values and ((self.aligned and self.columns[0] in VALUES) or row.filled == 1)

    def finish(self, table: Table) -> Table:
        """Give `table` its names, and drop the columns that stray separators made: those with no name and no cell."""
        trained_on, names = self.reading.trained_on, self.names or [""] * self.width
        # Without names a column is known by its place, so only the last ones can go.
        placed = 0 if self.names else max(self.needed, len(trained_on.names) if trained_on else 0)
        keep = [at for at in range(self.width) if names[at] or at < placed or not _is_blank(table.columns[at])]
        if len(keep) < self.width:
            table.columns = [table.columns[index] for index in keep]
        table.names, table.units_row = self.names and [names[index] for index in keep], self.units_row
        table.notes += self.notes[:_MOST_NOTES]
        return table


def _is_blank(cells: Any) -> bool:
    if isinstance(cells, np.ndarray):
        return bool(np.isnan(cells).all())
    return not any(cells) if isinstance(cells, list) else bool(cells.null_count == len(cells))
