"""The choice of a table's layout from its first rows: how wide it is, where it starts, and what its header is."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from densitas.errors import InputError
from densitas.tables.formats.layout import Layout, Record, Row, filled, is_comment, is_rule, quoted, reach, recurs
from densitas.tables.names import counted, folded
from densitas.tables.spelling import VALUES, Spelling, spelling_of
from densitas.tables.table import Reading, no_rows

_BRACKETED = re.compile(r"[(\[].*[)\]]|")
_WHOLE = re.compile("[0-9]{1,9}")
_WORD_ROWS = 8  # more rows of words than a header, its units and a few titles account for
_YEARS = range(1800, 2200)


def find_layout(
    records: Sequence[Record], reading: Reading, aligned: bool = False, quotes_labels: bool = False
) -> Layout:
    """Judge the columns by the rows that hold values, then look for their names above the first such row.

    `aligned` says that only spaces part the cells, and `quotes_labels` that each row's first cell is in quotes.
    """
    records = [record for record in records if filled(record.cells)]
    if not records:
        raise no_rows()
    rows = [record.cells for record in records]
    layout = _judge_columns(rows, reading, aligned)
    reading.check_shape(0, layout.needed)
    search = _HeaderSearch(records, layout, reading, quotes_labels)

    if header := search.find():
        top, names = header
        layout.names = [_as_text(cell) for cell in (names + [""] * layout.width)[: layout.width]]
        layout.needed = max(layout.needed, reach(names))
        layout.header = rows[top][: reach(rows[top])]
        start = top + 1
        while start < search.anchor and search.is_subheading(rows[start]):
            start += 1
        layout.lines_above = records[start - 1].last_line
    else:
        top = start = search.first_data()
        layout.lines_above = records[start].line - 1
    layout.above = [row for row in rows[:start] if layout.tally(row)[1] or not layout.has_shape(row)]
    if header and not search.value_columns:
        layout.above.append(rows[top])

    if titles := [record for record in records[:top] if not is_comment(record.cells)]:
        for line, row, _ in titles:
            spellings = set(map(spelling_of, row)) - {"blank"}
            is_numbers = spellings == {"number"} and not (header and filled(row) == 1)
            is_point = reading.trained_on and not header and "number" in spellings and filled(row) > 1
            if (is_numbers or (is_point and not layout.aligned)) and not layout.has_shape(row):
                raise layout.ragged(line, row)
        layout.has_title = True
        last = quoted(titles[-1].cells)
        layout.notes.insert(0, f"Skipped {counted(len(titles), 'line')} above the table, ending with {last}.")
    return layout


def usual_width(spellings: Iterable[Sequence[Spelling]]) -> int:
    """The length of most rows of values. A row counts by its share of values, so that prose counts for little."""
    votes: dict[int, float] = {}
    for row in spellings:
        if values := sum(spelling in VALUES for spelling in row):
            votes[len(row)] = votes.get(len(row), 0) + values / (len(row) - row.count("blank"))
    return max(votes, key=votes.__getitem__, default=0)


def commonest_length(rows: list[Row]) -> int:
    """The length of most rows, and the longest of any that tie, as titles and broken rows are short."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])[0]


def _judge_columns(rows: list[Row], reading: Reading, aligned: bool) -> Layout:
    missing = reading.missing_words
    spelled: list[tuple[Row, list[Spelling]]] = []
    for row in rows:
        spellings: list[Spelling] = ["missing" if cell in missing else spelling_of(cell) for cell in row]
        if any(spelling in VALUES for spelling in spellings):
            spelled.append((row, spellings))
    if not spelled:
        rows = [row for row in rows if not is_comment(row)] or rows
        width = commonest_length(rows)
        return Layout(["text"] * width, max(reach(row) for row in rows if len(row) == width), reading, aligned)
    spelled = [pair for pair in spelled if not is_comment(pair[0])] or spelled  # unless every label starts with #
    width = usual_width(spellings for _, spellings in spelled)
    body = [pair for pair in reversed(spelled) if len(pair[0]) == width]  # last first, so that a header loses a tie
    columns: list[Spelling] = []
    for cells in zip(*(spellings for _, spellings in body), strict=True):
        seen = Counter(spelling for spelling in cells if spelling not in ("blank", "missing"))
        columns.append(max(seen, key=lambda spelling: (seen[spelling], spelling != "text"), default="blank"))
    # A number here and there does not make a column of words one of numbers.
    with_values = {id(row) for row, _ in body}
    wordy = [row for row in rows if len(row) == width and id(row) not in with_values]
    for at, cells in enumerate(zip(*wordy, strict=True)):
        if sum(spelling_of(cell) == "text" and cell not in missing for cell in cells) > len(body) + _WORD_ROWS:
            columns[at] = "text"
    return Layout(columns, max(reach(row) for row, _ in body), reading, aligned)


def _as_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


class _HeaderSearch:
    """`anchor` is the first row that is plainly data. The header, if there is one, is at or above it."""

    def __init__(self, records: list[Record], layout: Layout, reading: Reading, quotes_labels: bool) -> None:
        self.records, self.layout, self.reading, self.quotes_labels = records, layout, reading, quotes_labels
        self.rows = [record.cells for record in records]
        self.known = set(map(folded, [*reading.trained_on.names, *reading.verbatim])) if reading.trained_on else set()
        self.value_columns = sum(spelling in VALUES for spelling in layout.columns)
        self.anchor = self._find_anchor()

    def _find_anchor(self) -> int:
        first_with_values = None
        for index, row in enumerate(self.rows):
            if self.layout.has_shape(row) and not self.layout.is_remark(row):
                values, words = self.layout.tally(row)
                if 2 * values > self.value_columns and not words:
                    return index
                if values and first_with_values is None:
                    first_with_values = index
        if self.value_columns:
            return first_with_values or 0
        # Among words alone, a title shows only by its shape or by having one cell.
        shaped = (
            at for at, row in enumerate(self.rows) if self.layout.has_shape(row) and not self.layout.is_remark(row)
        )
        return next((at for at in shaped if filled(self.rows[at]) >= min(2, self.layout.width)), 0)

    def first_data(self) -> int:
        """The first row of the table's shape that is not a title: it may lack values, or hold stray words."""
        # In a query with no header, a lone first cell is a point that has only its first category.
        has_titles = not (self.reading.trained_on and self.layout.columns[0] == "text") or self._has_names()
        for index, row in enumerate(self.rows[: self.anchor]):
            is_title = has_titles and filled(row) == 1 < self.layout.width and spelling_of(row[0]) == "text"
            if self.layout.has_shape(row) and not self.layout.is_remark(row) and not is_title:
                return index
        return self.anchor

    def _has_names(self) -> bool:
        return any(self._knows(row) or self._is_names(row) for row in self.rows[: self.anchor + 1])

    def find(self) -> tuple[int, Row] | None:
        """The header's place among the rows, and the names in it."""
        forced = self.reading.options.header
        if forced is False:
            return None
        if forced and self.reading.options.skip_rows is not None:
            return 0, self.rows[0]
        first = self.first_data()
        if not self.value_columns:
            row = self.rows[first]
            is_names = "text" in map(spelling_of, row) and not recurs(row, self.rows[first + 1 :])
            if self.reading.trained_on:  # where one row of levels is common, and looks like any header
                is_names = bool(self._knows(row))
            return (first, row) if forced or is_names else None
        above = [(index, row) for index, row in enumerate(self.rows[: self.anchor]) if not self.layout.is_remark(row)]
        if header := self._best(above) or self._commented(first):
            return header
        if not forced and self._is_numbered(first):
            return first, self.rows[first]
        return self._misshapen(above) or ((first, self.rows[first]) if forced else None)

    def _is_names(self, row: Row) -> bool:
        values, words = self.layout.tally(row)
        if not self.layout.has_shape(row) or is_rule(row):
            return False
        if self._knows(row) and not values:
            return True
        used = sum(spelling != "blank" for spelling in self.layout.columns)
        return words > values and 2 * (filled(row) + (row[0] == "")) > used

    def _knows(self, row: Row) -> int:
        return sum(isinstance(cell, str) and folded(cell[:1000]) in self.known for cell in row) if self.known else 0

    def _best(self, rows: list[tuple[int, Row]]) -> tuple[int, Row] | None:
        """Of the last run of rows of words, the first with the most names: groups come before it, and units after."""
        candidates = [(index, row) for index, row in rows if self._is_names(row)]
        candidates = [pair for pair in candidates if not self.layout.tally(pair[1])[0]] or candidates
        run: list[tuple[int, Row]] = []
        for index, row in candidates:
            is_parted = run and self.records[index].line > self.records[run[-1][0]].last_line + 1
            is_below_title = run and self.layout.width == 1 and " " in str(run[-1][1][0]) and not _is_units(row)
            run = [(index, row)] if is_parted or is_below_title else [*run, (index, row)]
        return max(run, key=lambda pair: (self._knows(pair[1]), len({*pair[1]} - {""})), default=None)

    def _misshapen(self, above: list[tuple[int, Row]]) -> tuple[int, Row] | None:
        """Names that are too few or too many. One short is how R leaves its row names unnamed."""
        words = [(index, row) for index, row in above if not {"number", "missing"} & {*map(spelling_of, row)}]
        if not words or self.layout.has_shape(words[-1][1]):
            return None
        index, row = words[-1]
        if len(row) == self.layout.needed - 1:
            labels = [cells[0] for cells in self.rows[index + 1 :] if len(cells) == self.layout.width]
            counts = any(labels == list(map(str, range(first, first + len(labels)))) for first in (0, 1))
            is_text = self.layout.columns[0] == "text" and len(row) > 1
            if len(set(labels)) == len(labels) and (is_text or self.quotes_labels or (counts and len(labels) > 2)):
                return index, ["", *row]
        if filled(row) > 1 and not self.layout.aligned:
            raise self.layout.ragged(self.records[index].line, row)
        return None

    def _commented(self, first: int) -> tuple[int, Row] | None:
        """Names in the comments just above the data, as numpy.savetxt writes them."""
        comments: list[tuple[int, Row]] = []
        for index in reversed(range(first)):
            row = self.rows[index]
            if not is_comment(row):
                break
            label = row[0].lstrip("#").strip()
            names = (
                row[1:]
                if not label and (self.layout.aligned or len(row) > self.layout.width)
                else [label or row[0], *row[1:]]
            )
            if not names or not self._is_names(names):
                break
            comments.insert(0, (index, names))
        header = self._best(comments)
        return None if header is None or (self.known and not self._knows(header[1])) else header

    def _is_numbered(self, first: int) -> bool:
        """Whether a first row with numbers in it is a header: years, or pandas' 0, 1, 2."""
        row = list(map(_as_text, self.rows[first]))
        if self.reading.trained_on:
            return self.reading.trained_on.named and self._knows(row) == filled(row)
        places = [at for at, cell in enumerate(row[: self.layout.width]) if _WHOLE.fullmatch(cell)]
        labels = [int(row[at]) for at in places]
        values, words = self.layout.tally(self.rows[first])
        rising = len(labels) == values > 0 and all(left < right for left, right in pairwise(labels))
        below = [
            _as_text(cells[at])
            for cells in self.rows[first + 1 :]
            if self.layout.has_shape(cells)
            for at in places
            if at < len(cells)
        ]
        wholes = [int(cell) for cell in below if _WHOLE.fullmatch(cell)]
        from_zero = labels == list(range(len(labels)))
        if rising and below:
            are_years = all(label in _YEARS for label in labels) and 2 * sum(n in _YEARS for n in wholes) < len(below)
            is_unlike = are_years or words or ((from_zero or len(labels) > 3) and not wholes)
            if (is_unlike and len(labels) > 1) or (from_zero and not row[0]):
                self.layout.notes.append(f"Took {quoted(row)} for the header. Set `header` to false if it is data.")
                return True
            if from_zero and (len(labels) > 1 or (self.layout.width == 1 and not wholes)):
                self.layout.notes.append(f"Took {quoted(row)} for data. Set `header` to true if it names the columns.")
        if values and words:
            raise InputError(
                f"line {self.records[first].line} ({quoted(row)}) has both numbers and words where the rows below have "
                "numbers; set `header` to true if it names the columns, or correct the words or name them in `missing`"
            )
        return False

    def is_subheading(self, row: Row) -> bool:
        """Whether a row between the header and the data is a comment, a rule or the columns' units."""
        if self.layout.is_remark(row) or (is_rule(row) and "---" in "".join(row)):
            return True
        values, words = self.layout.tally(row)
        trained_on = self.reading.trained_on
        may_have_units = trained_on.units_row if trained_on else self.value_columns > 1
        if values or not words or not (may_have_units or _is_units(row)):
            return False
        self.layout.units_row = True
        self.layout.notes.append(f"Skipped {quoted(row)} below the header, as units.")
        return True


def _is_units(row: Row) -> bool:
    return all(_BRACKETED.fullmatch(str(cell)) for cell in row)
